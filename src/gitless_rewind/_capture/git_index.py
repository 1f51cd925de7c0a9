"""The names in a git index. dulwich's reader builds whole entries, and takes a second for a large one."""

import os
import struct

from .._debug import debug
from .._system.files import read_file

_HEADER_BYTES = 12
_STAT_BYTES = 40
_EXTENDED = 0x40


def tracked_paths(index: bytes, id_bytes: int) -> list[bytes]:
    """The paths in the index file at `index`, sorted. A missing or garbled index tracks nothing."""
    try:
        data = read_file(index) or b""
        names, position = _entries(data, id_bytes)
        if data[position : position + 4] == b"link":
            # A split index. Names that it deletes from the shared part stay, which only covers more.
            shared_id = data[position + 8 : position + 8 + id_bytes].hex().encode()
            shared = os.path.join(os.path.dirname(index), b"sharedindex." + shared_id)
            names += _entries(read_file(shared) or b"", id_bytes)[0]
    except (OSError, ValueError, IndexError, struct.error) as error:
        debug("the git index %r is unreadable, so it tracks nothing: %r", index, error)
        return []
    return sorted(names)


def _entries(data: bytes, id_bytes: int) -> tuple[list[bytes], int]:
    """The names, and the position at which the index's extensions begin."""
    if not data.startswith(b"DIRC"):
        return [], 0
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
            dropped = data[start] & 0x7F
            while data[start] & 0x80:
                start += 1
                dropped = (dropped + 1) << 7 | data[start] & 0x7F
            position = data.index(0, start + 1) + 1
            name = name[: len(name) - dropped] + data[start + 1 : position - 1]
        names.append(name)
    return names, position
