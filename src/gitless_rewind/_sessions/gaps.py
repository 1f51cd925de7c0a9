"""Making up for events that could not be recorded: their turn still counts, and its changes are uncertain."""

from __future__ import annotations

from .._log import missed
from .._log.missed import MissedEvent
from .._sessions.records import TURN, Gap, OpenTurn, Record, Session, Work, new_id
from .._transactions.view import View

_REMEMBERED_GAPS = 8


def take_in_missed(transaction: View) -> list[MissedEvent]:
    """Edits the ledger in memory, and gives the events that it now accounts for."""
    head, events = transaction.log.head, missed.missed_events(transaction.store)
    for event in events:
        if event.name not in head.missed and event.details.token not in head.tokens:
            _take_in(transaction, event)
    head.missed = [event.name for event in events]
    return events


def _take_in(transaction: View, event: MissedEvent) -> None:
    log, head = transaction.log, transaction.log.head
    session = log.session(event.session) or Session(
        event.session, event.details.session_id or event.session
    )
    start = log.find(session.recent[-1][0], session.pages) if session.recent else None
    is_known = bool(event.details.message_id) and any(
        message_id == event.details.message_id for _, message_id, _ in session.recent
    )
    if event.kind == missed.BEGIN and is_known:
        return
    if event.kind == missed.END and session.key not in head.open and not session.waiting:
        return
    if event.kind == missed.BEGIN or not start or (session.waiting and not session.waiting.is_queued):
        start = _begin_with_stand_in(transaction, session, event)
    gaps = [gap for gap in head.gaps if (gap.session, gap.turn) != (session.key, session.turns)]
    head.gaps = [*gaps, Gap(session.key, session.turns, event.time, event.cause)][-_REMEMBERED_GAPS:]
    if not start:
        return
    start.gap = event.cause
    log.put(start)
    turn = head.open.get(session.key)
    if event.kind == missed.STEP or (turn and (turn.tools or not turn.reports_tools)):
        work = Work(session.key, start.id, doubtful=True, missed=True)
        if work not in head.unseen:
            head.unseen.append(work)
    if turn and event.kind == missed.STEP:
        for tool in turn.tools:  # the event may have been the end of any of them
            tool.overtaken = True
    if event.kind == missed.END:
        head.open.pop(session.key, None)


def _begin_with_stand_in(transaction: View, session: Session, event: MissedEvent) -> Record | None:
    """The last state that was seen stands in for the one before the turn."""
    head, last = transaction.log.head, transaction.log.newest()
    if not last:
        return None
    record = Record(
        new_id(event.name), head.count, session.key, TURN, max(event.time, head.time + 1e-6), *last.outcome
    )
    record.files, record.size, record.git_head = last.files, last.size, last.git_head
    record.cursor, record.stand_in, record.message_id = session.cursor, True, event.details.message_id
    transaction.set_label(record, event.details.prompt or (session.waiting.text if session.waiting else ""))
    record.turn = session.turns = session.turns + 1
    session.recent = [*session.recent, (record.id, record.message_id, None)][-16:]
    session.cursor, session.redo, session.archived, session.waiting = record.id, [], False, None
    session.steps, session.reports_tools = 0, event.reports_tools
    # No checkpoint closes the interval here, so whoever was at work in it is remembered for the next.
    head.unseen += [work for work in transaction.at_work() if work.session == session.key and not work.missed]
    head.open[session.key] = OpenTurn(record.id, record.time, event.reports_tools)
    transaction.add(record, session)
    return record
