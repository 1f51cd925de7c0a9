"""Making up for events that could not be recorded: their turn still counts, and its changes are uncertain."""

from __future__ import annotations

from msgspec.structs import replace

from .events import Begin, Event, Missed, Observation, Visit
from .records import END, MISSED, STEP, TURN, Gap, Record, Session, Work, checkpoint_id
from .session_log import SessionLog
from .tools import start_unrecorded_tool
from .turns import bare_begin, known_turn, last_turn, open_turn, unrecorded_begin

_REMEMBERED_GAPS = 8


def take_in(log: SessionLog, events: list[Missed]) -> None:
    """Passes over those that were taken in before, or that another process recorded after all."""
    for event in events:
        if event.name not in log.head.missed and event.token not in log.head.tokens:
            _take_in(log, event)
    log.head.missed = [event.name for event in events]


def _take_in(log: SessionLog, event: Missed) -> None:
    key = event.session_key
    session = log.session(key) or Session(key, event.session or key)
    if _is_repeat(log, session, event):
        return
    begin = _unrecorded_begin(log, session, event)
    start = _open_with_stand_in(log, session, begin, event) if begin else last_turn(log, session)
    gaps = [gap for gap in log.head.gaps if (gap.session, gap.turn) != (key, session.turns)]
    log.head.gaps = [*gaps, Gap(key, session.turns, event.time, event.cause)][-_REMEMBERED_GAPS:]
    if not start:
        return
    start.gap = event.cause
    log.put(start)
    turn = log.head.open.get(key)
    if event.kind == STEP or (turn and (turn.tools or not turn.reports_tools)):
        _note_unseen_work(log, key, start.id)
    if turn and event.starts:
        start_unrecorded_tool(turn, event.starts, checkpoint_id(event.name))
    elif turn and event.kind == STEP:
        for tool in turn.tools:  # the event may have been the end of any of them
            tool.overtaken = True
    if event.kind == END:
        log.head.open.pop(key, None)


def _is_repeat(log: SessionLog, session: Session, event: Missed) -> bool:
    if event.kind == TURN:
        return known_turn(log, session, event.message_id, None) is not None
    return event.kind == END and session.key not in log.head.open and not session.waiting


def _unrecorded_begin(log: SessionLog, session: Session, missed: Missed) -> Begin | None:
    visit = None
    if missed.checkpoint:
        facts = {"prompt": missed.prompt, "message_id": missed.message_id}
        visit = Visit(home=b"", checkpoint=missed.checkpoint, number=0, lineage=(), **facts)
    event = Event(
        visit=visit, session=session.id, message_id=missed.message_id, reports_tools=missed.reports_tools
    )
    if missed.kind == TURN:
        return replace(bare_begin(event), prompt=missed.prompt, process=missed.process)
    return unrecorded_begin(log, session, event) or (None if session.recent else bare_begin(event))


def _open_with_stand_in(log: SessionLog, session: Session, begin: Begin, event: Missed) -> Record | None:
    """The last state that was seen stands in for the one before the turn."""
    last = log.newest()
    if not last:
        return None
    # The stand-in ends no interval, so the next checkpoint must still answer for the turn that it replaces.
    earlier = log.head.open.get(session.key)
    if earlier and (earlier.tools or not earlier.reports_tools):
        _note_unseen_work(log, session.key, earlier.start)
    seen = Observation(
        seed=event.name,
        time=event.time,
        state=last.outcome,
        files=last.files,
        size=last.size,
        git_head=last.git_head,
        folder_id=last.folder_id,
    )
    return open_turn(log, session, begin, seen, stand_in=True)


def _note_unseen_work(log: SessionLog, session: str, start: str) -> None:
    work = Work(session, start, doubtful=True, doubt=MISSED)
    if work not in log.head.unseen:
        log.head.unseen.append(work)
