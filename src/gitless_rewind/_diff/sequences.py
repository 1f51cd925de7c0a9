"""What the steps of a comparison share: texts as arrays of numbers, and their runs of equal lines."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

Codes: TypeAlias = "array[int]"
"""A text with a number in place of each line. Equal lines have the same number."""

_LARGEST_STRIDE = 2**16


class Hunk(NamedTuple):
    """A stretch of the old text and one of the new, in lines: zero-based and half-open."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int

    @property
    def old_size(self) -> int:
        return self.old_end - self.old_start

    @property
    def new_size(self) -> int:
        return self.new_end - self.new_start


class Marks(NamedTuple):
    """A byte for each line: 1 if it was removed or added. The unmarked lines of the two sides pair up in order."""

    old: bytearray
    new: bytearray

    def total(self) -> int:
        return self.old.count(1) + self.new.count(1)


def find_mark(marks: bytearray, value: int, start: int) -> int:
    """The next line from `start` that has this mark, or the end."""
    found = marks.find(value, start)
    return len(marks) if found < 0 else found


def marked_runs(marks: bytearray) -> Iterator[tuple[int, int]]:
    start = marks.find(1)
    while start >= 0:
        end = find_mark(marks, 0, start)
        yield start, end
        start = marks.find(1, end)


def equal_after(one: Codes, one_start: int, other: Codes, other_start: int, most: int) -> int:
    """How many lines are equal from these two places on. Compares growing slices, since runs can be long."""
    if most <= 0 or one[one_start] != other[other_start]:
        return 0
    length = stride = 1
    while stride := min(stride, most - length):
        here, there = one_start + length, other_start + length
        if one[here : here + stride] == other[there : there + stride]:
            length += stride
            stride = min(stride * 2, _LARGEST_STRIDE)
        else:
            most = length + stride - 1
            stride //= 2
    return length


def equal_before(one: Codes, one_end: int, other: Codes, other_end: int, most: int) -> int:
    """How many lines are equal just before these two places."""
    if most <= 0 or one[one_end - 1] != other[other_end - 1]:
        return 0
    length = stride = 1
    while stride := min(stride, most - length):
        here, there = one_end - length, other_end - length
        if one[here - stride : here] == other[there - stride : there]:
            length += stride
            stride = min(stride * 2, _LARGEST_STRIDE)
        else:
            most = length + stride - 1
            stride //= 2
    return length


def without_equal_ends(old: Codes, new: Codes, hunk: Hunk) -> Hunk:
    shorter = min(hunk.old_size, hunk.new_size)
    head = equal_after(old, hunk.old_start, new, hunk.new_start, shorter)
    tail = equal_before(old, hunk.old_end, new, hunk.new_end, shorter - head)
    return Hunk(hunk.old_start + head, hunk.old_end - tail, hunk.new_start + head, hunk.new_end - tail)
