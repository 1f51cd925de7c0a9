"""Giving each change one definite place, where repeated lines would allow several.

Adding `b` to `a b c` can be told as a new second line or a new third. The two sides of a merge must tell it alike.
As in git, a change goes opposite a change in the other text if it can, and otherwise as far down as it can.
"""

from __future__ import annotations

from .sequences import Codes, equal_after, equal_before, find_mark, marked_runs


def slide_changes(lines: Codes, marks: bytearray, other_marks: bytearray) -> None:
    """Moves the runs in `marks`. The unmarked lines still read the same."""
    has_opposite = _changed_gaps(other_marks)
    end = gap = 0
    while (start := marks.find(1, end)) >= 0:
        run = _Run(lines, marks, start, gap + start - end)
        run.settle(has_opposite)
        end, gap = run.end, run.gap


def _changed_gaps(marks: bytearray) -> bytearray:
    """Gap n is the place after n unmarked lines, which both texts have. Its byte is 1 if there is a change in it."""
    gaps = bytearray(marks.count(0) + 1)
    marked = 0
    for start, end in marked_runs(marks):
        gaps[start - marked] = 1
        marked += end - start
    return gaps


class _Run:
    """Marked lines next to each other. A run that slides into another takes it in."""

    def __init__(self, lines: Codes, marks: bytearray, start: int, gap: int) -> None:
        self._lines = lines
        self._marks = marks
        self.start = start
        self.end = find_mark(marks, 0, start)
        self.gap = gap

    def settle(self, has_opposite: bytearray) -> None:
        while True:
            size = self.end - self.start
            self._slide_to_top()
            top_gap = self.gap
            self._slide_to_bottom()
            if self.end - self.start == size:
                break
        opposite = has_opposite.rfind(1, top_gap, self.gap + 1)
        if 0 <= opposite < self.gap:
            self._move(opposite - self.gap)

    def _slide_to_top(self) -> None:
        while self.start > 0 and self._lines[self.start - 1] == self._lines[self.end - 1]:
            room = self.start - (self._marks.rfind(1, 0, self.start) + 1)
            self._move(-equal_before(self._lines, self.start, self._lines, self.end, room))
            self.start = self._marks.rfind(0, 0, self.start) + 1

    def _slide_to_bottom(self) -> None:
        while self.end < len(self._lines) and self._lines[self.start] == self._lines[self.end]:
            room = find_mark(self._marks, 1, self.end) - self.end
            self._move(equal_after(self._lines, self.start, self._lines, self.end, room))
            self.end = find_mark(self._marks, 0, self.end)

    def _move(self, distance: int) -> None:
        """Rewrites only the marks that change, since a long run may move many times."""
        count = min(abs(distance), self.end - self.start)
        if distance > 0:
            left, entered = self.start, self.end + distance - count
        else:
            left, entered = self.end - count, self.start + distance
        self._marks[left : left + count] = bytes(count)
        self._marks[entered : entered + count] = b"\1" * count
        self.start += distance
        self.end += distance
        self.gap += distance
