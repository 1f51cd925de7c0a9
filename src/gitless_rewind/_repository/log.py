"""What changed at each checkpoint.

The file has a line for each checkpoint that saw a change: a checksum, then JSON. Each line *begins* with a line
end, so one that a kill cut short harms no other.
"""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable, Iterator

import msgspec

from .._capture.git_files import source_stamp
from .._system.files import flush_folder, read_file, write_all
from .disk import make_folder, replace_file
from .items import Differences, Items, set_item

State = dict[bytes, Items]
"""The items of each repository."""

NOW = ""
NOBODY = "-"
"""The key of what belongs to no checkpoint: a repository as it was first seen, or what gc has joined."""
AFTER_RESTORE = "+"
"""Ends the key of what a restore did."""


class Change(msgspec.Struct):
    """What changed in one repository."""

    repository: bytes
    items: Differences
    late_for: list[str] = []
    """Earlier checkpoints at which the repository could not be read. The change may be theirs."""


class Entry(msgspec.Struct):
    key: str
    time: float
    changes: list[Change]


_decode = msgspec.json.Decoder(Entry).decode


def play(entries: Iterable[Entry], state: State) -> Iterator[tuple[Entry, Change, Items]]:
    """Brings `state` up to date. Gives each change with its repository's items just after it."""
    for entry in entries:
        for change in entry.changes:
            items = state.setdefault(change.repository, {})
            for name, (_, value) in change.items.items():
                set_item(items, name, value)
            yield entry, change, items


def replay(entries: Iterable[Entry]) -> State:
    state: State = {}
    for _ in play(entries, state):
        pass
    return state


class Log:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._path = os.path.join(folder, "changes")
        self.damaged_lines = 0
        """In the last reading. A line that a kill cut short is not counted."""

    def stamp(self) -> bytes:
        return source_stamp(os.fsencode(self._path))

    def entries(self) -> list[Entry]:
        entries = []
        self.damaged_lines = 0
        for line in (read_file(self._path) or b"").split(b"\n"):
            checksum, _, text = line.partition(b" ")
            if text and checksum == _checksum(text):
                entries.append(_decode(text))
            elif line.endswith(b"}]}"):
                self.damaged_lines += 1
        return entries

    def add(self, entry: Entry) -> None:
        make_folder(self._folder)
        is_first = not os.path.exists(self._path)
        fd = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
        try:
            write_all(fd, _line(entry))
            os.fsync(fd)
        finally:
            os.close(fd)
        if is_first:
            flush_folder(self._folder)

    def rewrite(self, entries: Iterable[Entry]) -> None:
        replace_file(self._path, b"".join(map(_line, entries)))


def _checksum(text: bytes) -> bytes:
    return b"%08x" % zlib.crc32(text)


def _line(entry: Entry) -> bytes:
    text = msgspec.json.encode(entry)
    return b"\n%s %s" % (_checksum(text), text)
