"""Starting a session that inherits another's turns."""

from __future__ import annotations

from .._errors import InvalidInputError, RefusedError
from .._message import Message
from .._model.sessions import SessionInfo
from .checkpoints import session_named
from .lineage import Lineage
from .names import set_title
from .records import END, TURN, Record, Session, session_key
from .session_log import SessionLog

_LONGEST_PARENT_ID = 1000


def check_fork_point(record: Record) -> None:
    if record.kind not in (TURN, END):
        message = Message(
            "not-a-fork-point",
            "A conversation forks between turns, and {checkpoint} is a {kind} checkpoint.",
            checkpoint=record.id,
            kind=record.kind,
        )
        hint = "Choose a turn from `rewind list`, or leave out --fork to restore the files alone."
        raise InvalidInputError(message, hint)


def start_fork(
    log: SessionLog, parent: Session, point: Record, session_id: str, *, with_files: bool, archives: bool
) -> Session:
    """The new session, which the caller saves."""
    child = session_named(log, session_id)
    if child.time:
        message = Message(
            "fork-exists",
            "The host named its fork {session}, but that session already exists.",
            session=session_id,
        )
        raise RefusedError(message, "The files were put back. Restore without --fork, or try again.")
    _inherit(log, child, parent, point, keeps_point=point.kind != TURN)
    child.host = parent.host
    set_title(log, child, parent.title)
    if with_files:  # `redo` in the fork brings back the files that making it took away
        child.redo = [parent.redo.pop()]
    else:
        child.cursor = child.cursor or child.fork_point
        child.without_files = True
    if archives:
        parent.archived = True
        log.head.open.pop(parent.key, None)
    log.put_session(parent)
    return child


def link_host_fork(log: SessionLog, child: Session, info: SessionInfo) -> None:
    """Record a fork that the host made by itself, leaving the files as they were."""
    child.parent = session_key(info.parent)
    child.parent_id = info.parent[:_LONGEST_PARENT_ID]
    child.cut = child.born = log.head.count
    child.turns = info.inherited_turns or 0
    parent = log.session(child.parent)
    if not parent:
        return
    newest_first = list(Lineage(log, parent).newest_first())
    born = log.head.count
    if info.forked_at:
        forked_at = info.forked_at.timestamp()
        born = min((record.n for record in newest_first if record.time > forked_at), default=born)
    last_inherited = parent.turns if info.inherited_turns is None else info.inherited_turns
    turns = [record for record in newest_first if record.kind == TURN]
    dropped = [turn for turn in turns if turn.turn > last_inherited or turn.n >= born]
    held = [record for record in newest_first if record.turn and record.n < born]
    if dropped:
        _inherit(log, child, parent, dropped[-1], keeps_point=False)
    elif held:
        _inherit(log, child, parent, held[0], keeps_point=True)
    child.born = born


def _inherit(log: SessionLog, child: Session, parent: Session, point: Record, *, keeps_point: bool) -> None:
    child.parent = parent.key
    child.parent_id = parent.id[:_LONGEST_PARENT_ID]
    child.fork_point = point.id
    child.born = log.head.count
    child.tip = point.commit
    child.cut = point.n + 1 if keeps_point else point.n
    child.turns = point.turn if keeps_point else point.turn - 1
    child.cursor = point.id if keeps_point and point.kind == TURN else point.cursor
