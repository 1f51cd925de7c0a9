"""Ways to keep a file's bytes without copying them."""

from __future__ import annotations

import os
import sys

from .._debug import debug, suppress

CAN_HOLD_OPEN = sys.platform != "win32"
"""Windows would not let the tool delete a file that is held open."""


def flush_file(path: str) -> None:
    fd = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)


def clone(source_fd: int, target_path: str | bytes) -> bool:
    """Make a new file that shares the source's blocks, and that later writes to the source do not reach.

    False, with nothing left behind, where the volume cannot or the target exists.
    """
    try:
        _clone(source_fd, target_path)
    except OSError as error:
        debug("cannot clone to %r: %r", target_path, error)
        return False
    return True


def hard_link(source: str | bytes, target: str | bytes) -> bool:
    """Give the source a second name. A symbolic link is never followed: the link itself gets the name."""
    try:
        if os.link in os.supports_follow_symlinks:
            os.link(source, target, follow_symlinks=False)
        elif os.path.islink(source):
            return False
        else:
            os.link(source, target)
    except OSError as error:
        debug("cannot link %r: %r", source, error)
        return False
    return True


if sys.platform == "linux":

    def _clone(source_fd: int, target_path: str | bytes) -> None:
        import fcntl

        ficlone = getattr(fcntl, "FICLONE", 0x40049409)
        target_fd = os.open(target_path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            fcntl.ioctl(target_fd, ficlone, source_fd)
        except OSError:
            with suppress(OSError):
                os.unlink(target_path)
            raise
        finally:
            os.close(target_fd)

elif sys.platform == "darwin":

    def _clone(source_fd: int, target_path: str | bytes) -> None:
        import ctypes

        at_fdcwd = -2
        no_owner_copy = 2
        system = ctypes.CDLL(None, use_errno=True)
        if system.fclonefileat(source_fd, at_fdcwd, os.fsencode(target_path), no_owner_copy) != 0:
            raise OSError(ctypes.get_errno(), "fclonefileat failed")

else:

    def _clone(source_fd: int, target_path: str | bytes) -> None:
        raise OSError("this system has no clones")
