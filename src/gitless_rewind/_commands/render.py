"""Pieces of text that several commands print."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime

from .._model import Change, Checkpoint, PathNote
from .._state.entries import explain
from .._text import byte_size, counted, printable

_MOST_ROWS = 40


def local_time(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S")


def size_of(checkpoint: Checkpoint) -> str:
    return f"{counted(checkpoint.files, 'file')}, {byte_size(checkpoint.bytes)}"


def print_rows(write: Callable[[str], None], rows: Sequence[str], *, everything: bool = False) -> None:
    for row in rows if everything else rows[:_MOST_ROWS]:
        write("  " + row)
    if not everything and len(rows) > _MOST_ROWS:
        write(f"  … and {len(rows) - _MOST_ROWS:,} more (--json lists all)")


def print_notes(write: Callable[[str], None], heading: str, notes: Sequence[PathNote]) -> None:
    if notes:
        write(heading)
        print_rows(write, [f"{printable(note.path)} ({printable(explain(note.reason))})" for note in notes])


def change_row(change: Change) -> str:
    return f"{change.action:<7} {printable(change.path)}"
