"""Comparing two texts by lines.

The steps: number the lines, leave out those not worth matching (`candidates`), pair the rest (`matching`), and give
each change a definite place (`sliding`). A text may have millions of lines, so no step holds an object for each.
"""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from itertools import accumulate, compress, count

from .candidates import candidates
from .matching import match
from .sequences import Codes, Hunk, Marks, find_mark, marked_runs, without_equal_ends
from .sliding import slide_changes

__all__ = ["Hunk", "Text", "count_changes", "each_hunk", "each_line", "hunks", "split_lines"]


def each_line(text: bytes) -> Iterator[bytes]:
    """As in git, only LF ends a line. Lines keep their endings."""
    return BytesIO(text)


def split_lines(text: bytes) -> list[bytes]:
    return list(each_line(text))


class Text:
    """A text whose lines can be taken by number, at four bytes of memory for each."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._offsets = array("I", accumulate(map(len, each_line(data)), initial=0))
        self.line_count = len(self._offsets) - 1

    def between(self, start: int, end: int) -> bytes:
        return self._data[self._offsets[start] : self._offsets[end]]


def hunks(old: bytes, new: bytes) -> list[Hunk]:
    """The stretches that differ, in order, with no context."""
    return list(each_hunk(old, new))


def each_hunk(old: bytes, new: bytes) -> Iterator[Hunk]:
    """As `hunks`, one at a time. The texts are compared at once, and little memory is held afterwards."""
    old_lines, new_lines, distinct_lines = _encode(old, new)
    marks = _mark_changes(old_lines, new_lines, distinct_lines)
    slide_changes(old_lines, marks.old, marks.new)
    slide_changes(new_lines, marks.new, marks.old)
    return _marked_hunks(marks)


def count_changes(old: bytes, new: bytes) -> tuple[int, int]:
    """How many lines were added, and how many removed."""
    if not old or not new:
        return _count_lines(new), _count_lines(old)
    marks = _mark_changes(*_encode(old, new))
    return marks.new.count(1), marks.old.count(1)


def _count_lines(text: bytes) -> int:
    if text and not text.endswith(b"\n"):
        return text.count(b"\n") + 1
    return text.count(b"\n")


def _encode(old: bytes, new: bytes) -> tuple[Codes, Codes, int]:
    """Both texts as numbers, and how many numbers are in use."""
    codes: dict[bytes, int] = defaultdict(count().__next__)
    old_lines = array("I", map(codes.__getitem__, each_line(old)))
    new_lines = array("I", map(codes.__getitem__, each_line(new)))
    return old_lines, new_lines, len(codes)


def _mark_changes(old: Codes, new: Codes, distinct_lines: int) -> Marks:
    middle = without_equal_ends(old, new, Hunk(0, len(old), 0, len(new)))
    old_chosen = candidates(old, middle.old_start, middle.old_end, new, distinct_lines)
    new_chosen = candidates(new, middle.new_start, middle.new_end, old, distinct_lines)
    matched = match(
        array("I", compress(memoryview(old)[middle.old_start :], old_chosen)),
        array("I", compress(memoryview(new)[middle.new_start :], new_chosen)),
    )
    marks = Marks(bytearray(len(old)), bytearray(len(new)))
    marks.old[middle.old_start : middle.old_end] = _spread(matched.old, old_chosen)
    marks.new[middle.new_start : middle.new_end] = _spread(matched.new, new_chosen)
    return marks


def _spread(chosen_marks: bytearray, chosen: bytearray) -> bytearray:
    """Put the marks of the chosen lines back among the lines that were left out, which are all changed."""
    marks = bytearray(b"\1") * len(chosen)
    taken = 0
    for start, end in marked_runs(chosen):
        marks[start:end] = chosen_marks[taken : taken + end - start]
        taken += end - start
    return marks


def _marked_hunks(marks: Marks) -> Iterator[Hunk]:
    old_end = new_end = 0
    next_removed = find_mark(marks.old, 1, 0)
    next_added = find_mark(marks.new, 1, 0)
    while next_removed < len(marks.old) or next_added < len(marks.new):
        unchanged = min(next_removed - old_end, next_added - new_end)
        old_start, new_start = old_end + unchanged, new_end + unchanged
        old_end = find_mark(marks.old, 0, old_start)
        new_end = find_mark(marks.new, 0, new_start)
        yield Hunk(old_start, old_end, new_start, new_end)
        if old_end > old_start:
            next_removed = find_mark(marks.old, 1, old_end)
        if new_end > new_start:
            next_added = find_mark(marks.new, 1, new_end)
