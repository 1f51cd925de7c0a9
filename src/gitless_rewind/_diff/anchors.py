"""Places at which two long texts very likely correspond, so that they can be compared piece by piece."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Iterator

from .sequences import Codes

_ABSENT = -1
_REPEATED = -2
_PASSAGE_LINES = 32
_MOST_PASSAGES = 20_000


def unique_lines(old: Codes, new: Codes) -> Iterator[tuple[int, int]]:
    """The old and new places of lines that each text has once."""
    highest_code = max(max(old), max(new))
    in_old = _only_places(old, highest_code)
    in_new = _only_places(new, highest_code)
    old_places, new_places = array("i"), array("i")
    for code in old:
        if in_old[code] >= 0 and in_new[code] >= 0:
            old_places.append(in_old[code])
            new_places.append(in_new[code])
    return _longest_chain(old_places, new_places)


def unique_passages(old: Codes, new: Codes) -> Iterator[tuple[int, int]]:
    """The same for a sample of passages, which can be unique where no single line is."""
    stride = max(_PASSAGE_LINES, len(old) // _MOST_PASSAGES)
    starts = range(0, len(old) - _PASSAGE_LINES + 1, stride)
    sample = {old[start : start + _PASSAGE_LINES].tobytes() for start in starts}
    in_old = _passage_places(old, sample)
    in_new = _passage_places(new, {passage for passage, place in in_old.items() if place >= 0})
    pairs = sorted((in_old[passage], place) for passage, place in in_new.items() if place >= 0)
    return _longest_chain(array("i", (pair[0] for pair in pairs)), array("i", (pair[1] for pair in pairs)))


def _only_places(lines: Codes, highest_code: int) -> array[int]:
    places = array("i", [_ABSENT]) * (highest_code + 1)
    for place, code in enumerate(lines):
        places[code] = place if places[code] == _ABSENT else _REPEATED
    return places


def _passage_places(lines: Codes, wanted: set[bytes]) -> dict[bytes, int]:
    places: dict[bytes, int] = {}
    if not wanted:
        return places
    data = lines.tobytes()
    width = _PASSAGE_LINES * lines.itemsize
    for offset in range(0, len(data) - width + 1, lines.itemsize):
        passage = data[offset : offset + width]
        if passage in wanted:
            places[passage] = _REPEATED if passage in places else offset // lines.itemsize
    return places


def _longest_chain(old_places: array[int], new_places: array[int]) -> Iterator[tuple[int, int]]:
    """The most pairs that are in order on both sides, by patience sorting. `old_places` is in order."""
    # Works from the last pair back, so that the links lead forward. Item n is for the best chain of n + 1 pairs.
    heads = array("i")
    negated_head_places = array("i")
    following = array("i", [_ABSENT]) * len(new_places)
    for pair in reversed(range(len(new_places))):
        length = bisect_left(negated_head_places, -new_places[pair])
        if length:
            following[pair] = heads[length - 1]
        if length == len(heads):
            heads.append(pair)
            negated_head_places.append(-new_places[pair])
        else:
            heads[length] = pair
            negated_head_places[length] = -new_places[pair]
    pair = heads[-1] if heads else _ABSENT
    while pair != _ABSENT:
        yield old_places[pair], new_places[pair]
        pair = following[pair]
