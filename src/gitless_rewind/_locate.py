"""Which workspace a folder belongs to, and what a path is called inside it."""

from __future__ import annotations

import os

from ._errors import InvalidInputError
from ._message import Message
from ._store.naming import store_name, store_path
from ._store.store import refs_at
from ._system.spelling import is_same_place

AnyPath = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def has_history(ledger: str, root: str) -> bool:
    """True also if the history is damaged, or in a form that we cannot read."""
    return refs_at(store_path(ledger, store_name(ledger, root))).were_ever_written()


def nearest_workspace(start: str, ledger: str) -> str:
    """The nearest folder at or above `start` that has a history; else `start`."""
    start = os.path.realpath(start)
    folder = start
    while not has_history(ledger, folder):
        if os.path.dirname(folder) == folder:
            return start
        folder = os.path.dirname(folder)
    return folder


def inside(root: str, path: AnyPath, *, follow_links: bool = False) -> bytes | None:
    """`path`, which may be relative to `root`, as checkpoints name it; None if it is outside."""
    name = os.fsdecode(path)
    if "\0" in name:
        raise InvalidInputError(Message("nul-in-path", "A path holds a NUL character."), "Check the path.")
    full = os.path.normpath(os.path.join(root, name))
    if follow_links:
        return _below(root, os.path.realpath(full))
    # Resolve as little as it takes to get into the workspace: what is a link now may once have been a folder.
    parts = full.split(os.sep)
    for count in range(len(parts) + 1):
        resolved = full
        if count:
            resolved = os.path.join(os.path.realpath(os.sep.join(parts[:count]) + os.sep), *parts[count:])
        if (found := _below(root, resolved)) is not None:
            return found
    return None


def required_inside(root: str, path: AnyPath) -> bytes:
    found = inside(root, path) if os.fspath(path) else None
    if found is None:
        raise InvalidInputError(
            Message(
                "outside-workspace",
                "'{path}' is not inside the workspace {workspace}.",
                path=os.fsdecode(path),
                workspace=root,
            ),
            "Give a path inside it.",
        )
    return found


def _below(root: str, full: str) -> bytes | None:
    top = root.rstrip(os.sep).split(os.sep)
    names = full.rstrip(os.sep).split(os.sep)
    if not is_same_place(os.sep.join(names[: len(top)]), os.sep.join(top)):
        return None
    return os.fsencode("/".join(names[len(top) :]))
