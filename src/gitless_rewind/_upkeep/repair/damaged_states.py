"""Finding what is wrong in a stored state, and making a sound one of what is left."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from typing import NamedTuple

from ..._debug import suppress
from ..._errors import DamagedStoreError
from ..._paths import is_forbidden, join
from ..._state import entries
from ..._state.entries import FOLDER, LINK, Entry, State, has_content, is_unknown, unknown
from ..._state.listing import Listing, read_listing, write_listing
from ..._store.batch import Batch
from ..._store.packing import BLOB
from ..._store.trees import EMPTY_TREES, read_tree

OBJECT, NOTES, NAME = "object", "notes", "name"

Fault = tuple[str, bytes]
"""One of those three words, and a path."""
_OpenFolder = tuple[Listing, list[Fault]]
"""A folder that waits for its subfolders to be mended."""


class Mended(NamedTuple):
    state: State | None
    """None if the folder cannot be read at all."""
    faults: tuple[Fault, ...]
    files: int


class Mender:
    def __init__(
        self, batch: Batch, root: bytes, ledger: bytes | None, progress: Callable[[int], None]
    ) -> None:
        self._batch = batch
        self._root = root
        self._ledger = ledger
        """The ledger's path, if it is inside the workspace."""
        self._progress = progress
        self._done: dict[tuple[bytes, State], Mended] = {}
        self._sound: dict[str, bool] = {}

    def is_sound(self, oid: str) -> bool:
        if oid not in self._sound:
            self._sound[oid] = not oid or self._batch.objects.is_sound(oid)
            self._progress(len(self._sound))
        return self._sound[oid]

    def mend(self, top: State) -> Mended:
        # With a stack of its own, since folders can nest deeper than Python's calls.
        pending: list[tuple[bytes, State, _OpenFolder | None]] = [(b"", top, None)]
        while pending:
            path, state, opened = pending.pop()
            if opened:
                self._done[path, state] = self._close(path, state, *opened)
            elif (path, state) not in self._done:
                if opened := self._open(path, state):
                    pending.append((path, state, opened))
                    pending += [(join(path, name), child, None) for name, child in opened[0].children.items()]
                else:
                    self._done[path, state] = Mended(None, ((OBJECT, path),), 0)
        return self._done[b"", top]

    def _open(self, path: bytes, state: State) -> _OpenFolder | None:
        listing = self._read(state)
        faults = []
        if state.tree in EMPTY_TREES and not self.is_sound(state.tree):
            faults.append((OBJECT, path))
        if not listing:
            listing = self._read(State(state.tree))
            if not listing:
                return None
            faults.append((NOTES, path))
            self._take_modes_from_disk(path, listing)
            # The notes of its subfolders went with its own.
            nothing = "0" * len(state.meta)
            listing.children = {name: State(child.tree, nothing) for name, child in listing.children.items()}
        elif not all(map(self.is_sound, listing.rules.values())):
            faults.append((NOTES, path))
        if (NOTES, path) in faults:
            # No one knows any more what this folder left out, so nothing new in it may be deleted.
            listing.rules = {b"rewindignore": self._batch.put(BLOB, b"*\n")}
        faults += self._drop_bad_entries(path, state, listing)
        return listing, faults

    def _drop_bad_entries(self, path: bytes, state: State, listing: Listing) -> list[Fault]:
        hidden = (name for name in read_tree(self._batch, state.tree) if is_unknown(listing.entries[name]))
        faults = [(NAME, join(path, name)) for name in hidden]
        for name, entry in list(listing.entries.items()):
            if is_unknown(entry):
                continue
            reason = self._reason_to_drop(join(path, name), name, entry)
            if reason:
                faults.append((OBJECT if reason == entries.LOST else NAME, join(path, name)))
                listing.children.pop(name, None)
                listing.entries[name] = unknown(reason)
                if name in (b"", b".", b"..") or b"/" in name:
                    del listing.entries[name]
        return faults

    def _close(self, path: bytes, state: State, listing: Listing, faults: list[Fault]) -> Mended:
        files = sum(map(has_content, listing.entries.values()))
        for name, child in list(listing.children.items()):
            mended = self._done[join(path, name), child]
            faults += mended.faults
            files += mended.files
            if mended.state is None:
                listing.entries[name] = unknown(entries.LOST)
            else:
                listing.children[name] = mended.state
        return Mended(write_listing(self._batch, listing)[0] if faults else state, tuple(faults), files)

    def _read(self, state: State) -> Listing | None:
        with suppress(DamagedStoreError):
            return read_listing(self._batch, state)
        return None

    def _reason_to_drop(self, path: bytes, name: bytes, entry: Entry) -> str:
        if path == self._ledger:
            return entries.LEDGER
        is_plain = name not in (b"", b".", b"..") and b"/" not in name
        if not is_plain or is_forbidden(name, is_link=entry.kind == LINK, is_folder=entry.kind == FOLDER):
            return entries.GIT if name == b".git" else entries.FORBIDDEN_NAME
        return "" if self.is_sound(entry.oid) else entries.LOST

    def _take_modes_from_disk(self, path: bytes, listing: Listing) -> None:
        """Better than git's 644 and 755, which would open up a private file."""
        for name, entry in listing.entries.items():
            with suppress(OSError):
                mode = os.lstat(os.path.join(self._root, join(path, name))).st_mode
                if entry.kind != LINK and not stat.S_ISLNK(mode) and not (mode ^ entry.mode) & stat.S_IXUSR:
                    listing.entries[name] = entry._replace(mode=stat.S_IMODE(mode))
