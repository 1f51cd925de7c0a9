"""How much room a disk has."""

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
