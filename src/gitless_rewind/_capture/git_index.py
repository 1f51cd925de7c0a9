"""The names in a git index. dulwich's reader builds whole entries, and takes a second for a large one."""

import os
import struct

from .._debug import debug
from .._system.files import read_file

_HEADER_BYTES = 12
_STAT_BYTES = 40
_EXTENDED = 0x40
_WORD_BITS = 64
_LONGEST_VARINT = 10


def tracked_paths(index: bytes, id_bytes: int) -> list[bytes]:
    """The paths in the index file at `index`, sorted. A missing or garbled index tracks nothing."""
    try:
        data = read_file(index) or b""
        names, position = _entries(data, id_bytes)
        if link := find_extension(data[position:-id_bytes], b"link"):
            # A split index. An entry with no name only replaces one in the shared part.
            names = [name for name in names if name] + _shared_names(index, link, id_bytes)
    except (OSError, ValueError, IndexError, struct.error) as error:
        debug("the git index %r is unreadable, so it tracks nothing: %r", index, error)
        return []
    return sorted(names)


def _entries(data: bytes, id_bytes: int) -> tuple[list[bytes], int]:
    """The names, and the position at which the index's extensions begin."""
    if not data.startswith(b"DIRC"):
        return [], len(data)
    version, count = struct.unpack_from(">II", data, 4)
    names = []
    name = b""
    position = _HEADER_BYTES
    for _ in range(count):
        flags = position + _STAT_BYTES + id_bytes
        start = flags + (4 if data[flags] & _EXTENDED else 2)
        if version < 4:
            end = data.index(0, start)
            name = data[start:end]
            position += (end - position + 8) & ~7  # entries are padded with NULs to a multiple of 8
        else:
            # Version 4 gives how many bytes to drop from the previous name, then what to append.
            dropped, start = read_varint(data, start)
            position = data.index(0, start) + 1
            name = name[: len(name) - dropped] + data[start : position - 1]
        names.append(name)
    return names, position


def read_varint(data: bytes, start: int) -> tuple[int, int]:
    """A number in git's encoding of seven bits a byte, and the position after it."""
    number = -1
    for position in range(start, start + _LONGEST_VARINT):
        number = (number + 1) << 7 | data[position] & 0x7F
        if data[position] < 0x80:
            return number, position + 1
    raise ValueError("a number has no end")


def find_extension(extensions: bytes, wanted: bytes) -> bytes:
    """The body of one extension; empty if it is absent. `index.threads` puts another before `link`."""
    position = 0
    while position < len(extensions):
        signature, length = struct.unpack_from(">4sI", extensions, position)
        position += 8
        if signature == wanted:
            return extensions[position : position + length]
        position += length
    return b""


def _shared_names(index: bytes, link: bytes, id_bytes: int) -> list[bytes]:
    """The names in the shared part of a split index, less those that `link` deletes."""
    shared = os.path.join(os.path.dirname(index), b"sharedindex." + link[:id_bytes].hex().encode())
    names, _ = _entries(read_file(shared) or b"", id_bytes)
    deleted = set_bits(link[id_bytes:], len(names))
    return [name for number, name in enumerate(names) if number not in deleted]


def set_bits(bitmap: bytes, limit: int) -> set[int]:
    """The numbers in an EWAH bitmap. A run of ones is cut off at `limit`, in case its length is garbled."""
    if not bitmap:
        return set()
    _, word_count = struct.unpack_from(">II", bitmap)
    words = struct.unpack_from(f">{word_count}Q", bitmap, 8)
    numbers: set[int] = set()
    number = 0
    position = 0
    while position < word_count:
        # A marker word stands for a run of equal bits, and counts the plain words that follow it.
        marker = words[position]
        run_bits = (marker >> 1 & 0xFFFFFFFF) * _WORD_BITS
        plain_words = marker >> 33
        if marker & 1:
            numbers.update(range(number, min(number + run_bits, limit)))
        number += run_bits
        for word in words[position + 1 : position + 1 + plain_words]:
            numbers.update(number + bit for bit in range(_WORD_BITS) if word >> bit & 1)
            number += _WORD_BITS
        position += 1 + plain_words
    return numbers
