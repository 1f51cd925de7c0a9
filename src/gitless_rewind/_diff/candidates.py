"""Choosing the lines that are worth matching. Leaving out the rest makes most edits quick to compare."""

from __future__ import annotations

import re
from array import array

from .sequences import Codes

_ABSENT, _RARE, _COMMON = 0, 1, 2  # how often the other text has a line
_FROM_ABSENT_TO_ABSENT = re.compile(rb"\x00[\x00\x02]*\x00")
_IS_PRESENT = bytes.maketrans(b"\2", b"\1")

# These three limits are git's, so that the counts of added and removed lines are too.
_ALWAYS_COMMON = 1024
_NEARBY_LINES = 100
_ABSENT_PER_COMMON = 3


def candidates(lines: Codes, start: int, end: int, other: Codes, distinct_lines: int) -> bytearray:
    """A byte for each line from `start` to `end`: 1 if it may be paired with a line of `other`.

    A line that `other` lacks cannot be. Nor is a common line, such as a blank one, in the midst of such lines:
    it would only cut a rewritten passage into pieces.
    """
    frequencies = _frequencies(other, distinct_lines, _least_common_count(len(lines)))
    kinds = bytes(map(frequencies.__getitem__, memoryview(lines)[start:end]))
    chosen = bytearray(kinds.translate(_IS_PRESENT))
    for passage in _FROM_ABSENT_TO_ABSENT.finditer(kinds):
        place = kinds.find(_COMMON, passage.start(), passage.end())
        while place >= 0:
            if _is_amid_absent_lines(kinds, place):
                chosen[place] = 0
            place = kinds.find(_COMMON, place + 1, passage.end())
    return chosen


def _least_common_count(line_count: int) -> int:
    """The first power of two above the square root."""
    return min(1 << (line_count.bit_length() + 1) // 2, _ALWAYS_COMMON)


def _frequencies(lines: Codes, distinct_lines: int, least_common_count: int) -> bytearray:
    counts = array("I", [0]) * distinct_lines
    for code in lines:
        counts[code] += 1
    frequencies = bytearray([_ABSENT]) * distinct_lines
    for code, count in enumerate(counts):
        if count:
            frequencies[code] = _COMMON if count >= least_common_count else _RARE
    return frequencies


def _is_amid_absent_lines(kinds: bytes, place: int) -> bool:
    """Looks as far as the nearest rare line each way. Each side counts the line itself as a common one."""
    before = kinds[max(0, place - _NEARBY_LINES) : place].rpartition(b"\1")[2]
    after = kinds[place + 1 : place + 1 + _NEARBY_LINES].partition(b"\1")[0]
    if _ABSENT not in before or _ABSENT not in after:
        return False
    absent = before.count(_ABSENT) + after.count(_ABSENT)
    common = len(before) + len(after) - absent + 2
    return absent > _ABSENT_PER_COMMON * common
