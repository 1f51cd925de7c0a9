"""One file's difference as numbered lines, a page at a time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from .._model import DiffLine, FileChange, FileDiff
from .._store.batch import Batch
from .files import with_line_counts
from .lines import matcher, read_text, split_lines

_PAGE_LINES = 2000
_PAGE_BYTES = 512 * 1024
_LONGEST_LINE = 2000


def file_diff(batch: Batch, change: FileChange, offset: int) -> FileDiff:
    change, page, size = with_line_counts(batch, change), list[DiffLine](), 0
    for line in (
        islice(_lines(batch, change), offset, None)
        if not change.binary and change.old_id != change.new_id
        else ()
    ):
        if len(page) >= _PAGE_LINES or size > _PAGE_BYTES:
            return FileDiff(change, tuple(page), offset + len(page))
        page.append(line)
        size += len(line.text)
    return FileDiff(change, tuple(page), None)


def _lines(batch: Batch, change: FileChange) -> Iterator[DiffLine]:
    old, new = (split_lines(read_text(batch, oid) or b"") for oid in (change.old_id, change.new_id))

    def line(kind: str, old_place: int | None, new_place: int | None, text: bytes) -> DiffLine:
        numbers = (None if place is None else place + 1 for place in (old_place, new_place))
        return DiffLine(kind, next(numbers), next(numbers), text[:_LONGEST_LINE], len(text) > _LONGEST_LINE)

    for group in matcher(old, new).get_grouped_opcodes(3):
        yield line("hunk", group[0][1], group[0][3], b"")
        for kind, old_start, old_end, new_start, new_end in group:
            if kind == "equal":
                yield from (
                    line("same", at, new_start + at - old_start, old[at]) for at in range(old_start, old_end)
                )
            else:
                yield from (line("removed", at, None, old[at]) for at in range(old_start, old_end))
                yield from (line("added", None, at, new[at]) for at in range(new_start, new_end))
