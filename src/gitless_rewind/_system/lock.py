"""A lock that the kernel releases when its holder dies."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

if sys.platform == "win32":
    import msvcrt

    def _try_lock(fd: int) -> bool:
        try:
            msvcrt.locking(fd, msvcrt.LK_NBLCK, 1)
        except OSError as error:
            if not isinstance(error, PermissionError) and error.errno:  # Wine gives no number
                raise
            return False
        return True

else:
    import fcntl

    def _try_lock(fd: int) -> bool:
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


@contextmanager
def exclusive(path: str, timeout: float) -> Iterator[bool]:
    """Yield whether the lock was won within `timeout` seconds."""
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + timeout
        won = _try_lock(fd)
        while not won and time.monotonic() < deadline:
            time.sleep(0.002)
            won = _try_lock(fd)
        yield won
    finally:
        os.close(fd)
