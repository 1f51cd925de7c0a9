"""How many folders a user may watch."""

from .files import read_file


def watch_limit() -> int:
    """0 where there is no inotify."""
    return int(read_file("/proc/sys/fs/inotify/max_user_watches") or 0)
