"""One file's difference as numbered lines, a page at a time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from .._errors import NotFoundError
from .._message import Message
from .._model.diffs import DiffLine, FileChange, FileDiff
from .._store.batch import Batch
from .blobs import read_text
from .files import with_line_counts
from .unified import Row, sections

_PAGE_LINES = 2000
_PAGE_BYTES = 512 * 1024
_LONGEST_LINE = 2000


def file_diff(batch: Batch, change: FileChange, offset: int) -> FileDiff:
    change = with_line_counts(batch, change)
    if change.binary or change.old_id == change.new_id:
        return FileDiff(change, (), None)
    page: list[DiffLine] = []
    page_bytes = 0
    for row in islice(_rows(batch, change), offset, None):
        if len(page) >= _PAGE_LINES or page_bytes > _PAGE_BYTES:
            return FileDiff(change, tuple(page), offset + len(page))
        shown = _cut(row.text)
        page.append(DiffLine(row.kind, row.old, row.new, shown, len(shown) < len(row.text)))
        page_bytes += len(shown)
    return FileDiff(change, tuple(page), None)


def not_in_diff(path: bytes) -> NotFoundError:
    message = Message("file-does-not-differ", "No file {path} differs between these two.", path=path)
    return NotFoundError(message, "Choose one from the diff.")


def _cut(text: bytes) -> bytes:
    """Between two characters. In UTF-8 each has up to three bytes after its first, of the form 10xxxxxx."""
    end = _LONGEST_LINE
    while _LONGEST_LINE - 3 < end < len(text) and text[end] >> 6 == 0b10:
        end -= 1
    return text[:end]


def _rows(batch: Batch, change: FileChange) -> Iterator[Row]:
    old = read_text(batch, change.old_id) or b""
    new = read_text(batch, change.new_id) or b""
    for section in sections(old, new):
        yield Row("hunk", section.span.old_start + 1, section.span.new_start + 1, b"")
        yield from section.rows
