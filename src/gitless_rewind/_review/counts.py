"""Each listed turn's own file and line counts, for a bounded effort."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, takewhile

from .._debug import suppress
from .._diff.blobs import LARGEST_TEXT_BYTES
from .._diff.files import file_changes, with_line_counts
from .._errors import DamagedStoreError, RewindError
from .._model.checkpoints import TurnCounts
from .._model.timelines import Timeline
from .._queries.presenter import Presenter
from .._queries.reserve_index import reserve_pages
from .._queries.turn_time import last_record
from .._reserve.versions import Page
from .._sessions.ownership import starting_point
from .._sessions.records import TURN, Record, session_key
from .._sessions.visits import places_of
from .._state.entries import has_content
from .._transactions.view import View
from .changes import own_sides
from .work import turn_work

# Effort is counted and not timed, so that the same history always gives the same list.
# A path that changed at a checkpoint costs 1.
_CHECKPOINTS_THAT_COST_ONE = 4
_BYTES_THAT_COST_ONE = 8 * 2**10
_SCANNED_FILES_THAT_COST_ONE = 20
_MOST_FOR_ONE_TURN = 600
_MOST_IN_ALL = 1200
_MOST_TURNS = 100


def with_counts(view: View, timeline: Timeline, *, every_turn: bool) -> Timeline:
    """Unless `every_turn` is set, the newest come first, and large ones are passed over."""
    turns = _listed_turns(view, timeline, math.inf if every_turn else _MOST_TURNS)
    presenter, counts = Presenter(view.log), {}
    pages = _reserve_pages(view, turns)
    effort_left: float = _MOST_IN_ALL
    for turn in turns:
        with suppress(RewindError):  # damage costs a row its counts, never the list
            if not every_turn:
                most = min(effort_left, _MOST_FOR_ONE_TURN)
                effort = _effort(view, turn, most)
                if effort > most:
                    effort_left -= most / 4  # finding that out is cheaper than counting
                    continue
                effort_left -= effort
            counts[turn.id] = _count(view, presenter, turn, pages)
    records = (replace(row, counts=counts[row.id]) if row.id in counts else row for row in timeline.records)
    return replace(timeline, records=tuple(records))


def _listed_turns(view: View, timeline: Timeline, most: float) -> list[Record]:
    """Newest first."""
    rows = [row for row in reversed(timeline.records) if row.kind == TURN and row.tree]
    wanted = {row.id for place, row in enumerate(rows) if place < most}
    sessions = {session_key(row.session) for row in rows if row.id in wanted}
    numbers = {
        number for key in sessions if (session := view.log.readable_session(key)) for number in session.pages
    }
    found = [record for record in view.log.readable_records(numbers) if record.id in wanted]
    return sorted(found, key=lambda record: -record.n)


def _reserve_pages(view: View, turns: list[Record]) -> list[Page]:
    """Read once for all the turns."""
    with suppress(DamagedStoreError):
        if turns and view.reserve.is_on and view.reserve.pages.branch():
            last = last_record(view.log, turns[0])
            is_one_session = len({turn.session for turn in turns}) == 1
            until = last.time if last and is_one_session else math.inf
            return reserve_pages(view, [b""], since=turns[-1].time, until=until)
    return []


def _effort(view: View, turn: Record, most: float) -> float:
    """It stops adding up once it is past `most`."""
    total = 0.0
    for cost in _costs(view, turn):
        total += cost
        if total > most:
            break
    return total


def _costs(view: View, turn: Record) -> Iterator[float]:
    log = view.log
    last = last_record(log, turn)
    yield ((last.n if last else log.head.count) - turn.n + 1) / _CHECKPOINTS_THAT_COST_ONE
    records = takewhile(lambda one: not last or one.n <= last.n, log.records(starting_point(log, turn).n))
    states = [state for record in records if record.tree for state in (record.state, record.outcome)]
    if not last:  # it is still going on
        yield turn.files / _SCANNED_FILES_THAT_COST_ONE
        states.append(view.look(may_be_gone=True).state)
    for before, after in pairwise(states):
        for _, *entries in view.states.differences(before, after):
            sizes = (view.batch.size(entry.oid) for entry in entries if entry and has_content(entry))
            yield 1 + sum(size for size in sizes if size <= LARGEST_TEXT_BYTES) / _BYTES_THAT_COST_ONE


def _count(view: View, presenter: Presenter, turn: Record, pages: list[Page]) -> TurnCounts:
    work = turn_work(view, presenter.lineage(turn.session), turn)
    files = [with_line_counts(view.batch, change) for change in file_changes(view.batch, work.files)[0]]
    unshown = {*work.tangled, *work.uncovered, *own_sides(view, work, pages)}
    return TurnCounts(
        files=len(files),
        added=sum(change.added or 0 for change in files),
        removed=sum(change.removed or 0 for change in files),
        not_compared=len(unshown - {change.path for change in files}),
        other_workspaces=len(places_of(turn)),
    )
