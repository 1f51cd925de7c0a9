"""Finding the first turn after which a check fails."""

from __future__ import annotations

from collections.abc import Callable

from .._errors import NotFoundError, RefusedError
from .._ledger.ledger import Ledger
from .._ledger.records import END, TURN, Record, Session
from .._state.entries import State
from .lineage import Lineage

Trial = Callable[[State, Record, bool], bool | None]
"""Whether the check passes on a state, from before a turn or (True) after it. None if it cannot tell."""


def turn_outcomes(ledger: Ledger, session: Session | None, now: State) -> list[tuple[Record, State]]:
    """Each turn with the state that it left, in the order in which they finished."""
    records = [record for record in ledger.records() if record.tree and not record.transient]
    holds = Lineage(ledger, session).holds if session else lambda _: True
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


def search(outcomes: list[tuple[Record, State]], trial: Trial) -> tuple[str, Record | None, int]:
    """The verdict, its turn, and how many trials it took."""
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
    before = passes((turn.state, turn, False))
    if bad - good > 1 and not before:
        raise _undecided()
    return "between-turns" if before is False else "turn", turn, len(results)


def _undecided() -> RefusedError:
    return RefusedError(
        "The turns that could be the first to fail were all skipped.", "Make the command judge them."
    )
