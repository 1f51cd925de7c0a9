"""Which repository a folder's `.git` leads to.

A repository is named by the git folder that holds its objects: relative to the workspace where it is
inside, as `.git` or `.git/modules/lib`, and else by its absolute path.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from .._capture.git_files import git_folder
from .._paths import join
from .._system.files import with_slashes

Tops = dict[bytes, bytes]
"""The prefix of each worktree, by its folder in the workspace."""


def dot_git(root: bytes, top: bytes) -> bytes:
    return os.path.join(root, join(top, b".git"))


def git_path(root: bytes, repository: bytes) -> bytes:
    """With a slash at its end, so that an item's name can be added."""
    return os.path.join(root, repository) + b"/"


def is_inside(repository: bytes) -> bool:
    return not os.path.isabs(repository)


def locate(root: bytes, tops: Iterable[bytes]) -> dict[bytes, Tops]:
    found: dict[bytes, Tops] = {}
    for top in tops:
        git = git_folder(os.path.join(root, top))
        if not git:
            continue
        own, shared = with_slashes(os.path.realpath(git.own)), with_slashes(os.path.realpath(git.shared))
        prefix = b"" if own == shared else b"worktrees/" + os.path.basename(own) + b"/"
        if own + b"/" == shared + b"/" + prefix:
            found.setdefault(shared.removeprefix(with_slashes(root) + b"/"), {})[top] = prefix
    return found


def leads_to(root: bytes, top: bytes, folder: bytes) -> bool:
    """The folder need not exist."""
    git = git_folder(os.path.join(root, top))
    return git is not None and os.path.realpath(git.own) == os.path.realpath(folder)


def is_plain_way(path: bytes) -> bool:
    """Whether no link on the way could send a write elsewhere. The path need not exist."""
    return os.path.realpath(path) == os.path.normpath(path)


def top_named_by(root: bytes, folder: bytes, gitdir: bytes) -> bytes | None:
    """The workspace's folder that a worktree's `gitdir` file names. None if it is elsewhere."""
    path = with_slashes(os.path.normpath(os.path.join(folder, gitdir.rstrip(b"\r\n"))))
    inside = with_slashes(root) + b"/"
    if not gitdir or not path.startswith(inside) or os.path.basename(path) != b".git":
        return None
    return os.path.dirname(path.removeprefix(inside))
