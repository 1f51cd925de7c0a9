"""One folder as it is stored: see "States" in docs/format.md."""

from __future__ import annotations

import stat
from itertools import chain
from typing import NamedTuple

from msgspec import Struct, field

from .._cache import ByteCache
from .._errors import DamagedStoreError
from .._message import Message
from .._store import trees
from .._store.batch import Batch
from .._store.packing import BLOB, TREE
from .._store.tree_index import TreeIndex
from .entries import FILE, FOLDER, LINK, UNKNOWN, Entry, State, is_folder
from .notes import Notes, mode_notes
from .notes import pack_lines as pack_lines
from .notes import unpack_lines as unpack_lines

_CHILD_PREFIX = b"_"
_NOTES = b"notes"
_NO_NOTES = Notes(b"")
_NO_ROWS = TreeIndex(b"", 20)
_PARSED_ENTRY_BYTES = 260


class RuleTexts(NamedTuple):
    """The ignore rules that begin at one folder."""

    gitignore: bytes = b""
    rewindignore: bytes = b""
    repository: bytes = b""


class Listing(Struct):
    """A folder with all of its entries parsed."""

    entries: dict[bytes, Entry] = field(default_factory=dict)
    children: dict[bytes, State] = field(default_factory=dict)
    rules: dict[bytes, str] = field(default_factory=dict)
    """The blob behind each of the `RuleTexts` that is not empty."""

    def rule_texts(self, batch: Batch) -> RuleTexts:
        ids = (self.rules.get(name.encode()) for name in RuleTexts._fields)
        return RuleTexts(*(batch.read(oid) if oid else b"" for oid in ids))

    def weight(self) -> int:
        """About how many bytes of memory this holds."""
        return sum(map(len, self.entries)) + (len(self.entries) + len(self.children)) * _PARSED_ENTRY_BYTES


class StoredFolder:
    """A folder whose entries are parsed only when they are asked for."""

    def __init__(self, batch: Batch, state: State, known_notes: ByteCache[str, Notes] | None = None) -> None:
        """The versions of a folder mostly have the same notes, and share them through `known_notes`."""
        self._state = state
        self._meta = _read_index(batch, state.meta)
        self._rows = _read_index(batch, state.tree)
        self.notes = self._read_notes(batch, known_notes)

    def weight(self) -> int:
        """About how many bytes of memory this holds."""
        return self._rows.weight() + self._meta.weight() + self.notes.weight

    def entry(self, name: bytes) -> Entry | None:
        return self._entry(name, self._rows.get(name))

    def child(self, name: bytes) -> State:
        """The state of a subfolder. `name` must be one."""
        row = None if name in self.notes.empty else self._rows.get(name)
        meta_row = self._meta.get(_CHILD_PREFIX + name)
        return State(row[1] if row else "", meta_row[1] if meta_row else "")

    def rules(self) -> dict[bytes, str]:
        return {
            name: oid
            for name, (_, oid) in self._meta.items()
            if name != _NOTES and not name.startswith(_CHILD_PREFIX)
        }

    def names_to_compare(self, other: StoredFolder) -> set[bytes]:
        """All names whose entries or subfolders differ between the two, and perhaps some more."""
        names = self._rows.changed_names(other._rows) | self.notes.changed_names(other.notes)
        for name in self._meta.changed_names(other._meta):
            if name.startswith(_CHILD_PREFIX):
                names.add(name.removeprefix(_CHILD_PREFIX))
        if self.notes.usual != other.notes.usual:  # any entry may have another mode
            names.update(name for name, _ in self._rows.items())
            names.update(self.notes.empty)
        return names

    def listing(self) -> Listing:
        """A new listing, which the caller may change."""
        listing = Listing(entries=dict(self.notes.unknown), rules=self.rules())
        rows_of_empty_folders = ((name, None) for name in sorted(self.notes.empty))
        for name, row in chain(self._rows.items(), rows_of_empty_folders):
            entry = self._entry(name, row)
            if entry:
                listing.entries[name] = entry
            if is_folder(entry):
                listing.children[name] = self.child(name)
        return listing

    def _entry(self, name: bytes, row: trees.Row | None) -> Entry | None:
        try:
            return self.notes.entry(name, row)
        except KeyError:
            raise self._malformed() from None

    def _read_notes(self, batch: Batch, known: ByteCache[str, Notes] | None) -> Notes:
        row = self._meta.get(_NOTES)
        if row is None:
            return _NO_NOTES
        oid = row[1]
        notes = known.get(oid) if known else None
        if notes is None:
            try:
                notes = Notes(batch.read(oid))
            except ValueError:
                raise self._malformed() from None
            if known:
                known.put(oid, notes, notes.weight)
        return notes

    def _malformed(self) -> DamagedStoreError:
        oid = self._state.tree or self._state.meta
        return DamagedStoreError(
            Message("malformed-folder", "The folder stored as {oid} is malformed.", oid=oid)
        )


def _read_index(batch: Batch, oid: str) -> TreeIndex:
    if not oid or oid in trees.EMPTY_TREES:
        return _NO_ROWS
    return TreeIndex(batch.read(oid), len(oid) // 2)


def git_mode(kind: str, mode: int) -> int:
    if kind == FILE:
        return trees.EXECUTABLE if mode & stat.S_IXUSR else trees.FILE
    return trees.LINK if kind == LINK else trees.FOLDER


def read_listing(batch: Batch, state: State) -> Listing:
    return StoredFolder(batch, state).listing()


def write_listing(batch: Batch, listing: Listing) -> tuple[State, list[str]]:
    """Store a folder. Also gives the ids of the objects that this took."""
    rows = []
    notes = []
    modes = []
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
    notes += mode_notes(modes)
    if notes:
        meta[_NOTES] = (trees.FILE, batch.put(BLOB, pack_lines(notes)))
    tree_id = batch.put(TREE, trees.tree_bytes(rows)) if rows else ""
    meta_id = trees.write_tree(batch, meta) if meta else ""
    blob_ids = [oid for mode, oid in meta.values() if mode == trees.FILE]
    return State(tree_id, meta_id), [oid for oid in (tree_id, meta_id, *blob_ids) if oid]


def with_top_tree(batch: Batch, state: State) -> State:
    """A commit needs a tree, even for an empty workspace."""
    return state if state.tree else State(batch.put(TREE, b""), state.meta)
