"""New objects on top of a store's own. They reach the disk together, or never."""

from __future__ import annotations

import os
from collections.abc import Iterator

from .._errors import StalePlanError
from .._message import Message
from .._system.files import READ_FLAGS, flush_folder
from .objects import Objects
from .packing import BLOB, CHUNK_BYTES, FinishedPack, PackWriter, hasher, object_id


class Batch:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self.algorithm = objects.algorithm
        self.unsaved: dict[str, tuple[int, bytes]] = {}
        self.in_workspace: dict[str, bytes] = {}
        """Files that a preview hashed without storing them, by id."""
        self.finished: list[FinishedPack] = []
        self._writer: PackWriter | None = None

    @property
    def writer(self) -> PackWriter:
        self._writer = self._writer or self.new_writer()
        return self._writer

    def new_writer(self) -> PackWriter:
        return PackWriter(self.objects.pack_folder, self.algorithm)

    def put(self, kind: int, data: bytes) -> str:
        oid = object_id(self.algorithm, kind, data)
        self.unsaved[oid] = (kind, data)
        return oid

    def read(self, oid: str) -> bytes:
        if oid in self.unsaved or oid in self.in_workspace:
            return b"".join(self.stream(oid))
        return self.objects.read(oid)

    def stream(self, oid: str) -> Iterator[bytes]:
        if oid in self.unsaved:
            return iter([self.unsaved[oid][1]])
        if oid in self.in_workspace:
            return self._from_workspace(oid)
        return self.objects.stream(oid)

    def size(self, oid: str) -> int:
        if oid in self.unsaved:
            return len(self.unsaved[oid][1])
        if oid in self.in_workspace:
            try:
                return os.lstat(self.in_workspace[oid]).st_size
            except OSError:
                raise self._changed(oid) from None
        return self.objects.describe(oid)[1]

    def publish(self) -> None:
        """Make everything durable and visible. Only then may a ref name it."""
        for oid, (kind, data) in self.unsaved.items():
            self.writer.add(kind, oid, data)
        if last := self.writer.finish():
            self.finished.append(last)
        for pack in self.finished:
            pack.publish()
        flush_folder(self.objects.pack_folder)
        self._start_afresh()
        self.objects.refresh()

    def discard(self) -> None:
        if self._writer:
            self._writer.discard()
        for pack in self.finished:
            pack.discard()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._writer = None
        self.finished = []
        self.unsaved = {}

    def _from_workspace(self, oid: str) -> Iterator[bytes]:
        digest = hasher(self.algorithm, BLOB, self.size(oid))
        try:
            with open(os.open(self.in_workspace[oid], READ_FLAGS), "rb") as file:
                while chunk := file.read(CHUNK_BYTES):
                    digest.update(chunk)
                    yield chunk
        except OSError:
            raise self._changed(oid) from None
        if digest.hexdigest() != oid:
            raise self._changed(oid)

    def _changed(self, oid: str) -> StalePlanError:
        return StalePlanError(
            Message("changed-while-read", "{path} changed while it was read.", path=self.in_workspace[oid]),
            "Try again.",
        )
