"""How many folders a user may watch."""

from .files import read_file

WATCH_LIMIT_CODES = ("watch-limit-used-up", "folders-past-watch-limit")
"""The codes of the reasons for scanning that a higher limit would remove."""


def watch_limit() -> int:
    """0 where there is no inotify."""
    return int(read_file("/proc/sys/fs/inotify/max_user_watches") or 0)
