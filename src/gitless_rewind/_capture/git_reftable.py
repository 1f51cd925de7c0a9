"""Refs from a repository that keeps them in reftables (https://git-scm.com/docs/reftable).

dulwich 1.2 cannot do this job: it reads only a table's first block (about 160 refs), refuses SHA-256,
and its `ReftableRefsContainer` writes to the repository that it opens.
"""

from __future__ import annotations

import os
from collections.abc import Iterator

from .._debug import debug
from .git_files import read_or_empty
from .git_index import read_varint

_HEADER_BYTES = {b"REFT\x01": 24, b"REFT\x02": 28}
_REF_BLOCK = ord("r")
_DELETED, _ONE_ID, _TAG_AND_TARGET, _SYMBOLIC = range(4)
_ATTEMPTS = 3


def read_reftable_ref(folder: bytes, name: bytes) -> bytes:
    """As a loose ref would spell it: an id in hex, or `ref: NAME`. Empty if absent or unreadable."""
    tables = os.path.join(folder, b"reftable")
    for _ in range(_ATTEMPTS):  # git may merge the tables after their list was read
        try:
            return _newest_value(tables, name)
        except (ValueError, LookupError) as error:
            debug("could not read %r in %r: %r", name, tables, error)
    return b""


def read_reftable_refs(folder: bytes) -> dict[bytes, bytes]:
    """Every ref, spelt likewise. Raises ValueError or LookupError if a table is gone or garbled."""
    tables = os.path.join(folder, b"reftable")
    refs: dict[bytes, bytes] = {}
    for table in read_or_empty(os.path.join(tables, b"tables.list")).split():
        refs.update(_Table(read_or_empty(os.path.join(tables, table))).records())
    return {name: value for name, value in refs.items() if value}


def _newest_value(folder: bytes, name: bytes) -> bytes:
    for table in reversed(read_or_empty(os.path.join(folder, b"tables.list")).split()):
        value = _Table(read_or_empty(os.path.join(folder, table))).find(name)
        if value is not None:
            return value
    return b""


class _Table:
    """Blocks of records, sorted by name."""

    def __init__(self, data: bytes) -> None:
        if data[:5] not in _HEADER_BYTES:
            raise ValueError("a table is gone, or is of an unknown version")
        self._data = data
        self._header_bytes = _HEADER_BYTES[data[:5]]
        self._padded_block_bytes = self._number(5, 3)
        self._id_bytes = 32 if data[24 : self._header_bytes] == b"s256" else 20

    def find(self, name: bytes) -> bytes | None:
        """Empty if this table deletes the ref, and None if it says nothing about it."""
        candidate = (0, 0)
        for start, end in self._blocks():
            first_name, _ = next(self._records(start, end), (b"", b""))
            if first_name > name:
                break
            candidate = (start, end)
        return dict(self._records(*candidate)).get(name)

    def records(self) -> Iterator[tuple[bytes, bytes]]:
        for start, end in self._blocks():
            yield from self._records(start, end)

    def _blocks(self) -> Iterator[tuple[int, int]]:
        """Where the records of each block of refs start and end."""
        start = 0
        header = self._header_bytes  # the first block's length includes the file's header
        while self._data[header] == _REF_BLOCK:
            end = start + self._number(header + 1, 3)
            if end <= header:
                raise ValueError("a block has no length")
            # A block ends in three bytes for each restart point, and then their count.
            restarts = self._number(end - 2, 2)
            yield header + 4, end - 2 - 3 * restarts
            is_padded = self._data[end] == 0
            start = max(end, start + self._padded_block_bytes) if is_padded else end
            header = start

    def _records(self, position: int, end: int) -> Iterator[tuple[bytes, bytes]]:
        name = b""
        while position < end:
            kept, position = read_varint(self._data, position)  # from the previous name
            length_and_kind, position = read_varint(self._data, position)
            length, kind = divmod(length_and_kind, 8)
            name = name[:kept] + self._data[position : position + length]
            _update_index, position = read_varint(self._data, position + length)
            value, position = self._value(kind, position)
            yield name, value

    def _value(self, kind: int, position: int) -> tuple[bytes, int]:
        if kind == _SYMBOLIC:
            length, position = read_varint(self._data, position)
            return b"ref: " + self._data[position : position + length], position + length
        if kind == _DELETED:
            return b"", position
        id_count = {_ONE_ID: 1, _TAG_AND_TARGET: 2}[kind]
        first_id = self._data[position : position + self._id_bytes]
        return first_id.hex().encode(), position + id_count * self._id_bytes

    def _number(self, position: int, length: int) -> int:
        return int.from_bytes(self._data[position : position + length], "big")
