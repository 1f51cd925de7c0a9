"""Making symbolic links, which not every volume has and not every Windows user may."""

from __future__ import annotations

import errno
import os

from .._debug import debug
from .files import WINDOWS

NO_LINK_ERRORS = (errno.EPERM, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL)


def make_link(target: bytes, path: bytes, dir_fd: int | None = None, *, to_folder: bool = False) -> None:
    """Windows has one kind of link for files and another for folders."""
    os.symlink(target, path, to_folder, dir_fd=dir_fd)
    if WINDOWS and not os.path.islink(path):  # Wine reports success, and makes nothing
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))


def may_make_links() -> bool:
    """Whether the user has the right. The volume may still refuse."""
    if not WINDOWS:
        return True
    import tempfile

    try:
        with tempfile.TemporaryDirectory(prefix="rewind-") as folder:
            make_link(b"target", os.fsencode(os.path.join(folder, "link")))
    except OSError as error:
        debug("cannot make a link: %r", error)
        return False
    return True
