"""Indexing what can still be read of a damaged pack."""

from __future__ import annotations

import hashlib
import re
from contextlib import closing

from .._debug import suppress
from .pack import CORRUPTION, FIRST_ENTRY, UnindexedPack, matches_checksum, rebuild_index, write_index
from .pack_index import index_bytes
from .packing import CHUNK_BYTES

_LONGEST_HEADER = 42
_ZLIB_START = re.compile(rb"\x78[\x01\x5e\x9c\xda]")


def mend_index(stem: str, algorithm: str) -> None:
    """Give a pack the best index that it can have."""
    if rebuild_index(stem, algorithm):
        return
    with suppress(FileNotFoundError):
        if matches_checksum(stem + ".idx", algorithm):
            return
    with closing(_DamagedPack(stem, algorithm)) as pack:
        rows = pack.rows()
    # No pack ends with this, so it is never taken for whole, and never joined with others.
    write_index(stem, index_bytes(rows, hashlib.new(algorithm, b"damaged").digest()))


class _DamagedPack(UnindexedPack):
    def rows(self) -> list[tuple[bytes, int, int | None]]:
        offset = FIRST_ENTRY
        while offset < self.size:
            offset = self._take(offset) or self._take_next(offset)
        return [(raw_id, offset, 0) for raw_id, offset in self._offsets.items()]

    def _take(self, offset: int) -> int:
        """Note the entry that starts here, and give its end; 0 if there is no sound one."""
        try:
            return self.learn(offset)[1]
        except CORRUPTION:
            return 0

    def _take_next(self, damaged: int) -> int:
        """Entries carry no mark, so try the offsets before each place where compressed data may begin."""
        for block in range(damaged, self.size, CHUNK_BYTES):
            for match in _ZLIB_START.finditer(self.raw(block, CHUNK_BYTES + 1)):
                start = block + match.start()
                # The longest header first, since the tail of a delta's can pass for one of its own.
                for offset in range(max(damaged + 1, start - _LONGEST_HEADER), start):
                    with suppress(*CORRUPTION):
                        if self.entry(offset).start == start and (end := self._take(offset)):
                            return end
        return self.size
