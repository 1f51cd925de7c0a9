"""The tools that a turn ran, and what each of them changed."""

from __future__ import annotations

from itertools import takewhile
from typing import NamedTuple

from .._log.log import Log
from .._queries.turn_time import own_records_after
from .._sessions.path_history import PathChange
from .._sessions.records import STEP, TURN, Record
from .._state.view import Difference
from .work import OwnWork


class ToolRun(NamedTuple):
    start: Record
    end: Record | None
    """None if its end was not reported, or only its end was."""
    differences: list[Difference]
    """Only what is certain to be the turn's."""


def tool_runs(log: Log, work: OwnWork) -> list[ToolRun]:
    """Oldest first. The checkpoints before and after a tool make one run."""
    turn = work.claim.target
    later = takewhile(lambda record: record.kind != TURN, own_records_after(log, turn.session, turn.n))
    records = [record for record in later if record.start == turn.id]
    known = {record.id for record in records}
    ends = {start: record for record in records for start in record.finishes}
    starts = [record for record in records if record.kind == STEP and known.isdisjoint(record.finishes)]
    runs = {start.id: ToolRun(start, ends.get(start.id), []) for start in starts}
    for path, history in work.histories.items():
        for change in history:
            if change.is_claimed_by(work.claim) and change.owner.is_certain:
                for run in _runs_behind(change, runs):
                    _add(run, path, change)
    return list(runs.values())


def _runs_behind(change: PathChange, runs: dict[str, ToolRun]) -> list[ToolRun]:
    """Several where tools ran side by side. A turn that need not report its tools names none, so time tells."""
    if named := [runs[work.tool] for work in change.owner.works if work.tool in runs]:
        return named
    return [run for run in runs.values() if run.end and run.start.n < change.interval.place <= run.end.n]


def _add(run: ToolRun, path: bytes, change: PathChange) -> None:
    """One tool may change a path on both sides of someone else's checkpoint."""
    is_again = run.differences and run.differences[-1].path == path
    before = run.differences.pop().before if is_again else change.before
    if before != change.after:
        run.differences.append(Difference(path, before, change.after))
