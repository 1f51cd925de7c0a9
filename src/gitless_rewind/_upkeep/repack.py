"""Copying the objects that are needed into new packs, with deltas, one object at a time."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from dulwich.pack import apply_delta
from isal import isal_zlib

from .._errors import DamagedStoreError
from .._store.batch import Batch
from .._store.delta import make_delta
from .._store.objects import MissingObjectError
from .._store.pack import CORRUPTION, Pack
from .._store.packing import BLOB, CHUNK_BYTES, COMMIT, TREE, FinishedPack, PackWriter, object_id
from .reach import Needed

_LARGEST_DELTA_BYTES = 8 * 2**20
_DEEPEST_CHAIN = 50
_SEPARATORS = {TREE: b"\0", COMMIT: b","}


class Repacker:
    """`tight` names a pack that was compressed hard before, so that its entries can be copied as they are."""

    def __init__(self, scratch: str, algorithm: str, *, tight: str = "", is_quick: bool = False) -> None:
        self._scratch, self._algorithm = scratch, algorithm
        self._compress: Callable[[bytes], bytes] = isal_zlib.compress if is_quick else zlib.compress
        self._old: Pack | None = None
        self._spans: dict[str, tuple[int, int, int | None]] = {}
        with suppress(*CORRUPTION, FileNotFoundError):
            self._old = Pack(tight, algorithm) if tight else None
            if self._old and self._old.is_whole():
                self._spans = {oid: (start, end, crc) for oid, start, end, crc in self._old.spans()}
        self._ids = {start: oid for oid, (start, _, _) in self._spans.items()}
        self.packs: list[FinishedPack] = []

    def add_pack(self, batch: Batch, needed: Sequence[Needed], progress: Callable[[int, int], None]) -> None:
        writer, depths = PackWriter(self._scratch, self._algorithm), dict[str, int]()
        try:
            for number, item in enumerate(needed):
                progress(number, len(needed))
                base = self._reuse(writer, item, depths)
                base = self._encode(batch, writer, item, depths) if base is None else base
                depths[item.oid] = depths[base] + 1 if base else 0
            self.packs += filter(None, [writer.finish()])
        except BaseException:
            writer.discard()
            raise

    def publish(self, folder: str) -> list[str]:
        """Move the packs into a store, and give their stems."""
        packs = [
            pack._replace(final=os.path.join(folder, os.path.basename(pack.final))) for pack in self.packs
        ]
        for pack in packs:
            pack.publish()
        return [pack.final for pack in packs]

    def close(self) -> None:
        if self._old:
            self._old.close()
            self._old = None

    def _reuse(self, writer: PackWriter, item: Needed, depths: dict[str, int]) -> str | None:
        """The base of the entry that was copied, which may be empty; None if it could not be copied."""
        pack = self._old
        if not pack or item.oid not in self._spans:
            return None
        start, end, expected = self._spans[item.oid]

        def parts(first: int) -> Iterator[bytes]:
            return (pack.raw(at, min(CHUNK_BYTES, end - at)) for at in range(first, end, CHUNK_BYTES))

        crc = 0
        for part in parts(start):
            crc = isal_zlib.crc32(part, crc)
        if crc != expected:
            return None
        entry = pack.entry(start)
        base = "" if entry.base is None else self._ids[entry.base]
        if base and depths.get(base, _DEEPEST_CHAIN) >= _DEEPEST_CHAIN:
            return None
        writer.add_compressed(entry.kind, item.oid, entry.size, parts(entry.start), base)
        return base

    def _encode(self, batch: Batch, writer: PackWriter, item: Needed, depths: dict[str, int]) -> str:
        size = batch.size(item.oid)
        if item.kind == BLOB and size > _LARGEST_DELTA_BYTES:
            if not batch.objects.is_sound(item.oid) and item.oid not in batch.unsaved:
                raise MissingObjectError(item.oid)
            stored = writer.add_stream(size, batch.stream(item.oid), lambda _: False)
        else:
            data = batch.read(item.oid)
            stored = object_id(self._algorithm, item.kind, data)
        if stored != item.oid:
            raise DamagedStoreError(f"Object {item.oid} is not of the kind that the history takes it for.")
        if item.oid in writer.entries:
            return ""
        is_usable = depths.get(item.similar, _DEEPEST_CHAIN) < _DEEPEST_CHAIN
        if is_usable and size and batch.size(item.similar) <= _LARGEST_DELTA_BYTES:
            base = batch.read(item.similar)
            delta = make_delta(base, data, _SEPARATORS.get(item.kind, b"\n"))
            # The original is about to be deleted, so the delta is proved first.
            if len(delta) < size * 0.7 and b"".join(apply_delta(base, delta)) == data:
                writer.add_compressed(item.kind, item.oid, len(delta), [self._compress(delta)], item.similar)
                return item.similar
        writer.add_compressed(item.kind, item.oid, size, [self._compress(data)])
        return ""
