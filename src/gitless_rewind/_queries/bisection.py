"""Finding the first turn after which a check fails."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable

from .._errors import NotFoundError, RefusedError
from .._log.log import Log
from .._sessions.records import END, TURN, Record, Session
from .._state.entries import State
from .._transactions.view import View
from .attribution import Interval, intervals
from .._sessions.lineage import Lineage

Trial = Callable[[State, Record, bool], bool | None]
"""Whether the check passes on a state, from before a turn or (True) after it. None if it cannot tell."""


def _turn_outcomes(log: Log, session: Session | None, now: State) -> list[tuple[Record, State]]:
    """Each turn with the state that it left, in the order in which they finished."""
    records = [record for record in log.records() if record.tree and not record.transient]
    holds = Lineage(log, session).holds if session else lambda _: True
    last_events = {record.start or record.id: place for place, record in enumerate(records) if record.turn}
    turns = sorted(
        (record for record in records if record.kind == TURN and holds(record)),
        key=lambda turn: last_events[turn.id],
    )
    if not turns:
        raise NotFoundError("There are no turns to search.", "See `rewind list --project`.")
    states = [record.state for record in records] + [now]
    # A turn that never ended is judged by the next state that was seen.
    return [
        (turn, states[place + (records[place].kind != END)])
        for turn in turns
        for place in [last_events[turn.id]]
    ]


def search(
    transaction: View, session: Session | None, now: State, trial: Trial
) -> tuple[str, Record | None, int]:
    """The verdict, its turn, and how many trials it took."""
    outcomes = _turn_outcomes(transaction.log, session, now)
    points = [
        (outcomes[0][0].state, outcomes[0][0], False),
        *((state, turn, True) for turn, state in outcomes),
    ]
    results: dict[str, bool | None] = {}

    def passes(point: tuple[State, Record, bool]) -> bool | None:
        if point[0].tree not in results:
            results[point[0].tree] = trial(*point)
        return results[point[0].tree]

    bad = len(points) - 1
    while bad >= 0 and passes(points[bad]) is None:
        bad -= 1
    if bad < 0:
        raise _undecided()
    if passes(points[bad]):
        return "never-fails", None, len(results)
    # The check may be younger than the first turn. Then look back from the end for a state that passes.
    jumps = [0, *(bad - 2**power for power in range(bad.bit_length()))]
    good = next((place for place in jumps if passes(points[place])), None)
    if good is None:
        return "always-fails", None, len(results)
    between = list(range(good + 1, bad))
    while between:
        middle = between.pop(len(between) // 2)
        if (result := passes(points[middle])) is not None:
            good, bad = (middle, bad) if result else (good, middle)
            between = [place for place in between if good < place < bad]
    turn = points[bad][1]
    if culprit := _overlapping_culprit(
        transaction, turn, points[bad][0], now, lambda state, at: passes((state, at, True))
    ):
        return "turn", culprit, len(results)
    before = passes((turn.state, turn, False))
    if bad - good > 1 and not before:
        raise _undecided()
    return "between-turns" if before is False else "turn", turn, len(results)


def _overlapping_culprit(
    transaction: View,
    turn: Record,
    bad: State,
    now: State,
    passes: Callable[[State, Record], bool | None],
) -> Record | None:
    """Where other turns ran beside the one that ended badly, the one whose change broke the check."""
    spans: list[Interval] = []
    for interval in intervals(transaction, turn, now) if turn.state != bad else ():
        spans.append(interval)
        if interval.after == bad:
            break
    if {work.start for span in spans for work in span.works} <= {turn.id}:
        return None
    first = bisect_left(spans, True, key=lambda span: passes(span.after, turn) is False)
    if first == len(spans) or not passes(spans[first].before, turn):
        return None
    paths = (row.path for row in transaction.states.differences(spans[first].before, spans[first].after))
    starts = {work.start for path in paths for work in spans[first].owner(path).works}
    return transaction.log.find(starts.pop()) if len(starts) == 1 else None


def _undecided() -> RefusedError:
    return RefusedError(
        "The turns that could be the first to fail were all skipped.", "Make the command judge them."
    )
