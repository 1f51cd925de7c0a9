"""Where the reserve takes over from the store: the paths that a scan left out."""

from __future__ import annotations

from collections.abc import Mapping

from .._capture.cache import Folder
from .._paths import join, split
from .._state.entries import IGNORED, NO_SPACE, TOO_LARGE, WORKTREE
from .made_by_tools import made_by_tools

ON_THE_WAY = ""
StartingPoints = dict[bytes, dict[bytes, str]]
"""For each covered folder, the names to look at: with why they were left out, or `ON_THE_WAY` to such a name."""


def starting_points(scanned: Mapping[bytes, Folder]) -> StartingPoints:
    found: StartingPoints = {b"": {}}
    pending = [b""] if b"" in scanned else []
    while pending:
        path = pending.pop()
        folder = scanned[path]
        for name, reason in folder.unknown.items():
            if _is_wanted(folder, name, reason):
                _add(found, join(path, name), reason)
        for name, verdict in folder.subfolders.items():
            inner = join(path, name)
            if scanned[inner].left_out == WORKTREE:
                _add(found, inner, WORKTREE)
            elif not scanned[inner].left_out and not (verdict and made_by_tools(name, is_folder=True)):
                pending.append(inner)
    return found


def _is_wanted(folder: Folder, name: bytes, reason: str) -> bool:
    if reason == IGNORED:
        return not made_by_tools(name, is_folder=name + b"/" in folder.verdicts)
    return reason in (TOO_LARGE, NO_SPACE)


def _add(found: StartingPoints, path: bytes, reason: str) -> None:
    while path:
        folder, name = split(path)
        is_connected = folder in found
        found.setdefault(folder, {})[name] = reason
        if is_connected:
            return
        path, reason = folder, ON_THE_WAY
