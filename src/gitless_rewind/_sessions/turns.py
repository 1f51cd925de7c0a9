"""What a turn's events do to the log. Hosts drop, repeat and reorder them."""

from __future__ import annotations

from msgspec.structs import replace

from .._errors import NotFoundError
from .._message import Message
from .._model.sessions import SessionInfo
from .._text import one_line
from . import background
from .checkpoints import add, draft, session_named, set_label, touch
from .delays import doubt_if_delayed
from .events import Begin, End, Event, Evidence, Observation, Step
from .forks import link_host_fork
from .lineage import Lineage
from .names import session_name, set_title
from .records import END, STEP, TURN, OpenTurn, Record, Session, WaitingPrompt
from .session_log import SessionLog
from .tools import finish_tool, start_tool
from .visits import copy_lineage

_REMEMBERED_TURNS = 16


def session_of_event(log: SessionLog, event: Event) -> Session:
    if event.visit:
        copy_lineage(log, event.visit.lineage)
    return described_session(log, event.session, event.info)


def described_session(log: SessionLog, session_id: str, info: SessionInfo | None) -> Session:
    session = session_named(log, session_id)
    if info:
        if info.parent and info.parent != session_id and not session.time:
            link_host_fork(log, session, info)
        session.host = info.host or session.host
        if info.title:
            set_title(log, session, info.title)
    return session


def begin_without_snapshot(log: SessionLog, session: Session, event: Begin, now: float) -> Record | None:
    """The turn that the event belongs to, unless it begins a new one."""
    if repeated := known_turn(log, session, event.message_id, event.seq):
        _repeat_begin(log, session, event, repeated, now)
        return repeated
    last = last_turn(log, session)
    if event.continues and last:
        _remember_turn(session, last.id, event.message_id, None)
        touch(log, session, now)
        return last
    return None


def begin(log: SessionLog, session: Session, event: Begin, seen: Observation) -> Record:
    last = last_turn(log, session)
    has_ids = bool(event.message_id or event.process) or event.seq is not None
    has_just_begun = session.key in log.head.open and not session.steps
    # With no id to go by, an event is a repeat if nothing has happened since the same prompt began a turn.
    if (
        last
        and has_just_begun
        and not has_ids
        and (log.prompt_of(last), last.state) == (event.prompt, seen.state)
    ):
        return last
    return open_turn(log, session, event, seen)


def postpone_begin(log: SessionLog, session: Session, event: Begin, now: float) -> None:
    """Its snapshot came too late. The turn's next event takes another, unless a later turn has begun."""
    last = last_turn(log, session)
    # A turn that seems to lie in the future was recorded before the clock was set back.
    if not last or not (event.deadline or 0) <= last.time <= now:
        session.waiting = WaitingPrompt(
            event.prompt, dict(event.details), event.message_id, event.seq, event.number
        )
        touch(log, session, now)


def step(log: SessionLog, session: Session, event: Step, seen: Observation, evidence: Evidence) -> Record:
    start = _turn_of_step(log, session, event, seen)
    record = _draft_in_turn(log, session, STEP, seen, start)
    record.tool, record.command = event.tool.name, event.tool.command
    turn = log.head.open.get(session.key) or OpenTurn(start.id, 0, session.reports_tools, has_ended=True)
    if event.after:
        finish_tool(log, turn, event, record, seen, evidence)
        doubt_if_delayed(log, event, record, seen, evidence)
        if event.background_command:
            background.start_command(log.head, record, event.background_command)
    else:
        start_tool(turn, event.tool, record, seen)
    turn.time = record.time
    if turn.has_ended and not turn.tools:
        log.head.open.pop(session.key, None)
    else:
        log.head.open[session.key] = turn
    add(log, record, session, seen.time)
    return record


def end_without_snapshot(log: SessionLog, session: Session, event: End) -> Record | None:
    """The last checkpoint of the turn that the event means, if that turn is over already."""
    if _waiting_begin(log, session, event):
        return None
    if background.have_some_ended(log.head, session.key, event.background_commands):
        return None
    start = _last_turn_or_fail(log, session)
    meant = known_turn(log, session, event.message_id, None) or start
    if meant.id == start.id and session.key in log.head.open:
        return None
    own = Lineage(log, session).newest_first()
    last = next(record for record in own if meant.id in (record.id, record.start))
    return last if meant.id != start.id or last.kind == END else None


def end(log: SessionLog, session: Session, event: End, seen: Observation, evidence: Evidence) -> Record:
    if session.waiting and (waiting := _waiting_begin(log, session, event)):
        is_late = not session.waiting.is_queued
        open_turn(log, session, waiting, seen).late = is_late
    record = _draft_in_turn(log, session, END, seen, _last_turn_or_fail(log, session))
    doubt_if_delayed(log, event, record, seen, evidence)
    background.keep_running(log.head, record, event.background_commands)
    turn = log.head.open.get(session.key)
    if turn and turn.reports_tools and turn.tools and event.in_background:
        turn.has_ended = True
        turn.process = ""
    elif turn:
        if event.interrupted:
            record.finishes = [tool.start for tool in turn.tools if tool.start and not tool.overtaken]
        del log.head.open[session.key]
    add(log, record, session, seen.time)
    return record


def open_turn(
    log: SessionLog, session: Session, event: Begin, seen: Observation, *, stand_in: bool = False
) -> Record:
    record = draft(log, session, TURN, seen, event.prompt)
    if event.visit:
        record.id = event.visit.checkpoint
        record.home = event.visit.home
    record.turn = max(session.turns + 1, event.number)
    record.seq = event.seq
    record.message_id = event.message_id
    record.details = dict(event.details)
    record.stand_in = stand_in
    _start_session_turn(log, session, record, event)
    earlier = log.head.open.get(session.key)
    unfinished = earlier.tools if earlier and earlier.has_ended and event.reports_tools else []
    for work in record.during:
        if unfinished and work.session == session.key:  # its tool will report back in this turn
            work.start = record.id
    log.head.open[session.key] = OpenTurn(
        record.id, record.time, event.reports_tools, unfinished, event.process
    )
    add(log, record, session, seen.time)
    return record


def last_turn(log: SessionLog, session: Session) -> Record | None:
    return log.find(session.recent[-1][0], session.pages) if session.recent else None


def known_turn(log: SessionLog, session: Session, message_id: str, seq: int | None) -> Record | None:
    for checkpoint, known_id, known_seq in session.recent:
        if known_id and message_id:
            is_same = known_id == message_id
        else:
            is_same = seq is not None and known_seq == seq
        if is_same:
            return log.find(checkpoint, session.pages)
    return None


def unrecorded_begin(log: SessionLog, session: Session, event: Event) -> Begin | None:
    """Where the event belongs to a turn that has no checkpoint yet, what is known of its beginning."""
    if visit := event.visit:
        if log.find(visit.checkpoint, session.pages):
            return None
        return replace(
            bare_begin(event),
            prompt=visit.prompt,
            message_id=visit.message_id,
            number=visit.number,
            visit=visit,
        )
    if known_turn(log, session, event.message_id, None):
        return None
    last, waiting = last_turn(log, session), session.waiting
    has_new_id = bool(event.message_id and last and last.message_id)
    if not waiting or (event.message_id and waiting.message_id not in ("", event.message_id)):
        return bare_begin(event) if has_new_id else None
    if waiting.is_queued and not has_new_id:
        return None
    return replace(
        bare_begin(event),
        prompt=waiting.text,
        details=waiting.details,
        message_id=event.message_id or waiting.message_id,
        seq=waiting.seq,
        number=waiting.number,
    )


def bare_begin(event: Event) -> Begin:
    return Begin(session=event.session, message_id=event.message_id, reports_tools=event.reports_tools)


def _repeat_begin(log: SessionLog, session: Session, event: Begin, turn: Record, now: float) -> None:
    if not event.prompt:
        return
    if not turn.label:  # one of its steps got here first
        set_label(log, turn, event.prompt)
        turn.seq = event.seq
        turn.details = dict(event.details)
        log.put(turn)
    elif event.message_id and not event.continues and event.prompt != log.prompt_of(turn):
        session.waiting = WaitingPrompt(event.prompt, dict(event.details), is_queued=True)
        touch(log, session, now)


def _turn_of_step(log: SessionLog, session: Session, event: Step, seen: Observation) -> Record:
    """The turn's first checkpoint, which is taken now if there is none."""
    start, unrecorded = last_turn(log, session), unrecorded_begin(log, session, event)
    if unrecorded or not start:
        start = open_turn(log, session, unrecorded or bare_begin(event), seen)
        start.tool = event.tool.name
        start.late = event.after
    elif event.message_id and session.waiting and session.waiting.is_queued:
        session.waiting = None  # the running turn has taken that prompt in
    return start


def _waiting_begin(log: SessionLog, session: Session, event: End) -> Begin | None:
    return unrecorded_begin(log, session, event) if session.waiting else None


def _last_turn_or_fail(log: SessionLog, session: Session) -> Record:
    if start := last_turn(log, session):
        return start
    message = Message(
        "no-turn-begun",
        "Session {name} has begun no turn.",
        session=session.id,
        name=str(session_name(session)),
    )
    raise NotFoundError(message, "Run `rewind turn begin` before the agent works.")


def _start_session_turn(log: SessionLog, session: Session, record: Record, event: Begin) -> None:
    _remember_turn(session, record.id, event.message_id, event.seq)
    session.turns = record.turn
    session.steps = 0
    session.cursor = record.id
    session.redo = []
    session.archived = False
    session.waiting = None
    session.reports_tools = event.reports_tools
    set_title(log, session, session.title or one_line(event.prompt))


def _remember_turn(session: Session, checkpoint: str, message_id: str, seq: int | None) -> None:
    session.recent = [*session.recent, (checkpoint, message_id, seq)][-_REMEMBERED_TURNS:]


def _draft_in_turn(log: SessionLog, session: Session, kind: str, seen: Observation, start: Record) -> Record:
    record = draft(log, session, kind, seen, start.label)
    session.steps += 1
    record.step = session.steps
    record.turn = start.turn
    record.start = start.id
    record.prompt = start.prompt
    record.seq = start.seq
    record.message_id = start.message_id
    return record
