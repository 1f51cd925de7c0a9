"""Which workspace an agent's folder is recorded in, and which workspaces make one project."""

from __future__ import annotations

import os
import time

from ._capture.user_git import GitFolder, enclosing_git_folder, read_repository
from ._debug import suppress
from ._locate import has_history, inside
from ._settings import Settings
from ._store.naming import path_digest
from ._system.files import list_folder, read_file, write_new

_SECONDS_TOO_LARGE = 86400


def work_tree_of(path: str) -> GitFolder | None:
    return enclosing_git_folder(os.fsencode(os.path.realpath(path)))


def is_linked_worktree(git: GitFolder) -> bool:
    return git.own != git.shared


def workspace_for_agent(folder: str, settings: Settings) -> str:
    """The top of the git work tree that holds the folder, unless that top is refused or ignores it."""
    folder = os.path.realpath(folder)
    git = work_tree_of(folder) if settings.project_root else None
    if not git or os.fsdecode(git.top) == folder:
        return folder
    top = os.fsdecode(git.top)
    holds_home = inside(top, os.path.realpath(settings.home)) is not None
    if (holds_home and not settings.allow_home) or _is_too_large(top, settings):
        return folder
    is_ignored = not read_repository(os.fsencode(folder), git, settings).index
    return folder if is_ignored else top


def note_too_large(top: str, settings: Settings) -> None:
    """So that not every hook has to find that out again."""
    path = _too_large_note(top, settings)
    with suppress(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with suppress(FileNotFoundError):
            os.unlink(path)
        write_new(path, b"", durable=False)


def is_same_project(first: str, second: str) -> bool:
    """Whether two folders are in one repository, or in its linked worktrees."""
    one, other = work_tree_of(first), work_tree_of(second)
    if not one or not other:
        return False
    return os.path.realpath(one.shared) == os.path.realpath(other.shared)


def known_workspaces(ledger: str) -> list[str]:
    folder = os.path.join(ledger, "stores")
    roots = []
    for name in list_folder(folder):
        with suppress(OSError):
            if name.endswith(".git") and (
                root := read_file(os.path.join(folder, name, "rewind", "workspace"))
            ):
                roots.append(os.fsdecode(root))
    return roots


def others_in_project(root: str, settings: Settings) -> list[str]:
    """The project's other workspaces that have a history: worktrees, and sub-folders that were recorded alone."""
    git = work_tree_of(root)
    if not git or inside(os.fsdecode(git.top), os.path.realpath(settings.home)) is not None:
        return []  # a repository for dotfiles makes no project of all that is below it
    others = (other for other in known_workspaces(settings.ledger) if other != root and os.path.isdir(other))
    return sorted(
        other for other in others if is_same_project(root, other) and has_history(settings.ledger, other)
    )


def overlapping(root: str, ledger: str) -> list[str]:
    """The workspaces that cover some of the same files. None covers a linked worktree but its own."""
    found = []
    for other in known_workspaces(ledger):
        outer, inner = sorted((root, other), key=len)
        if other != root and inside(outer, inner):
            git = work_tree_of(inner)
            if not (git and is_linked_worktree(git) and inside(outer, git.top)):
                found.append(other)
    return sorted(found)


def _is_too_large(top: str, settings: Settings) -> bool:
    with suppress(OSError):
        return time.time() - os.path.getmtime(_too_large_note(top, settings)) < _SECONDS_TOO_LARGE
    return False


def _too_large_note(top: str, settings: Settings) -> str:
    limits = f"{settings.max_files}-{settings.max_total_bytes}"
    return os.path.join(settings.ledger, "too-large", f"{path_digest(top)}-{limits}")
