"""Reading one pack in bounded memory. dulwich would inflate each object whole."""

from __future__ import annotations

import hashlib
import os
import struct
import weakref
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import cast

from msgspec import Struct

from .._debug import debug, suppress
from .._system.compression import fast_zlib
from .._system.files import move_over, write_new
from .._system.sharing import open_deletable
from .content import BlockCache, Content, Inflated, Patched
from .delta import read_size
from .pack_index import PackIndex, index_bytes
from .packing import CHUNK_BYTES, ID_BYTES, OFS_DELTA, REF_DELTA, streamed_id, temporary_path

# What reading damaged bytes can raise, here and inside dulwich.
CORRUPTION: tuple[type[Exception], ...] = (
    ValueError,
    LookupError,
    AssertionError,
    OverflowError,
    struct.error,
    zlib.error,
    cast(type[Exception], fast_zlib.error),
)
LARGE_BYTES = 8 * 2**20
"""A larger object is never held in memory to make or apply a delta."""
FIRST_ENTRY = 12
_LONGEST_CHAIN = 10_000
_BASE_CACHE_BYTES = 16 * 2**20
_BYTES_PER_CACHE_ENTRY = 200


class PackEntry(Struct, frozen=True):
    kind: int
    size: int
    start: int
    """Where the compressed bytes begin."""
    base: int | None
    """For a delta, the offset of its base."""


def inflate(parts: Iterable[bytes]) -> Iterator[bytes]:
    inflater = fast_zlib.decompressobj()
    for part in parts:
        while True:
            chunk = inflater.decompress(part, CHUNK_BYTES)
            yield chunk
            if inflater.eof:
                return
            part = inflater.unconsumed_tail
            if not part and len(chunk) < CHUNK_BYTES:
                break
    raise ValueError("the compressed data ends early")


def _delta_sizes(delta: bytes) -> tuple[int, int]:
    """Those of its base and of its result."""
    base_size, position = read_size(delta, 0)
    return base_size, read_size(delta, position)[0]


def _apply_delta(base: bytes, delta: bytes) -> bytes:
    from dulwich.errors import ApplyDeltaError
    from dulwich.pack import apply_delta

    try:
        return b"".join(apply_delta(base, delta))
    except ApplyDeltaError as error:
        raise ValueError(str(error)) from None


def _close(*closers: Callable[[], None]) -> None:
    for close in closers:
        close()


class PackFile(ABC):
    """A pack's entries, by their offsets."""

    def __init__(self, stem: str, algorithm: str) -> None:
        self.stem = stem
        self._algorithm = algorithm
        self._id_bytes = ID_BYTES[algorithm]
        # Held open, so that a reader outlives the pack's removal by gc.
        self._file = open_deletable(stem + ".pack")
        status = os.fstat(self._file.fileno())
        self.size, self.written_ns = status.st_size, status.st_mtime_ns
        self._bases: dict[int, tuple[int, bytes]] = {}
        self._base_bytes = 0

    @abstractmethod
    def offset_of(self, raw_id: bytes) -> int | None: ...

    def raw(self, offset: int, length: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(length)

    def entry(self, offset: int) -> PackEntry:
        head = self.raw(offset, 64)
        # See gitformat-pack. In each number, a byte's top bit says that another byte follows.
        kind = head[0] >> 4 & 7
        size = head[0] & 15
        used = 1
        while head[used - 1] & 0x80:
            size |= (head[used] & 0x7F) << (7 * used - 3)
            used += 1
        base = None
        if kind == OFS_DELTA:
            distance = head[used] & 0x7F
            used += 1
            while head[used - 1] & 0x80:
                distance = (distance + 1) << 7 | head[used] & 0x7F
                used += 1
            base = offset - distance
        elif kind == REF_DELTA:
            used += self._id_bytes
            base = self.offset_of(head[used - self._id_bytes : used])
        if kind in (OFS_DELTA, REF_DELTA) and (base is None or base <= 0):
            raise ValueError("a delta has no base")
        return PackEntry(kind, size, offset + used, base)

    def open(self, offset: int) -> tuple[int, int, Iterator[bytes]]:
        """An object's kind, size and contents."""
        entry = self.entry(offset)
        if entry.base is None:
            return entry.kind, entry.size, self._inflate(entry)
        if data := self._resolve(offset):
            return data[0], len(data[1]), iter([data[1]])
        kind, content = self.content(offset)
        return kind, content.size, content.chunks()

    def describe(self, offset: int) -> tuple[int, int]:
        """An object's kind and size, without applying any delta."""
        chain = self._chain(offset)
        if len(chain) == 1:
            return chain[0].kind, chain[0].size
        head = Inflated(self.raw, chain[0].start, min(chain[0].size, 20), BlockCache()).read(0, 20)
        return chain[-1].kind, _delta_sizes(head)[1]

    def content(self, offset: int) -> tuple[int, Content]:
        """An object's kind, and its contents for reading in any order."""
        *deltas, whole = self._chain(offset)
        cache = BlockCache()
        content: Content = Inflated(self.raw, whole.start, whole.size, cache)
        for delta in reversed(deltas):
            content = Patched(content, Inflated(self.raw, delta.start, delta.size, cache))
        return whole.kind, content

    def _chain(self, offset: int) -> list[PackEntry]:
        """An entry, its base, and so on."""
        chain = [self.entry(offset)]
        while (base := chain[-1].base) is not None:
            chain.append(self.entry(base))
            if len(chain) > _LONGEST_CHAIN:
                raise ValueError("deltas form a loop")
        return chain

    def _inflate(self, entry: PackEntry) -> Iterator[bytes]:
        def parts() -> Iterator[bytes]:
            position, step = entry.start, min(entry.size + 128, CHUNK_BYTES // 4)
            while part := self.raw(position, step):
                position += len(part)
                yield part

        return inflate(parts())

    def _resolve(self, offset: int) -> tuple[int, bytes] | None:
        """Apply deltas in memory, which is quickest. None if anything on the way is large."""
        deltas: list[tuple[int, PackEntry]] = []
        while offset not in self._bases and (entry := self.entry(offset)).base is not None:
            deltas.append((offset, entry))
            offset = entry.base
            if len(deltas) > _LONGEST_CHAIN:
                raise ValueError("deltas form a loop")
        if offset not in self._bases and entry.size > LARGE_BYTES:
            return None
        kind, data = self._bases.get(offset) or (entry.kind, b"".join(self._inflate(entry)))
        self._remember(offset, kind, data)
        for offset, delta in reversed(deltas):
            if delta.size > LARGE_BYTES:
                return None
            instructions = b"".join(self._inflate(delta))
            if _delta_sizes(instructions)[1] > LARGE_BYTES:
                return None
            data = _apply_delta(data, instructions)
            self._remember(offset, kind, data)
        return kind, data

    def _remember(self, offset: int, kind: int, data: bytes) -> None:
        if offset not in self._bases:
            self._bases[offset] = (kind, data)
            self._base_bytes += len(data) + _BYTES_PER_CACHE_ENTRY
        while self._base_bytes > _BASE_CACHE_BYTES:
            self._base_bytes -= len(self._bases.pop(next(iter(self._bases)))[1]) + _BYTES_PER_CACHE_ENTRY


class Pack(PackFile):
    def __init__(self, stem: str, algorithm: str) -> None:
        self._index = PackIndex(stem + ".idx", ID_BYTES[algorithm])
        try:
            super().__init__(stem, algorithm)
        except OSError:
            self._index.close()
            raise
        self.close = weakref.finalize(self, _close, self._index.close, self._file.close)

    def offset_of(self, raw_id: bytes) -> int | None:
        try:
            return self._index.offset_of(raw_id)
        except CORRUPTION:
            return None

    def ids(self) -> Iterator[str]:
        return map(bytes.hex, self._index.ids())

    def spans(self) -> list[tuple[str, int, int, int | None]]:
        """Each entry's id, start, end and checksum, in the order of the file."""
        rows = sorted((offset, raw.hex(), crc) for raw, offset, crc in self._index.rows())
        ends = [row[0] for row in rows[1:]] + [self.size - self._id_bytes]
        return [(oid, offset, end, crc) for (offset, oid, crc), end in zip(rows, ends, strict=False)]

    def is_whole(self) -> bool:
        """A quick test: the pack ends with the checksum that its index expects."""
        length = self._id_bytes
        return self.raw(max(self.size - length, 0), length) == self._index.pack_checksum

    @property
    def count(self) -> int:
        return self._index.count

    def matches_checksums(self) -> bool:
        """The slow test: every byte of the pack and of its index."""
        try:
            return all(matches_checksum(self.stem + suffix, self._algorithm) for suffix in (".pack", ".idx"))
        except FileNotFoundError:  # it has just been joined with others
            return True


class UnindexedPack(PackFile):
    """A pack whose entries are learnt one after the other."""

    def __init__(self, stem: str, algorithm: str) -> None:
        super().__init__(stem, algorithm)
        self._offsets: dict[bytes, int] = {}

    def close(self) -> None:
        self._file.close()

    def offset_of(self, raw_id: bytes) -> int | None:
        return self._offsets.get(raw_id)

    def index(self) -> bytes:
        """Raises unless every entry is sound and comes after its base."""
        rows = []
        offset, trailer = FIRST_ENTRY, self.size - self._id_bytes
        for _ in range(int.from_bytes(self.raw(FIRST_ENTRY - 4, 4), "big")):
            raw_id, end = self.learn(offset)
            crc = 0
            for at in range(offset, end, CHUNK_BYTES):
                crc = fast_zlib.crc32(self.raw(at, min(CHUNK_BYTES, end - at)), crc)
            rows.append((raw_id, offset, crc))
            offset = end
        if offset != trailer:
            raise ValueError("the entries do not end at the checksum")
        return index_bytes(rows, self.raw(trailer, self._id_bytes))

    def learn(self, offset: int) -> tuple[bytes, int]:
        """The id and the end of the entry that starts here. Raises if there is no sound one."""
        entry, inflater, size = self.entry(offset), zlib.decompressobj(), 0
        end = entry.start
        while not inflater.eof and size <= entry.size and (part := self.raw(end, 4096)):
            size += len(inflater.decompress(part))
            end += len(part)
        if not inflater.eof or size != entry.size:
            raise ValueError("an entry has the wrong length")
        raw_id = bytes.fromhex(streamed_id(self._algorithm, *self.open(offset)))
        self._offsets[raw_id] = offset
        return raw_id, end - len(inflater.unused_data)


def matches_checksum(path: str, algorithm: str) -> bool:
    """Whether a pack or an index ends with the hash of all that comes before."""
    digest = hashlib.new(algorithm)
    with open(path, "rb") as file:
        left = os.fstat(file.fileno()).st_size - digest.digest_size
        while left > 0 and (chunk := file.read(min(left, CHUNK_BYTES))):
            digest.update(chunk)
            left -= len(chunk)
        return digest.digest() == file.read()


def rebuild_index(stem: str, algorithm: str) -> bool:
    """Index a pack again from its contents. False if the pack itself is damaged."""
    if not matches_checksum(stem + ".pack", algorithm):
        return False
    with suppress(*CORRUPTION), closing(UnindexedPack(stem, algorithm)) as pack:
        write_index(stem, pack.index())
        return True
    # Stock git may put a delta before its base. dulwich reads that, though with whole objects in memory.
    from dulwich.object_format import get_object_format
    from dulwich.pack import PackData

    try:
        with closing(PackData(stem + ".pack", object_format=get_object_format(algorithm))) as data:
            index = index_bytes(data.sorted_entries(), data.get_stored_checksum())
    except OSError:
        raise
    except Exception as error:  # dulwich's errors for a bad pack share no base class
        debug("cannot index %r: %r", stem, error)
        return False
    write_index(stem, index)
    return True


def write_index(stem: str, index: bytes) -> None:
    temporary = temporary_path(os.path.dirname(stem))
    write_new(temporary, index)
    move_over(temporary, stem + ".idx")
