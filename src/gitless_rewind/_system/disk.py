"""Questions to the file system: how much room it has, and which folder is which."""

import os
import sys


def disk_space(path: str) -> tuple[int, int]:
    """The bytes that are free for an ordinary user, and the disk's size."""
    if sys.platform == "win32":
        import shutil

        usage = shutil.disk_usage(path)
        return usage.free, usage.total
    status = os.statvfs(path)  # shutil is too slow to import for each snapshot
    return status.f_bavail * status.f_frsize, status.f_blocks * status.f_frsize


def folder_identity(path: str) -> str:
    """Differs for a folder that was made in another's place. An inode's number alone may be used again."""
    status = os.stat(path)
    if sys.platform == "linux":
        return f"{status.st_ino}.{_inode_generation(path)}"
    if sys.platform == "win32":
        return str(status.st_ino)  # NTFS counts each reuse in the number itself
    return f"{status.st_ino}.{getattr(status, 'st_birthtime', 0)}"


if sys.platform == "linux":

    def _inode_generation(path: str) -> int:
        import fcntl

        get_version = 0x80087601
        fd = os.open(path, os.O_RDONLY)
        try:
            return int.from_bytes(fcntl.ioctl(fd, get_version, bytes(8))[:4], sys.byteorder)
        except OSError:  # not every file system keeps one
            return 0
        finally:
            os.close(fd)
