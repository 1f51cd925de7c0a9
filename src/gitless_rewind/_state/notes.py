"""What a git tree cannot say about a folder: see "States" in docs/format.md."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from .._store import trees
from .entries import FILE, FOLDER, LINK, Entry, unknown

_USUAL_MODES = {trees.FILE: 0o644, trees.EXECUTABLE: 0o755, trees.FOLDER: 0o755}
_PARSED_LINE_BYTES = 90


class Notes:
    """One folder's notes. Malformed ones raise ValueError."""

    def __init__(self, data: bytes) -> None:
        self.usual = dict(_USUAL_MODES)
        """For each git mode, the permission bits of the entries that are not in `modes`."""
        self.modes: dict[bytes, int] = {}
        self.empty: set[bytes] = set()
        self.unknown: dict[bytes, Entry] = {}
        lines = unpack_lines(data)
        self.weight = len(data) + len(lines) * _PARSED_LINE_BYTES
        by_reason: dict[bytes, Entry] = {}  # so that many ignored files share one entry
        for line in lines:
            key, value, name = line.split(b" ", 2)
            if key == b"usual":
                self.usual[int(name, 8)] = int(value, 8) & 0o7777
            elif key == b"mode":
                self.modes[name] = int(value, 8) & 0o7777
            elif key == b"empty":
                self.empty.add(name)
            else:
                if value not in by_reason:
                    by_reason[value] = unknown(value.decode())
                self.unknown[name] = by_reason[value]

    def entry(self, name: bytes, row: trees.Row | None) -> Entry | None:
        """What is at `name`, given its row in the git tree. A mode that no state has raises KeyError."""
        if name in self.unknown:
            return self.unknown[name]
        if name in self.empty:
            row = (trees.FOLDER, "")
        if row is None:
            return None
        git_mode, oid = row
        if git_mode == trees.LINK:
            return Entry(LINK, 0, oid)
        mode = self.modes.get(name, self.usual[git_mode])
        return Entry(FOLDER, mode) if git_mode == trees.FOLDER else Entry(FILE, mode, oid)

    def changed_names(self, other: Notes) -> set[bytes]:
        """The names that the two have different lines for."""
        if self is other:
            return set()
        changed = self.empty ^ other.empty
        changed.update(name for name, _ in self.modes.items() ^ other.modes.items())
        changed.update(name for name, _ in self.unknown.items() ^ other.unknown.items())
        return changed


def mode_notes(modes: list[tuple[bytes, int, int]]) -> Iterator[bytes]:
    """The lines for these names, each with its git mode and its permission bits."""
    # Stating the commonest mode once keeps the notes small, and shared, under any umask.
    counts = Counter([row[1:] for row in modes])
    rarest_first = sorted(counts, key=lambda pair: (counts[pair], pair))
    usual = dict(rarest_first)  # the last pair for each git mode wins
    for git_mode, mode in usual.items():
        if mode != _USUAL_MODES[git_mode]:
            yield b"usual %o %o" % (mode, git_mode)
    if len(counts) > len(usual):
        for name, git_mode, mode in modes:
            if mode != usual[git_mode]:
                yield b"mode %o %s" % (mode, name)


def pack_lines(lines: Iterable[bytes]) -> bytes:
    return b"".join([line + b"\0" for line in sorted(lines)])


def unpack_lines(data: bytes) -> list[bytes]:
    return data.split(b"\0")[:-1]
