"""Hearing of changes to folders. Only Linux has a watcher that is exact enough."""

from __future__ import annotations

import errno
import os
import re
import sys
import threading
from dataclasses import dataclass, field
from typing import NamedTuple

from .._debug import debug, suppress
from .._message import Message

# On any other file system, such as NFS or one shared with a virtual machine, changes can come unannounced.
_LOCAL = (
    b"ext2 ext3 ext4 xfs btrfs bcachefs zfs f2fs jfs reiserfs tmpfs ramfs overlay vfat exfat ntfs3".split()
)
_MOST_NAMES = 50_000


class NoWatcherError(Exception):
    """Says why folders must be scanned instead."""

    def __init__(self, reason: Message) -> None:
        super().__init__(reason)
        self.reason = reason


class _Mounts(NamedTuple):
    file_system: bytes
    """The type of the one that holds the workspace."""
    inner: frozenset[bytes]
    """The mount points inside the workspace."""
    ids: list[bytes]
    """Of the mounts above and inside the workspace."""


@dataclass
class Changes:
    folders: set[bytes] = field(default_factory=set)
    subtrees: set[bytes] = field(default_factory=set)
    """Folders that came, went or moved, and so all that is below them."""
    written: set[bytes] = field(default_factory=set)
    created: dict[bytes, bool] = field(default_factory=dict)
    """New files, and whether each has been written to."""
    may_hide_a_write: bool = False
    """A file came, was written to and was deleted. It may have been a hard link to one that stays."""
    are_incomplete: bool = False


class Watcher:
    def __init__(self, root: bytes) -> None:
        if sys.platform != "linux":
            raise NoWatcherError(Message("no-watcher-on-platform", "this platform has no exact watcher"))
        import select

        from inotify_simple import INotify, flags

        self._root = root
        self._flags = flags
        self._lock = threading.Lock()
        self._mask = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE
        self._mask |= flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE_SELF | flags.MOVE_SELF
        self._mask |= flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK
        self._paths: dict[int, bytes] = {}
        self._watches: dict[bytes, int] = {}
        self._changes = Changes()
        self._has_echo = False
        """Whether the event that `take` caused has arrived."""
        self.unwatched: set[bytes] = set()
        self.is_at_limit = False
        try:
            self._inotify = INotify(nonblocking=True)
        except OSError as error:
            raise NoWatcherError(
                Message("inotify-unavailable", "inotify is not available: {cause}", cause=error.strerror)
            ) from None
        try:
            self._mounts = open("/proc/self/mountinfo", "rb", buffering=0)  # noqa: SIM115
        except OSError:
            self._inotify.close()
            raise NoWatcherError(
                Message("file-system-unknown", "the file system's type cannot be told")
            ) from None
        self._mount_poll = select.poll()
        self._mount_poll.register(self._mounts, select.POLLPRI)
        try:
            self._layout = self._read_layout()
            self._check_that_it_works()
        except BaseException:
            self.close()
            raise

    def _check_that_it_works(self) -> None:
        if self._layout.file_system not in _LOCAL:
            name = self._layout.file_system.decode()
            raise NoWatcherError(
                Message(
                    "file-system-not-watchable", "inotify misses changes on {file_system}", file_system=name
                )
            )
        self.watch(b"")
        if self.take() is not None:
            return
        if self.is_at_limit:
            raise NoWatcherError(Message("watch-limit-used-up", "the watch limit is used up"))
        raise NoWatcherError(Message("inotify-silent", "inotify is silent here"))

    @property
    def count(self) -> int:
        return len(self._watches)

    def watch(self, folder: bytes) -> None:
        """Call it before listing the folder. One that cannot be watched goes into `unwatched`."""
        with self._lock:
            self.unwatched.add(folder)
            if any((folder + b"/").startswith(point + b"/") for point in self._layout.inner):
                return
            mask = self._mask
            if not folder:
                mask |= self._flags.CLOSE_NOWRITE  # for the echo in `take`
            try:
                watch = self._inotify.add_watch(_join(self._root, folder), mask)
            except OSError as error:
                debug("cannot watch %r: %r", folder, error)
                if error.errno == errno.ENOSPC:
                    self.is_at_limit = True
                return
            if self._watches.get(folder, watch) != watch:
                self._drop(folder)
            self._watches.pop(self._paths.get(watch, folder), None)  # it has moved here
            self._paths[watch] = folder
            self._watches[folder] = watch
            # A single file can be mounted too, and changes to it are not announced here.
            if not any(os.path.dirname(point) == folder for point in self._layout.inner):
                self.unwatched.discard(folder)

    def watch_only(self, folders: set[bytes]) -> None:
        with self._lock:
            self.unwatched &= folders
            for folder in self._watches.keys() - folders - {b""}:
                self._drop(folder)

    def take(self) -> Changes | None:
        """All changes up to this moment. None if this watcher can no longer be trusted."""
        if self._mount_poll.poll(0) and self._read_layout() != self._layout:
            return None
        with self._lock:
            self._drain()
            # Opening the top folder queues an event behind all earlier ones, and leaves nothing in it.
            self._has_echo = False
            with suppress(OSError):
                os.close(os.open(self._root, os.O_RDONLY | os.O_DIRECTORY))
            self._drain()
            changes = self._changes
            self._changes = Changes()
            return changes if self._has_echo and not changes.are_incomplete else None

    def drain(self) -> None:
        """Call it now and then, so that the kernel's queue does not overflow."""
        with self._lock:
            if not self._inotify.closed:
                self._drain()

    def close(self) -> None:
        with self._lock:
            self._inotify.close()
            self._mounts.close()

    def _drain(self) -> None:
        flags = self._flags
        for watch, mask, _, name in self._inotify.read(timeout=0):
            folder = self._paths.get(watch)
            if folder is None:
                if mask & flags.Q_OVERFLOW:
                    self._changes.are_incomplete = True
            elif mask & flags.CLOSE_NOWRITE:
                if not name:
                    self._has_echo = True
            elif not self._changes.are_incomplete:
                self._note_event(folder, _join(folder, os.fsencode(name)), mask)
                if mask & flags.IGNORED:  # the kernel has dropped this watch
                    del self._watches[self._paths.pop(watch)]

    def _note_event(self, folder: bytes, path: bytes, mask: int) -> None:
        flags = self._flags
        changes = self._changes
        changes.folders.add(folder)
        comes_or_goes = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        if mask & flags.CLOSE_WRITE:
            changes.written.add(path)
        elif (mask & flags.ISDIR and mask & comes_or_goes) or mask & (flags.MOVE_SELF | flags.IGNORED):
            changes.subtrees.add(path)
        if not mask & flags.ISDIR:
            self._follow_new_file(path, mask)
        # Past this many names, checking every stamp is better than holding them all.
        if max(len(changes.written) + len(changes.subtrees), len(changes.created)) > _MOST_NAMES:
            changes.are_incomplete = True

    def _follow_new_file(self, path: bytes, mask: int) -> None:
        flags = self._flags
        changes = self._changes
        if mask & flags.CREATE:
            changes.created[path] = False
        elif mask & flags.MODIFY and path in changes.created:
            changes.created[path] = True
        elif mask & flags.DELETE:
            changes.may_hide_a_write |= changes.created.pop(path, False)
        elif mask & flags.MOVED_FROM:  # how editors save, which must stay cheap
            changes.created.pop(path, None)

    def _drop(self, folder: bytes) -> None:
        watch = self._watches.pop(folder)
        del self._paths[watch]
        with suppress(OSError):
            self._inotify.rm_watch(watch)

    def _read_layout(self) -> _Mounts:
        self._mounts.seek(0)
        top = self._root + b"/"
        file_system = b"unknown"
        longest = -1
        inner = set()
        ids = []
        for line in self._mounts.readall().splitlines():
            fields = line.split(b" ")
            point = _unescaped(fields[4]).rstrip(b"/") + b"/"
            if top.startswith(point):
                ids.append(fields[0])
                if len(point) >= longest:  # the nearest mount above the workspace is the one that holds it
                    file_system = fields[fields.index(b"-", 6) + 1]
                    longest = len(point)
            elif point.startswith(top):
                ids.append(fields[0])
                inner.add(point[len(top) : -1])
        return _Mounts(file_system, frozenset(inner), ids)


def _unescaped(path: bytes) -> bytes:
    """The kernel writes a space, for example, as a backslash and three octal digits."""
    return re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), path)


def _join(folder: bytes, name: bytes) -> bytes:
    """Either may be empty."""
    if folder and name:
        return folder + b"/" + name
    return folder or name
