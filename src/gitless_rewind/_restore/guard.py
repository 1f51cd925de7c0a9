"""The one way into a workspace for anything that writes to it."""

from __future__ import annotations

import errno
import os
import stat
from collections import Counter
from collections.abc import Collection, Iterable

from .._debug import suppress
from .._errors import RefusedError
from .._message import Message
from .._paths import join, split, with_parents
from .._state.entries import FILE, FOLDER, LINK, SPECIAL, Entry, unknown
from .._store.packing import BLOB, CHUNK_BYTES, hasher, object_id
from .._system.files import READ_FLAGS, OpenFolder, allow_open_files, is_real_folder, is_same_mode
from .._system.names import UNFIT_NAME_ERRORS, is_safe_name
from .._system.spelling import folded_bytes, listed_name

_DEEP = 64
NO_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Guard:
    """Opens folders one name at a time, never through a link, and never one that git or rewind owns."""

    def __init__(
        self,
        root: bytes,
        ledger: str,
        algorithm: str,
        by_looks: Collection[bytes] = (),
        *,
        may_enter_git: bool = False,
        edited: Iterable[bytes] = (),
    ) -> None:
        """The files at `by_looks` may be huge, so they are told apart by size and mtime, and never read."""
        self.root = root
        self._by_looks = by_looks
        self._may_enter_git = may_enter_git
        self._algorithm = algorithm
        self._twins = _with_twins(with_parents(edited))
        """Paths that the volume may take for another edited one. Each exists only if it is listed so."""
        self._ledger = os.stat(ledger)
        self._path = b""
        """Of the folder that was opened last. `_open` holds it and each folder above it."""
        self._open = [OpenFolder(root)]
        self.unlocked: dict[bytes, int] = {}
        """Read-only folders that were made writable for the time being, with their modes."""

    def folder(self, path: bytes) -> OpenFolder:
        """Valid until the next call for a folder that is not below it."""
        while self._path and not (path + b"/").startswith(self._path + b"/"):
            self._path = split(self._path)[0]
            self._open.pop().close()
        if path == self._path:
            return self._open[-1]
        below = path[len(self._path) + 1 :] if self._path else path
        names = below.split(b"/")
        depth = len(self._open) + len(names)
        if depth > _DEEP:
            allow_open_files(depth + 256)
        for name in names:
            self._open.append(self._enter(path, name))
            self._path = join(self._path, name)
        return self._open[-1]

    def above(self, path: bytes) -> OpenFolder:
        """A folder on the way to the one that was opened last."""
        return self._open[path.count(b"/") + 1 if path else 0]

    def has_folder(self, path: bytes) -> bool:
        try:
            self.folder(path)
        except OSError as error:
            if error.errno not in (*NO_FOLDER, *UNFIT_NAME_ERRORS):
                raise
            return False
        return True

    def place(self, path: bytes) -> tuple[OpenFolder, bytes]:
        parent, name = split(path)
        if not self._may_write(name):
            raise _refusal(path)
        return self.folder(parent), name

    def writable(self, path: bytes) -> OpenFolder:
        folder = self.folder(path)
        mode = stat.S_IMODE(folder.status().st_mode)
        if path and mode & stat.S_IRWXU != stat.S_IRWXU:
            with suppress(PermissionError):
                folder.chmod(mode | stat.S_IRWXU)
                self.unlocked[path] = mode
        return folder

    def observe(self, path: bytes) -> Entry | None:
        """What is on the disk now, read afresh."""
        try:
            folder, name = self.place(path)
            status = folder.lstat(name)
        except OSError as error:
            if error.errno in (*NO_FOLDER, *UNFIT_NAME_ERRORS):
                return None
            raise
        if path in self._twins and _listed_name(folder, name) != name:
            return None
        if is_real_folder(status):
            return Entry(FOLDER, self.unlocked.get(path, stat.S_IMODE(status.st_mode)))
        if stat.S_ISLNK(status.st_mode):
            target = os.readlink(folder.at(name), dir_fd=folder.fd)
            return Entry(LINK, 0, object_id(self._algorithm, BLOB, target))
        if not stat.S_ISREG(status.st_mode):
            return unknown(SPECIAL)
        if path in self._by_looks:
            return Entry(
                FILE, stat.S_IMODE(status.st_mode), id_by_looks(path, status.st_size, status.st_mtime_ns)
            )
        digest = hasher(self._algorithm, BLOB, status.st_size)
        with open(os.open(folder.at(name), READ_FLAGS, dir_fd=folder.fd), "rb", buffering=0) as file:
            while chunk := file.read(min(status.st_size + 1, CHUNK_BYTES)):
                digest.update(chunk)
        return Entry(FILE, stat.S_IMODE(status.st_mode), digest.hexdigest())

    def other_spelling(self, path: bytes) -> bytes | None:
        """The path of what holds this name, if the folder lists that under another."""
        folder, name = self.place(path)
        listed = _listed_name(folder, name)
        return join(split(path)[0], listed) if listed and listed != name else None

    def has_twin(self, path: bytes) -> bool:
        return path in self._twins

    def _enter(self, path: bytes, name: bytes) -> OpenFolder:
        if not self._may_write(name):
            raise _refusal(path)
        parent, protected = self._open[-1], [self._ledger]
        if not self._may_enter_git:
            with suppress(OSError):
                protected.append(parent.lstat(b".git"))
        if join(self._path, name) in self._twins and _listed_name(parent, name) != name:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        child = OpenFolder(name, parent)
        # A list of names cannot know every alias that a file system has.
        if any(os.path.samestat(child.status(), other) for other in protected):
            child.close()
            raise _refusal(path)
        return child

    def _may_write(self, name: bytes) -> bool:
        return is_safe_name(name) or (self._may_enter_git and name == b".git")

    def __enter__(self) -> Guard:
        return self

    def __exit__(self, *_: object) -> None:
        for folder in self._open:
            folder.close()


def _with_twins(paths: Collection[bytes]) -> set[bytes]:
    counts = Counter(map(folded_bytes, paths))
    return {path for path in paths if counts[folded_bytes(path)] > 1}


def _listed_name(folder: OpenFolder, name: bytes) -> bytes | None:
    listed = listed_name(os.fsdecode(folder.path), os.fsdecode(name))
    return os.fsencode(listed) if listed else None


def id_by_looks(path: bytes, size: int, mtime_ns: int) -> str:
    return f"{size}@{mtime_ns} {path.hex()}"


def is_same(found: Entry | None, expected: Entry | None) -> bool:
    if not found or not expected:
        return found == expected
    return (found.kind, found.oid) == (expected.kind, expected.oid) and is_same_mode(
        found.mode, expected.mode
    )


def _refusal(path: bytes) -> RefusedError:
    return RefusedError(
        Message(
            "unsafe-path",
            "{path} would lead out of the workspace, or into git's or rewind's own data.",
            path=path,
        ),
        "Run `rewind fsck --repair` to remove it from the checkpoint.",
    )
