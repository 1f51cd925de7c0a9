"""The indexes that were recorded. Each is stored in chunks, so that staging one file costs one chunk."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable

import msgspec

from .._debug import suppress
from .._errors import DamagedStoreError
from .._store.objects import Objects
from .._store.packing import BLOB, object_id
from .index_file import Entries
from .packs import new_pack

_ENTRIES_PER_CHUNK = 128
_decode_chunk = msgspec.msgpack.Decoder(Entries).decode


class Indexes:
    def __init__(self, folder: str) -> None:
        self.objects = Objects(os.path.join(folder, "indexes"), "sha1")
        self.unsaved: dict[str, bytes] = {}

    def add(self, entries: Entries) -> bytes | None:
        """Gives its id. It stays in memory until `save`."""
        chunks: list[Entries] = [{}]
        for path in sorted(entries):
            chunks[-1][path] = entries[path]
            if zlib.crc32(path) % _ENTRIES_PER_CHUNK == 0:  # so chunks end at the same paths every time
                chunks.append({})
        ids = [self._add(msgspec.msgpack.encode(chunk)) for chunk in chunks if chunk]
        return self._add(" ".join(ids).encode()).encode() if ids else None

    def entries(self, index: bytes | None) -> Entries:
        return self._joined(self._chunks(index))

    def differing(self, first: bytes | None, second: bytes | None) -> tuple[Entries, Entries]:
        """The entries of each that the other lacks, or has otherwise."""
        first_chunks, second_chunks = set(self._chunks(first)), set(self._chunks(second))
        old, new = self._joined(first_chunks - second_chunks), self._joined(second_chunks - first_chunks)
        return dict(old.items() - new.items()), dict(new.items() - old.items())

    def is_readable(self, index: bytes) -> bool:
        with suppress(DamagedStoreError):
            self.entries(index)
            return True
        return False

    def save(self) -> None:
        if not self.unsaved:
            return
        self.objects.refresh()
        with new_pack(self.objects) as writer:
            for oid, data in self.unsaved.items():
                if not self.objects.has(oid):
                    writer.add(BLOB, oid, data)
        self.unsaved.clear()

    def keep_only(self, indexes: Iterable[bytes]) -> None:
        """What is damaged goes too."""
        self.objects.refresh()
        wanted: set[str] = set()
        for index in indexes:
            with suppress(DamagedStoreError):
                wanted.update(self._chunks(index), [index.decode()])
        wanted = {oid for oid in wanted if self.objects.is_sound(oid)}
        if wanted == self.objects.all_ids() and not self.objects.unreadable_packs:
            return
        old = [pack.stem for pack in self.objects.packs] + self.objects.unreadable_packs
        with new_pack(self.objects, replacing=old) as writer:
            for oid in sorted(wanted):
                writer.add(BLOB, oid, self.objects.read(oid))

    def _add(self, data: bytes) -> str:
        oid = object_id("sha1", BLOB, data)
        self.unsaved[oid] = data
        return oid

    def _read(self, oid: str) -> bytes:
        return self.unsaved.get(oid) or self.objects.read(oid)

    def _chunks(self, index: bytes | None) -> list[str]:
        return self._read(index.decode()).decode().split() if index else []

    def _joined(self, chunks: Iterable[str]) -> Entries:
        entries: Entries = {}
        for chunk in chunks:
            entries.update(_decode_chunk(self._read(chunk)))
        return entries
