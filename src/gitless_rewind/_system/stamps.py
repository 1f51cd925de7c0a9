"""Checking the stamps of many folders, which is most of a scan."""

from __future__ import annotations

import os
from collections.abc import Iterable

from .files import HAS_FOLDER_HANDLES, STAMP, OpenFolder, stamp

KnownFolder = tuple[bytes, bytes, bytes, bytes]
"""A folder's path and its own stamp, the names in it joined by NUL, and their stamps joined.

A folder's own stamp moves when its names change, but not when a file's contents do.
"""

_FEW_NAMES = 3


def changed_among(root: bytes, folders: Iterable[KnownFolder]) -> set[bytes]:
    """One that is gone or unreadable counts as changed. Listing it will tell which."""
    try:
        top = OpenFolder(root)
    except OSError:
        return {path for path, _, _, _ in folders}
    changed = set()
    with top:
        for path, own_stamp, joined_names, stamps in folders:
            names = joined_names.split(b"\0") if joined_names else []
            try:
                if _stamps(top, path, names) != own_stamp + stamps:
                    changed.add(path)
            except OSError:
                changed.add(path)
    return changed


def _stamps(top: OpenFolder, path: bytes, names: list[bytes]) -> bytes:
    """The folder's own, and then those of the names."""
    if not HAS_FOLDER_HANDLES:
        with OpenFolder(top.at(path) if path else top.path) as folder:
            return b"".join(map(stamp, [folder.status(), *map(folder.lstat, names)]))
    path = path or b"."
    if len(names) <= _FEW_NAMES:  # too few to pay for opening the folder
        return _stamps_below(top.fd, [path, *[path + b"/" + name for name in names]])
    fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=top.fd)
    try:
        return stamp(os.fstat(fd)) + _stamps_below(fd, names)
    finally:
        os.close(fd)


def _stamps_below(fd: int | None, paths: list[bytes]) -> bytes:
    """This has `stamp` written out, since each call that is spared here shows in a scan's time."""
    lstat, pack = os.lstat, STAMP.pack
    found = []
    for path in paths:
        status = lstat(path, dir_fd=fd)
        found.append(pack(status.st_mode, status.st_size, status.st_ino, status.st_mtime, status.st_ctime_ns))
    return b"".join(found)
