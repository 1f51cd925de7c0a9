"""Durable steps on the keeper's own files."""

from __future__ import annotations

import os
import stat
import time

from .._debug import suppress
from .._store.packing import TEMPORARY_PREFIX, temporary_path
from .._system.deleting import delete_file
from .._system.disk import disk_space
from .._system.files import flush_folder, list_folder, move_over, write_new

_MOST_SPARE_BYTES = 512 * 2**20
_SPARE_SHARE = 0.05


def is_past(deadline: float | None) -> bool:
    return deadline is not None and time.monotonic() >= deadline


def make_folder(path: str) -> None:
    if not os.path.isdir(path):
        make_folder(os.path.dirname(path))
        os.mkdir(path, 0o700)
        flush_folder(os.path.dirname(path))


def replace_file(path: str, data: bytes, *, durable: bool = True) -> None:
    folder = os.path.dirname(path)
    make_folder(folder)
    temporary = temporary_path(folder)
    try:
        write_new(temporary, data, durable=durable)
        move_over(temporary, path)
    except OSError:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    if durable:
        flush_folder(folder)


def remove(path: str) -> None:
    """A file, or a folder with all that is in it. It need not exist."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_ISDIR(os.lstat(path).st_mode):
            for name in os.listdir(path):
                remove(os.path.join(path, name))
            os.rmdir(path)
            return
        delete_file(path)


def remove_temporaries(folder: str) -> None:
    """What a killed writer left."""
    for name in list_folder(folder):
        if name.startswith(TEMPORARY_PREFIX):
            remove(os.path.join(folder, name))


def own_bytes(folder: str) -> int:
    """What deleting the folder would free. A file that the user's repository shares costs nothing."""
    links: dict[int, list[os.stat_result]] = {}
    for inner, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                status = os.lstat(os.path.join(inner, name))
                links.setdefault(status.st_ino, []).append(status)
    return sum(found[0].st_size for found in links.values() if len(found) >= found[0].st_nlink)


def spare_bytes(folder: str) -> float:
    """How much may be written without filling the disk."""
    free, total = disk_space(folder)
    if not total:  # some network file systems give no size
        return float("inf")
    return free - min(_MOST_SPARE_BYTES, total * _SPARE_SHARE)
