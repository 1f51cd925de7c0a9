"""Copying the objects that are needed into new packs of bounded size, with deltas, one object at a time."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence

from dulwich.pack import apply_delta

from .._debug import suppress
from .._errors import DamagedStoreError
from .._message import Message
from .._store.batch import Batch
from .._store.content import BlockCache, Content, Inflated, Patched
from .._store.delta import LARGEST_BASE_BYTES, make_delta
from .._store.large_delta import find_copies, large_delta
from .._store.objects import MissingObjectError
from .._store.pack import CORRUPTION, LARGE_BYTES, Pack
from .._store.packing import (
    BLOB,
    CHUNK_BYTES,
    COMMIT,
    TREE,
    FinishedPack,
    PackWriter,
    deflate,
    object_id,
    streamed_id,
)
from .._system.compression import fast_zlib
from .reach import Needed

_DEEPEST_CHAIN = 50
_WORTHWHILE_SHARE = 0.7
_SEPARATORS = {TREE: b"\0", COMMIT: b","}
_PACK_BYTES = 32 * 2**20
# Each pack slows every lookup and holds two descriptors, so a large store gets larger packs.
_MOST_FULL_PACKS = 32


def pack_limit(packs: Iterable[Pack]) -> int:
    """The size at which a new pack counts as full, in a store of these packs."""
    return max(_PACK_BYTES, sum(pack.size for pack in packs) // _MOST_FULL_PACKS)


class Repacker:
    """`tight` names the packs that were compressed hard before, so that their entries can be copied as they are."""

    def __init__(
        self, scratch: str, algorithm: str, *, tight: Iterable[str] = (), is_quick: bool = False
    ) -> None:
        self._scratch = scratch
        self._algorithm = algorithm
        self._compress: Callable[[bytes], bytes] = fast_zlib.compress if is_quick else zlib.compress
        self._tight: list[_TightPack] = []
        for stem in tight:
            with suppress(*CORRUPTION, FileNotFoundError):
                self._tight.append(_TightPack(Pack(stem, algorithm)))
        self.packs: list[FinishedPack] = []

    def add_pack(self, batch: Batch, needed: Sequence[Needed], progress: Callable[[int, int], None]) -> None:
        """Pack these, to be published together."""
        self.packs.extend(self.write_packs(batch, needed, progress))

    def write_packs(
        self, batch: Batch, needed: Sequence[Needed], progress: Callable[[int, int], None]
    ) -> Iterator[FinishedPack]:
        """Gives each pack as soon as it is durable."""
        limit = pack_limit(batch.objects.packs)
        draft = self._new_draft(batch)
        try:
            for number, (item, is_large) in enumerate(_by_path(batch, needed)):
                progress(number, len(needed))
                if draft.ends_before(item, is_large, limit):
                    yield from filter(None, [draft.writer.finish()])
                    draft = self._new_draft(batch)
                draft.add(item, is_large)
            yield from filter(None, [draft.writer.finish()])
        except BaseException:
            draft.writer.discard()
            raise

    def publish(self, folder: str) -> list[str]:
        """Move the packs into a store, and give their stems."""
        return [publish_into(folder, pack) for pack in self.packs]

    def close(self) -> None:
        for old in self._tight:
            old.pack.close()
        self._tight = []

    def _new_draft(self, batch: Batch) -> _Draft:
        return _Draft(batch, PackWriter(self._scratch, self._algorithm), self._tight, self._compress)


def publish_into(folder: str, pack: FinishedPack) -> str:
    stem = os.path.join(folder, os.path.basename(pack.final))
    FinishedPack(pack.temporary, stem).publish()
    return stem


def _by_path(batch: Batch, needed: Sequence[Needed]) -> list[tuple[Needed, bool]]:
    """A delta must be in its base's pack, so a path's versions go together. Large files go last."""
    versions: dict[bytes, list[Needed]] = {}
    for item in needed:
        versions.setdefault(item.path, []).append(item)
    rows = []
    for items in versions.values():
        is_large = items[-1].kind == BLOB and batch.size(items[-1].oid) > LARGE_BYTES
        rows += [(item, is_large) for item in items]
    return sorted(rows, key=lambda row: row[1])


class _TightPack:
    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        spans = pack.spans() if pack.is_whole() else []
        self.spans = {oid: (start, end, crc) for oid, start, end, crc in spans}
        self.ids = {start: oid for oid, start, _, _ in spans}

    def parts(self, start: int, end: int) -> Iterator[bytes]:
        for at in range(start, end, CHUNK_BYTES):
            yield self.pack.raw(at, min(CHUNK_BYTES, end - at))

    def is_intact(self, oid: str) -> bool:
        start, end, expected = self.spans[oid]
        crc = 0
        for part in self.parts(start, end):
            crc = fast_zlib.crc32(part, crc)
        return crc == expected


class _Draft:
    """One new pack, as it is written."""

    def __init__(
        self, batch: Batch, writer: PackWriter, tight: list[_TightPack], compress: Callable[[bytes], bytes]
    ) -> None:
        self.writer = writer
        self._batch = batch
        self._tight = tight
        self._compress = compress
        self._depths: dict[str, int] = {}
        self._path: bytes | None = None
        self._newest = ""
        self._has_large_files = False
        self._first_version = (0, 0)
        """The start and end of the first entry for `_path`."""
        self._last_content: dict[str, Content] = {}

    def ends_before(self, item: Needed, is_large: bool, limit: int) -> bool:
        if not self._depths:
            return False
        if item.path != self._path:
            # Kept apart, so that a change to a small file never has a large one copied.
            return self.writer.size >= limit or is_large != self._has_large_files
        # A cut here costs a whole version, so it waits until the later ones outweigh that.
        start, end = self._first_version
        return self.writer.size - end >= max(limit, end - start)

    def add(self, item: Needed, is_large: bool) -> None:
        start = self.writer.size
        if item.path == self._path and item.similar not in self._depths:
            item = item._replace(similar=self._newest)
        base = self._reuse(item)
        if base is None:
            base = self._encode(item)
        self._depths[item.oid] = self._depths[base] + 1 if base else 0
        if item.path != self._path:
            self._first_version = (start, self.writer.size)
        self._path = item.path
        self._newest = item.oid
        self._has_large_files = is_large

    def _can_be_base(self, oid: str) -> bool:
        return self._depths.get(oid, _DEEPEST_CHAIN) < _DEEPEST_CHAIN

    def _reuse(self, item: Needed) -> str | None:
        """The base of the entry that was copied, which may be empty; None if it could not be copied."""
        old = next((old for old in self._tight if item.oid in old.spans), None)
        if not old or not old.is_intact(item.oid):
            return None
        start, end, _ = old.spans[item.oid]
        entry = old.pack.entry(start)
        base = "" if entry.base is None else old.ids[entry.base]
        if base and not self._can_be_base(base):
            return None
        if not base and self._can_be_base(item.similar) and item.similar not in old.spans:
            return None  # it is whole only because the version before was in another pack
        self.writer.add_compressed(entry.kind, item.oid, entry.size, old.parts(entry.start, end), base)
        return base

    def _encode(self, item: Needed) -> str:
        """Gives the base that it used, if any. The original is about to be deleted, so a delta is proved first."""
        batch = self._batch
        size = batch.size(item.oid)
        if item.kind == BLOB and size > LARGE_BYTES and item.oid not in batch.unsaved:
            return self._encode_large(item, size)
        data = batch.read(item.oid)
        _check_id(item, object_id(batch.algorithm, item.kind, data))
        if self._can_be_base(item.similar) and size and batch.size(item.similar) <= LARGE_BYTES:
            base = batch.read(item.similar)
            delta = make_delta(base, data, _SEPARATORS.get(item.kind, b"\n"))
            if len(delta) < size * _WORTHWHILE_SHARE and b"".join(apply_delta(base, delta)) == data:
                parts = [self._compress(delta)]
                self.writer.add_compressed(item.kind, item.oid, len(delta), parts, item.similar)
                return item.similar
        self.writer.add_compressed(item.kind, item.oid, size, [self._compress(data)])
        return ""

    def _encode_large(self, item: Needed, size: int) -> str:
        batch = self._batch
        has_base = self._can_be_base(item.similar) and item.similar not in batch.unsaved
        if has_base and batch.size(item.similar) <= LARGEST_BASE_BYTES:
            start = self.writer.size
            # An old pack may have just been joined with others.
            with suppress(*CORRUPTION, FileNotFoundError):
                if self._add_large_delta(item):
                    return item.similar
            self.writer.take_back(item.oid, start)
        if not batch.objects.is_sound(item.oid):
            raise MissingObjectError(item.oid)
        _check_id(item, self.writer.add_stream(size, batch.stream(item.oid), lambda _: False))
        return ""

    def _add_large_delta(self, item: Needed) -> bool:
        objects = self._batch.objects
        writer = self.writer
        base = self._last_content.get(item.similar) or objects.content(item.similar)
        self._last_content = {}
        target = objects.content(item.oid, is_checked=False)  # the proof checks it
        copies = find_copies(base, target)
        if target.size - sum(copy.length for copy in copies) >= target.size * _WORTHWHILE_SHARE:
            return False
        size = sum(map(len, large_delta(base, target, copies)))
        parts = deflate(large_delta(base, target, copies))
        start = writer.add_compressed(BLOB, item.oid, size, parts, item.similar)
        read_back = Patched(base, Inflated(writer.raw, start, size, BlockCache()))
        if streamed_id(objects.algorithm, BLOB, read_back.size, read_back.chunks()) != item.oid:
            return False
        self._last_content = {item.oid: target}
        return True


def _check_id(item: Needed, stored: str) -> None:
    if stored != item.oid:
        raise DamagedStoreError(
            Message(
                "wrong-kind-of-object",
                "Object {object} is not of the kind that the history takes it for.",
                object=item.oid,
            )
        )
