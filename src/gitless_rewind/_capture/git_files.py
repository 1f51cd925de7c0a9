"""Where the user's repository is, and reading its files so that a later change is noticed."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from .._debug import debug, suppress
from .._settings import Settings
from .._system.files import settled_stamp, stamp


class GitFolder(NamedTuple):
    top: bytes
    own: bytes
    shared: bytes
    """Differs from `own` in a linked worktree."""


def git_folder(top: bytes) -> GitFolder | None:
    """The repository whose work tree starts at `top`."""
    own = os.path.join(top, b".git")
    if not os.path.isdir(own):
        pointer = read_or_empty(own)
        if not pointer.startswith(b"gitdir: "):
            return None
        own = _follow(top, pointer.removeprefix(b"gitdir: "))
    shared = read_or_empty(os.path.join(own, b"commondir"))
    return GitFolder(top, own, _follow(own, shared) if shared else own)


def enclosing_git_folder(folder: bytes) -> GitFolder | None:
    while True:
        found = git_folder(folder)
        parent = os.path.dirname(folder)
        if found or parent == folder:
            return found
        folder = parent


def _follow(folder: bytes, pointer: bytes) -> bytes:
    path = pointer.rstrip(b"\r\n").partition(b"\0")[0]
    return os.path.realpath(os.path.join(folder, path))


class Sources:
    """Looks at the disk, and notes all that the answers rest on."""

    def __init__(self) -> None:
        self._started_ns = time.time_ns()
        self.stamps: dict[bytes, bytes] = {}
        self.real_paths: dict[bytes, bytes] = {}
        self.branch: bytes | None = None
        """The branch that was checked out, if anything depended on it."""

    def exists(self, path: bytes) -> bool:
        # The first stamp stays, so that a change between two reads of a file is noticed too.
        return bool(self.stamps.setdefault(path, source_stamp(path, self._started_ns)))

    def read(self, path: bytes) -> bytes:
        return read_or_empty(path) if self.exists(path) else b""

    def real_path(self, path: bytes) -> bytes:
        return self.real_paths.setdefault(path, os.path.realpath(path))


def source_stamp(path: bytes, scan_start_ns: int | None = None) -> bytes:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except (OSError, ValueError) as error:
        debug("%r counts as absent: %r", path, error)
        return b""
    return stamp(status) if scan_start_ns is None else settled_stamp(status, scan_start_ns)


def read_or_empty(path: bytes) -> bytes:
    """Empty for what is absent, unreadable or no regular file."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read()
    return b""


def user_folder(settings: Settings) -> bytes:
    """Where git looks for the user's `config` and `ignore`."""
    config_home = settings.config_home or os.path.join(settings.home, ".config")
    return os.fsencode(os.path.join(config_home, "git"))
