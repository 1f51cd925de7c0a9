"""Making several new files durable for little more than the price of one."""

from __future__ import annotations

import os
import sys

from .._debug import suppress
from .files import CREATE_FLAGS, write_all


class UnflushedFile:
    """A new file on its way to the disk. Write all such files first: each `flush` then has less to wait for."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self._fd: int | None = os.open(path, CREATE_FLAGS, 0o600)
        try:
            write_all(self._fd, data)
        except BaseException:
            self.discard()
            raise
        if sys.platform == "linux":
            with suppress(OSError):  # this advice makes the kernel begin to write
                os.posix_fadvise(self._fd, 0, 0, os.POSIX_FADV_DONTNEED)

    def flush(self) -> None:
        """Make it durable, and close it."""
        assert self._fd is not None
        try:
            os.fsync(self._fd)
        finally:
            self._close()

    def discard(self) -> None:
        self._close()
        with suppress(OSError):
            os.unlink(self.path)

    def _close(self) -> None:
        fd, self._fd = self._fd, None
        if fd is not None:
            os.close(fd)
