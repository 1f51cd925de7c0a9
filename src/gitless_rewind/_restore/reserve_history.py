"""What happened to each uncovered path since a checkpoint, who did it, and which versions have a copy."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace as replace_field
from functools import cached_property
from itertools import takewhile

from msgspec.structs import replace

from .._capture.reading import Job, read_files
from .._capture.scanner import Snapshot
from .._paths import is_within
from .._queries.changes import Histories
from .._reserve import holder
from .._reserve.inventory import Inventory
from .._reserve.sighting import sight
from .._reserve.versions import Change, Page, Version, is_outside, looks_same, uncopied, version_on_disk
from .._sessions.ownership import Interval, Owner
from .._sessions.path_history import PathChange
from .._sessions.records import PAGE_RECORDS
from .._state import entries
from .._state.entries import Entry
from .._store.batch import Batch
from .._store.packing import BLOB, object_id
from .._system.files import full_path_of
from .._transactions.view import View
from .joined_history import can_join, joined
from .stretches import Stretch, Stretches

_TICK_NS = 10**7
"""A time in these steps reads back unchanged from nearly every file system."""


class ReserveHistory:
    """An entry's id is its contents' where those were read, and else stands for its size and mtime."""

    def __init__(
        self,
        view: View,
        stretches: Stretches | None,
        seen: Snapshot,
        covered: Histories,
        within: Collection[bytes] = (),
        pages: list[Page] | None = None,
    ) -> None:
        """With no `stretches` it is empty. `covered` is what the store knows.

        `within` limits it to some paths, and `pages`, newest first, spares it reading those that name none of them.
        """
        self._within = within
        self._covered = covered
        self._now = seen.state
        self.joined: set[bytes] = set()
        """The files that were covered for a part of the time."""
        self._view = view
        self._reserve = view.reserve
        self._ids: dict[tuple[bytes, int, int], str] = {}
        self._versions: dict[bytes, list[Version]] = defaultdict(list)
        self.of_path: dict[bytes, list[PathChange]] = {}
        self.on_disk: dict[bytes, Version | None] = {}
        self.threatened: set[bytes] = set()
        """A tool said that it would destroy these."""
        self.restless: set[bytes] = set()
        self.watched: set[bytes] = set()
        """All paths that it can speak for, also those that proved unchanged."""
        self.has_gap = False
        self._inventory = Inventory()
        if stretches:
            self._read(stretches, seen, pages)

    def entry(self, path: bytes, version: Version | None) -> Entry | None:
        if not version:
            return None
        if version.kind == entries.FILE:
            known = version.oid or self._ids.get((path, version.size, version.mtime_ns))
            return Entry(entries.FILE, version.mode, known or f"{version.size}@{version.mtime_ns}")
        oid = object_id(self._view.batch.algorithm, BLOB, version.target) if version.target else ""
        return Entry(version.kind, version.mode, oid, version.reason)

    def found(self, path: bytes) -> Entry | None:
        return self.entry(path, self.on_disk.get(path))

    def knew(self, path: bytes) -> bool:
        """Whether it has followed the path ever since the checkpoint."""
        history = self.of_path.get(path)
        return history[0].before is not None if history else self._inventory.get(path) is not None

    def is_in_store(self, path: bytes, entry: Entry | None) -> bool:
        history = self._covered.get(path, [])
        return entries.has_content(entry) and any(
            entry in (change.before, change.after) for change in history
        )

    def restorable(self, path: bytes, wanted: Entry) -> Version:
        """The version to write. If that cannot be done, it has a reason."""
        same = [version for version in self._versions[path] if self._has_contents(path, version, wanted)]
        if self.is_in_store(path, wanted) and not any(map(self._is_available, same)):
            return self._from_store(wanted)
        if not same:
            return uncopied(wanted.reason or entries.NOT_FOLLOWED)
        original = next((version for version in same if version.mode == wanted.mode), same[0])
        if original.kind != entries.FILE:
            return original
        for version in same:
            if self._is_available(version):
                return Version(
                    entries.FILE,
                    wanted.mode,
                    version.size,
                    _mtime(original, version),
                    version.oid,
                    version.held,
                )
        if original.held:  # a held file that is still there was written to through its other name
            return uncopied(
                entries.TOO_LARGE_TO_COPY if self._reserve.holds.exists(original) else entries.EXPIRED
            )
        has_expired = any(version.reason == entries.EXPIRED for version in same)
        return uncopied(original.reason if original.reason and not has_expired else entries.EXPIRED)

    def latest_copy(self, path: bytes) -> Version | None:
        return next((one for one in reversed(self._versions[path]) if self._is_available(one)), None)

    def first_bytes(self, version: Version) -> bytes:
        if version.in_store:
            return next(self._view.batch.stream(version.oid), b"")
        if version.held:
            with open(self._reserve.holds.path_of(version.held), "rb") as file:
                return file.read(100)
        return next(self._batch.stream(version.oid), b"")

    @cached_property
    def _batch(self) -> Batch:
        return self._reserve.batch()

    def _from_store(self, entry: Entry) -> Version:
        batch = self._view.batch
        if entry.kind == entries.LINK:
            return Version(entries.LINK, target=batch.read(entry.oid))
        now_ns = time.time_ns() // _TICK_NS * _TICK_NS
        return Version(entries.FILE, entry.mode, batch.size(entry.oid), now_ns, entry.oid, in_store=True)

    def _read(self, stretches: Stretches, seen: Snapshot, chosen: list[Page] | None) -> None:
        view, reserve = self._view, self._reserve
        sighting = sight(reserve, view.log, view.scanner, seen)
        stored = reserve.pages.newest_first(self._batch, sighting.inventory.tip)
        every = (one.page for one in stored) if chosen is None else chosen
        pages = list(takewhile(lambda page: page.time >= stretches.first.time, every))
        self.has_gap = any(page.is_gap for page in pages)
        self._inventory = sighting.inventory
        wanted = {stretch.key for stretch in stretches.since_target}
        rows: dict[bytes, list[tuple[Stretch, Change]]] = defaultdict(list)
        for page in reversed(pages):
            stretch = stretches.of_page(page)
            for change in page.changes:
                self._note(change.path, change.before, change.after)
                if page.checkpoint and stretch.key in wanted:
                    rows[change.path].append((stretch, change))
        fresh = sighting.with_held(reserve.holds.settle(sighting.holds, sighting.holds))
        for path, change in fresh.items():
            if (
                change.before or path in rows or path in self._covered or is_outside(path)
            ):  # what has only appeared is no matter
                self._note(path, change.before)
                rows[path].append((stretches.now, change))
        if self._within:
            rows = {path: changes for path, changes in rows.items() if is_within(path, self._within)}
        self.watched.update(rows, *(hold.versions for hold in sighting.holds.values()))
        self._look_at_disk(rows, suspects=fresh.keys() & sighting.findings.touched.keys())
        for path, changes in rows.items():
            self._add_history(path, changes, stretches.now)

    def _note(self, path: bytes, *versions: Version | None) -> None:
        for version in filter(None, versions):
            self._versions[path].append(version)
            if version.oid:
                self._ids[path, version.size, version.mtime_ns] = version.oid
            if version.is_restless:
                self.restless.add(path)

    def _look_at_disk(self, rows: dict[bytes, list[tuple[Stretch, Change]]], suspects: set[bytes]) -> None:
        """A file is read if its size and mtime do not already tell its id, and some version of it has one."""
        limit, unread = self._reserve.settings.reserve_file_bytes, []
        for path in rows:
            try:
                found = self.on_disk[path] = version_on_disk(self._reserve.root, path)
            except OSError:
                found = self.on_disk[path] = uncopied(entries.UNREADABLE)
            if not found or found.kind != entries.FILE:
                continue
            covered = None if is_outside(path) else self._view.states.entry(self._now, path)
            is_known = path not in suspects and (path, found.size, found.mtime_ns) in self._ids
            if covered and covered.kind == entries.FILE:
                self.on_disk[path] = replace(found, oid=covered.oid)
            elif not is_known and (path in self._covered or any(one.oid for one in self._versions[path])):
                unread.append(path)
        for path in unread:
            found = self.on_disk[path]
            assert found is not None
            folder, name = os.path.split(full_path_of(self._reserve.root, path))
            jobs = [Job(name, found.size, False, False)]
            [read] = read_files(folder, jobs, self._batch, store=False, limit=limit, progress=lambda *_: None)
            self.on_disk[path] = replace(found, oid=read.oid)
            if read.oid:
                self._ids.setdefault((path, found.size, found.mtime_ns), read.oid)

    def _add_history(self, path: bytes, rows: list[tuple[Stretch, Change]], now: Stretch) -> None:
        history = []
        for stretch, change in rows:
            is_on_disk = stretch is now and looks_same(change.after, self.on_disk[path])
            before = self.entry(path, change.before)
            after = self.found(path) if is_on_disk else self.entry(path, change.after)
            owner = self._owner(stretch.interval, change)
            history.append(PathChange(stretch.interval, before, after, owner, stretch.restoration))
        changed = [change for change in history if change.before != change.after]
        if changed and can_join(self._covered.get(path, []), history):
            changed = joined(self._covered[path], history)
            self.joined.add(path)
        if not changed:
            return
        last, found = changed[-1].after, self.found(path)
        if last != found and not entries.is_unknown(last):  # it is no longer followed
            changed.append(PathChange(replace_field(now.interval, works=[]), last, found, Owner()))
        self.of_path[path] = [_with_reset(change, changed) for change in changed]

    def _owner(self, interval: Interval, change: Change) -> Owner:
        """A tool that said it would destroy a path owns that, as a write tool owns what it names."""
        path = change.path
        start = self._view.log.find(change.threatened_by, range(interval.place // PAGE_RECORDS + 1))
        naming = [
            replace(work, named=[path])
            for work in interval.works
            if start and work.session == start.session and work.tool in ("", start.id)
        ]
        if naming:
            self.threatened.add(path)
            return replace_field(interval, works=naming).owner(path)
        return Owner() if is_outside(path) else interval.owner(path)

    def _has_contents(self, path: bytes, version: Version, wanted: Entry) -> bool:
        entry = self.entry(path, version)
        return entry is not None and entry._replace(mode=0) == wanted._replace(mode=0)

    def _is_available(self, version: Version) -> bool:
        if version.held:
            holder.wait_for(self._reserve.holds.path_of(version.held))
            return self._reserve.holds.is_intact(version)
        return version.is_stored and self._batch.objects.has(version.oid)


def _mtime(original: Version, copy: Version) -> int:
    """A held file is known by its mtime."""
    return copy.mtime_ns if copy.held else original.mtime_ns


def _with_reset(change: PathChange, history: list[PathChange]) -> PathChange:
    """Says whether a restore made the path exactly as its target had it."""
    if not change.restoration:
        return change
    target = change.restoration.target
    first = next(other for other in history if other.interval.comes_after(target))
    return change._replace(is_reset=change.after == first.before)
