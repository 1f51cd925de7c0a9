"""Listing the uncovered folders that may have changed. No file is read."""

from __future__ import annotations

import os
import stat
import time
from collections import deque
from collections.abc import Callable, Collection
from itertools import islice

from msgspec import Struct, field

from .._capture.cache import Cache, Folder
from .._capture.rules import Rules
from .._debug import debug, suppress
from .._paths import is_forbidden, join, split, with_parents
from .._state import entries
from .._system.files import OpenFolder, changed_ns, full_path_of, is_real_folder, settled_stamp, stamp
from .kept_out import BY_THE_USER, RULES_FILE, marked_as, reason_kept_out, rules_in
from .starting_points import ON_THE_WAY, StartingPoints
from .versions import Version, uncopied, version_of

MOST_PATHS = 30_000
"""Each costs a system call at every checkpoint where there is no watcher."""


class Findings(Struct):
    records: dict[bytes, Folder] = field(default_factory=dict)
    """Of the folders that were listed."""
    gone: set[bytes] = field(default_factory=set)
    """Folders that were followed until now."""
    versions: dict[bytes, Version] = field(default_factory=dict)
    """Of everything in the listed folders."""
    touched: dict[bytes, float] = field(default_factory=dict)
    """The files that may have changed, each with when it last did."""
    key: bytes = b""
    """Equal keys give equal starting points."""


class Survey(Struct):
    """One pass, nearest folders first, so that a limit cuts off what is deepest.

    In a covered folder's record, `unknown` holds its starting points. In any other, `pinned` says if it has a `.git`.
    """

    root: bytes
    cache: Cache
    points: StartingPoints | None
    """None if they are as the cache has them."""
    purged: frozenset[bytes]
    ledger: os.stat_result | None
    before_listing: Callable[[bytes], None]
    findings: Findings = field(default_factory=Findings)
    _count: int | None = None
    _started_ns: int = field(default_factory=time.time_ns)

    def run(self, changed: set[bytes], written: Collection[bytes], policy: str) -> Findings:
        changed = changed | self._with_other_points()
        on_the_way = with_parents(changed)
        pending = deque([(b"", ON_THE_WAY, Rules().inside(policy).inside(ON_THE_WAY))])
        while pending:
            path, verdict, inherited = pending.popleft()
            record = self.cache.folders.get(path)
            if not record or record.inherited != inherited.key or path in changed:
                record, rules = self._list(path, verdict, inherited, written)
            elif path in on_the_way:
                has_rules = RULES_FILE in record.watched_names()
                rules = rules_in(self.root, path, inherited) if has_rules else inherited
            else:
                continue
            pending += [(join(path, name), why, rules.inside(why)) for name, why in record.subfolders.items()]
        self._describe_folders()
        return self.findings

    def _with_other_points(self) -> set[bytes]:
        known = self.cache.folders
        return {
            path
            for path, names in (self.points or {}).items()
            if path in known and known[path].unknown != names
        }

    def _list(
        self, path: bytes, verdict: str, inherited: Rules, written: Collection[bytes]
    ) -> tuple[Folder, Rules]:
        self.before_listing(path)
        old = self.cache.folders.get(path) or Folder(b"")
        record, rules = Folder(inherited.key), inherited
        if verdict == ON_THE_WAY:
            record.unknown = old.unknown if self.points is None else self.points.get(path, {})
        try:
            with OpenFolder(join(self.root, path)) as opened:
                status = opened.status()
                record.stamp = settled_stamp(status, self._started_ns)
                record.mode = stat.S_IMODE(status.st_mode)
                names = (
                    record.unknown
                    if verdict == ON_THE_WAY
                    else self._names_in(path, opened, record, inherited)
                )
                if names:
                    rules = rules_in(self.root, path, inherited)
                    self._add_entries(path, opened, record, names, rules, written)
        except OSError as error:
            debug("could not list %r for the reserve: %r", path, error)
            record = Folder(inherited.key, unknown=record.unknown, left_out=entries.UNREADABLE)
        self.findings.records[path] = record
        for name in old.subfolders.keys() - record.subfolders.keys():
            self.findings.gone.update(self.cache.subtree(join(path, name)))
        return record, rules

    def _names_in(
        self, path: bytes, opened: OpenFolder, record: Folder, inherited: Rules
    ) -> dict[bytes, str]:
        """Empty if the folder is left out as a whole, which its record then says."""
        if self.ledger and os.path.samestat(opened.status(), self.ledger):
            record.left_out = entries.LEDGER
            return {}
        if self._count is None:
            self._count = sum(folder.files for folder in self.cache.folders.values())
        self._count -= self.cache.folders[path].files if path in self.cache.folders else 0
        room = max(MOST_PATHS - self._count, 0)
        with os.scandir(opened.path) as found:
            names = {entry.name: entry.is_dir(follow_symlinks=False) for entry in islice(found, room + 1)}
        if names.get(b".git") is False:
            record.left_out = entries.WORKTREE
        elif len(names) > room:
            record.left_out = entries.TOO_MANY_FILES
        record.left_out = marked_as(path, names, inherited) or record.left_out
        if record.left_out:
            return {}
        if names.pop(b".git", False):
            record.pinned = [b".git"]
        record.files = len(names)
        self._count += len(names)
        return dict.fromkeys(names, entries.IGNORED)

    def _add_entries(
        self,
        folder: bytes,
        opened: OpenFolder,
        record: Folder,
        names: dict[bytes, str],
        rules: Rules,
        written: Collection[bytes],
    ) -> None:
        old = self.cache.folders.get(folder)
        known = old.known_files() if old else {}
        stamps = {}
        with suppress(FileNotFoundError):
            stamps[RULES_FILE] = (settled_stamp(opened.lstat(RULES_FILE), self._started_ns), "")
        for name, verdict in names.items():
            path = join(folder, name)
            try:
                status = opened.lstat(name)
                version = self._version(path, status, verdict, rules)
            except FileNotFoundError:
                continue
            if version is None:
                continue
            if version.kind == entries.FOLDER:
                record.subfolders[name] = verdict and entries.IGNORED
                continue
            self.findings.versions[path] = version
            if version.kind != entries.UNKNOWN:
                stamps[name] = (settled_stamp(status, self._started_ns), "")
                record.has_hard_links |= status.st_nlink > 1
                if known.get(name) != (stamp(status), "") or path in written:
                    self.findings.touched[path] = changed_ns(status) / 1e9
        record.set_known_files(stamps, 0)

    def _version(self, path: bytes, status: os.stat_result, verdict: str, rules: Rules) -> Version | None:
        """None for what is not followed at all."""
        is_folder = is_real_folder(status)
        if verdict == ON_THE_WAY:
            return Version(entries.FOLDER) if is_folder else None
        reason = reason_kept_out(path, is_folder, rules, self.purged)
        if reason in BY_THE_USER or is_forbidden(split(path)[1]):
            return None
        if reason or verdict == entries.WORKTREE:
            return uncopied(reason or verdict)
        version = version_of(status, full_path_of(self.root, path))
        return None if version.reason == entries.SPECIAL else version

    def _describe_folders(self) -> None:
        """A folder's version comes from its own record, since only a look inside tells if it is left out."""
        listed = self.findings.records
        described = {join(path, name) for path, record in listed.items() for name in record.subfolders}
        for path in described.union(listed) - {b""}:
            parent, name = split(path)
            if (listed.get(parent) or self.cache.folders[parent]).subfolders[name] != ON_THE_WAY:
                record = listed.get(path) or self.cache.folders[path]
                folder = Version(entries.FOLDER, record.mode)
                self.findings.versions[path] = uncopied(record.left_out) if record.left_out else folder
