"""A difference as people read it: sections of changed lines, with a few unchanged lines around them."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from typing import NamedTuple

from .lines import Hunk, Text, each_hunk, each_line

SAME, REMOVED, ADDED = "same", "removed", "added"
_CONTEXT_LINES = 3


class Row(NamedTuple):
    kind: str
    old: int | None
    """The line's number in the old text, from 1."""
    new: int | None
    text: bytes


class Section(NamedTuple):
    span: Hunk
    """With the unchanged lines."""
    rows: Iterator[Row]
    group: array[int]
    """The four numbers of each of its hunks."""

    def hunks(self) -> list[Hunk]:
        return [Hunk(*self.group[offset : offset + 4]) for offset in range(0, len(self.group), 4)]


def sections(old: bytes, new: bytes) -> Iterator[Section]:
    hunks = each_hunk(old, new)
    old_text, new_text = Text(old), Text(new)
    for group in _groups(hunks):
        yield _section(old_text, new_text, group, 0, old_text.line_count)


def split(old: Text, new: Text, hunks: list[Hunk]) -> Iterator[Section]:
    """A section for each of one section's hunks. Neighbours share the unchanged lines between them."""
    ends = [0, *(hunk.old_end for hunk in hunks[:-1])]
    starts = [*(hunk.old_start for hunk in hunks[1:]), old.line_count]
    for hunk, previous_end, next_start in zip(hunks, ends, starts, strict=True):
        yield _section(old, new, array("I", hunk), previous_end, next_start)


def _section(old: Text, new: Text, group: array[int], lowest: int, highest: int) -> Section:
    """Its unchanged lines lie between `lowest` and `highest` of the old text."""
    first, last = Hunk(*group[:4]), Hunk(*group[-4:])
    before = min(_CONTEXT_LINES, first.old_start - lowest)
    after = min(_CONTEXT_LINES, highest - last.old_end)
    span = Hunk(
        first.old_start - before, last.old_end + after, first.new_start - before, last.new_end + after
    )
    return Section(span, _rows(old, new, span, group), group)


def _groups(hunks: Iterator[Hunk]) -> Iterator[array[int]]:
    """Hunks whose contexts meet. There can be a million, so a group holds just the four numbers of each."""
    group = array("I")
    previous_end = 0
    for hunk in hunks:
        if group and hunk.old_start - previous_end > 2 * _CONTEXT_LINES:
            yield group
            group = array("I")
        group.extend(hunk)
        previous_end = hunk.old_end
    if group:
        yield group


def _rows(old: Text, new: Text, span: Hunk, group: array[int]) -> Iterator[Row]:
    old_place, new_place = span.old_start, span.new_start
    for offset in range(0, len(group), 4):
        hunk = Hunk(*group[offset : offset + 4])
        yield from _unchanged_rows(old, old_place, hunk.old_start, new_place)
        for number, line in _numbered(old, hunk.old_start, hunk.old_end):
            yield Row(REMOVED, number, None, line)
        for number, line in _numbered(new, hunk.new_start, hunk.new_end):
            yield Row(ADDED, None, number, line)
        old_place, new_place = hunk.old_end, hunk.new_end
    yield from _unchanged_rows(old, old_place, span.old_end, new_place)


def _unchanged_rows(old: Text, start: int, end: int, new_start: int) -> Iterator[Row]:
    for number, line in _numbered(old, start, end):
        yield Row(SAME, number, number - start + new_start, line)


def _numbered(text: Text, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    return enumerate(each_line(text.between(start, end)), start + 1)
