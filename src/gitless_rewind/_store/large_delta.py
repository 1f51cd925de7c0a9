"""Finding what two versions of a large file share, without holding either in memory."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from .content import Content
from .delta import copy_instructions, insert_instructions, size_bytes
from .packing import CHUNK_BYTES

_SHORTEST_MATCH = 64
_PAGE = 4096
_NEARBY_BYTES = 2**15
_MOST_LANDMARKS = 2**17
_MOST_COPIES = 2**18
# Where a landmark begins depends on the content alone, so it is found again after any shift.
_MARK = re.compile(rb"[\n,]")


class Copy(NamedTuple):
    target: int
    source: int
    length: int


def find_copies(base: Content, target: Content) -> list[Copy]:
    """The stretches of `target` that `base` has too, in order."""
    return _Matcher(base, target).copies()


def large_delta(base: Content, target: Content, copies: list[Copy]) -> Iterator[bytes]:
    """The delta in pieces. What lies between the copies is inserted."""
    yield size_bytes(base.size) + size_bytes(target.size)
    done = 0
    for copy in [*copies, Copy(target.size, 0, 0)]:
        yield from map(insert_instructions, target.chunks(done, copy.target))
        yield copy_instructions(copy.source, copy.length)
        done = copy.target + copy.length


class _Matcher:
    """Follows both versions while they agree. After a difference it looks in place, nearby, and then anywhere."""

    def __init__(self, base: Content, target: Content) -> None:
        self._base = base
        self._target = target

    def copies(self) -> list[Copy]:
        copies: list[Copy] = []
        done = shift = 0
        while len(copies) < _MOST_COPIES and (match := self._next_match(done, shift)):
            position, source = match
            before = self._agreement_before(position, source, min(position - done, source))
            length = before + self._agreement(position, source, self._target.size)
            copies.append(Copy(position - before, source - before, length))
            done = position - before + length
            shift = source - position
        return copies

    def _next_match(self, start: int, shift: int) -> tuple[int, int] | None:
        """A place in the target, and one in the base that reads the same."""
        position = start
        while position + _SHORTEST_MATCH <= self._target.size:
            distance = position - start
            places = [(position, position + shift), (position, position)]
            if distance < _NEARBY_BYTES:
                places += self._nearby(position, start + shift)
            if distance >= _NEARBY_BYTES:  # only now, since landmarks take a pass over the base
                places += self._by_landmark(position)
            lengths = [self._agreement(*place, _PAGE) for place in places]
            if max(lengths) >= _SHORTEST_MATCH:
                return places[lengths.index(max(lengths))]
            position += min(max(distance, 16), _PAGE)
        return None

    def _nearby(self, position: int, expected: int) -> list[tuple[int, int]]:
        start = max(expected - _PAGE, 0)
        window = self._base.read(start, _NEARBY_BYTES)
        # The long probe first: in repetitive data a short one fits in many wrong places.
        for length in (_PAGE, 512, _SHORTEST_MATCH):
            found = window.find(self._target.read(position, length))
            if found >= 0:
                return [(position, start + found)]
        return []

    def _by_landmark(self, position: int) -> list[tuple[int, int]]:
        data = self._target.read(position, _PAGE + _SHORTEST_MATCH)
        page_start = -position % _PAGE
        for at in [page_start, *(mark.start() for mark in _MARK.finditer(data, 0, _PAGE))]:
            source = self._landmarks.get(hash(data[at : at + _SHORTEST_MATCH]))
            if source is not None:
                return [(position + at, source)]
        return []

    @cached_property
    def _landmarks(self) -> dict[int, int]:
        """Offsets in the base by a hash of what is there: the start of some pages, and the first mark in each."""
        landmarks: dict[int, int] = {}
        step = _PAGE * (self._base.size // (_PAGE * _MOST_LANDMARKS) + 1)
        for page in range(0, self._base.size, step):
            data = self._base.read(page, _PAGE + _SHORTEST_MATCH)
            mark = _MARK.search(data, 0, _PAGE)
            for at in (0, mark.start() if mark else 0):
                landmarks.setdefault(hash(data[at : at + _SHORTEST_MATCH]), page + at)
        return landmarks

    def _agreement(self, position: int, source: int, most: int) -> int:
        """For how many bytes the two read the same from here."""
        most = min(most, self._target.size - position, self._base.size - source)
        done, step = 0, _SHORTEST_MATCH
        while done < most:
            step = min(step, most - done)
            same = _common_prefix(
                self._target.read(position + done, step), self._base.read(source + done, step)
            )
            done += same
            if same < step:
                break
            step = min(step * 8, CHUNK_BYTES)
        return done

    def _agreement_before(self, position: int, source: int, most: int) -> int:
        done = 0
        while done < most:
            step = min(_PAGE, most - done)
            ours = self._target.read(position - done - step, step)
            theirs = self._base.read(source - done - step, step)
            same = _common_prefix(ours[::-1], theirs[::-1])
            done += same
            if same < step:
                break
        return done


def _common_prefix(first: bytes, second: bytes) -> int:
    if first == second:
        return len(first)
    low, high = 0, len(first)  # the first difference is at `low` or after, and before `high`
    while high - low > 1:
        middle = (low + high) // 2
        if first[low:middle] == second[low:middle]:
            low = middle
        else:
            high = middle
    return low
