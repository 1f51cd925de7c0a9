"""Writing a checkpoint into an empty folder."""

from __future__ import annotations

import os
from functools import partial

from .._errors import RefusedError
from .._locate import inside
from .._message import Message
from .._state.entries import State, is_unknown
from .._transactions.view import View
from .apply import Applier
from .guard import Guard


def export(view: View, state: State, folder: str) -> None:
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise RefusedError(
            Message("folder-not-empty", "{folder} exists and is not an empty folder.", folder=folder),
            "Give a new folder, or an empty one.",
        )
    real = os.path.realpath(folder)
    if (
        ".git" in real.lower().split(os.sep)
        or inside(os.path.realpath(view.store.settings.ledger), real) is not None
    ):
        raise RefusedError(
            Message("inside-git-or-ledger", "{folder} is inside a .git folder or the ledger.", folder=folder),
            "Give a folder elsewhere.",
        )
    edits = [edit for edit in view.states.differences(State(), state) if not is_unknown(edit.after)]
    os.makedirs(folder, exist_ok=True)
    store, progress = view.store, partial(view.listener.progress, "Exporting")
    paths = [edit.path for edit in edits]
    with Guard(os.fsencode(real), store.settings.ledger, store.objects.algorithm, edited=paths) as guard:
        Applier(guard, view.batch, edits, "export", progress, is_durable=False).run()


def repoint_links(copy: str, root: str) -> None:
    """Keep a command that runs in a copy from writing to the workspace through a link."""
    for folder, folders, files in os.walk(copy):
        for path in (os.path.join(folder, name) for name in folders + files):
            if os.path.islink(path) and (target := inside(root, os.path.realpath(path))) is not None:
                os.unlink(path)
                os.symlink(os.path.join(copy, os.fsdecode(target)), path)
