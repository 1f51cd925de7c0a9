"""A SQLite database and its companion files are one unit, which must not be restored while it is in use."""

import os
import stat

from .._debug import suppress
from .._system.files import READ_FLAGS, full_path_of
from .._system.open_files import UNNAMED_PROGRAM, is_open_here, programs_using

HEADER = b"SQLite format 3\0"
_COMPANIONS = (b"-wal", b"-shm", b"-journal")


def is_database(first_bytes: bytes) -> bool:
    return first_bytes.startswith(HEADER)


def is_on_disk(full_path: bytes) -> bool:
    return _looks_like_database(full_path, has_companion=False)


def main_file(path: bytes) -> bytes:
    """Goes by the name alone. Any other path is its own main file."""
    name = os.path.basename(path)
    for suffix in _COMPANIONS:
        if name.endswith(suffix) and name != suffix:
            return path.removesuffix(suffix)
    return path


def unit(path: bytes) -> tuple[bytes, ...]:
    """The main file and then its companions, whether or not they exist."""
    main = main_file(path)
    return (main, *(main + suffix for suffix in _COMPANIONS))


def users(root: bytes, path: bytes) -> list[str]:
    """The other programs that have this database open. Empty if it is none, or if no one has.

    Where the system cannot tell, a companion file is taken as the sign of a user.
    """
    named = full_path_of(root, path)
    main = main_file(named)
    if not os.path.lexists(main) and _looks_like_database(named, has_companion=False):
        main = named  # a database that is itself called, say, "travel-journal"
    companions = [main + suffix for suffix in _COMPANIONS if os.path.lexists(main + suffix)]
    if not _looks_like_database(main, has_companion=bool(companions)):
        return []
    programs = programs_using([main, *companions])
    if programs is None:
        return [UNNAMED_PROGRAM] if companions else []
    return programs


def _looks_like_database(main: bytes, *, has_companion: bool) -> bool:
    with suppress(OSError):
        status = os.lstat(main)
        if not stat.S_ISREG(status.st_mode):
            return False
        if status.st_size == 0:  # its first transaction is under way
            return has_companion
        if status.st_size % 512:  # a database is made of whole pages
            return False
        if is_open_here(main):  # reading it would drop this process's locks
            return True
        fd = os.open(main, READ_FLAGS)
        try:
            return is_database(os.read(fd, len(HEADER)))
        finally:
            os.close(fd)
    return has_companion  # it was removed or cannot be read, and its log may still be written
