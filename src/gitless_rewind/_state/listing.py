"""One folder as it is stored: see "States" in docs/format.md."""

from __future__ import annotations

import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .._errors import DamagedStoreError
from .._store import trees
from .._store.batch import Batch
from .._store.packing import BLOB, TREE
from .entries import FILE, FOLDER, LINK, UNKNOWN, Entry, State, unknown

_USUAL_MODES = {trees.FILE: 0o644, trees.EXECUTABLE: 0o755, trees.FOLDER: 0o755}
_CHILD_PREFIX = b"_"


class RuleTexts(NamedTuple):
    """The ignore rules that begin at one folder."""

    gitignore: bytes = b""
    rewindignore: bytes = b""
    repository: bytes = b""


@dataclass
class Listing:
    entries: dict[bytes, Entry] = field(default_factory=dict)
    children: dict[bytes, State] = field(default_factory=dict)
    rules: dict[bytes, str] = field(default_factory=dict)
    """The blob behind each of the `RuleTexts` that is not empty."""

    def rule_texts(self, batch: Batch) -> RuleTexts:
        ids = (self.rules.get(name.encode()) for name in RuleTexts._fields)
        return RuleTexts(*(batch.read(oid) if oid else b"" for oid in ids))


def git_mode(kind: str, mode: int) -> int:
    if kind == FILE:
        return trees.EXECUTABLE if mode & stat.S_IXUSR else trees.FILE
    return trees.LINK if kind == LINK else trees.FOLDER


def pack_lines(lines: Iterable[bytes]) -> bytes:
    return b"".join([line + b"\0" for line in sorted(lines)])


def unpack_lines(data: bytes) -> list[bytes]:
    return data.split(b"\0")[:-1]


def read_listing(batch: Batch, state: State) -> Listing:
    listing, metas, notes = Listing(), {}, b""
    for name, (_, oid) in trees.read_tree(batch, state.meta).items():
        if name.startswith(_CHILD_PREFIX):
            metas[name[1:]] = oid
        elif name == b"notes":
            notes = batch.read(oid)
        else:
            listing.rules[name] = oid
    rows, usual, modes = dict(trees.read_tree(batch, state.tree)), dict(_USUAL_MODES), {}
    try:
        for line in unpack_lines(notes):
            key, value, name = line.split(b" ", 2)
            if key == b"usual":
                usual[int(name, 8)] = int(value, 8) & 0o7777
            elif key == b"mode":
                modes[name] = int(value, 8) & 0o7777
            elif key == b"empty":
                rows[name] = (trees.FOLDER, "")
            else:
                rows.pop(name, None)
                listing.entries[name] = unknown(value.decode())
        for name, (mode, oid) in rows.items():
            if mode == trees.LINK:
                listing.entries[name] = Entry(LINK, 0, oid)
            elif mode == trees.FOLDER:
                listing.entries[name] = Entry(FOLDER, modes.get(name, usual[mode]))
                listing.children[name] = State(oid, metas.get(name, ""))
            else:
                listing.entries[name] = Entry(FILE, modes.get(name, usual[mode]), oid)
    except (ValueError, KeyError):
        raise DamagedStoreError(f"The folder stored as {state.tree or state.meta} is malformed.") from None
    return listing


def write_listing(batch: Batch, listing: Listing) -> tuple[State, list[str]]:
    """Store a folder. Also gives the ids of the objects that this took."""
    rows, notes, modes = [], [], []
    meta = {name: (trees.FILE, oid) for name, oid in listing.rules.items()}
    for name, (kind, mode, oid, reason) in listing.entries.items():
        if kind == UNKNOWN:
            notes.append(b"unknown %s %s" % (reason.encode(), name))
            continue
        in_tree = git_mode(kind, mode)
        if kind == FOLDER:
            oid, child_meta = listing.children.get(name, State())
            if child_meta:
                meta[_CHILD_PREFIX + name] = (trees.FOLDER, child_meta)
        if oid:
            rows.append((name, in_tree, bytes.fromhex(oid)))
        else:
            notes.append(b"empty - " + name)
        if kind != LINK:
            modes.append((name, in_tree, mode))
    notes += _mode_notes(modes)
    if notes:
        meta[b"notes"] = (trees.FILE, batch.put(BLOB, pack_lines(notes)))
    state = State(
        batch.put(TREE, trees.tree_bytes(rows)) if rows else "", trees.write_tree(batch, meta) if meta else ""
    )
    return state, [
        oid for oid in (*state, *(oid for mode, oid in meta.values() if mode == trees.FILE)) if oid
    ]


def with_top_tree(batch: Batch, state: State) -> State:
    """A commit needs a tree, even for an empty workspace."""
    return state if state.tree else State(batch.put(TREE, b""), state.meta)


def _mode_notes(modes: list[tuple[bytes, int, int]]) -> Iterator[bytes]:
    # Stating the commonest mode once keeps the notes small, and shared, under any umask.
    counts = Counter([row[1:] for row in modes])
    usual = dict(sorted(counts, key=lambda pair: (counts[pair], pair)))
    yield from (b"usual %o %o" % (mode, kind) for kind, mode in usual.items() if mode != _USUAL_MODES[kind])
    if len(counts) > len(usual):
        yield from (b"mode %o %s" % (mode, name) for name, kind, mode in modes if mode != usual[kind])
