"""The folders of a repository that no checkpoint records: reflogs, and what git's helpers keep there.

They are copied only when a tool is about to delete the repository, and come back only with it.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator

from .._debug import suppress
from .._system.files import flush_folder
from . import packs
from .disk import is_past, make_folder, remove, spare_bytes
from .writing import hand_over, make_folders

_FOLDERS = ("logs", "lfs", "annex", "modules", "rr-cache", "svn")
_LINKED_BYTES = 2**16
"""A smaller file is copied, and so is every reflog, since git appends to those."""


def keep_extras(folder: str, target: str, left_out: Collection[str], deadline: float | None) -> bool:
    """Whether all were kept. `left_out` are the folders of repositories that are recorded themselves."""
    remove(target)
    make_folder(target)
    for name in _files(folder, left_out):
        with suppress(FileNotFoundError):
            path = os.path.join(target, name)
            make_folder(os.path.dirname(path))
            if is_past(deadline) or not _transfer(os.path.join(folder, name), path, deadline):
                return False
    for inner, _, _ in os.walk(target):
        flush_folder(inner)
    return True


def give_extras_back(source: str, folder: str) -> None:
    for name in _files(source, ()):
        path = os.path.join(folder, name)
        make_folders(os.fsencode(os.path.dirname(path)))
        if not os.path.exists(path) and _transfer(os.path.join(source, name), path, None):
            hand_over(os.fsencode(path))
    for inner, _, names in os.walk(os.path.join(folder, "modules")):
        if "HEAD" in names and "config" in names:  # git knows a repository by these, even if they are empty
            for name in ("refs", "objects"):
                make_folders(os.fsencode(os.path.join(inner, name)))


def _files(folder: str, left_out: Collection[str]) -> Iterator[str]:
    stash_log = os.path.join(folder, "logs", "refs", "stash")
    for top in _FOLDERS:
        for inner, folders, names in os.walk(os.path.join(folder, top)):
            folders[:] = [name for name in folders if os.path.join(inner, name) not in left_out]
            for path in (
                os.path.join(inner, name) for name in names if not name.endswith((".lock", ".part"))
            ):
                if path != stash_log and os.path.isfile(path) and not os.path.islink(path):
                    yield os.path.relpath(path, folder)


def _transfer(source: str, target: str, deadline: float | None) -> bool:
    status = os.stat(source)
    is_reflog = f"{os.sep}logs{os.sep}" in source
    if status.st_size > _LINKED_BYTES and not is_reflog and packs.link_file(source, target):
        return True
    if status.st_size > spare_bytes(os.path.dirname(target)) or not packs.copy_file(source, target, deadline):
        return False
    os.chmod(target, status.st_mode & 0o777)
    return True
