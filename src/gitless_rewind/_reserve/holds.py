"""Holding files while a tool runs, and keeping only those that it destroyed."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterator

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from .._capture.reading import Job, read_files
from .._debug import debug, suppress
from .._paths import is_within
from .._state import entries
from .._store.batch import Batch
from .._store.packing import CHUNK_BYTES
from .._system import holding
from .._system.deleting import can_delete_second_name
from .._system.disk import disk_space
from .._system.files import (
    CREATE_FLAGS,
    READ_FLAGS,
    flush_folder,
    full_path_of,
    list_folder,
    move_over,
    read_file,
    write_all,
    write_new,
)
from . import holder
from .versions import Change, Version, looks_same, version_on_disk

_SMALL_BYTES = 64 * 1024
"""Up to this size a copy is about as quick as a link, and leaves the file's own status alone."""
_QUICK_COPY_BYTES = 8 * 2**20
_SPARE_BYTES = 64 * 2**20


class Hold(Struct, omit_defaults=True):
    """What is held for one tool."""

    session: str
    versions: dict[bytes, Version | None]
    work: str = ""
    """The checkpoint at which the tool, or the command's turn, began."""
    named: list[bytes] = []
    """What a write tool names outside the workspace."""
    repositories: list[bytes] = []


class Settlement(Struct):
    """What has become of the held files."""

    changes: dict[bytes, Change] = field(default_factory=dict)
    going_on: dict[str, Hold] = field(default_factory=dict)
    ended: dict[str, Hold] = field(default_factory=dict)
    unneeded: list[str] = field(default_factory=list)
    stored: list[str] = field(default_factory=list)
    """Held files that have become objects."""


class Holds:
    """`holds/TOKEN` lists what is held for a tool, and `held/TOKEN/` has the files. The token is a checkpoint's id."""

    def __init__(self, folder: str, root: bytes) -> None:
        self._root = root
        self._lists = os.path.join(folder, "holds")
        self.folder = os.path.join(folder, "held")

    def path_of(self, name: str) -> str:
        return os.path.join(self.folder, *name.split("/"))

    def all(self) -> dict[str, Hold]:
        found = {}
        for token in list_folder(self._lists):
            try:
                found[token] = msgspec.msgpack.decode(read_file(self._list_path(token)) or b"", type=Hold)
            except msgspec.DecodeError:  # a power cut tore it
                found[token] = Hold("", {})
        return found

    def hold(self, token: str, hold: Hold, in_place: Collection[bytes], deadline: float) -> None:
        files = {
            path: version for path, version in hold.versions.items() if version and _needs_holding(version)
        }
        names = {path: f"{token}/{number}" for number, path in enumerate(files)}
        hold.versions |= {path: replace(files[path], held=names[path], reason="") for path in files}
        self._write_list(token, hold)  # first, so that a kill leaves no link that no one knows of
        by_descriptor: dict[bytes, str] = {}
        if files:
            os.makedirs(os.path.join(self.folder, token), 0o700, exist_ok=True)
        for path in sorted(files, key=lambda path: files[path].size):
            source, target = full_path_of(self._root, path), self.path_of(names[path])
            may_link = not is_within(path, in_place)
            if _hold_quickly(source, target, files[path], may_link=may_link):
                continue
            if (
                may_link
                and files[path].size > _QUICK_COPY_BYTES
                and holder.has_room_for(len(by_descriptor) + 1)
            ):
                by_descriptor[source] = target
            elif reason := _copy(source, target, files[path], deadline):
                hold.versions[path] = replace(files[path], reason=reason)
        if by_descriptor:
            holder.start(self._list_path(token), by_descriptor)
        if any(hold.versions[path] != replace(files[path], held=names[path], reason="") for path in files):
            self._write_list(token, hold)

    def keep_for_good(self, name: str, path: bytes, version: Version) -> Version:
        """A file that a restore is about to replace or delete."""
        source, target = full_path_of(self._root, path), self.path_of(name)
        os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)
        if not _hold_quickly(source, target, version, may_link=True):
            import shutil  # a checkpoint does not need it

            shutil.copyfile(source, target, follow_symlinks=False)
            os.utime(target, ns=(version.mtime_ns, version.mtime_ns))
        self._flush([name])
        return replace(version, held=name, reason="")

    def exists(self, version: Version) -> bool:
        return os.path.lexists(self.path_of(version.held))

    def was_taken(self, version: Version) -> bool:
        """Whether the copy is there, or on its way."""
        holder.wait_for(self.path_of(version.held))
        return self.exists(version)

    def is_intact(self, version: Version) -> bool:
        """A linked file shows every write that was made through its other name."""
        with suppress(OSError):
            status = os.lstat(self.path_of(version.held))
            return (status.st_size, status.st_mtime_ns) == (version.size, version.mtime_ns)
        return False

    def settle(self, holds: dict[str, Hold], running: Collection[str]) -> Settlement:
        """Nothing is changed until `store_destroyed` and `release`."""
        settlement = Settlement()
        for token, hold in holds.items():
            versions = dict(hold.versions)
            for change in self._changes(hold):
                if settlement.changes.setdefault(change.path, change) is not change:
                    settlement.unneeded += (
                        [change.before.held] if change.before and change.before.held else []
                    )
                versions[change.path] = change.after
            if token in running:
                if versions != hold.versions:
                    settlement.going_on[token] = replace(hold, versions=versions)
            else:
                settlement.ended[token] = hold
                settlement.unneeded += [
                    version.held for version in versions.values() if version and version.held
                ]
        return settlement

    def store_destroyed(self, settlement: Settlement, batch: Batch) -> None:
        """Make their copies durable. Small ones become objects, so that one flush serves for all."""
        kept = {
            path: change.before
            for path, change in settlement.changes.items()
            if change.before and change.before.held and self.is_intact(change.before)
        }
        small = {path: version for path, version in kept.items() if version.size <= _SMALL_BYTES}
        jobs = [Job(version.held.encode(), version.size, False, False) for version in small.values()]
        outcomes = read_files(
            os.fsencode(self.folder), jobs, batch, store=True, limit=_SMALL_BYTES, progress=lambda *_: None
        )
        for (path, version), outcome in zip(small.items(), outcomes, strict=True):
            if outcome.oid:
                stored = replace(version, oid=outcome.oid, held="")
                settlement.changes[path] = replace(settlement.changes[path], before=stored)
                settlement.stored.append(version.held)
                del kept[path]
        self._flush([version.held for version in kept.values()])

    def release(self, settlement: Settlement) -> None:
        """Call it once the changes are on a page."""
        self._delete(settlement.unneeded)
        for token, hold in settlement.going_on.items():
            self._write_list(token, hold)
        for token in settlement.ended:
            os.unlink(self._list_path(token))
        if settlement.stored:
            flush_folder(self._lists)  # or a list could outlive the files that it names
            self._delete(settlement.stored)
        for token in settlement.ended:
            with suppress(OSError):  # it stays if something was kept
                os.rmdir(os.path.join(self.folder, token))

    def forget(self, paths: Collection[bytes]) -> None:
        for token, hold in self.all().items():
            versions = {
                path: version for path, version in hold.versions.items() if not is_within(path, paths)
            }
            self._write_list(token, replace(hold, versions=versions))

    def _changes(self, hold: Hold) -> Iterator[Change]:
        for path, before in hold.versions.items():
            try:
                after = version_on_disk(self._root, path)
            except OSError:
                continue
            is_same = looks_same(before, after) or (before and after and before.kind == entries.UNKNOWN)
            if is_same:
                continue
            if after and after.kind == entries.FILE:
                after = replace(after, reason=entries.NOT_FOLLOWED)
            yield Change(path, before, after, is_last=True, threatened_by=hold.work)

    def _delete(self, names: list[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                os.unlink(self.path_of(name))

    def _flush(self, names: list[str]) -> None:
        for name in names:
            holding.flush_file(self.path_of(name))
        folders = {os.path.dirname(self.path_of(name)) for name in names}
        for folder in (*folders, self.folder, os.path.dirname(self.folder)) if names else ():
            flush_folder(folder)

    def _list_path(self, token: str) -> str:
        return os.path.join(self._lists, token)

    def _write_list(self, token: str, hold: Hold) -> None:
        os.makedirs(self._lists, 0o700, exist_ok=True)
        draft = self._lists + ".new"
        with suppress(FileNotFoundError):
            os.unlink(draft)
        write_new(draft, msgspec.msgpack.encode(hold), durable=False)
        move_over(draft, self._list_path(token))


def _needs_holding(version: Version) -> bool:
    return version.kind == entries.FILE and not version.is_stored


def _hold_quickly(source: bytes, target: str, version: Version, *, may_link: bool) -> bool:
    """By a clone or a second name, which take no time and no room."""
    if version.size <= _SMALL_BYTES:
        return False
    with suppress(OSError), open(os.open(source, READ_FLAGS), "rb", buffering=0) as file:
        if holding.clone(file.fileno(), target):
            os.utime(target, ns=(version.mtime_ns, version.mtime_ns))
            return True
    return may_link and can_delete_second_name(version.mode) and holding.hard_link(source, target)


def _copy(source: bytes, target: str, version: Version, deadline: float) -> str:
    """Gives the reason why it could not be done, if so."""
    if version.size > _SMALL_BYTES and version.size + _SPARE_BYTES > disk_space(os.path.dirname(target))[0]:
        return entries.NO_SPACE
    try:
        with (
            open(os.open(source, READ_FLAGS), "rb", buffering=0) as original,
            open(os.open(target, CREATE_FLAGS, 0o600), "wb", buffering=0) as copy,
        ):
            while chunk := original.read(CHUNK_BYTES):
                if time.monotonic() > deadline and version.size > _SMALL_BYTES:
                    raise TimeoutError
                write_all(copy.fileno(), chunk)
        os.utime(target, ns=(version.mtime_ns, version.mtime_ns))
    except OSError as error:
        debug("could not hold %r: %r", source, error)
        with suppress(OSError):
            os.unlink(target)
        return entries.NOT_COPIED_YET if isinstance(error, TimeoutError) else entries.UNREADABLE
    return ""
