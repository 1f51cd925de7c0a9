"""Merging two sets of changes to one text, by the rules of `git merge-file`."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import NamedTuple

from .lines import Hunk, Text, each_hunk

_LF, _CRLF, _CR = b"\n", b"\r\n", b"\r"


class Merged(NamedTuple):
    text: bytes | None
    """None if there are conflicts."""
    conflicts: tuple[range, ...]
    """For each change of `ours` that conflicts, its zero-based lines in `ours`: none where it deleted them."""


def merge(base: bytes, ours: bytes, theirs: bytes) -> Merged:
    """`ours` with the changes from `base` to `theirs`.

    Changes to the same or neighbouring lines conflict, unless they give the same text.
    """
    merged = _merge_lines(base, ours, theirs)
    if merged.text is not None:
        return merged
    base_ending, our_ending, their_ending = _line_ending(base), _line_ending(ours), _line_ending(theirs)
    if not base_ending or not our_ending or not their_ending:
        return merged
    if base_ending == our_ending == their_ending != _CR:
        return merged

    # A side that changed every line's ending made one change, which overlaps no other.
    # And a text whose lines end in CR alone has so far been taken as one line.
    retried = _merge_lines(
        base.replace(base_ending, _LF), ours.replace(our_ending, _LF), theirs.replace(their_ending, _LF)
    )
    if retried.text is not None:
        ending = their_ending if our_ending == base_ending else our_ending
        return Merged(retried.text.replace(_LF, ending), ())
    # Conflicts are given in lines that end in LF.
    return merged if our_ending == _CR else retried


def merge_what_fits(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """As `merge`, but where changes conflict, `ours` stays."""
    whole = merge(base, ours, theirs).text
    return whole if whole is not None else _merged_text(base, ours, theirs)[0]


def _line_ending(text: bytes) -> bytes | None:
    """None if the endings are mixed, or there are none."""
    line_feeds = text.count(_LF)
    if not line_feeds:
        return _CR if _CR in text else None
    pairs = text.count(_CRLF)
    if pairs == line_feeds:
        return _CRLF
    return None if pairs else _LF


@dataclass
class _Region:
    """Lines of the base whose changes touch each other, and the lines that each side has in their place."""

    base_start: int
    base_end: int
    our_start: int
    their_start: int
    our_growth: int = 0
    their_growth: int = 0
    our_changes: list[range] = field(default_factory=list)
    has_their_change: bool = False

    @property
    def our_end(self) -> int:
        return self.our_start + self.base_end - self.base_start + self.our_growth

    @property
    def their_end(self) -> int:
        return self.their_start + self.base_end - self.base_start + self.their_growth

    def add(self, hunk: Hunk, is_ours: bool) -> None:
        self.base_end = max(self.base_end, hunk.old_end)
        if is_ours:
            self.our_growth += hunk.new_size - hunk.old_size
            self.our_changes.append(range(hunk.new_start, hunk.new_end))
        else:
            self.their_growth += hunk.new_size - hunk.old_size
            self.has_their_change = True


def _regions(our_hunks: Iterator[Hunk], their_hunks: Iterator[Hunk]) -> Iterator[_Region]:
    in_order = heapq.merge(((hunk, True) for hunk in our_hunks), ((hunk, False) for hunk in their_hunks))
    region = _Region(0, 0, 0, 0)
    for hunk, is_ours in in_order:
        unchanged = hunk.old_start - region.base_end
        if unchanged > 0:
            yield region
            region = _Region(
                base_start=hunk.old_start,
                base_end=hunk.old_start,
                our_start=region.our_end + unchanged,
                their_start=region.their_end + unchanged,
            )
        region.add(hunk, is_ours)
    yield region


def _merge_lines(base: bytes, ours: bytes, theirs: bytes) -> Merged:
    text, conflicts = _merged_text(base, ours, theirs)
    return Merged(None if conflicts else text, conflicts)


def _merged_text(base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, tuple[range, ...]]:
    regions = _regions(each_hunk(base, ours), each_hunk(base, theirs))
    our_text, their_text = Text(ours), Text(theirs)
    output = BytesIO()
    conflicts: list[range] = []
    copied = 0  # our lines before this one are dealt with
    for region in regions:
        if not region.has_their_change:
            continue
        their_lines = their_text.between(region.their_start, region.their_end)
        if not region.our_changes:
            output.write(our_text.between(copied, region.our_start))
            output.write(their_lines)
            copied = region.our_end
        elif their_lines != our_text.between(region.our_start, region.our_end):
            conflicts += region.our_changes
    output.write(our_text.between(copied, our_text.line_count))
    return output.getvalue(), tuple(conflicts)
