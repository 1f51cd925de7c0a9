"""Adding checkpoints and sessions to a log."""

from __future__ import annotations

from . import background
from .events import Observation
from .records import LONGEST_LABEL, PAGE_RECORDS, Record, Session, checkpoint_id, session_key
from .session_log import SessionLog
from .tools import at_work

ACTIVE_SECONDS = 3600
_ABANDONED_SECONDS = 7 * 86400
_ALWAYS_REMEMBERED_SESSIONS = 8
_MOST_REMEMBERED_SESSIONS = 64
_SMALLEST_TIME_STEP = 1e-6


def session_named(log: SessionLog, session_id: str) -> Session:
    """The session with this id, which is new if none has it."""
    key = session_key(session_id)
    session = log.session(key) or Session(key, session_id)
    session.id = session_id  # one that is known only from a missed event has its key in this place
    return session


def draft(log: SessionLog, session: Session, kind: str, seen: Observation, label: str) -> Record:
    """The next checkpoint. Call it before changing the open turns, and then `add` it."""
    head = log.head
    head.open = {key: turn for key, turn in head.open.items() if seen.time - turn.time < _ABANDONED_SECONDS}
    background.forget_old(head, seen.time)
    record = Record(
        id=checkpoint_id(f"{seen.seed} {head.count}"),
        n=head.count,
        session=session.key,
        kind=kind,
        time=max(round(seen.time, 6), head.time + _SMALLEST_TIME_STEP),
        tree=seen.state.tree,
        meta=seen.state.meta,
        files=seen.files,
        size=seen.size,
        skipped=seen.skipped,
        git_head=seen.git_head,
        folder_id=seen.folder_id,
        during=at_work(head),
        cursor=session.cursor,
    )
    set_label(log, record, label)
    return record


def shows_clock_set_back(record: Record, previous: Record) -> bool:
    """Files changed, and yet `draft` had to make up a later time."""
    return record.state != previous.outcome and record.time - previous.time < 2 * _SMALLEST_TIME_STEP


def set_label(log: SessionLog, record: Record, label: str) -> None:
    record.label = label[:LONGEST_LABEL]
    record.prompt = log.put_text(label) if len(label) > LONGEST_LABEL else ""


def add(log: SessionLog, record: Record, session: Session, now: float) -> None:
    page = record.n // PAGE_RECORDS
    if page not in session.pages[-1:]:
        session.pages.append(page)
    log.put(record)
    log.head.time = record.time
    if not record.transient and not record.stand_in:  # it has taken over these doubts
        log.head.is_adopted = False
        log.head.unseen = []
    touch(log, session, now)


def touch(log: SessionLog, session: Session, now: float) -> None:
    """Save a session, and make it the latest."""
    others = [(key, heard) for key, heard in log.head.active.items() if key != session.key]
    older, latest = others[:-_ALWAYS_REMEMBERED_SESSIONS], others[-_ALWAYS_REMEMBERED_SESSIONS:]
    still_active = [(key, heard) for key, heard in older if now - heard < ACTIVE_SECONDS]
    log.head.active = dict([*still_active, *latest][-_MOST_REMEMBERED_SESSIONS:]) | {session.key: now}
    session.time = now
    log.put_session(session)
