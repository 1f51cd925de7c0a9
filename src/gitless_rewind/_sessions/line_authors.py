"""Who wrote each line of a file, through its versions. Both `blame` and conflicts ask this."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

Author = TypeVar("Author")
Hunk = tuple[int, int, int, int]
"""Where a stretch that differs starts and ends, in the old lines and then in the new."""


class Authors(NamedTuple, Generic[Author]):
    lines: list[Author]
    deletions: dict[int, list[Author]]
    """Who deleted lines, by the number of the line that now follows them."""


@dataclass
class _Memory(Generic[Author]):
    """What has gone from the file, in case it comes back."""

    versions: dict[str, Authors[Author]] = field(default_factory=dict)
    blocks: dict[tuple[bytes, ...], list[Author]] = field(default_factory=dict)
    deletions: dict[tuple[bytes, ...], list[Author]] = field(default_factory=dict)
    """Those in whose place lines were written."""


class LineAuthors(Generic[Author]):
    def __init__(self, version: str, lines: list[bytes], author: Author) -> None:
        self._version = version
        self._lines = lines
        self.authors: Authors[Author] = Authors([author] * len(lines), {})
        self._for_anyone: _Memory[Author] = _Memory()
        """Taken away by an edit, as by a stash. Whoever brings it back, it keeps its author."""
        self._for_restores: _Memory[Author] = _Memory()
        """Also what a restore took away. Someone who writes that again is its new author."""
        self._removed_lines: dict[bytes, Author] = {}

    def advance(
        self, version: str, lines: list[bytes], hunks: list[Hunk], author: Author, *, is_restore: bool
    ) -> None:
        self._remember(hunks, self._for_restores)
        if not is_restore:
            self._remember(hunks, self._for_anyone)
        memory = self._for_restores if is_restore else self._for_anyone
        known = memory.versions.get(version)
        self.authors = known or self._carried_over(lines, hunks, author, memory)
        if not is_restore:  # what has come back is in no stash any more
            self._for_anyone.versions.pop(version, None)
            for _, _, start, end in hunks:
                self._for_anyone.blocks.pop(_block(lines, start, end), None)
        self._version = version
        self._lines = lines

    def _remember(self, hunks: Iterable[Hunk], memory: _Memory[Author]) -> None:
        memory.versions[self._version] = self.authors
        for start, end, _, _ in hunks:
            authors = self.authors.lines[start:end]
            memory.blocks[_block(self._lines, start, end)] = authors
            if start == end:
                memory.deletions[_block(self._lines, start, end)] = self.authors.deletions.get(start, [])
            self._removed_lines.update(zip(self._lines[start:end], authors, strict=True))

    def _carried_over(
        self, lines: list[bytes], hunks: list[Hunk], author: Author, memory: _Memory[Author]
    ) -> Authors[Author]:
        is_restore = memory is self._for_restores
        authors: list[Author] = []
        deletions = _moved_deletions(self.authors.deletions, hunks)
        done = 0
        for old_start, old_end, new_start, new_end in hunks:
            authors += self.authors.lines[done:old_start]
            done = old_end
            if new_start == new_end:
                if not is_restore:
                    deletions[new_start] = [*deletions.get(new_start, []), author]
                elif earlier := memory.deletions.get(_block(lines, new_start, new_end)):
                    deletions[new_start] = earlier
            elif known := memory.blocks.get(_block(lines, new_start, new_end)):
                authors += known
            elif is_restore:  # it writes nothing new
                authors += [self._removed_lines.get(line, author) for line in lines[new_start:new_end]]
            else:
                authors += [author] * (new_end - new_start)
        return Authors(authors + self.authors.lines[done:], deletions)


def _block(lines: list[bytes], start: int, end: int) -> tuple[bytes, ...]:
    """With the line before it, so that a common line is not taken for one that came back elsewhere."""
    return (lines[start - 1] if start else b"", *lines[start:end])


def _moved_deletions(deletions: dict[int, list[Author]], hunks: list[Hunk]) -> dict[int, list[Author]]:
    """A deletion is forgotten once lines are written in its place."""
    moved: dict[int, list[Author]] = {}
    remaining, shift = list(reversed(hunks)), 0
    for line, authors in sorted(deletions.items()):
        while remaining and remaining[-1][1] < line:
            _, old_end, _, new_end = remaining.pop()
            shift = new_end - old_end
        if not remaining or line < remaining[-1][0]:
            moved[line + shift] = authors
        elif remaining[-1][2] == remaining[-1][3]:
            moved[remaining[-1][2]] = moved.get(remaining[-1][2], []) + authors
    return moved
