"""The undo stack. A session's `cursor` is the turn that `undo` takes next, and `redo` lists its restores."""

from __future__ import annotations

from collections.abc import Iterator

from .._model.restores import Restore
from .checkpoints import touch
from .lineage import Lineage
from .records import Record, Session
from .revivals import rescue_that_made
from .session_log import SessionLog
from .turns import last_turn

_DEEPEST_REDO = 200


def turns_to_undo(lineage: Lineage, running_turn: str = "") -> Iterator[Record]:
    """In the order in which repeated undos would take them. `running_turn` is passed over."""
    checkpoint = lineage.session.cursor
    if running_turn and checkpoint == running_turn:
        checkpoint = _next_from_inside(lineage, running_turn)
    visited = set()
    while checkpoint not in visited and (turn := lineage.find(checkpoint)):
        yield turn
        visited.add(checkpoint)
        checkpoint = turn.cursor


def last_restore(lineage: Lineage) -> Record | None:
    """The rescue checkpoint of the restore that `redo` would reverse."""
    stack = lineage.session.redo
    return lineage.find(stack[-1]) if stack else None


def note_restore(lineage: Lineage, request: Restore, target: Record, rescue: Record) -> None:
    session = lineage.session
    is_last_restore = session.redo[-1:] == [target.id] and target.session == session.key
    is_like_redo = request.action == "revert" and is_last_restore
    session.redo = [*session.redo, rescue.id][-_DEEPEST_REDO:]
    is_inside_turn = bool(rescue.restored and rescue.restored.running_turn)
    is_whole = not (rescue.restored and rescue.restored.some_paths)
    # Some files or hunks, or one turn out of many, leave the session where it is.
    goes_back = request.action != "revert" and not is_inside_turn and lineage.reaches(target)
    if is_whole and (goes_back or is_like_redo):
        session.cursor = target.cursor


def note_redo(log: SessionLog, session: Session, reversed_rescue: Record, now: float) -> Session:
    """Put things back as they were before that restore. Gives the session that goes on."""
    session.redo = session.redo[:-1]
    parent = log.session(reversed_rescue.session) if reversed_rescue.session != session.key else None
    if not parent:
        session.cursor = reversed_rescue.cursor
        return session
    # The restore made this fork. The turns that the fork dropped are back on disk.
    session.cursor = session.fork_point
    newest = last_turn(log, parent)
    if newest and newest.n > reversed_rescue.n:  # the original has gone on by itself since
        return session
    session.archived = True
    touch(log, session, now)
    parent.archived = False
    parent.cursor = reversed_rescue.cursor
    parent.redo = parent.redo or _restore_that_made(log, parent)
    return parent


def _next_from_inside(lineage: Lineage, running_turn: str) -> str:
    """Undos from inside a turn leave the cursor on it, so the last of them tells how far they have come."""
    for checkpoint in reversed(lineage.session.redo):
        rescue = lineage.find(checkpoint)
        if (
            rescue
            and rescue.restored
            and rescue.restored.running_turn == running_turn
            and not rescue.restored.some_paths
        ):
            running_turn = rescue.restored.target
            break
    turn = lineage.find(running_turn)
    return turn.cursor if turn else ""


def _restore_that_made(log: SessionLog, fork: Session) -> list[str]:
    """Format 1 emptied an archived session's stack. For a fork with no turn of its own, the log still tells."""
    rescue = None if fork.recent else rescue_that_made(log, fork)
    if not rescue:
        return []
    is_redone = any(later.restored and later.restored.target == rescue.id for later in log.records(rescue.n))
    return [] if is_redone else [rescue.id]
