"""Following a file's lines through its changes."""

from __future__ import annotations

from collections.abc import Sequence

from .._diff.blobs import read_text
from .._diff.lines import hunks, split_lines
from .._sessions.line_authors import Authors, LineAuthors
from .._sessions.path_history import PathChange
from .._state.entries import Entry, is_unknown
from .._store.batch import Batch


def line_authors(
    batch: Batch, first: Entry | None, history: Sequence[PathChange]
) -> Authors[PathChange | None]:
    """The change behind each line of the last version. None stands for a line that was there at first."""
    text = _text(batch, first)
    tracker = LineAuthors[PathChange | None](_version(first), split_lines(text), None)
    for change in history:
        old_text, text = text, _text(batch, change.after)
        # A file that only came to be covered was not written then.
        author = None if is_unknown(change.before) else change
        tracker.advance(
            _version(change.after),
            split_lines(text),
            list(hunks(old_text, text)),
            author,
            is_restore=change.restoration is not None,
        )
    return tracker.authors


def _version(entry: Entry | None) -> str:
    return entry.oid if entry else ""


def _text(batch: Batch, entry: Entry | None) -> bytes:
    return read_text(batch, _version(entry)) or b""
