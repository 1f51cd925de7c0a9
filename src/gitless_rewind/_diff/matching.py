"""Pairing as many equal lines as possible, in time and memory that grow about as the text does.

The result is the shortest there is if the edits are few or the texts are short. Otherwise it is the shortest of a few
estimates. No size makes it stop looking for equal lines.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain

from .._debug import debug
from . import anchors, myers
from .sequences import Codes, Hunk, Marks, equal_after, without_equal_ends

_FEW_EDITS = 400
_MOST_TABLE_CELLS = 2 * 10**8  # rapidfuzz holds a bit for each pair of lines
_LONGEST_TABLE_SIDE = 200_000  # and about 70 bytes for each line
_EDITS_AHEAD = 16
_WINDOW_LINES = 4096


def match(old: Codes, new: Codes) -> Marks:
    whole = Hunk(0, len(old), 0, len(new))
    matcher = _Matcher(old, new)
    if matcher.match_few_edits(whole) or matcher.match_short(whole):
        return matcher.marks
    debug("diff: %d against %d lines with many edits; the result may not be the shortest", len(old), len(new))
    return _best_estimate(old, new)


def _best_estimate(old: Codes, new: Codes) -> Marks:
    """Each way has texts that mislead it, so all are tried."""
    # Anchors see past a large moved block, but a few stray ones can pull everything else out of line.
    estimates = []
    for find_anchors in (anchors.unique_lines, anchors.unique_passages):
        places = find_anchors(old, new)
        first = next(places, None)
        if first is not None:
            estimates.append(_match_between(old, new, chain([first], places)))
    estimates.append(_match_between(old, new, []))
    # Where a text repeats itself exactly, a window can slip by a period. Following edits one by one does not.
    matcher = _Matcher(old, new)
    matcher.match_by_edits(Hunk(0, len(old), 0, len(new)))
    estimates.append(matcher.marks)
    return min(estimates, key=Marks.total)


def _match_between(old: Codes, new: Codes, places: Iterable[tuple[int, int]]) -> Marks:
    """Pair the lines at these places, and match what lies between them."""
    matcher = _Matcher(old, new)
    old_start = new_start = 0
    for old_place, new_place in places:
        if old_place > old_start or new_place > new_start:
            matcher.match_by_windows(Hunk(old_start, old_place, new_start, new_place))
        matcher.pair(old_place, new_place, 1)
        old_start, new_start = old_place + 1, new_place + 1
    matcher.match_by_windows(Hunk(old_start, len(old), new_start, len(new)))
    return matcher.marks


class _Matcher:
    """Every line starts out marked as changed, and loses its mark when it is paired."""

    def __init__(self, old: Codes, new: Codes) -> None:
        self._old = old
        self._new = new
        self.marks = Marks(bytearray(b"\1") * len(old), bytearray(b"\1") * len(new))

    def pair(self, old_start: int, new_start: int, size: int) -> None:
        self.marks.old[old_start : old_start + size] = bytes(size)
        self.marks.new[new_start : new_start + size] = bytes(size)

    def match_few_edits(self, hunk: Hunk) -> bool:
        """False if the hunk needs many edits."""
        hunk = self._pair_ends(hunk)
        if not hunk.old_size or not hunk.new_size:
            return True
        middle = myers.middle(self._old, self._new, hunk, _FEW_EDITS)
        if middle is None:
            return False
        before, after = _split(hunk, *middle)
        return self.match_few_edits(before) and self.match_few_edits(after)

    def match_short(self, hunk: Hunk) -> bool:
        """False if the hunk is too long to compare every line with every other."""
        hunk = self._pair_ends(hunk)
        cells = hunk.old_size * hunk.new_size
        if not cells:
            return True
        if cells > _MOST_TABLE_CELLS or max(hunk.old_size, hunk.new_size) > _LONGEST_TABLE_SIDE:
            return False
        for old_start, new_start, size in self._equal_runs(hunk):
            self.pair(old_start, new_start, size)
        return True

    def match_by_windows(self, hunk: Hunk) -> None:
        """Work from the front, a few thousand lines at a time, until the rest is short."""
        while not self.match_short(hunk):
            hunk = self._pair_ends(hunk)
            hunk = _split(hunk, *self._match_window(hunk))[1]

    def match_by_edits(self, hunk: Hunk) -> None:
        """The same, a few edits at a time wherever they lead to a long run of equal lines."""
        while not self.match_short(hunk):
            hunk = self._pair_ends(hunk)
            place = myers.end_of_long_run(self._old, self._new, hunk, _EDITS_AHEAD)
            if place is None:
                place = self._match_window(hunk)
            else:
                self.match_few_edits(_split(hunk, *place)[0])
            hunk = _split(hunk, *place)[1]

    def _match_window(self, hunk: Hunk) -> tuple[int, int]:
        """Match the hunk's first lines, and return the place reached."""
        # The window has the hunk's shape, so that the two sides run out together.
        longer = max(hunk.old_size, hunk.new_size)
        old_size = max(1, _WINDOW_LINES * hunk.old_size // longer)
        new_size = max(1, _WINDOW_LINES * hunk.new_size // longer)
        window = _split(hunk, hunk.old_start + old_size, hunk.new_start + new_size)[0]
        # Only the first half is trusted: the rest is bent towards the corner where the window happens to end.
        halfway = hunk.old_start + hunk.new_start + (old_size + new_size) // 2
        old_place, new_place = hunk.old_start, hunk.new_start
        for old_start, new_start, size in self._equal_runs(window):
            old_start = _first_copy(self._old, old_place, old_start, size)
            new_start = _first_copy(self._new, new_place, new_start, size)
            self.pair(old_start, new_start, size)
            old_place, new_place = old_start + size, new_start + size
            if old_place + new_place >= halfway:
                return old_place, new_place
        return max(old_place, hunk.old_start + old_size // 2), max(new_place, hunk.new_start + new_size // 2)

    def _pair_ends(self, hunk: Hunk) -> Hunk:
        """Returns what lies between the equal ends."""
        rest = without_equal_ends(self._old, self._new, hunk)
        self.pair(hunk.old_start, hunk.new_start, rest.old_start - hunk.old_start)
        self.pair(rest.old_end, rest.new_end, hunk.old_end - rest.old_end)
        return rest

    def _equal_runs(self, hunk: Hunk) -> list[tuple[int, int, int]]:
        """A longest common subsequence, as the old start, new start and size of each run."""
        from rapidfuzz.distance import Indel  # slow to import, and ordinary edits do not need it

        old = self._old[hunk.old_start : hunk.old_end]
        new = self._new[hunk.new_start : hunk.new_end]
        runs = Indel.editops(old, new).as_matching_blocks()
        return [(hunk.old_start + run.a, hunk.new_start + run.b, run.size) for run in runs if run.size]


def _first_copy(lines: Codes, earliest: int, start: int, size: int) -> int:
    """Where the run at `start` first occurs. Pairing that copy leaves the most lines for what follows."""
    for place in range(earliest, start):
        if lines[place] == lines[start] and equal_after(lines, place, lines, start, size) == size:
            return place
    return start


def _split(hunk: Hunk, old_place: int, new_place: int) -> tuple[Hunk, Hunk]:
    return (
        Hunk(hunk.old_start, old_place, hunk.new_start, new_place),
        Hunk(old_place, hunk.old_end, new_place, hunk.new_end),
    )
