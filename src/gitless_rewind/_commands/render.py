"""Pieces of text that several commands print."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from .._model.checkpoints import Checkpoint, PathNote
from .._state.entries import explain
from .._text import byte_size, counted, printable

if TYPE_CHECKING:
    from .._model.plans import Change

MOST_ROWS = 40
JSON_HAS_ALL = "--json lists all"


def local_time(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S")


def size_of(checkpoint: Checkpoint) -> str:
    return f"{counted(checkpoint.files, 'file')}, {byte_size(checkpoint.bytes)}"


def first_rows(rows: Sequence[str], most: int | None, rest: str = JSON_HAS_ALL) -> list[str]:
    """Indented. `rest` says where to see those past `most`."""
    lines = ["  " + row for row in rows[:most]]
    if len(lines) < len(rows):
        lines.append(f"  … and {len(rows) - len(lines):,} more ({rest})")
    return lines


def print_rows(write: Callable[[str], None], rows: Sequence[str], *, everything: bool = False) -> None:
    for line in first_rows(rows, None if everything else MOST_ROWS):
        write(line)


def print_notes(write: Callable[[str], None], heading: str, notes: Sequence[PathNote]) -> None:
    if notes:
        write(heading)
        print_rows(write, [note_row(note) for note in notes])


def note_row(note: PathNote) -> str:
    return f"{printable(note.path)} ({printable(explain(note.reason))})"


def change_row(change: Change) -> str:
    return f"{change.action:<7} {printable(change.path)}"
