"""Finding the first turn after which a check fails."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from .._errors import NotFoundError, RefusedError
from .._log.log import Log
from .._message import Message
from .._sessions.lineage import Lineage
from .._sessions.ownership import Interval
from .._sessions.records import END, TURN, Record, Session
from .._state.entries import State
from .._transactions.view import View
from .changes import intervals_since, path_histories

Trial = Callable[[State, Record, bool], bool | None]
"""Whether the check passes on a state, from before a turn or (True) after it. None if it cannot tell."""


class _Point(NamedTuple):
    state: State
    turn: Record
    is_after: bool


class TurnSearch:
    def __init__(self, view: View, session: Session | None, now: State, trial: Trial) -> None:
        self._view = view
        self._now = now
        self._trial = trial
        self._points = _points(view.log, session, now)
        self._results: dict[str, bool | None] = {}

    @property
    def runs(self) -> int:
        return len(self._results)

    def run(self) -> tuple[str, Record | None]:
        """The verdict, and its turn."""
        bad = self._last_judged()
        if self._passes(self._points[bad]):
            return "never-fails", None
        good = self._passing_before(bad)
        if good is None:
            return "always-fails", None
        good, bad = self._narrowed(good, bad)
        turn = self._points[bad].turn
        if culprit := self._overlapping_culprit(self._points[bad]):
            return "turn", culprit
        passes_before = self._passes(_Point(turn.state, turn, is_after=False))
        if bad - good > 1 and not passes_before:
            raise _undecided()
        return "between-turns" if passes_before is False else "turn", turn

    def _passes(self, point: _Point) -> bool | None:
        if point.state.tree not in self._results:
            self._results[point.state.tree] = self._trial(*point)
        return self._results[point.state.tree]

    def _last_judged(self) -> int:
        for place in reversed(range(len(self._points))):
            if self._passes(self._points[place]) is not None:
                return place
        raise _undecided()

    def _passing_before(self, bad: int) -> int | None:
        """The check may be younger than the first turn. Then look back from the end, in growing jumps."""
        places = [0, *(bad - 2**power for power in range(bad.bit_length()))]
        return next((place for place in places if self._passes(self._points[place])), None)

    def _narrowed(self, good: int, bad: int) -> tuple[int, int]:
        between = list(range(good + 1, bad))
        while between:
            middle = between.pop(len(between) // 2)
            passes = self._passes(self._points[middle])
            if passes:
                good = middle
            elif passes is not None:
                bad = middle
            between = [place for place in between if good < place < bad]
        return good, bad

    def _overlapping_culprit(self, bad: _Point) -> Record | None:
        """Where other turns ran beside the one that ended badly, the one whose change broke the check."""
        intervals = self._intervals_of(bad)
        if {work.start for interval in intervals for work in interval.works} <= {bad.turn.id}:
            return None

        def passes(state: State) -> bool | None:
            return self._passes(bad._replace(state=state))

        first = bisect_left(intervals, True, key=lambda interval: passes(interval.after) is False)
        if first == len(intervals) or not passes(intervals[first].before):
            return None
        histories = path_histories(self._view, [intervals[first]]).values()
        starts = {work.start for history in histories for work in history[0].owner.works}
        return self._view.log.find(starts.pop()) if len(starts) == 1 else None

    def _intervals_of(self, point: _Point) -> list[Interval]:
        if point.turn.state == point.state:
            return []
        intervals = []
        for interval in intervals_since(self._view, point.turn, self._now):
            intervals.append(interval)
            if interval.after == point.state:
                break
        return intervals


def _points(log: Log, session: Session | None, now: State) -> list[_Point]:
    """The state before the first turn, then the state that each turn left, in the order in which they finished."""
    records = [record for record in log.records() if record.tree and not record.transient]
    turns = [record for record in records if record.kind == TURN]
    if session:
        turns = list(filter(Lineage(log, session).holds, turns))
    if not turns:
        raise NotFoundError(
            Message("no-turns-to-search", "There are no turns to search."), "See `rewind list --project`."
        )
    last_events = {record.start or record.id: place for place, record in enumerate(records) if record.turn}
    turns.sort(key=lambda turn: last_events[turn.id])
    states = [record.state for record in records] + [now]
    points = [_Point(turns[0].state, turns[0], is_after=False)]
    for turn in turns:
        place = last_events[turn.id]
        if records[place].kind != END:  # a turn that never ended is judged by the next state that was seen
            place += 1
        points.append(_Point(states[place], turn, is_after=True))
    return points


def _undecided() -> RefusedError:
    message = Message("bisect-undecided", "The turns that could be the first to fail were all skipped.")
    return RefusedError(message, "Make the command judge them.")
