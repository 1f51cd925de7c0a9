"""A snapshot that is taken well after the work has ended also shows what others saved meanwhile."""

from __future__ import annotations

from .checkpoints import shows_clock_set_back
from .events import Event, Evidence, Observation
from .records import LATE, Record
from .session_log import SessionLog

_PROMPT_SECONDS = 1
"""A snapshot within this time of its event is taken at face value."""


def doubt_if_delayed(
    log: SessionLog, event: Event, record: Record, seen: Observation, evidence: Evidence
) -> None:
    own = [work for work in record.during if work.session == record.session]
    if event.is_late:
        for work in own:
            work.cast_doubt(LATE)
        if event.sent is not None:
            _doubt_since(log, record.start, event.sent)
        return
    last = log.newest()
    if own and last and event.sent is not None and seen.time - event.sent > _PROMPT_SECONDS:
        times = evidence.change_times(last.outcome, record.state)
        unsure = sorted(path for path, changed in times.items() if changed > event.sent)
        for work in own:
            work.unsure = unsure


def _doubt_since(log: SessionLog, turn: str, moment: float) -> None:
    """Checkpoints that got ahead of a late event still took its turn to be at work."""
    for record in _maybe_taken_after(log, turn, moment):
        own = [work for work in record.during if work.start == turn]
        for work in own:
            work.cast_doubt(LATE)
        if own:
            log.put(record)


def _maybe_taken_after(log: SessionLog, turn: str, moment: float) -> list[Record]:
    """Among the checkpoints since the turn began. Once the clock has been set back, their times prove nothing."""
    start = log.find(turn)
    records = list(log.records(start.n)) if start else []
    for number, record in enumerate(records):
        if record.time > moment or (number and shows_clock_set_back(record, records[number - 1])):
            return records[number:]
    return []
