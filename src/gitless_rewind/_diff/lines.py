"""Comparing and merging text by lines."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import Match, SequenceMatcher
from typing import Any, cast

from merge3 import Merge3
from patiencediff import PatienceSequenceMatcher

from .._store.batch import Batch

LARGEST_TEXT_BYTES = 16 * 2**20
_MOST_LINE_PAIRS = 10**9
_SNIFFED_BYTES = 8000  # as in git


def read_text(batch: Batch, oid: str | None) -> bytes | None:
    """A blob's bytes; None if it is binary, or too large to compare by lines."""
    if not oid:
        return b""
    if batch.size(oid) > LARGEST_TEXT_BYTES:
        return None
    data = batch.read(oid)
    return None if b"\0" in data[:_SNIFFED_BYTES] else data


def split_lines(text: bytes) -> list[bytes]:
    """As git does: only LF ends a line."""
    *lines, last = text.split(b"\n")
    return [line + b"\n" for line in lines] + ([last] if last else [])


def matcher(old: Sequence[bytes], new: Sequence[bytes]) -> SequenceMatcher[bytes]:
    return _Matcher(None, old, new)


class _Matcher(SequenceMatcher[bytes]):
    """Patience diff, and an edit distance in the stretches where no line is unique and it finds nothing."""

    def __init__(self, _: object, a: Sequence[bytes], b: Sequence[bytes]) -> None:
        self.a, self.b, self.opcodes = a, b, None

    def get_matching_blocks(self) -> list[Match]:
        blocks, old_end, new_end = [], 0, 0
        for old_start, new_start, size in PatienceSequenceMatcher(None, self.a, self.b).get_matching_blocks():
            gap = _common_lines(self.a[old_end:old_start], self.b[new_end:new_start])
            blocks += [Match(old_end + old, new_end + new, length) for old, new, length in gap]
            blocks.append(Match(old_start, new_start, size))
            old_end, new_end = old_start + size, new_start + size
        return blocks


def _common_lines(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int, int]]:
    if len(old) * len(new) > _MOST_LINE_PAIRS or set(old).isdisjoint(new):
        return []
    from rapidfuzz.distance import Levenshtein

    numbers = {line: number for number, line in enumerate({*old, *new})}
    edits = Levenshtein.opcodes([numbers[line] for line in old], [numbers[line] for line in new])
    return [
        (edit.src_start, edit.dest_start, edit.src_end - edit.src_start)
        for edit in edits
        if edit.tag == "equal"
    ]


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """`ours` with the change from `base` to `theirs`; None where the two touch the same lines."""
    merged = _merge(base, ours, theirs)
    endings = [_line_ending(text) for text in (base, ours, theirs)]
    if merged is None and all(endings) and len(set(endings)) > 1:
        # One side changed every line's ending. That is one change, which overlaps no other.
        merged = _merge(*(text.replace(b"\r\n", b"\n") for text in (base, ours, theirs)))
        return merged and merged.replace(b"\n", endings[2] if endings[0] == endings[1] else endings[1])
    return merged


def _merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    sides = [text.splitlines(keepends=True) for text in (base, ours, theirs)]
    groups = list(Merge3(sides[0], sides[1], sides[2], sequence_matcher=cast(Any, _Matcher)).merge_groups())
    if any(group[0] == "conflict" for group in groups):
        return None
    return b"".join([line for group in groups for line in group[1]])


def _line_ending(text: bytes) -> bytes:
    """Empty if they are mixed, or there are none."""
    lines, with_return = text.count(b"\n"), text.count(b"\r\n")
    return b"" if not lines or 0 < with_return < lines else b"\r\n" if with_return else b"\n"
