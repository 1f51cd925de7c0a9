"""A process that holds large files open where they cannot be linked, as on another disk than the ledger's.

It copies a file only once that has lost its name. Until then an empty `.part` file stands for the copy.
"""

from __future__ import annotations

import os
import sys
import time

from .._debug import suppress
from .._system import holding, processes
from .._system.files import READ_FLAGS, flush_folder

_PART = ".part"
_MOST_FILES = 200
_SECONDS_BETWEEN_LOOKS = 0.05
_LONGEST_LIFE_SECONDS = 86400
_SILENT_SECONDS = 10


def has_room_for(count: int) -> bool:
    return holding.CAN_HOLD_OPEN and count <= _MOST_FILES


def start(list_path: str, targets: dict[bytes, str]) -> None:
    """`targets` says where each file's copy belongs. The process ends when the file at `list_path` is gone."""
    words, descriptors = [list_path], []
    try:
        for source, target in targets.items():
            with suppress(OSError), open(target + _PART, "wb"):
                descriptors.append(os.open(source, READ_FLAGS))
                words += [str(descriptors[-1]), os.fsdecode(source), target]
        processes.start_detached([*processes.own_command("_reserve.holder"), *words], os.environ, descriptors)
    finally:
        for fd in descriptors:
            os.close(fd)


def wait_for(target: str) -> None:
    """Until the copy is made, for as long as it is growing."""
    last_size, last_growth = -1, time.monotonic()
    while time.monotonic() - last_growth < _SILENT_SECONDS:
        try:
            size = os.path.getsize(target + _PART)
        except OSError:
            return
        if size != last_size:
            last_size, last_growth = size, time.monotonic()
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def _hold(list_path: str, files: list[tuple[int, str, str]]) -> None:
    end = time.monotonic() + _LONGEST_LIFE_SECONDS
    is_wanted = True
    while files and is_wanted:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        is_wanted = os.path.exists(list_path) and time.monotonic() < end
        for fd, source, target in [file for file in files if not _has_its_name(file[0], file[1])]:
            with suppress(OSError):
                _copy(fd, target)
            _let_go(fd, target)
            files.remove((fd, source, target))
    for fd, _, target in files:
        _let_go(fd, target)


def _has_its_name(fd: int, path: str) -> bool:
    with suppress(OSError):
        return os.path.samestat(os.fstat(fd), os.lstat(path))
    return False


def _copy(fd: int, target: str) -> None:
    status = os.fstat(fd)
    # "r+b", since the stand-in is gone if the file was purged meanwhile.
    with open(fd, "rb", closefd=False) as original, open(target + _PART, "r+b") as copy:
        while chunk := original.read(2**20):
            copy.write(chunk)
        copy.flush()
        os.utime(target + _PART, ns=(status.st_mtime_ns, status.st_mtime_ns))
        os.fsync(copy.fileno())
    os.rename(target + _PART, target)
    flush_folder(os.path.dirname(target))


def _let_go(fd: int, target: str) -> None:
    os.close(fd)
    with suppress(OSError):
        os.unlink(target + _PART)
        os.rmdir(os.path.dirname(target))


if __name__ == "__main__":
    _rest = sys.argv[2:]
    _hold(sys.argv[1], list(zip(map(int, _rest[::3]), _rest[1::3], _rest[2::3], strict=True)))
