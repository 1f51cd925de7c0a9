"""Recording a turn's events. Hosts drop, repeat and reorder them."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .._capture.scanner import Snapshot
from .._errors import NotFoundError, RefusedError, RewindError
from .._log.log import NAMED
from .._sessions.records import END, MANUAL, STEP, TURN, OpenTurn, Record, Session, Tool, WaitingPrompt
from .._model import SessionInfo
from .._state.entries import explain
from .._text import counted, one_line, printable
from .._transactions.view import View
from .forks import link_host_fork
from .lineage import Lineage
from .tools import finish_tool, start_tool

_REMEMBERED_TURNS = 16


class TooLateError(RefusedError):
    pass


@dataclass(frozen=True, kw_only=True)
class Event:
    session: str
    message_id: str = ""
    info: SessionInfo | None = None
    reports_tools: bool = False
    deadline: float | None = None
    """When the host stops waiting. A later snapshot would no longer show the state before its work."""


@dataclass(frozen=True, kw_only=True)
class Begin(Event):
    prompt: str = ""
    seq: int | None = None
    number: int = 0
    continues: bool = False
    process: str = ""
    details: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Step(Event):
    tool: Tool
    after: bool = False
    ran_since: float | None = None


@dataclass(frozen=True, kw_only=True)
class End(Event):
    in_background: bool = False
    is_late: bool = False


def snap(transaction: View, session: Session, label: str, strict: bool) -> Record:
    snapshot = transaction.scan(store=True)
    if strict and snapshot.skipped:
        path, reason = snapshot.skipped[0]
        raise RefusedError(
            f"{counted(len(snapshot.skipped), 'path')} would be skipped, so no checkpoint was stored. "
            f"The first is {printable(path)} ({explain(reason)}).",
            "See them all with `rewind status`. List them in .rewindignore, or leave out --strict.",
        )
    record = transaction.draft(session, MANUAL, snapshot, label)
    transaction.add(record, session)
    transaction.commit(snapshot)
    return record


def begin(transaction: View, event: Begin) -> Record:
    session = described_session(transaction, event.session, event.info)
    if repeated := _known_turn(transaction, session, event.message_id, event.seq):
        if event.prompt and not repeated.label:  # one of its steps got here first
            transaction.set_label(repeated, event.prompt)
            repeated.seq, repeated.details = event.seq, dict(event.details)
            transaction.log.put(repeated)
            transaction.commit()
        elif (
            event.message_id
            and not event.continues
            and event.prompt not in ("", prompt_of(transaction, repeated))
        ):
            _keep_waiting(
                transaction, session, WaitingPrompt(event.prompt, dict(event.details), is_queued=True)
            )
        return repeated
    last = _last_turn(transaction, session)
    if event.continues and last:
        session.recent = [*session.recent, (last.id, event.message_id, None)][-_REMEMBERED_TURNS:]
        transaction.touch(session)
        transaction.commit()
        return last
    try:
        snapshot = _scan_in_time(transaction, event)
    except TooLateError:
        if not last or last.time < (event.deadline or 0):  # or a later turn has begun
            waiting = WaitingPrompt(
                event.prompt, dict(event.details), event.message_id, event.seq, event.number
            )
            _keep_waiting(transaction, session, waiting)
        raise
    is_fresh = session.key in transaction.log.head.open and not session.steps
    has_ids = bool(event.message_id) or event.seq is not None or bool(event.process)
    if (
        last
        and is_fresh
        and not has_ids
        and (prompt_of(transaction, last), last.state) == (event.prompt, snapshot.state)
    ):
        transaction.batch.discard()
        return last
    record = _open_turn(transaction, session, snapshot, event)
    transaction.commit(snapshot)
    return record


def step(transaction: View, event: Step) -> Record:
    log, session = transaction.log, described_session(transaction, event.session, event.info)
    named, tool = log.paths(NAMED), event.tool
    if not named.issuperset(tool.paths):
        log.set_paths(NAMED, named.union(tool.paths))
    snapshot = _scan_in_time(transaction, event)
    start = _last_turn(transaction, session)
    missed = _missed_begin(transaction, session, event, start)
    if missed or not start:
        start = _open_turn(
            transaction, session, snapshot, missed or _bare_begin(event), tool.name, event.after
        )
    elif event.message_id and session.waiting and session.waiting.is_queued:
        session.waiting = None
    record = _draft_in_turn(transaction, session, STEP, snapshot, start)
    record.tool = tool.name
    turn = log.head.open.get(session.key) or OpenTurn(start.id, 0, session.reports_tools, has_ended=True)
    if event.after:
        finish_tool(transaction, turn, tool, record, event.ran_since)
    else:
        start_tool(turn, tool)
    turn.time = record.time
    log.head.open[session.key] = turn
    if turn.has_ended and not turn.tools:
        del log.head.open[session.key]
    transaction.add(record, session)
    transaction.commit(snapshot)
    return record


def end(transaction: View, event: End) -> Record:
    log, session = transaction.log, described_session(transaction, event.session, event.info)
    start, snapshot = _last_turn(transaction, session), None
    if session.waiting and (missed := _missed_begin(transaction, session, event, start)):
        snapshot = _scan_in_time(transaction, event)
        start = _open_turn(transaction, session, snapshot, missed, late=not session.waiting.is_queued)
    if not start:
        raise NotFoundError(
            f"Session {one_line(event.session)} has begun no turn.",
            "Run `rewind turn begin` before the agent works.",
        )
    meant = _known_turn(transaction, session, event.message_id, None) or start
    turn = log.head.open.get(session.key)
    if meant.id != start.id or not turn:
        own = Lineage(log, session).newest_first()
        ended = next(record for record in own if record.id == meant.id or record.start == meant.id)
        if meant.id != start.id or ended.kind == END:
            return ended
    try:
        snapshot = snapshot or _scan_in_time(transaction, event)
    except RewindError:
        if turn and turn.process:  # or the turn that broke a limit could not be undone while its host lives
            turn.process = ""
            transaction.batch.discard()
            transaction.commit()
        raise
    record = _draft_in_turn(transaction, session, END, snapshot, start)
    for work in record.during:
        work.doubtful |= event.is_late and work.session == session.key
    if turn and turn.reports_tools and turn.tools and event.in_background:
        turn.has_ended, turn.process = True, ""
    else:
        log.head.open.pop(session.key, None)
    transaction.add(record, session)
    transaction.commit(snapshot)
    return record


def describe(transaction: View, session_id: str, info: SessionInfo | None) -> None:
    known = transaction.session(session_id)
    before = (known.host, known.title) if known.time else None
    session = described_session(transaction, session_id, info)
    if (session.host, session.title) != before:
        transaction.check_workspace()
        transaction.touch(session)
        transaction.commit()


def described_session(transaction: View, session_id: str, info: SessionInfo | None) -> Session:
    session = transaction.session(session_id)
    if info:
        if info.parent and info.parent != session_id and not session.time:
            link_host_fork(transaction, session, info)
        session.host, session.title = info.host or session.host, info.title or session.title
    return session


def prompt_of(transaction: View, record: Record) -> str:
    return transaction.batch.read(record.prompt).decode() if record.prompt else record.label


def _scan_in_time(transaction: View, event: Event) -> Snapshot:
    snapshot = transaction.scan(store=True)
    if event.deadline is not None and time.time() > event.deadline:
        transaction.batch.publish()
        transaction.scanner.keep(snapshot)
        raise TooLateError(
            "The snapshot took longer than hook_timeout, so the agent went on without a checkpoint.",
            "The next one will be quicker. If this repeats, raise REWIND_HOOK_TIMEOUT.",
        )
    return snapshot


def _keep_waiting(transaction: View, session: Session, prompt: WaitingPrompt) -> None:
    session.waiting = prompt
    transaction.touch(session)
    transaction.commit()


def _missed_begin(
    transaction: View, session: Session, event: Event, last: Record | None
) -> Begin | None:
    """Where the event belongs to a turn that has no checkpoint yet, what is known of its beginning."""
    if _known_turn(transaction, session, event.message_id, None):
        return None
    waiting = session.waiting
    is_new = bool(event.message_id and last and last.message_id)
    if not waiting or (event.message_id and waiting.message_id not in ("", event.message_id)):
        return _bare_begin(event) if is_new else None
    if waiting.is_queued and not is_new:
        return None
    return replace(
        _bare_begin(event),
        prompt=waiting.text,
        details=waiting.details,
        message_id=event.message_id or waiting.message_id,
        seq=waiting.seq,
        number=waiting.number,
    )


def _bare_begin(event: Event) -> Begin:
    return Begin(session=event.session, message_id=event.message_id, reports_tools=event.reports_tools)


def _open_turn(
    transaction: View,
    session: Session,
    snapshot: Snapshot,
    event: Begin,
    tool: str = "",
    late: bool = False,
) -> Record:
    record = transaction.draft(session, TURN, snapshot, event.prompt)
    record.turn = session.turns = max(session.turns + 1, event.number)
    record.seq, record.message_id, record.details = event.seq, event.message_id, dict(event.details)
    record.tool, record.late, session.waiting = tool, late, None
    session.recent = [*session.recent, (record.id, event.message_id, event.seq)][-_REMEMBERED_TURNS:]
    session.cursor, session.redo, session.archived = record.id, [], False
    session.steps, session.reports_tools = 0, event.reports_tools
    session.title = session.title or one_line(event.prompt)
    earlier = transaction.log.head.open.get(session.key)
    background = earlier.tools if earlier and earlier.has_ended and event.reports_tools else []
    for work in record.during:
        if background and work.session == session.key:  # its tool will report back in this turn
            work.start = record.id
    transaction.log.head.open[session.key] = OpenTurn(
        record.id, record.time, event.reports_tools, background, event.process
    )
    transaction.add(record, session)
    return record


def _draft_in_turn(
    transaction: View, session: Session, kind: str, snapshot: Snapshot, start: Record
) -> Record:
    record = transaction.draft(session, kind, snapshot, start.label)
    session.steps += 1
    record.turn, record.step, record.start, record.prompt = start.turn, session.steps, start.id, start.prompt
    record.seq, record.message_id = start.seq, start.message_id
    return record


def _last_turn(transaction: View, session: Session) -> Record | None:
    return transaction.log.find(session.recent[-1][0], session.pages) if session.recent else None


def _known_turn(
    transaction: View, session: Session, message_id: str, seq: int | None
) -> Record | None:
    for checkpoint, known_id, known_seq in session.recent:
        if known_id == message_id if known_id and message_id else seq is not None and known_seq == seq:
            return transaction.log.find(checkpoint, session.pages)
    return None
