"""Deleting the ledger's files. Git makes its own read-only, and Windows deletes nothing that is."""

from __future__ import annotations

import os
import stat

from .._debug import suppress
from .files import WINDOWS


def delete_file(path: str | bytes) -> None:
    _make_deletable(path)
    os.unlink(path)


def delete_tree(top: str, *, ignore_errors: bool = False) -> None:
    import shutil

    if WINDOWS:
        for folder, _, names in os.walk(top):
            for name in names:
                _make_deletable(os.path.join(folder, name))
    shutil.rmtree(top, ignore_errors=ignore_errors)


def can_delete_second_name(mode: int) -> bool:
    """Whether a hard link to a file of this mode can go again without changing the file's mode."""
    return not WINDOWS or bool(mode & stat.S_IWRITE)


def _make_deletable(path: str | bytes) -> None:
    if WINDOWS and not os.path.islink(path):
        with suppress(OSError):  # deleting it will tell the cause
            os.chmod(path, stat.S_IWRITE)
