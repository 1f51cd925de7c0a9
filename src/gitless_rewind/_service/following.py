"""Which workspace records a tool that runs in some folder, or writes some path."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from .._locate import has_history, inside, nearest_workspace
from .._places import is_linked_worktree, is_same_project, work_tree_of, workspace_for_agent
from .._places import note_too_large as note_too_large
from .._project.choosing import home_of_session as home_of_session
from .._project.choosing import workspace_for_command as workspace_for_command
from .._settings import Settings

if TYPE_CHECKING:
    from .._shell.findings import Dialect


def place_of_folder(home: str, folder: str, settings: Settings, *, has_moved: bool = False) -> str:
    """A folder that is in no project is recorded only if the agent has moved there, not for one command."""
    if not folder:
        return home
    if inside(home, folder, follow_links=True) is not None:
        return _worktree_below(home, folder) or home
    place = workspace_for_agent(folder, settings)
    if inside(place, os.path.realpath(settings.home)) is not None or not os.path.isdir(place):
        return home
    git = work_tree_of(place)
    if has_moved or (git and os.fsdecode(git.top) == place):
        return place
    known = nearest_workspace(place, settings.ledger)
    return known if has_history(settings.ledger, known) else home


def place_of_path(home: str, here: str, path: str) -> str:
    """`here` is the workspace that the agent is in. It also answers for a path outside every workspace."""
    folder = os.path.dirname(os.path.realpath(path))
    for root in sorted({home, here}, key=len, reverse=True):
        if inside(root, folder) is not None:
            return _worktree_below(root, folder) or root
    git = work_tree_of(folder)
    if git and (is_same_project(home, folder) or is_same_project(here, folder)):
        top = os.fsdecode(git.top)
        # The top of the agent's own work tree is no workspace if it was refused, or not wanted.
        if git not in (work_tree_of(home), work_tree_of(here)):
            return top
    return here


def worktrees_entered(
    home: str, here: str, command: str, cwd: str, environ: Mapping[str, str], dialect: Dialect
) -> list[str]:
    """The project's other workspaces that a command's own text goes to, as `cd ../side && make` does."""
    git = work_tree_of(here) if command else None
    if not git or not os.path.isdir(os.path.join(git.shared, b"worktrees")):
        return []
    from .._shell import folders_entered  # most repositories have no linked worktree

    folders = folders_entered(command, cwd, environ, dialect)
    return sorted({place_of_path(home, here, os.path.join(folder, "any")) for folder in folders} - {here})


def _worktree_below(root: str, folder: str) -> str | None:
    git = work_tree_of(folder)
    if git and is_linked_worktree(git) and inside(root, git.top):
        return os.fsdecode(git.top)
    return None
