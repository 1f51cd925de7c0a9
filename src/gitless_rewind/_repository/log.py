"""What changed at each checkpoint.

`changes` has a line for each checkpoint that saw a change: a checksum, then JSON. `keys` names every
checkpoint in order. Both only grow, and each line *begins* with a line end, so a torn one harms no other.
"""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable

import msgspec

from .._capture.git_files import source_stamp
from .._system.files import flush_folder, read_file, write_all
from .disk import make_folder, replace_file
from .items import GENERATION, Differences, Items, differences, heads_of, set_item, tops_of

State = dict[bytes, Items]
"""The items of each repository."""

AFTER_RESTORE = "+"
"""Ends the key of what a restore did."""


class Change(msgspec.Struct, omit_defaults=True):
    """What changed in one repository."""

    repository: bytes
    items: Differences
    tops: dict[bytes, bytes]
    """The workspace's worktrees, before or after."""
    heads_before: dict[bytes, bytes]
    heads_after: dict[bytes, bytes]
    late_for: list[str] = []
    """Earlier checkpoints at which the repository could not be read. The change may be theirs."""

    @property
    def generations(self) -> tuple[bytes | None, bytes | None] | None:
        """The old one and the new, if the repository was made, deleted or replaced."""
        return self.items.get(GENERATION)


class Entry(msgspec.Struct):
    key: str
    """Empty for what belongs to no checkpoint."""
    time: float
    changes: list[Change]


_decode = msgspec.json.Decoder(Entry).decode


def change_between(repository: bytes, before: Items, after: Items, late_for: Iterable[str] = ()) -> Change:
    tops = tops_of(before) | tops_of(after)
    return Change(repository, differences(before, after), tops, heads_of(before), heads_of(after), [*late_for])


def replay(entries: Iterable[Entry]) -> State:
    state: State = {}
    for entry in entries:
        for change in entry.changes:
            items = state.setdefault(change.repository, {})
            for name, (_, value) in change.items.items():
                set_item(items, name, value)
    return {repository: items for repository, items in state.items() if items}


class Log:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._changes = os.path.join(folder, "changes")
        self._keys = os.path.join(folder, "keys")
        self.damaged_lines = 0
        """In the last reading. A line that a kill cut short is not counted."""

    def stamp(self) -> bytes:
        return source_stamp(os.fsencode(self._changes))

    def entries(self) -> list[Entry]:
        entries = []
        self.damaged_lines = 0
        for line in (read_file(self._changes) or b"").split(b"\n"):
            checksum, _, text = line.partition(b" ")
            if text and checksum == _checksum(text):
                entries.append(_decode(text))
            elif line.endswith(b"}]}"):
                self.damaged_lines += 1
        return entries

    def keys(self) -> list[str]:
        return list(dict.fromkeys((read_file(self._keys) or b"").decode(errors="replace").split()))

    def add(self, entry: Entry) -> None:
        is_first = not os.path.exists(self._changes)
        self._append(self._changes, _line(entry), durable=True)
        if is_first:
            flush_folder(self._folder)

    def add_key(self, key: str) -> None:
        """Not flushed: only the folding of pruned checkpoints goes by these."""
        self._append(self._keys, b"\n" + key.encode(), durable=False)

    def rewrite(self, entries: Iterable[Entry]) -> None:
        replace_file(self._changes, b"".join(map(_line, entries)))

    def rewrite_keys(self, keys: Iterable[str]) -> None:
        replace_file(self._keys, "\n".join(keys).encode())

    def _append(self, path: str, data: bytes, *, durable: bool) -> None:
        make_folder(self._folder)
        fd = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
        try:
            write_all(fd, data)
            if durable:
                os.fsync(fd)
        finally:
            os.close(fd)


def _checksum(text: bytes) -> bytes:
    return b"%08x" % zlib.crc32(text)


def _line(entry: Entry) -> bytes:
    text = msgspec.json.encode(entry)
    return b"\n%s %s" % (_checksum(text), text)
