"""Recording a turn's events. Hosts drop, repeat and reorder them."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from .._capture.scanner import Snapshot
from .._errors import NotFoundError, RefusedError
from .._ledger.ledger import NAMED
from .._ledger.records import END, MANUAL, STEP, TURN, OpenTurn, Record, Session, Tool, Work
from .._model import SessionInfo
from .._state.entries import explain
from .._text import counted, one_line, printable
from .._transaction import Transaction
from .forks import link_host_fork
from .lineage import Lineage

_REMEMBERED_TURNS = 16
_MOST_RUNNING_TOOLS = 64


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


def snap(transaction: Transaction, session: Session, label: str, strict: bool) -> Record:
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


def begin(transaction: Transaction, event: Begin) -> Record:
    session = described_session(transaction, event.session, event.info)
    if repeated := _known_turn(transaction, session, event.message_id, event.seq):
        if event.prompt and not repeated.label:  # one of its steps got here first
            transaction.set_label(repeated, event.prompt)
            repeated.seq, repeated.details = event.seq, dict(event.details)
            transaction.ledger.put(repeated)
            transaction.commit()
        return repeated
    if event.continues and (last := _last_turn(transaction, session)):
        session.recent = [*session.recent, (last.id, event.message_id, None)][-_REMEMBERED_TURNS:]
        transaction.touch(session)
        transaction.commit()
        return last
    snapshot = _scan_in_time(transaction, event)
    last = _last_turn(transaction, session)
    is_fresh = session.key in transaction.ledger.head.open and not session.steps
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


def step(transaction: Transaction, event: Event, tool: Tool, *, after: bool) -> Record:
    ledger, session = transaction.ledger, described_session(transaction, event.session, event.info)
    named = ledger.paths(NAMED)
    if not named.issuperset(tool.paths):
        ledger.set_paths(NAMED, named.union(tool.paths))
    snapshot = _scan_in_time(transaction, event)
    start = _last_turn(transaction, session)
    has_new_id = bool(event.message_id) and not _known_turn(transaction, session, event.message_id, None)
    if not start or (has_new_id and start.message_id):
        lost = Begin(session=event.session, message_id=event.message_id, reports_tools=event.reports_tools)
        start = _open_turn(transaction, session, snapshot, lost, tool.name)
    record = _draft_in_turn(transaction, session, STEP, snapshot, start)
    record.tool = tool.name
    turn = ledger.head.open.get(session.key) or OpenTurn(start.id, 0, session.reports_tools, has_ended=True)
    running = _matching(turn.tools, tool, exactly=not after)
    if after:
        record.during = transaction.at_work(running)
        if not any(work.session == session.key for work in record.during):  # its start went unreported
            record.during.append(Work(session.key, start.id, doubtful=True))
        own = [work for work in record.during if work.session == session.key][0 if running else -1]
        own.named = sorted({*own.named, *tool.paths})
        for earlier in turn.tools[: turn.tools.index(running) if running else 0]:
            earlier.overtaken = True
        turn.tools = [other for other in turn.tools if other is not running and turn.reports_tools]
    elif not turn.reports_tools:
        turn.tools = [tool]
    elif running:
        running.overtaken, running.paths = False, sorted({*running.paths, *tool.paths})
    else:
        turn.tools = [*turn.tools, tool][-_MOST_RUNNING_TOOLS:]
    turn.time = record.time
    ledger.head.open[session.key] = turn
    if turn.has_ended and not turn.tools:
        del ledger.head.open[session.key]
    transaction.add(record, session)
    transaction.commit(snapshot)
    return record


def end(transaction: Transaction, event: Event, *, in_background: bool) -> Record:
    ledger, session = transaction.ledger, described_session(transaction, event.session, event.info)
    start = _last_turn(transaction, session)
    if not start:
        raise NotFoundError(
            f"Session {one_line(event.session)} has begun no turn.",
            "Run `rewind turn begin` before the agent works.",
        )
    meant = _known_turn(transaction, session, event.message_id, None) or start
    turn = ledger.head.open.get(session.key)
    if meant.id != start.id or not turn:
        own = Lineage(ledger, session).newest_first()
        ended = next(record for record in own if record.id == meant.id or record.start == meant.id)
        if meant.id != start.id or ended.kind == END:
            return ended
    snapshot = _scan_in_time(transaction, event)
    record = _draft_in_turn(transaction, session, END, snapshot, start)
    if turn and turn.reports_tools and turn.tools and in_background:
        turn.has_ended, turn.process = True, ""
    else:
        ledger.head.open.pop(session.key, None)
    transaction.add(record, session)
    transaction.commit(snapshot)
    return record


def describe(transaction: Transaction, session_id: str, info: SessionInfo | None) -> None:
    known = transaction.session(session_id)
    before = (known.host, known.title) if known.time else None
    session = described_session(transaction, session_id, info)
    if (session.host, session.title) != before:
        transaction.check_workspace()
        transaction.touch(session)
        transaction.commit()


def described_session(transaction: Transaction, session_id: str, info: SessionInfo | None) -> Session:
    session = transaction.session(session_id)
    if info:
        if info.parent and info.parent != session_id and not session.time:
            link_host_fork(transaction, session, info)
        session.host, session.title = info.host or session.host, info.title or session.title
    return session


def prompt_of(transaction: Transaction, record: Record) -> str:
    return transaction.batch.read(record.prompt).decode() if record.prompt else record.label


def _scan_in_time(transaction: Transaction, event: Event) -> Snapshot:
    snapshot = transaction.scan(store=True)
    if event.deadline is not None and time.time() > event.deadline:
        transaction.batch.publish()
        transaction.scanner.keep(snapshot)
        raise RefusedError(
            "The snapshot took longer than hook_timeout, so the agent went on without a checkpoint.",
            "The next one will be quicker. If this repeats, raise REWIND_HOOK_TIMEOUT.",
        )
    return snapshot


def _open_turn(
    transaction: Transaction, session: Session, snapshot: Snapshot, event: Begin, tool: str = ""
) -> Record:
    record = transaction.draft(session, TURN, snapshot, event.prompt)
    record.turn = session.turns = max(session.turns + 1, event.number)
    record.seq, record.message_id, record.details, record.tool = (
        event.seq,
        event.message_id,
        dict(event.details),
        tool,
    )
    session.recent = [*session.recent, (record.id, event.message_id, event.seq)][-_REMEMBERED_TURNS:]
    session.cursor, session.redo, session.archived = record.id, [], False
    session.steps, session.reports_tools = 0, event.reports_tools
    session.title = session.title or one_line(event.prompt)
    earlier = transaction.ledger.head.open.get(session.key)
    background = earlier.tools if earlier and earlier.has_ended and event.reports_tools else []
    for work in record.during:
        if background and work.session == session.key:  # its tool will report back in this turn
            work.start = record.id
    transaction.ledger.head.open[session.key] = OpenTurn(
        record.id, record.time, event.reports_tools, background, event.process
    )
    transaction.add(record, session)
    return record


def _draft_in_turn(
    transaction: Transaction, session: Session, kind: str, snapshot: Snapshot, start: Record
) -> Record:
    record = transaction.draft(session, kind, snapshot, start.label)
    session.steps += 1
    record.turn, record.step, record.start, record.prompt = start.turn, session.steps, start.id, start.prompt
    record.seq, record.message_id = start.seq, start.message_id
    return record


def _last_turn(transaction: Transaction, session: Session) -> Record | None:
    return transaction.ledger.find(session.recent[-1][0], session.pages) if session.recent else None


def _known_turn(
    transaction: Transaction, session: Session, message_id: str, seq: int | None
) -> Record | None:
    for checkpoint, known_id, known_seq in session.recent:
        if known_id == message_id if known_id and message_id else seq is not None and known_seq == seq:
            return transaction.ledger.find(checkpoint, session.pages)
    return None


def _matching(running: list[Tool], tool: Tool, *, exactly: bool) -> Tool | None:
    """The running tool that an event is about. The event after a tool often says less than the one before."""
    if tool.call:
        return next((other for other in running if other.call == tool.call), None)
    close = [] if exactly else [other for other in running if tool.name in ("", other.name)]
    same = (other for other in running if (other.name, other.paths) == (tool.name, tool.paths))
    return next(same, close[0] if close else None)
