"""Checking the stamps of many folders, which is most of a scan. Run as a program, it does so for its parent."""

from __future__ import annotations

import marshal
import os
import sys
from collections.abc import Iterable
from typing import IO, Any

from .._debug import debug
from .files import HAS_FOLDER_HANDLES, STAMP, OpenFolder, stamp, write_all

KnownFolder = tuple[bytes, bytes, bytes, bytes]
"""A folder's path and its own stamp, the names in it joined by NUL, and their stamps joined.

A folder's own stamp moves when its names change, but not when a file's contents do.
"""

THREADS_SPEED_UP_STAMPS = sys.platform == "win32"
"""Elsewhere a stamp takes less time than handing over the interpreter lock."""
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
            try:
                if (
                    _stamps(top, path, joined_names.split(b"\0") if joined_names else [])
                    != own_stamp + stamps
                ):
                    changed.add(path)
            except OSError:
                changed.add(path)
    return changed


def _stamps(top: OpenFolder, path: bytes, names: list[bytes]) -> bytes:
    """The folder's own, and then those of the names. Each call that is spared here shows in a scan's time."""
    lstat, pack, top_fd = os.lstat, STAMP.pack, top.fd
    if not HAS_FOLDER_HANDLES:
        with OpenFolder(top.at(path) if path else top.path) as folder:
            return b"".join(map(stamp, [folder.status(), *map(folder.lstat, names)]))
    path = path or b"."
    if len(names) <= _FEW_NAMES:  # too few to pay for opening the folder
        found = [lstat(path, dir_fd=top_fd)]
        for name in names:
            found.append(lstat(path + b"/" + name, dir_fd=top_fd))
    else:
        fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=top_fd)
        try:
            found = [os.fstat(fd), *[lstat(name, dir_fd=fd) for name in names]]
        finally:
            os.close(fd)
    # This is `stamp`, written out.
    return b"".join(
        [pack(one.st_mode, one.st_size, one.st_ino, one.st_mtime, one.st_ctime_ns) for one in found]
    )


class Helpers:
    """Processes that check stamps for one that cannot fork, since it has threads. They end when it does."""

    def __init__(self) -> None:
        self._processes: list[Any] = []

    def changed_among(self, root: bytes, shares: list[list[KnownFolder]]) -> set[bytes]:
        """The first share is checked here. So are the others, if a helper fails."""
        try:
            while len(self._processes) < len(shares) - 1:
                self._start_one()
            asked = self._processes[: len(shares) - 1]
            for process, share in zip(asked, shares[1:], strict=True):
                _send(process.stdin, (root, share))
            return changed_among(root, shares[0]).union(*[_receive(process.stdout) for process in asked])
        except (OSError, EOFError, ValueError) as error:
            debug("a helper failed to check stamps: %r", error)
            self.close()
            return set().union(*[changed_among(root, share) for share in shares])
        except BaseException:
            self.close()  # or an answer that is left over would pass for the next one
            raise

    def close(self) -> None:
        while self._processes:
            process = self._processes.pop()
            process.kill()
            process.wait()
            process.stdin.close()
            process.stdout.close()

    def _start_one(self) -> None:
        import subprocess

        from .processes import own_command

        pipe = subprocess.PIPE
        command = own_command("_system.stamps")
        self._processes.append(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0)
        )


def _send(pipe: IO[bytes], value: Any) -> None:
    data = marshal.dumps(value)
    write_all(pipe.fileno(), len(data).to_bytes(8, "big") + data)


def _receive(pipe: IO[bytes]) -> Any:
    return marshal.loads(_exactly(pipe, int.from_bytes(_exactly(pipe, 8), "big")))


def _exactly(pipe: IO[bytes], size: int) -> bytes:
    parts = []
    while size:
        part = os.read(pipe.fileno(), min(size, 2**16))
        if not part:
            raise EOFError
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


if __name__ == "__main__":
    while True:
        try:
            request = _receive(sys.stdin.buffer)
        except EOFError:
            break
        _send(sys.stdout.buffer, changed_among(*request))
