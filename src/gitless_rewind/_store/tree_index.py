"""Looking up and comparing the rows of git trees without parsing them whole.

Parsed, a tree takes six times its stored size. So it stays as bytes here, cut into blocks of rows.
Git sorts the rows, which tells the one block that a name can be in.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from .trees import PARSED_ROW_BYTES, Row, Rows, malformed_tree, parse_rows

_ROWS_PER_BLOCK = 64
_SHORTEST_ROW_BYTES = 28
_INDEX_BYTES_PER_BLOCK = 150


class TreeIndex:
    def __init__(self, data: bytes, id_bytes: int) -> None:
        self._data = data
        self._id_bytes = id_bytes
        self._bounds = [0]
        """Block `n` runs from `_bounds[n]` to `_bounds[n + 1]`."""
        self._first_keys: list[bytes] = []
        self._last_parsed: tuple[int, Rows] = (-1, {})
        if data:
            self._find_blocks()

    @cached_property
    def _row(self) -> re.Pattern[bytes]:
        return re.compile(rb"([0-7]+) ([^\0]*)\0.{%d}" % self._id_bytes, re.DOTALL)

    def _find_blocks(self) -> None:
        data = self._data
        block = re.compile(rb"(?:[0-7]+ [^\0]*\0.{%d}){1,%d}" % (self._id_bytes, _ROWS_PER_BLOCK), re.DOTALL)
        while self._bounds[-1] < len(data):
            start = self._bounds[-1]
            first_row = self._row.match(data, start)
            rows = block.match(data, start)
            if not first_row or not rows:
                raise malformed_tree(f"no row begins at byte {start}")
            self._first_keys.append(_sort_key(first_row))
            self._bounds.append(rows.end())

    def weight(self) -> int:
        """About how many bytes of memory this holds."""
        parsed_rows = min(_ROWS_PER_BLOCK, len(self._data) // _SHORTEST_ROW_BYTES)
        return len(self._data) + len(self._bounds) * _INDEX_BYTES_PER_BLOCK + parsed_rows * PARSED_ROW_BYTES

    def get(self, name: bytes) -> Row | None:
        row = self._last_parsed[1].get(name)  # names mostly come in order
        if row or not self._data:
            return row
        # A file and a folder of the same name would sort in different places.
        return self._block_for(name).get(name) or self._block_for(name + b"/").get(name)

    def items(self) -> Iterator[tuple[bytes, Row]]:
        for number in range(len(self._first_keys)):
            yield from self._parsed(number).items()

    def changed_names(self, other: TreeIndex) -> set[bytes]:
        """The names whose rows differ. Blocks that both trees hold are passed over unparsed."""
        changed: set[bytes] = set()
        position = 0  # in `other`, and always at the start of a row
        for number in range(len(self._first_keys)):
            block = self._block(number)
            if other._data.startswith(block, position):
                position += len(block)
                continue
            end = other._end_of_rows(position, self._last_key(number))
            theirs = parse_rows(other._data[position:end], other._id_bytes)
            changed.update(name for name, _ in self._parsed(number).items() ^ theirs.items())
            position = end
        changed.update(row[2] for row in other._row.finditer(other._data, position))
        return changed

    def _last_key(self, number: int) -> bytes:
        *_, last_row = self._row.finditer(self._block(number))
        return _sort_key(last_row)

    def _end_of_rows(self, position: int, last_key: bytes) -> int:
        """Where the rows from `position` on stop sorting at or before `last_key`."""
        for row in self._row.finditer(self._data, position):
            if _sort_key(row) > last_key:
                return row.start()
        return len(self._data)

    def _block_for(self, key: bytes) -> Rows:
        return self._parsed(max(bisect_right(self._first_keys, key) - 1, 0))

    def _block(self, number: int) -> bytes:
        return self._data[self._bounds[number] : self._bounds[number + 1]]

    def _parsed(self, number: int) -> Rows:
        if self._last_parsed[0] != number:
            self._last_parsed = (number, parse_rows(self._block(number), self._id_bytes))
        return self._last_parsed[1]


def _sort_key(row: re.Match[bytes]) -> bytes:
    """Git sorts a folder as if its name ended in a slash."""
    mode, name = row.groups()
    return name + b"/" if mode == b"40000" else name
