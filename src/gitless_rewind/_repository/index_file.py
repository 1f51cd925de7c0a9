"""Reading and writing git's index (gitformat-index).

dulwich builds an object for each entry, which is too slow for a checkpoint, and knows only SHA-1.
"""

from __future__ import annotations

import hashlib
import os
import struct
from collections.abc import Iterator

from .._capture.git_index import find_extension, read_varint, set_bits
from .._debug import suppress
from .._system.files import read_file

Entries = dict[bytes, bytes]
"""For each path, one row for each stage: mode, id, flags and extended flags. No times or sizes."""

GITLINK = 0o160000
_SPARSE_FOLDER = 0o40000
_HEADER_BYTES = 12
_TIMES_BYTES = 24  # with the device and the inode
_STAT_BYTES = 40
_EXTENDED = 0x40
_STAGE_AND_ASSUME_VALID = 0xB0
_LONGEST_NAME = 0xFFF
_NO_FLAGS = bytes(2)
_MODE = slice(_TIMES_BYTES, _TIMES_BYTES + 4)
_KEPT_FLAGS = [
    bytes([flags & _STAGE_AND_ASSUME_VALID, 0]) + (b"" if flags & _EXTENDED else _NO_FLAGS)
    for flags in range(256)
]


_Entry = tuple[bytes, bytes, bytes]
"""A name, its row, and the file's cached status."""


def read_entries(path: bytes, id_bytes: int) -> Entries:
    """A garbled index has none."""
    entries: Entries = {}
    for name, row, _ in _read(path, id_bytes):
        entries[name] = entries[name] + row if name in entries else row
    return entries


def rows_of(rows: bytes, id_bytes: int) -> list[bytes]:
    length = id_bytes + 8
    return [rows[start : start + length] for start in range(0, len(rows), length)]


def objects_of(entries: Entries, id_bytes: int) -> Iterator[tuple[bytes, str]]:
    """Each staged object with its path. A submodule's commit is in another repository."""
    for path, rows in entries.items():
        for row in rows_of(rows, id_bytes):
            if _mode(row) != GITLINK:
                yield path.rstrip(b"/"), row[4:-4].hex()


def index_bytes(entries: Entries, replaced: bytes, algorithm: str) -> bytes:
    """An index to put in the place of the one at `replaced`, whose cached times it takes over."""
    id_bytes = hashlib.new(algorithm).digest_size
    stats = _trusted_stats(replaced, id_bytes)
    rows = [(name, row) for name in sorted(entries) for row in rows_of(entries[name], id_bytes)]
    version = 3 if any(row[-2:] != _NO_FLAGS for _, row in rows) else 2
    parts = [struct.pack(">4sII", b"DIRC", version, len(rows))]
    parts += [_entry_bytes(name, row, stats.get((name, row), bytes(_STAT_BYTES))) for name, row in rows]
    if any(_mode(row) == _SPARSE_FOLDER for _, row in rows):
        parts.append(b"sdir" + bytes(4))
    data = b"".join(parts)
    return data + hashlib.new(algorithm, data).digest()


def committed_row(mode: int, oid: str) -> bytes:
    """The entry of a file that is as a tree has it."""
    return mode.to_bytes(4, "big") + bytes.fromhex(oid) + bytes(4)


def _mode(row: bytes) -> int:
    return int.from_bytes(row[:4], "big")


def _entry_bytes(name: bytes, row: bytes, stat: bytes) -> bytes:
    extended = row[-2:] if row[-2:] != _NO_FLAGS else b""
    flags = (row[-4] | (_EXTENDED if extended else 0)) << 8 | min(len(name), _LONGEST_NAME)
    head = stat[:_TIMES_BYTES] + row[:4] + stat[_TIMES_BYTES + 4 :] + row[4:-4]
    entry = head + flags.to_bytes(2, "big") + extended + name
    return entry + bytes(8 - len(entry) % 8)


def _trusted_stats(path: bytes, id_bytes: int) -> dict[tuple[bytes, bytes], bytes]:
    """Git doubts a file that is as new as its index. In a newer index it would no longer do so."""
    if not os.path.exists(path):
        return {}
    written = int(os.stat(path).st_mtime)
    return {
        (name, row): stat
        for name, row, stat in _read(path, id_bytes)
        if int.from_bytes(stat[8:12], "big") < written
    }


def _read(path: bytes, id_bytes: int) -> list[_Entry]:
    data = read_file(path)
    if data is None:
        return []
    with suppress(IndexError, ValueError, struct.error):
        entries, end = _parse(data, id_bytes)
        link = find_extension(data[end:-id_bytes], b"link")
        return _join_split(path, entries, link, id_bytes) if link[:id_bytes].strip(b"\0") else entries
    return []


def _parse(data: bytes, id_bytes: int) -> tuple[list[_Entry], int]:
    """The entries, and the position at which the extensions begin. A checkpoint may wait for this loop."""
    signature, version, count = struct.unpack_from(">4sII", data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("the index is of an unknown form")
    read_head = struct.Struct(f"{_STAT_BYTES}s{id_bytes}sB").unpack_from
    entries = []
    name = b""
    position = _HEADER_BYTES
    for _ in range(count):
        stat, oid, flags = read_head(data, position)
        start = position + _STAT_BYTES + id_bytes + 2
        row = stat[_MODE] + oid + _KEPT_FLAGS[flags]
        if flags & _EXTENDED:
            row += data[start : start + 2]
            start += 2
        if version < 4:
            end = data.index(0, start)
            name = data[start:end]
            position += (end - position + 8) & ~7
        else:
            dropped, start = read_varint(data, start)
            position = data.index(0, start) + 1
            name = name[: len(name) - dropped] + data[start : position - 1]
        entries.append((name, row, stat))
    return entries, position


def _join_split(path: bytes, own: list[_Entry], link: bytes, id_bytes: int) -> list[_Entry]:
    """A split index deletes and replaces entries of a shared one, as two bitmaps say, and adds the rest."""
    name = b"sharedindex." + link[:id_bytes].hex().encode()
    shared, _ = _parse(read_file(os.path.join(os.path.dirname(path), name)) or b"", id_bytes)
    bitmaps = link[id_bytes:]
    first_bytes = 12 + 8 * int.from_bytes(bitmaps[4:8], "big")
    deleted = set_bits(bitmaps, len(shared))
    replaced = sorted(set_bits(bitmaps[first_bytes:], len(shared)))
    for number, (_, row, stat) in zip(replaced, own, strict=False):
        shared[number] = (shared[number][0], row, stat)
    kept = [entry for number, entry in enumerate(shared) if number not in deleted]
    by_stage = {(name, row[-4] & 0x30): (name, row, stat) for name, row, stat in kept + own[len(replaced) :]}
    return [by_stage[key] for key in sorted(by_stage)]
