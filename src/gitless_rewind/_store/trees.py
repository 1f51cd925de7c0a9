"""Git trees."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from functools import lru_cache

from dulwich.errors import ObjectFormatException
from dulwich.objects import parse_tree

from .._errors import DamagedStoreError
from .._paths import split, with_parents
from .batch import Batch
from .packing import TREE

FOLDER, FILE, EXECUTABLE, LINK = 0o40000, 0o100644, 0o100755, 0o120000
EMPTY_TREES = frozenset(hashlib.new(algorithm, b"tree 0\0").hexdigest() for algorithm in ("sha1", "sha256"))

Row = tuple[int, str]
"""A tree entry's mode and object id."""
Rows = Mapping[bytes, Row]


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
    return parse_rows(batch.read(oid), len(oid) // 2) if oid and oid not in EMPTY_TREES else {}


@lru_cache(maxsize=128)
def parse_rows(data: bytes, id_bytes: int) -> Mapping[bytes, Row]:
    try:
        return {name: (mode, oid.decode()) for name, mode, oid in parse_tree(data, id_bytes)}
    except ObjectFormatException as error:
        raise DamagedStoreError(f"The store holds a malformed tree: {error}.") from None


def edit_tree(batch: Batch, root: str, edits: Mapping[bytes, Row | None]) -> str:
    """A tree like `root`, with some paths set or removed. Folders come and go as needed."""
    folders = sorted(with_parents([b"", *(split(path)[0] for path in edits)]))
    tables: dict[bytes, dict[bytes, Row]] = {}
    for folder in folders:
        parent, name = split(folder)
        tables[folder] = dict(read_tree(batch, tables[parent].get(name, (0, ""))[1] if folder else root))

    def place(path: bytes, row: Row | None) -> None:
        parent, name = split(path)
        if row:
            tables[parent][name] = row
        else:
            tables[parent].pop(name, None)

    for path, row in edits.items():
        place(path, row)
    for folder in reversed(folders[1:]):
        place(folder, (FOLDER, write_tree(batch, tables[folder])) if tables[folder] else None)
    return write_tree(batch, tables[b""])
