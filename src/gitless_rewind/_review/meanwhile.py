"""What changed while a turn ran, and is not its own work."""

from __future__ import annotations

from typing import NamedTuple

from .._queries.changes import path_histories
from .._restore.reverse_one import Clash, reverse, runs_of
from .._sessions.path_history import PathChange
from .._state.view import Difference
from .._store.batch import Batch
from .._transactions.view import View
from .work import OwnWork


class OtherChange(NamedTuple):
    difference: Difference
    changes: list[PathChange]
    """Those that it is made of."""
    is_mixed: bool
    """Some of it is, or may be, the turn's after all."""


def changed_meanwhile(view: View, work: OwnWork, paths: tuple[bytes, ...] = ()) -> list[OtherChange]:
    found = []
    for path, history in sorted(path_histories(view, work.intervals, paths).items()):
        others = [change for change in history if not change.is_claimed_by(work.claim)]
        if any(change.owner.is_temporary for change in history) or not (others or path in work.tangled):
            continue
        whole = Difference(path, history[0].before, history[-1].after)
        own = work.changes.get(path, [])
        apart = None if path in work.tangled else _without(view.batch, whole, history, own)
        found.append(OtherChange(apart, others, False) if apart else OtherChange(whole, history, True))
    return [one for one in found if one.difference.before != one.difference.after]


def _without(
    batch: Batch, whole: Difference, history: list[PathChange], own: list[PathChange]
) -> Difference | None:
    """Others' lines alone. None if they cannot be told from the turn's."""
    after = whole.after
    try:
        for run in reversed(runs_of(own)):
            after = reverse(batch, run, after)
    except Clash:
        # Where they came last, as with an edit of a file that the turn made, they start from what it left.
        return Difference(whole.path, own[-1].after, whole.after) if history[: len(own)] == own else None
    return Difference(whole.path, whole.before, after)
