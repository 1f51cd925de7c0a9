"""The stat cache's file, and the part of it that can be read before msgspec has loaded.

The file ends with a second copy of the folders' stamps: in `marshal` form, then its length and its checksum.
"""

from __future__ import annotations

import marshal
import struct

from .._debug import suppress
from .._system.compression import fast_zlib
from .._system.stamps import KnownFolder

CACHE_FILE = "cache"
_MARSHAL_VERSION = 2  # every supported Python reads it, and equal values give equal bytes
_TRAILER = struct.Struct(">QI")


def stamps_part(folders: list[KnownFolder]) -> bytes:
    data = marshal.dumps(folders, _MARSHAL_VERSION)
    return data + _TRAILER.pack(len(data), fast_zlib.crc32(data))


def read_stamps(whole_file: memoryview) -> list[KnownFolder]:
    """Empty if the file is damaged, or ends with no such part."""
    end = len(whole_file) - _TRAILER.size
    with suppress(ValueError, EOFError, struct.error):
        length, checksum = _TRAILER.unpack(whole_file[end:])
        if 0 < length <= end and fast_zlib.crc32(whole_file[end - length : end]) == checksum:
            folders: list[KnownFolder] = marshal.loads(whole_file[end - length : end])
            return folders
    return []
