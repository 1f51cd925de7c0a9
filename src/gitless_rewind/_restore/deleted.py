"""The paths that were deleted and are still gone, each with the last version that has a copy."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import NamedTuple

from .._capture.scanner import Snapshot
from .._paths import split, with_parents
from .._reserve.made_by_tools import made_by_tools
from .._reserve.versions import Version
from .._sessions.path_history import PathChange
from .._state import entries
from .._state.entries import Entry, has_content, is_folder
from .._system.files import full_path_of
from .._transactions.view import View
from .lifetimes import Lifetimes

_NO_LOSS = {entries.DEPENDENCIES, entries.CACHE, entries.SPECIAL, entries.WORKTREE}
"""Nothing that anyone would look for among deleted files, unless by name."""


class Deletion(NamedTuple):
    path: bytes
    change: PathChange
    copy: Entry | Version | None
    """In the store, or in the reserve."""
    reason: str = ""
    """Why the last version has no copy. There may still be one of an earlier version."""
    in_reserve: bool = False

    @property
    def is_folder(self) -> bool:
        return is_folder(self.change.before)


def deletions(view: View, seen: Snapshot, paths: Collection[bytes]) -> tuple[list[Deletion], Lifetimes]:
    """At or below the paths. The newest come first, and among those a folder before its contents."""
    # Finding an earlier version takes whole histories, which only a named path is worth.
    lifetimes = Lifetimes(view, seen, paths, only_deletions=b"" in paths)
    found = []
    for path, history in lifetimes.of_path.items():
        last = history[-1]
        if last.after or not last.before:
            continue
        is_temporary = any(change.owner.is_temporary for change in history)
        if not is_temporary and not os.path.lexists(full_path_of(view.reserve.root, path)):
            deletion = _with_copy(lifetimes, path, history)
            if deletion.reason == entries.IGNORED and view.reserve.is_on:
                deletion = deletion._replace(reason=_why_never_copied(path))
            if deletion.reason not in _NO_LOSS or path in paths:
                found.append(deletion)
    return sorted(found, key=lambda one: (-one.change.interval.place, one.path)), lifetimes


def without_implied_folders(found: list[Deletion]) -> list[Deletion]:
    """A folder is listed only where no path in it already says that it went."""
    above = with_parents(one.path.rpartition(b"/")[0] for one in found)
    return [one for one in found if not one.is_folder or one.path not in above]


def _why_never_copied(path: bytes) -> str:
    name = split(path)[1]
    return made_by_tools(name, is_folder=True) or made_by_tools(name, is_folder=False) or entries.IGNORED


def _with_copy(lifetimes: Lifetimes, path: bytes, history: list[PathChange]) -> Deletion:
    last, reserve = history[-1], lifetimes.reserve
    assert last.before is not None
    in_reserve = lifetimes.is_in_reserve(path, last)
    copy = reserve.restorable(path, last.before) if in_reserve else last.before
    if not copy.reason:
        return Deletion(path, last, copy, in_reserve=in_reserve)
    versions = (change.before for change in reversed(history))
    stored = (one for one in versions if has_content(one) and reserve.is_in_store(path, one))
    return Deletion(path, last, reserve.latest_copy(path) or next(stored, None), copy.reason, in_reserve)
