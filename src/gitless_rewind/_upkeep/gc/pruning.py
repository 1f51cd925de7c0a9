"""Taking checkpoints out of a history, while those that stay keep their meaning."""

from __future__ import annotations

from msgspec.structs import replace

from ..._log.log import Log
from ..._sessions.lineage import Lineage
from ..._sessions.records import TURN, Record, Work
from ..._state.entries import State
from ..._text import one_line
from ..history import History, doubted
from .retention import AGE, Choice, unit_of


def prune(log: Log, history: History, choice: Choice) -> None:
    _forget_pruned_work(history.records, choice)
    _join_intervals(history.records, choice)
    survivors = []
    for record in history.records:
        if unit_of(record) not in choice:
            survivors.append(record)
        elif record.kind == TURN:
            survivors.append(_tombstone(record))
    expired = _expired_sessions(history, survivors, choice)
    history.records = [record for record in survivors if record.tree or record.session not in expired]
    _drop_unused_sessions(log, history, expired)
    if choice:
        history.named &= _paths_still_named(history)


def _forget_pruned_work(records: list[Record], choice: Choice) -> None:
    """A pruned turn owns nothing any more, but it may still have made the changes of a kept one's time."""
    last_events = {record.start: record.n for record in records if record.start}
    for record in records:
        works = []
        for work in record.during:
            if work.start not in choice:
                works.append(work)
                continue
            # A turn that had fallen silent was never blamed while another was at work.
            had_fallen_silent = last_events.get(work.start, -1) < record.n
            if not had_fallen_silent or len(record.during) == 1:
                works.append(replace(work, start="", doubtful=True))
        record.during = works


def _join_intervals(records: list[Record], choice: Choice) -> None:
    """The first kept checkpoint after pruned ones answers for all that changed since the last kept one."""
    intervals: list[list[Work]] = []
    state = State()
    follows_pruned = False
    for record in records:
        if not record.tree or record.transient:
            continue
        if record.state != state:
            intervals.append(record.during)
        state = record.outcome
        if unit_of(record) in choice:
            if record.outcome != record.state:
                intervals.append([Work(record.session, doubtful=True)])
            follows_pruned = True
            continue
        if follows_pruned:
            record.during = _joined(intervals)
        intervals = []
        follows_pruned = False


def _joined(intervals: list[list[Work]]) -> list[Work]:
    """Who was at work in several intervals that have become one."""
    if not intervals:
        return []
    if all(works == intervals[0] for works in intervals):
        return intervals[0]
    throughout = [work for work in intervals[0] if work.named and all(work in works for works in intervals)]
    rest = doubted(work for works in intervals for work in works if work not in throughout)
    return throughout + (rest or doubted(throughout))


def _tombstone(record: Record) -> Record:
    """Enough for a row in the timeline, and to say that the turn was pruned."""
    return Record(
        record.id,
        record.n,
        record.session,
        record.kind,
        record.time,
        label=one_line(record.label),
        turn=record.turn,
        seq=record.seq,
        message_id=record.message_id,
        pruned=True,
    )


def _expired_sessions(history: History, survivors: list[Record], choice: Choice) -> set[str]:
    """Those that lost their last turn to age. They leave no rows behind."""
    aged = {
        record.session for record in history.records if record.kind == TURN and choice.get(record.id) == AGE
    }
    return aged - {record.session for record in survivors if record.turn and record.tree}


def _drop_unused_sessions(log: Log, history: History, expired: set[str]) -> None:
    with_records = {record.session for record in history.records}
    checkpoints = {record.id for record in history.records}
    needed: set[str] = set()
    for key, session in history.sessions.items():
        is_fresh_fork = key not in expired and session.fork_point in checkpoints
        is_about_to_begin = session.waiting is not None and key in history.head.active
        if key in with_records or is_fresh_fork or is_about_to_begin:
            needed.update(member.key for member in Lineage(log, session).members)
    history.sessions = {key: session for key, session in history.sessions.items() if key in needed}


def _paths_still_named(history: History) -> set[bytes]:
    paths = {path for record in history.records for work in record.during for path in work.named}
    for turn in history.head.open.values():
        paths.update(path for tool in turn.tools for path in tool.paths)
    return paths
