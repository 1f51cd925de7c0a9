"""Hearing of changes to folders. Only Linux has a watcher that is exact enough."""

from __future__ import annotations

import errno
import os
import re
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field

from .._message import Message
from .._paths import is_within, join, split

# On any other file system, such as NFS or one shared with a virtual machine, changes can come unannounced.
_LOCAL = (
    b"ext2 ext3 ext4 xfs btrfs bcachefs zfs f2fs jfs reiserfs tmpfs ramfs overlay vfat exfat ntfs3".split()
)
_MOST_NAMES = 50_000


class NoWatcherError(Exception):
    """Says why folders must be scanned instead."""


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
            raise NoWatcherError("this platform has no exact watcher")
        import select

        from inotify_simple import INotify, flags

        self._root, self._flags, self._lock = root, flags, threading.Lock()
        self._mask = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE
        self._mask |= flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE_SELF | flags.MOVE_SELF
        self._mask |= flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK
        self._paths: dict[int, bytes] = {}
        self._watches: dict[bytes, int] = {}
        self._changes, self._has_echo = Changes(), False
        self.unwatched: set[bytes] = set()
        self.is_at_limit = False
        try:
            self._inotify = INotify(nonblocking=True)
        except OSError as error:
            raise NoWatcherError(f"inotify is not available: {error.strerror}") from None
        try:
            self._mounts = open("/proc/self/mountinfo", "rb", buffering=0)  # noqa: SIM115
        except OSError:
            self._inotify.close()
            raise NoWatcherError("the file system's type cannot be told") from None
        self._mount_poll = select.poll()
        self._mount_poll.register(self._mounts, select.POLLPRI)
        try:
            self._layout = self._read_layout()
            if self._layout[0] not in _LOCAL:
                raise NoWatcherError(f"inotify misses changes on {self._layout[0].decode()}")
            self.watch(b"")
            if self.take() is None:
                raise NoWatcherError(
                    Message("watch-limit-used-up", "the watch limit is used up")
                    if self.is_at_limit
                    else "inotify is silent here"
                )
        except BaseException:
            self.close()
            raise

    @property
    def count(self) -> int:
        return len(self._watches)

    def watch(self, folder: bytes) -> None:
        """Call it before listing the folder. One that cannot be watched goes into `unwatched`."""
        with self._lock:
            self.unwatched.add(folder)
            if self._layout[1] and is_within(folder, self._layout[1]):
                return
            try:
                watch = self._inotify.add_watch(
                    join(self._root, folder), self._mask | (0 if folder else self._flags.CLOSE_NOWRITE)
                )
            except OSError as error:
                self.is_at_limit |= error.errno == errno.ENOSPC
                return
            if self._watches.get(folder, watch) != watch:
                self._drop(folder)
            self._watches.pop(self._paths.get(watch, folder), None)  # it has moved here
            self._paths[watch], self._watches[folder] = folder, watch
            # A single file can be mounted too, and changes to it are not announced here.
            if not any(split(point)[0] == folder for point in self._layout[1]):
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
            changes, self._changes = self._changes, Changes()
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
        flags, changes = self._flags, self._changes
        moves = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        for watch, mask, _, name in self._inotify.read(timeout=0):
            if (folder := self._paths.get(watch)) is None:
                changes.are_incomplete |= bool(mask & flags.Q_OVERFLOW)
            elif mask & flags.CLOSE_NOWRITE:
                self._has_echo |= not name
            elif not changes.are_incomplete:
                changes.folders.add(folder)
                if mask & flags.CLOSE_WRITE:
                    changes.written.add(join(folder, os.fsencode(name)))
                elif (mask & flags.ISDIR and mask & moves) or mask & (flags.MOVE_SELF | flags.IGNORED):
                    changes.subtrees.add(join(folder, os.fsencode(name)))
                if not mask & flags.ISDIR:
                    self._follow_new_file(join(folder, os.fsencode(name)), mask)
                names = len(changes.written) + len(changes.subtrees)
                changes.are_incomplete = max(names, len(changes.created)) > _MOST_NAMES
                if mask & flags.IGNORED:
                    del self._watches[self._paths.pop(watch)]

    def _follow_new_file(self, path: bytes, mask: int) -> None:
        flags, changes = self._flags, self._changes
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

    def _read_layout(self) -> tuple[bytes, frozenset[bytes], list[bytes]]:
        """The type of the workspace's file system, the mount points inside it, and the ids of all these mounts."""
        self._mounts.seek(0)
        kind, longest, inner, ids = b"unknown", -1, set(), []
        for line in self._mounts.readall().splitlines():
            fields = line.split(b" ")
            point = (
                re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), fields[4]).rstrip(b"/")
                + b"/"
            )
            if (self._root + b"/").startswith(point):
                ids.append(fields[0])
                if len(point) >= longest:
                    kind, longest = fields[fields.index(b"-", 6) + 1], len(point)
            elif point.startswith(self._root + b"/"):
                ids.append(fields[0])
                inner.add(point[len(self._root) + 1 : -1])
        return kind, frozenset(inner), ids
