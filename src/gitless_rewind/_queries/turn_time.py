"""The stretch of history that one turn took, with who was at work in it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from .._log.log import Log
from .._sessions.ownership import Interval, intervals_among, starting_point
from .._sessions.records import END, PAGE_RECORDS, TURN, Record
from .._transactions.view import View


def last_record(log: Log, turn: Record) -> Record | None:
    """The checkpoint by which all of the turn's work was seen. None while it is going on."""
    running = log.head.open.get(turn.session)
    if running and running.start == turn.id:
        return None
    last = turn
    for record in own_records_after(log, turn.session, turn.n):
        if record.kind == TURN:
            return last if last.kind == END else record
        if record.start == turn.id:
            last = record
    return last


def own_records_after(log: Log, session_key: str, place: int) -> Iterator[Record]:
    session = log.readable_session(session_key)
    for page in session.pages if session else []:
        if page >= place // PAGE_RECORDS:
            for record in log.page(page):
                if record.session == session_key and record.n > place and record.tree:
                    yield record


def intervals_of_turn(view: View, turn: Record, last: Record | None) -> list[Interval]:
    """Up to `last` or, without it, the present. Also those in which no covered file changed."""
    log = view.log
    since = log.records(starting_point(log, turn).n)
    records = list(takewhile(lambda record: not last or record.n <= last.n, since))
    if last:
        records += _later_reports(log, turn, records)
    now = None if last else view.look(may_be_gone=True).state
    intervals = intervals_among(log.head, records, view.running_turns(), now, every=True)
    return [one for one in intervals if one.comes_after(turn) and (not last or one.place <= last.n)]


def _later_reports(log: Log, turn: Record, records: list[Record]) -> list[Record]:
    """The rest of each turn that overlaps this one. Without it, that turn would seem to have fallen silent."""
    others = {(work.session, work.start) for record in records for work in record.during}
    found: list[Record] = []
    for session, start in others - {(turn.session, turn.id)}:
        later = takewhile(lambda one: one.kind != TURN, own_records_after(log, session, records[-1].n))
        found += (record for record in later if start and record.start == start)
    return sorted(found, key=lambda record: record.n)
