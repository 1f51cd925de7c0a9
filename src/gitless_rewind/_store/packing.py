"""Writing a pack from entries that are compressed here, faster than dulwich's own writer would."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from .._debug import suppress
from .._system.compression import fast_zlib
from .._system.files import CREATE_FLAGS, move_over, write_all
from .._system.flushing import UnflushedFile
from .pack_index import index_bytes

COMMIT, TREE, BLOB = 1, 2, 3
OFS_DELTA, REF_DELTA = 6, 7
ID_BYTES = {"sha1": 20, "sha256": 32}
KIND_NAMES = {COMMIT: b"commit", TREE: b"tree", BLOB: b"blob", 4: b"tag"}
CHUNK_BYTES = 2**20
TEMPORARY_PREFIX = "tmp_rewind_"
_LEVEL = 1
_SIGNATURE = b"PACK\0\0\0\2"
_HEADER_BYTES = 12


def hasher(algorithm: str, kind: int, size: int) -> hashlib._Hash:
    header = b"%s %d\0" % (KIND_NAMES[kind], size)
    return hashlib.sha1(header) if algorithm == "sha1" else hashlib.sha256(header)


def object_id(algorithm: str, kind: int, data: bytes) -> str:
    digest = hasher(algorithm, kind, len(data))
    digest.update(data)
    return digest.hexdigest()


def streamed_id(algorithm: str, kind: int, size: int, chunks: Iterable[bytes]) -> str:
    digest = hasher(algorithm, kind, size)
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def deflate(chunks: Iterable[bytes]) -> Iterator[bytes]:
    deflater = fast_zlib.compressobj(_LEVEL)
    yield from map(deflater.compress, chunks)
    yield deflater.flush()


def temporary_path(folder: str) -> str:
    return os.path.join(folder, TEMPORARY_PREFIX + os.urandom(8).hex())


def entry_header(kind: int, size: int) -> bytes:
    """See gitformat-pack. In each number, a byte's top bit says that another byte follows."""
    header = bytearray([kind << 4 | size & 15])
    size >>= 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return bytes(header)


def delta_header(size: int, distance: int) -> bytes:
    """Of a delta whose base begins `distance` bytes before it."""
    backwards = [distance & 0x7F]
    while distance := distance >> 7:
        distance -= 1
        backwards.append(0x80 | distance & 0x7F)
    return entry_header(OFS_DELTA, size) + bytes(reversed(backwards))


class FinishedPack(Struct, frozen=True):
    """A durable pack and its index, still under temporary names."""

    temporary: str
    final: str

    def publish(self) -> None:
        # Readers find a pack by its index, so that comes second.
        move_over(self.temporary, self.final + ".pack")
        move_over(self.temporary + "_index", self.final + ".idx")

    def discard(self) -> None:
        for path in (self.temporary, self.temporary + "_index"):
            with suppress(OSError):
                os.unlink(path)


class PackWriter:
    """One pack, on disk as it grows. An id that was already added is passed over."""

    def __init__(self, folder: str, algorithm: str) -> None:
        self._folder = folder
        self._algorithm = algorithm
        self._path = temporary_path(folder)
        self._fd: int | None = None
        self._buffer = bytearray(_HEADER_BYTES)
        self._flushed = 0
        self.entries: dict[str, tuple[int, int]] = {}

    def __enter__(self) -> PackWriter:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        """An error leaves no temporary file behind."""
        if error_type:
            self.discard()

    @property
    def size(self) -> int:
        return self._flushed + len(self._buffer)

    def add(self, kind: int, oid: str, data: bytes) -> None:
        if oid not in self.entries:
            self.add_compressed(kind, oid, len(data), [fast_zlib.compress(data, _LEVEL)])

    def add_compressed(self, kind: int, oid: str, size: int, parts: Iterable[bytes], base: str = "") -> int:
        """With `base`, the parts are a delta against that earlier entry. Gives the offset at which they go."""
        offset = self.size
        if oid in self.entries:
            return offset
        header = delta_header(size, offset - self.entries[base][0]) if base else entry_header(kind, size)
        self.entries[oid] = (offset, self._append(header, parts))
        return offset + len(header)

    def add_entry(self, oid: str, entry: bytes, crc: int) -> None:
        """A small one from another pack, with its header. It must not be a delta."""
        if oid not in self.entries:
            self.entries[oid] = (self.size, crc)
            self._buffer += entry

    def raw(self, offset: int, length: int) -> bytes:
        """Read back what was written."""
        fd = self._flush()
        os.lseek(fd, offset, os.SEEK_SET)
        data = os.read(fd, length)
        os.lseek(fd, 0, os.SEEK_END)
        return data

    def take_back(self, oid: str, offset: int) -> None:
        """Drop the last entry, which began at `offset`, however much of it was written."""
        self.entries.pop(oid, None)
        self._cut(offset)

    def add_stream(self, size: int, chunks: Iterable[bytes], is_stored: Callable[[str], bool]) -> str:
        """Hash and compress a blob in one pass, and take it back if it fails or proves to be known."""
        digest, offset = hasher(self._algorithm, BLOB, size), self.size

        def hashed() -> Iterable[bytes]:
            for chunk in chunks:
                digest.update(chunk)
                yield chunk

        try:
            crc = self._append(entry_header(BLOB, size), deflate(hashed()))
        except Exception:
            self._cut(offset)
            raise
        oid = digest.hexdigest()
        if oid in self.entries or is_stored(oid):
            self._cut(offset)
        else:
            self.entries[oid] = (offset, crc)
        return oid

    def finish(self) -> FinishedPack | None:
        if not self.entries:
            self.discard()
            return None
        fd = self._flush()
        header = _SIGNATURE + len(self.entries).to_bytes(4, "big")
        os.lseek(fd, 0, os.SEEK_SET)
        write_all(fd, header)
        digest = hashlib.new(self._algorithm, header)
        while chunk := os.read(fd, min(self._flushed, CHUNK_BYTES)):
            digest.update(chunk)
        write_all(fd, digest.digest())
        rows = ((bytes.fromhex(oid), offset, crc) for oid, (offset, crc) in self.entries.items())
        index = UnflushedFile(self._path + "_index", index_bytes(rows, digest.digest()))
        try:
            os.fsync(fd)
        except BaseException:
            index.discard()
            raise
        index.flush()
        self._close()
        return FinishedPack(self._path, os.path.join(self._folder, f"pack-{digest.hexdigest()}"))

    def discard(self) -> None:
        was_opened = self._fd is not None
        self._close()
        if was_opened or self.entries:
            FinishedPack(self._path, "").discard()

    def _append(self, header: bytes, parts: Iterable[bytes]) -> int:
        self._buffer += header
        crc: int = fast_zlib.crc32(header)
        for part in parts:
            self._buffer += part
            crc = fast_zlib.crc32(part, crc)
            if len(self._buffer) >= CHUNK_BYTES:
                self._flush()
        return crc

    def _flush(self) -> int:
        if self._fd is None:
            self._fd = os.open(self._path, CREATE_FLAGS, 0o600)
        write_all(self._fd, self._buffer)
        self._flushed += len(self._buffer)
        self._buffer = bytearray()
        return self._fd

    def _cut(self, offset: int) -> None:
        if self._fd is not None and offset < self._flushed:
            os.ftruncate(self._fd, offset)
            self._flushed = os.lseek(self._fd, offset, os.SEEK_SET)
        self._buffer = self._buffer[: offset - self._flushed]

    def _close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None
