"""Reading any part of a large object, stored whole or as deltas, in bounded memory and with no scratch file."""

from __future__ import annotations

import itertools
import zlib
from abc import ABC, abstractmethod
from array import array
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any

from .._system.compression import fast_zlib
from .delta import LONGEST_INSERT, read_copy, read_size
from .packing import CHUNK_BYTES

ReadAt = Callable[[int, int], bytes]
"""Gives the bytes at an offset, up to a length."""

_CACHE_BYTES = 32 * 2**20
_SMALLEST_BLOCK_BYTES = 2**18
# Each block's bookmark holds an inflater, of about 40 KB.
_MOST_BLOCKS = 512
_MOST_PASSES = 4
_COMPRESSED_STEP = 2**16
_LONGEST_INSTRUCTION = 1 + LONGEST_INSERT


class Content(ABC):
    size: int

    @abstractmethod
    def read(self, offset: int, length: int) -> bytes:
        """Shorter than `length` only at the end."""

    def chunks(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        end = self.size if end is None else end
        for offset in range(start, end, CHUNK_BYTES):
            yield self.read(offset, min(CHUNK_BYTES, end - offset))


class BlockCache:
    """The blocks that were used last. All the links of a chain of deltas share one."""

    def __init__(self) -> None:
        self._blocks: OrderedDict[tuple[int, int], bytes] = OrderedDict()
        self._bytes = 0
        self.owners = itertools.count()

    def get(self, key: tuple[int, int]) -> bytes | None:
        if key in self._blocks:
            self._blocks.move_to_end(key)
        return self._blocks.get(key)

    def put(self, key: tuple[int, int], block: bytes) -> None:
        self._bytes += len(block) - len(self._blocks.pop(key, b""))
        self._blocks[key] = block
        while self._bytes > _CACHE_BYTES:
            self._bytes -= len(self._blocks.popitem(last=False)[1])


class Inflated(Content):
    """A zlib stream at `start`, less its first `skip` bytes.

    isal inflates fastest, but to go back it must start again. A reader that goes back often gets zlib, whose
    state can be copied as a bookmark at each block.
    """

    def __init__(self, raw: ReadAt, start: int, size: int, cache: BlockCache, skip: int = 0) -> None:
        self.size = size
        self._raw = raw
        self._skip = skip
        self._cache = cache
        self._owner = next(cache.owners)
        self._block_bytes = max(_SMALLEST_BLOCK_BYTES, size // _MOST_BLOCKS)
        self._bookmarks = [(start, zlib.decompressobj())]
        self._start = start
        self._passes = 1
        self._cursor = (0, start, fast_zlib.decompressobj())
        """The next block of the current pass, where it begins, and the inflater."""

    def read(self, offset: int, length: int) -> bytes:
        end = min(offset + length, self.size) + self._skip
        offset += self._skip
        parts = []
        while offset < end:
            number, within = divmod(offset, self._block_bytes)
            parts.append(self._block(number)[within : within + end - offset])
            offset += len(parts[-1])
        return b"".join(parts)

    def _block(self, number: int) -> bytes:
        if block := self._cache.get((self._owner, number)):
            return block
        if number < self._cursor[0]:
            self._passes += 1
            self._cursor = (0, self._start, fast_zlib.decompressobj())
        return self._going_on_to(number) if self._passes <= _MOST_PASSES else self._from_bookmark(number)

    def _going_on_to(self, number: int) -> bytes:
        first, position, inflater = self._cursor
        for current in range(first, number + 1):
            block, position = self._inflate(current, position, inflater)
        self._cursor = (number + 1, position, inflater)
        return block

    def _from_bookmark(self, number: int) -> bytes:
        for current in range(min(number, len(self._bookmarks) - 1), number + 1):
            position, bookmark = self._bookmarks[current]
            inflater = bookmark.copy()
            block, position = self._inflate(current, position, inflater)
            if current + 1 == len(self._bookmarks):
                self._bookmarks.append((position, inflater))
        return block

    def _inflate(self, number: int, position: int, inflater: Any) -> tuple[bytes, int]:
        """A block, and where the next one begins."""
        left = min(self._block_bytes, self._skip + self.size - number * self._block_bytes)
        parts = []
        while left:
            compressed = self._raw(position, _COMPRESSED_STEP)
            part = inflater.decompress(compressed, left)
            position += len(compressed) - len(inflater.unconsumed_tail)
            left -= len(part)
            if left and not part and (inflater.eof or not compressed):
                raise ValueError("the compressed data ends early")
            parts.append(part)
        block = b"".join(parts)
        self._cache.put((self._owner, number), block)
        return block, position


class Patched(Content):
    """What a delta makes of its base. Only a table of its runs is held, and no data."""

    def __init__(self, base: Content, delta: Content) -> None:
        self._base = base
        self._delta = delta
        head = delta.read(0, 20)
        base_size, position = read_size(head, 0)
        self.size, position = read_size(head, position)
        if base_size != base.size:
            raise ValueError("a delta does not fit its base")
        # Run N begins at `_starts[N]`. Its source is an offset in the base or, negated, one in the delta.
        self._starts = array("q", [0])
        self._sources = array("q")
        while position < delta.size:
            position += self._take_instructions(position)
        if self._starts[-1] != self.size:
            raise ValueError("a delta has the wrong length")

    def read(self, offset: int, length: int) -> bytes:
        parts = []
        # A stack, since a chain may be deeper than Python recurses.
        pending: list[bytes | tuple[Content, int, int]] = [(self, offset, min(offset + length, self.size))]
        while pending:
            piece = pending.pop()
            if isinstance(piece, bytes):
                parts.append(piece)
                continue
            content, start, end = piece
            if isinstance(content, Patched):
                pending += reversed(list(content._pieces(start, end)))
            else:
                parts.append(content.read(start, end - start))
        return b"".join(parts)

    def _pieces(self, start: int, end: int) -> Iterator[bytes | tuple[Content, int, int]]:
        run = bisect_right(self._starts, start) - 1
        while start < end:
            source = self._sources[run]
            within = start - self._starts[run]
            length = min(end, self._starts[run + 1]) - start
            if source >= 0:
                yield self._base, source + within, source + within + length
            else:
                yield self._inserted(-source, within, length)
            start += length
            run += 1

    def _inserted(self, first: int, within: int, length: int) -> bytes:
        """Part of a run of inserts, which are all full but for the last."""
        passed, within = divmod(within, LONGEST_INSERT)
        count = (within + length) // LONGEST_INSERT + 1
        data = bytearray(self._delta.read(first + passed * _LONGEST_INSTRUCTION, within + length + count))
        del data[::_LONGEST_INSTRUCTION]
        return bytes(data[within : within + length])

    def _take_instructions(self, position: int) -> int:
        """Note those that begin in the next chunk, and give their length."""
        data = self._delta.read(position, CHUNK_BYTES + _LONGEST_INSTRUCTION)
        at, end = 0, min(len(data), CHUNK_BYTES)
        follows_full_insert = False
        while at < end:
            code = data[at]
            if code > LONGEST_INSERT:
                source, length, at = read_copy(data, at)
                if source + length > self._base.size:
                    raise ValueError("a delta copies from outside its base")
                self._add_run(source, length)
            elif not code or at + code >= len(data):
                raise ValueError("a delta is malformed")
            else:
                if follows_full_insert:
                    self._starts[-1] += code
                else:
                    self._add_run(-(position + at), code)
                at += 1 + code
            follows_full_insert = code == LONGEST_INSERT
        return at

    def _add_run(self, source: int, length: int) -> None:
        self._sources.append(source)
        self._starts.append(self._starts[-1] + length)
