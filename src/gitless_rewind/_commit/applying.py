"""One file's change, carried over from the workspace to HEAD."""

from __future__ import annotations

import hashlib
import stat
from typing import NamedTuple

from .._diff.blobs import is_text
from .._diff.merge import merge
from .._state import entries
from .._state.entries import Entry
from .._store.batch import Batch
from .._store.packing import BLOB, object_id, streamed_id
from .._store.trees import EXECUTABLE, FILE, LINK, Row
from .attributes import Attributes
from .conversion import FILTER, Conversion, NotConvertible, lfs_digest
from .target import Target

NOT_IN_HEAD, DIFFERS_IN_HEAD, OVERLAP = "not-in-head", "differs-in-head", "overlap"


class NotApplicable(Exception):
    """The change rests on something that HEAD does not have."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


class Blob(NamedTuple):
    oid: str
    """Its id in the user's repository."""
    source: str | bytes
    """Its id in the store, or its bytes where the store does not have them."""


class Applier:
    def __init__(self, batch: Batch, target: Target, attributes: Attributes) -> None:
        self._batch = batch
        self._target = target
        self._attributes = attributes
        self.blobs: dict[str, Blob] = {}
        """Those of the rows that it gave, unless they are HEAD's."""

    def apply(self, path: bytes, before: Entry | None, after: Entry | None) -> Row | None:
        """The file that the commit has at `path`. Raises `NotApplicable` or `NotConvertible`."""
        head = self.tracked(path)
        if not after:
            if head and not self.matches(path, before, head):
                raise NotApplicable(DIFFERS_IN_HEAD)
            return None
        if before and not head:
            raise NotApplicable(NOT_IN_HEAD)
        mode = self._mode(head, before, after)
        if head and before and (before.kind, before.oid) == (after.kind, after.oid):
            return mode, head[1]
        if head and self.matches(path, after, head):
            return mode, head[1]
        blob = self._stored(path, after, is_checked=True)
        if head and not self.matches(path, before, head):
            blob = self._merged(path, head, before, after)
        self.blobs[blob.oid] = blob
        return mode, blob.oid

    def take(self, path: bytes, entry: Entry | None) -> Row | None:
        """The whole file, as `git add` would take it."""
        if not entry:
            return None
        head = self.tracked(path)
        mode = self._mode(head, None, entry)
        if head and self.matches(path, entry, head):
            return mode, head[1]
        blob = self._stored(path, entry, is_checked=True)
        self.blobs[blob.oid] = blob
        return mode, blob.oid

    def tracked(self, path: bytes) -> Row | None:
        return self._target.file_in(self._target.head, path)

    def matches(self, path: bytes, entry: Entry | None, row: Row | None) -> bool:
        """Whether it has the contents of a checkout of that row."""
        if not row or not entry:
            return not row and not entry
        if stat.S_IFMT(self._mode(row, entry, entry)) != stat.S_IFMT(row[0]):
            return False
        if self._unconverted(entry).oid == row[1]:
            return True
        if self._conversion(path).has_filter and (digest := lfs_digest(self._target.read(row[1]))):
            return digest == self._sha256(entry)
        return self._stored(path, entry).oid == row[1]

    def _sha256(self, entry: Entry) -> str:
        digest = hashlib.sha256()
        for piece in self._batch.stream(entry.oid):
            digest.update(piece)
        return digest.hexdigest()

    def _merged(self, path: bytes, head: Row, before: Entry | None, after: Entry) -> Blob:
        if not before or not stat.S_ISREG(head[0]) or entries.LINK in (before.kind, after.kind):
            raise NotApplicable(DIFFERS_IN_HEAD)
        tracked = self._target.read(head[1])
        ours = self._conversion(path).normalised(tracked, tracked)
        base, theirs = self._bytes(self._stored(path, before)), self._bytes(self._stored(path, after))
        if not all(map(is_text, (base, ours, theirs))):
            raise NotApplicable(DIFFERS_IN_HEAD)
        text = merge(base, ours, theirs).text
        if text is None:
            raise NotApplicable(OVERLAP)
        return self._new(text)

    def _mode(self, head: Row | None, before: Entry | None, after: Entry) -> int:
        """HEAD's executable bit stays, unless the session flipped it."""
        config = self._target.config
        if after.kind == entries.LINK:
            return LINK
        if head and head[0] == LINK and not config.flag("core.symlinks", default=True):
            return LINK
        kept = head[0] if head and stat.S_ISREG(head[0]) else None
        if not config.flag("core.fileMode", default=True):
            return kept or FILE
        if kept and before and before.kind == after.kind and not (before.mode ^ after.mode) & stat.S_IXUSR:
            return kept
        return EXECUTABLE if after.mode & stat.S_IXUSR else FILE

    def _stored(self, path: bytes, entry: Entry, *, is_checked: bool = False) -> Blob:
        """As `git add` would store it."""
        conversion, head = self._conversion(path), self.tracked(path)
        if entry.kind == entries.LINK or not conversion.is_needed:
            return self._unconverted(entry)
        if conversion.has_filter:
            raise NotConvertible(FILTER)
        tracked = self._target.read(head[1]) if head and stat.S_ISREG(head[0]) else b""
        data = self._batch.read(entry.oid)
        stored = conversion.stored(data, tracked)
        if is_checked:
            conversion.check_round_trip(data, tracked)
        return self._unconverted(entry) if stored == data else self._new(stored)

    def _conversion(self, path: bytes) -> Conversion:
        return Conversion(self._attributes.of(path), self._target.config)

    def _unconverted(self, entry: Entry) -> Blob:
        algorithm, oid = self._target.algorithm, entry.oid
        if algorithm == self._batch.algorithm:
            return Blob(oid, oid)
        return Blob(streamed_id(algorithm, BLOB, self._batch.size(oid), self._batch.stream(oid)), oid)

    def _new(self, data: bytes) -> Blob:
        return Blob(object_id(self._target.algorithm, BLOB, data), data)

    def _bytes(self, blob: Blob) -> bytes:
        return blob.source if isinstance(blob.source, bytes) else self._batch.read(blob.source)
