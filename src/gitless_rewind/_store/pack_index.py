"""A pack's index: see gitformat-pack. Every checkpoint reads and writes one, and dulwich is slow to import."""

from __future__ import annotations

import hashlib
import struct
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from .._system.sharing import mapped

IndexRow = tuple[bytes, int, int | None]
"""An entry's raw id, offset and checksum. Version 1 has no checksums."""

_VERSION_2 = b"\xfftOc\0\0\0\2"
_FAN_OUT = struct.Struct(">256I")
"""For each byte, how many ids begin with it or with a lower one."""
_IS_FAR = 2**31
"""An offset with this bit is a place in the table of 64-bit offsets."""


class PackIndex:
    """Of version 2, or 1. Raises ValueError for a file that is neither."""

    def __init__(self, path: str, id_bytes: int) -> None:
        self._data = mapped(path)
        self._id_bytes = id_bytes
        try:
            self._find_tables()
        except ValueError:
            self.close()
            raise

    def close(self) -> None:
        self._data.close()

    @property
    def pack_checksum(self) -> bytes:
        return self._data[-2 * self._id_bytes : -self._id_bytes]

    def offset_of(self, raw_id: bytes) -> int | None:
        low = self._fan_out[raw_id[0] - 1] if raw_id[0] else 0
        high = self._fan_out[raw_id[0]]
        if low == high:  # as is usual in a checkpoint's small pack
            return None
        row = bisect_left(range(self.count), raw_id, low, high, key=self._id)
        return self._offset(row) if row < high and self._id(row) == raw_id else None

    def ids(self) -> Iterator[bytes]:
        return map(self._id, range(self.count))

    def rows(self) -> Iterator[IndexRow]:
        checksums: Iterable[int | None] = [None] * self.count
        if self._is_version_2:
            checksums = struct.unpack_from(f">{self.count}I", self._data, self._checksums)
        return zip(self.ids(), map(self._offset, range(self.count)), checksums, strict=True)

    def _find_tables(self) -> None:
        self._is_version_2 = self._data[: len(_VERSION_2)] == _VERSION_2
        start = len(_VERSION_2) if self._is_version_2 else 0
        tables = start + _FAN_OUT.size
        if len(self._data) < tables:
            raise ValueError("the index ends early")
        self._fan_out: tuple[int, ...] = _FAN_OUT.unpack_from(self._data, start)
        self.count = self._fan_out[-1]
        if self._is_version_2:  # all ids, then all checksums, then all offsets
            self._ids, self._id_step = tables, self._id_bytes
            self._checksums = self._ids + self.count * self._id_bytes
            self._offsets, self._offset_step = self._checksums + 4 * self.count, 4
            self._far_offsets = self._offsets + 4 * self.count
        else:  # an offset and an id in each row
            self._ids, self._id_step = tables + 4, 4 + self._id_bytes
            self._offsets, self._offset_step = tables, 4 + self._id_bytes
            self._far_offsets = tables + self.count * self._id_step
        if len(self._data) < self._far_offsets + 2 * self._id_bytes:
            raise ValueError("the index ends early")

    def _id(self, row: int) -> bytes:
        start = self._ids + row * self._id_step
        return self._data[start : start + self._id_bytes]

    def _offset(self, row: int) -> int:
        offset = self._number(self._offsets + row * self._offset_step)
        if self._is_version_2 and offset >= _IS_FAR:
            return self._number(self._far_offsets + 8 * (offset - _IS_FAR), 8)
        return offset

    def _number(self, start: int, length: int = 4) -> int:
        return int.from_bytes(self._data[start : start + length], "big")


def index_bytes(rows: Iterable[IndexRow], pack_checksum: bytes) -> bytes:
    """An index of version 2."""
    ordered = sorted(rows)
    ids = [raw_id for raw_id, _, _ in ordered]
    first_bytes = bytes([raw_id[0] for raw_id in ids])
    offsets: list[int] = []
    far_offsets: list[int] = []
    for _, offset, _ in ordered:
        if offset < _IS_FAR:
            offsets.append(offset)
        else:
            offsets.append(_IS_FAR + len(far_offsets))
            far_offsets.append(offset)
    tables = (
        _VERSION_2,
        _FAN_OUT.pack(*[bisect_left(first_bytes, byte + 1) for byte in range(256)]),
        *ids,
        struct.pack(f">{len(ids)}I", *[checksum for _, _, checksum in ordered]),
        struct.pack(f">{len(ids)}I{len(far_offsets)}Q", *offsets, *far_offsets),
        pack_checksum,
    )
    body = b"".join(tables)
    return body + hashlib.new("sha1" if len(pack_checksum) == 20 else "sha256", body).digest()
