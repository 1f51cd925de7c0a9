"""Git trees."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping

from .._cache import ByteCache
from .._errors import DamagedStoreError
from .._message import Message
from .._paths import split, with_parents
from .batch import Batch
from .packing import TREE

FOLDER = 0o40000
FILE = 0o100644
EXECUTABLE = 0o100755
LINK = 0o120000
EMPTY_TREES = frozenset(hashlib.new(algorithm, b"tree 0\0").hexdigest() for algorithm in ("sha1", "sha256"))

Row = tuple[int, str]
"""A tree entry's mode and object id."""
Rows = Mapping[bytes, Row]

PARSED_ROW_BYTES = 250
"""About the memory that one of `Rows` takes, with a short name."""
_parsed_trees: ByteCache[bytes, Rows] = ByteCache(4 * 2**20, is_shared=True)
_LARGEST_CACHED_TREE = 64 * 1024


def tree_bytes(rows: Iterable[tuple[bytes, int, bytes]]) -> bytes:
    """Serialise names, modes and raw ids. dulwich's `Tree` costs too much for every turn."""
    ordered = sorted(
        (name + b"/" if mode == FOLDER else name, b"%o %s\0%s" % (mode, name, raw_id))
        for name, mode, raw_id in rows
    )
    return b"".join([row for _, row in ordered])


def write_tree(batch: Batch, rows: Mapping[bytes, Row]) -> str:
    return batch.put(TREE, tree_bytes((name, mode, bytes.fromhex(oid)) for name, (mode, oid) in rows.items()))


def read_tree(batch: Batch, oid: str) -> Mapping[bytes, Row]:
    """A tree's rows by name. No id stands for an empty tree."""
    if not oid or oid in EMPTY_TREES:
        return {}
    # It is read even if it is cached, so that its loss from the store is noticed.
    data = batch.read(oid)
    rows = _parsed_trees.get(data)
    if rows is None:
        rows = parse_rows(data, len(oid) // 2)
        if len(data) <= _LARGEST_CACHED_TREE:
            _parsed_trees.put(data, rows, len(data) + len(rows) * PARSED_ROW_BYTES)
    return rows


def parse_rows(data: bytes, id_bytes: int) -> Rows:
    # Where no row begins, the last group takes all that is left.
    found = re.findall(rb"(?s)([0-7]+) ([^\0]*)\0(.{%d})|(.+)" % id_bytes, data)
    if found and (rest := found[-1][3]):
        raise malformed_tree(f"no row begins at byte {len(data) - len(rest)}")
    return {name: (int(mode, 8), raw_id.hex()) for mode, name, raw_id, _ in found}


def malformed_tree(cause: str) -> DamagedStoreError:
    return DamagedStoreError(
        Message("malformed-tree", "The store holds a malformed tree: {cause}.", cause=cause)
    )


def edit_tree(batch: Batch, root: str, edits: Mapping[bytes, Row | None]) -> str:
    """A tree like `root`, with some paths set or removed. Folders come and go as needed."""
    folders = sorted(with_parents([b"", *(split(path)[0] for path in edits)]))
    tables = {b"": dict(read_tree(batch, root))}
    for folder in folders[1:]:
        parent, name = split(folder)
        row = tables[parent].get(name)
        tables[folder] = dict(read_tree(batch, row[1])) if row else {}

    def place(path: bytes, row: Row | None) -> None:
        parent, name = split(path)
        if row:
            tables[parent][name] = row
        else:
            tables[parent].pop(name, None)

    for path, row in edits.items():
        place(path, row)
    for folder in reversed(folders[1:]):
        if tables[folder]:
            place(folder, (FOLDER, write_tree(batch, tables[folder])))
        else:
            place(folder, None)
    return write_tree(batch, tables[b""])
