"""Which objects a history needs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .._log.log import Log
from .._sessions.records import Record
from .._store import trees
from .._store.batch import Batch
from .._store.packing import BLOB, COMMIT, TREE

_SUBMODULE = 0o160000


class Needed(NamedTuple):
    oid: str
    kind: int
    similar: str
    """The object that was at the same path before, if any. It was given earlier."""
    path: bytes = b""


def _linked_ids(commit_or_tag: bytes) -> list[str]:
    header = commit_or_tag.partition(b"\n\n")[0]
    fields = (line.partition(b" ") for line in header.split(b"\n"))
    return [value.decode() for key, _, value in fields if key in (b"tree", b"parent", b"object")]


class Reach:
    """Gives each object once, however many calls ask for it. Reads trees, and no blobs."""

    def __init__(self) -> None:
        self.seen: set[str] = set()
        self._last: dict[bytes, str] = {}

    def of_record(self, batch: Batch, record: Record) -> Iterator[Needed]:
        for state in (record.state, record.outcome):
            yield from self.of_object(batch, state.tree, TREE, b"tree")
            yield from self.of_object(batch, state.meta, TREE, b"meta")
        yield from self.of_object(batch, record.prompt, BLOB, b"prompt")
        yield from self.of_object(batch, record.skipped, BLOB, b"skipped")

    def of_log(self, log: Log) -> Iterator[Needed]:
        records = list(log.records())
        # Commits back up the log's records, so the two go to opposite ends of a pack.
        for record in records:
            yield from self.of_object(log.batch, record.commit, COMMIT, b"commit")
        for record in records:
            yield from self.of_record(log.batch, record)
        yield from self.of_object(log.batch, log.root, TREE, b"log")

    def of_refs(self, batch: Batch, tips: Iterable[str]) -> Iterator[Needed]:
        """For the refs that a user made, which may name anything."""
        pending = list(tips)
        while pending:
            if (oid := pending.pop()) not in self.seen:
                kind = batch.objects.describe(oid)[0]
                yield from self.of_object(batch, oid, kind, b"other %d" % kind)
                if kind not in (TREE, BLOB):
                    pending += _linked_ids(batch.read(oid))

    def of_object(self, batch: Batch, top: str, top_kind: int, top_path: bytes) -> Iterator[Needed]:
        pending = [(top, top_kind, top_path)] if top else []
        while pending:
            oid, kind, path = pending.pop()
            if oid in self.seen:
                continue
            self.seen.add(oid)
            yield Needed(oid, kind, self._last.get(path, ""), path)
            self._last[path] = oid
            if kind != TREE:
                continue
            for name, (mode, child) in trees.read_tree(batch, oid).items():
                if child in self.seen or mode == _SUBMODULE:
                    continue
                if mode == trees.FOLDER:
                    pending.append((child, TREE, path + b"/" + name + b"/"))
                else:
                    pending.append((child, BLOB, path + b"/" + name))
