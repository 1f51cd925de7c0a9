"""Surveys from one checkpoint to the next, and what they changed against the inventory."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator

from msgspec.structs import replace

from .._capture.cache import Cache
from .._capture.changes import ChangeSource, changed_folders
from .._capture.scanner import Scanner, Snapshot
from .._debug import suppress
from .._paths import join
from .._settings import Settings
from .._state.entries import FILE, NOT_FOLLOWED, UNKNOWN
from .inventory import Inventory
from .starting_points import starting_points
from .survey import Findings, Survey
from .versions import Change, Version, looks_same, version_on_disk


class Surveyor:
    def __init__(self, root: bytes, source: ChangeSource, cache: Cache) -> None:
        self._root = root
        self._source = source
        self.cache = cache
        self._changed: set[bytes] = set()
        """The folders whose records may be out of date."""
        self._written: set[bytes] = set()

    def survey(
        self, scanner: Scanner, snapshot: Snapshot, purged: frozenset[bytes], settings: Settings
    ) -> Findings:
        # The notes of a state list all that it leaves out, so the starting points change only with them.
        key = hashlib.sha256(f"notes {snapshot.state.meta}".encode()).digest()
        points = None
        if key != self.cache.pins:
            points = starting_points(scanner.folders(snapshot) if snapshot.state.meta else {})
        has_points = points[b""] if points is not None else self.cache.folders[b""].unknown
        if has_points or self._follows_anything():
            suspects = self._source.find(self.cache, self._changed)
            self._changed |= suspects.folders
            self._written.update(suspects.files)
        ledger = None
        if self._changed or points is not None:
            with suppress(OSError):
                ledger = os.stat(settings.ledger)
        survey = Survey(self._root, self.cache, points, purged, ledger, self._source.before_listing)
        policy = repr((settings.reserve_bytes, settings.reserve_file_bytes, sorted(purged)))
        findings = survey.run(self._changed, self._written, policy)
        findings.key = key
        return findings

    def keep(self, findings: Findings) -> bool:
        """Take over findings whose changes are durable. Gives whether the cache has changed."""
        is_news = findings.key != self.cache.pins or bool(findings.gone or findings.touched)
        for path in findings.gone:
            self.cache.folders.pop(path, None)
        is_news = is_news or any(
            self.cache.folders.get(path) != new for path, new in findings.records.items()
        )
        self.cache.folders.update(findings.records)
        self.cache.pins = findings.key
        self._changed, self._written = set(), set()
        self._source.after_listing(Cache(folders=findings.records))
        return is_news

    def look_again_at(self, folders: set[bytes]) -> None:
        self._changed |= folders
        for folder in folders:
            self.cache.distrust(folder, set())

    def check_every_stamp(self) -> None:
        """Look for changes that the source missed."""
        self._changed |= changed_folders(self._root, self.cache.folders)

    def repositories(self) -> Iterator[bytes]:
        """The uncovered folders that have a `.git` of their own."""
        return (path for path, record in self.cache.folders.items() if record.pinned)

    def changes(self, findings: Findings, inventory: Inventory) -> dict[bytes, Change]:
        """Files come without a copy, and also where only reading them can tell if they changed."""
        changes = {}
        for path, seen in findings.versions.items():
            known = inventory.get(path)
            is_due = known is not None and known.kind == FILE and not known.is_stored
            if not looks_same(known, seen) or path in findings.touched or is_due:
                changes[path] = Change(path, known, seen)
        unlisted = inventory.folders.keys() - self.cache.folders.keys()
        for folder in unlisted.union(findings.records, findings.gone):
            for name, known in inventory.folders.get(folder, {}).items():
                path = join(folder, name)
                if path not in findings.versions:
                    changes[path] = self._last_change(path, known)
        return changes

    def _follows_anything(self) -> bool:
        top = self.cache.folders.get(b"")
        return top is not None and bool(top.unknown)

    def _last_change(self, path: bytes, known: Version) -> Change:
        """It is gone, or the rules have changed and it is now covered or kept out."""
        try:
            seen = version_on_disk(self._root, path)
        except OSError:
            seen = known
        if seen and (looks_same(known, seen) or known.kind == UNKNOWN):
            seen = known
        elif seen and seen.kind == FILE:
            seen = replace(seen, reason=NOT_FOLLOWED)
        return Change(path, known, seen, is_last=True)
