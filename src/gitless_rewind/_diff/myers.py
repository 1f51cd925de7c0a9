"""The search in Myers's "An O(ND) Difference Algorithm and Its Variations".

Its time grows with the square of the number of edits, and hardly with the length of the text. It breaks ties as git
does, so that a merge conflicts where git's would.
"""

from __future__ import annotations

from collections.abc import Iterator

from .sequences import Codes, Hunk, equal_after, equal_before

_LONG_RUN = 16
_EDIT_PENALTY = 4


def middle(old: Codes, new: Codes, hunk: Hunk, most_edits: int) -> tuple[int, int] | None:
    """A place halfway along a shortest diff of a hunk that has no equal ends. None if that takes too many edits."""
    forward = _Search(old, new, hunk, is_backward=False)
    backward = _Search(old, new, hunk, is_backward=True)
    last_diagonal = hunk.old_size - hunk.new_size
    for _ in range(most_edits // 2):
        for search, opposite in ((forward, backward), (backward, forward)):
            for old_passed, new_passed, _run in search.allow_another_edit():
                from_other_end = opposite.furthest.get(last_diagonal - (old_passed - new_passed))
                if from_other_end is not None and old_passed + from_other_end >= hunk.old_size:
                    return search.place(old_passed, new_passed)
    return None


def end_of_long_run(old: Codes, new: Codes, hunk: Hunk, most_edits: int) -> tuple[int, int] | None:
    """The best place that a few edits reach from the hunk's start, among those that end a long run of equal lines."""
    search = _Search(old, new, hunk, is_backward=False)
    best = None
    best_score = 0
    for edits in range(1, most_edits + 1):
        for old_passed, new_passed, run in search.allow_another_edit():
            # An edit passes a line too, so without the penalty a needless one would count as progress.
            score = old_passed + new_passed - _EDIT_PENALTY * edits
            if run >= _LONG_RUN and score > best_score:
                best = search.place(old_passed, new_passed)
                best_score = score
    return best


class _Search:
    """How far a number of edits can lead from one end of a hunk."""

    def __init__(self, old: Codes, new: Codes, hunk: Hunk, *, is_backward: bool) -> None:
        self._old = old
        self._new = new
        self._hunk = hunk
        self._is_backward = is_backward
        self._edits = 0
        self.furthest = {0: 0}
        """The most old lines passed on each diagonal. A diagonal is old lines passed less new lines passed."""

    def place(self, old_passed: int, new_passed: int) -> tuple[int, int]:
        if self._is_backward:
            return self._hunk.old_end - old_passed, self._hunk.new_end - new_passed
        return self._hunk.old_start + old_passed, self._hunk.new_start + new_passed

    def allow_another_edit(self) -> Iterator[tuple[int, int, int]]:
        """For each diagonal: the old and new lines passed, and how many equal lines came last."""
        self._edits += 1
        old_size, new_size = self._hunk.old_size, self._hunk.new_size
        count_equal = equal_before if self._is_backward else equal_after
        diagonals = range(-self._edits, self._edits + 1, 2)
        for diagonal in diagonals if self._is_backward else reversed(diagonals):
            by_removing = self.furthest.get(diagonal - 1, -2) + 1
            by_adding = self.furthest.get(diagonal + 1, -1)
            old_passed = max(by_removing, by_adding)
            new_passed = old_passed - diagonal
            room = min(old_size - old_passed, new_size - new_passed)
            if old_passed < 0 or room < 0:
                continue
            old_place, new_place = self.place(old_passed, new_passed)
            run = count_equal(self._old, old_place, self._new, new_place, room)
            self.furthest[diagonal] = old_passed + run
            yield old_passed + run, new_passed + run, run
