"""Starting a session that inherits another's turns."""

from __future__ import annotations

from .._errors import InvalidInputError, RefusedError
from .._sessions.records import END, TURN, Record, Session, session_key
from .._model import SessionInfo
from .._text import one_line
from .._transactions.view import View
from .lineage import Lineage


def check_fork_point(record: Record) -> None:
    if record.kind not in (TURN, END):
        hint = "Choose a turn from `rewind list`, or leave out --fork to restore the files alone."
        raise InvalidInputError(
            f"A conversation forks between turns, and {record.id} is a {record.kind} checkpoint.", hint
        )


def start_fork(
    transaction: View, parent: Session, point: Record, session_id: str, *, with_files: bool
) -> Session:
    child = transaction.session(session_id)
    if child.time:
        message = f"The host named its fork {one_line(session_id)}, but that session already exists."
        raise RefusedError(message, "The files were put back. Restore without --fork, or try again.")
    _inherit(transaction, child, parent, point)
    child.host, child.title = parent.host, parent.title
    if with_files:  # `redo` in the fork brings back the files that making it took away
        child.redo = [parent.redo.pop()]
    else:
        child.cursor = child.cursor or child.fork_point
    if transaction.store.settings.archive_original:
        parent.archived, parent.redo = True, []
        transaction.log.head.open.pop(parent.key, None)
    transaction.log.put_session(parent)
    transaction.touch(child)
    return child


def link_host_fork(transaction: View, child: Session, info: SessionInfo) -> None:
    """Record a fork that the host made by itself, leaving the files as they were."""
    log = transaction.log
    child.parent, child.parent_id = session_key(info.parent), info.parent[:1000]
    child.cut = child.born = log.head.count
    child.turns = info.inherited_turns or 0
    parent = log.session(child.parent)
    if not parent:
        return
    records = list(Lineage(log, parent).newest_first())
    born = log.head.count
    if info.forked_at:
        born = min((record.n for record in records if record.time > info.forked_at.timestamp()), default=born)
    limit = parent.turns if info.inherited_turns is None else info.inherited_turns
    dropped = [
        record for record in records if record.kind == TURN and (record.turn > limit or record.n >= born)
    ]
    held = [record for record in records if record.turn and record.n < born]
    if dropped or held:
        _inherit(transaction, child, parent, dropped[-1] if dropped else held[0], keeps_point=not dropped)
    child.born = born


def _inherit(
    transaction: View, child: Session, parent: Session, point: Record, keeps_point: bool = False
) -> None:
    keeps_point = keeps_point or point.kind != TURN
    child.parent, child.parent_id, child.fork_point = parent.key, parent.id[:1000], point.id
    child.cut, child.born = point.n + keeps_point, transaction.log.head.count
    child.turns, child.tip = point.turn - (not keeps_point), point.commit
    child.cursor = point.id if keeps_point and point.kind == TURN else point.cursor
