"""What a session's last turn cost: a gap in its record, many files, or something with no copy."""

from __future__ import annotations

import os
from functools import partial
from typing import NamedTuple

from .._model.checkpoints import PathNote
from .._project import access
from .._queries.turn_losses import Vanished, vanished_in
from .._sessions.records import Record, session_key
from .._sessions.turns import last_turn
from .._state.entries import CACHE, DEPENDENCIES, MADE_BY_TOOLS
from .._transactions.view import View
from .workspace import ServedWorkspace

MANY_FILES = 20


class TurnLosses(NamedTuple):
    turn: str
    gap: str
    """Why it was not fully recorded, as an error's code. Empty if it was."""
    deleted: int
    """Files that were there before it. It is 0 unless they are `MANY_FILES` or more."""
    without_copy: list[PathNote]


def last_turn_losses(workspace: ServedWorkspace, session_id: str) -> TurnLosses | None:
    """None if the session has no turn."""
    start = access.read(workspace._engine, partial(_last_turn, session_id))
    if not start:
        return None
    gap = start.gap or ("too-late" if start.late else "")
    roots = [workspace.root, *map(os.fsdecode, start.places)]
    vanished = [access.read_in(workspace._engine, root, partial(_vanished, start.id)) for root in roots]
    gone = sum(row.files for row in vanished)
    if gone < MANY_FILES and not any(row.may_lack_copy for row in vanished):
        return TurnLosses(start.id, gap, 0, [])
    from .._model.restores import Restore  # most turns lose nothing

    plan = workspace.preview(
        Restore(
            action="revert", checkpoint=start.id, session=session_id, caller=session_id, also=("outside",)
        )
    )
    own = sum(change.action == "create" and not change.path.endswith(b"/") for change in plan.changes)
    deleted = min(gone, own + len(plan.conflicts))
    moved = {name for row in vanished for name in row.new_names}
    without_copy = [note for note in plan.unrestorable if _is_a_loss(note, moved)]
    return TurnLosses(start.id, gap, deleted if deleted >= MANY_FILES else 0, without_copy)


def _is_a_loss(note: PathNote, new_names: set[bytes]) -> bool:
    """Not what any build makes again, nor packages in a scratch folder, nor what was only moved."""
    if note.reason in (CACHE, MADE_BY_TOOLS) or (note.reason == DEPENDENCIES and os.path.isabs(note.path)):
        return False
    return os.path.basename(note.path) not in new_names


def _last_turn(session_id: str, view: View) -> Record | None:
    session = view.log.readable_session(session_key(session_id))
    return last_turn(view.log, session) if session else None


def _vanished(turn_id: str, view: View) -> Vanished:
    start = view.log.find(turn_id)
    return vanished_in(view, start) if start else Vanished(0, may_lack_copy=False)
