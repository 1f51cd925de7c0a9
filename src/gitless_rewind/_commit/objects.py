"""The commit's new objects. They reach the user's repository as one pack."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from .._paths import split, with_parents
from .._repository.supplying import publish_as_theirs
from .._repository.writing import make_folders
from .._store.batch import Batch
from .._store.packing import BLOB, TREE, PackWriter, deflate, object_id
from .._store.trees import FOLDER, Row, tree_bytes
from .._system.files import flush_folder
from .applying import Blob
from .target import Target


class NewObjects:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._made: dict[str, tuple[int, bytes]] = {}

    def put(self, kind: int, data: bytes) -> str:
        oid = object_id(self._target.algorithm, kind, data)
        self._made[oid] = (kind, data)
        return oid

    def put_tree(self, edits: Mapping[bytes, Row | None]) -> str:
        """HEAD's tree with these files set or deleted. Nothing may be in their way."""
        folders = sorted(with_parents([b"", *(split(path)[0] for path in edits)]))
        tables = {folder: dict(self._target.rows_in(folder)) for folder in folders}
        for path, row in edits.items():
            parent, name = split(path)
            if row:
                tables[parent][name] = row
            else:
                del tables[parent][name]
        for folder in reversed(folders[1:]):
            parent, name = split(folder)
            if tables[folder]:
                tables[parent][name] = (FOLDER, self._put_rows(tables[folder]))
            elif not edits.get(folder):  # else a file has taken its place
                del tables[parent][name]
        return self._put_rows(tables[b""])

    def publish(self, blobs: Iterable[Blob], batch: Batch) -> None:
        """Durably. Objects that the repository has are written again, since its gc may be about to prune them."""
        folder = os.path.join(self._target.objects_folder, "pack")
        make_folders(os.fsencode(folder))
        with PackWriter(folder, self._target.algorithm) as writer:
            for oid, source in blobs:
                if isinstance(source, bytes):
                    writer.add(BLOB, oid, source)
                else:
                    writer.add_compressed(BLOB, oid, batch.size(source), deflate(batch.stream(source)))
            for oid, (kind, data) in self._made.items():
                writer.add(kind, oid, data)
            publish_as_theirs(writer)
        flush_folder(folder)

    def _put_rows(self, rows: Mapping[bytes, Row]) -> str:
        return self.put(
            TREE, tree_bytes((name, mode, bytes.fromhex(oid)) for name, (mode, oid) in rows.items())
        )
