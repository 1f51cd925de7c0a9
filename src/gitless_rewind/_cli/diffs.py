"""Differences as text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from .._model.diffs import Diff, FileChange
from .._text import counted, printable

if TYPE_CHECKING:
    from .app import App

_LETTERS = {"added": "A", "deleted": "D", "modified": "M", "renamed": "R", "retyped": "T"}
_TINTS = {b"+": "green", b"-": "red", b"@": "cyan"}
_BAR_WIDTH = 40


def name_status(diff: Diff) -> Iterator[str]:
    for change in diff.files:
        old = f"{change.similarity:03}\t{printable(change.old_path or b'')}" if change.similarity else ""
        yield f"{_LETTERS[change.status]}{old}\t{printable(change.path)}"


def stat(app: App, diff: Diff) -> Iterator[str]:
    if not diff.files:
        return
    width = min(max(len(_stat_name(change)) for change in diff.files), 60)
    most_lines = max((change.added or 0) + (change.removed or 0) for change in diff.files)
    scale = min(1.0, _BAR_WIDTH / max(1, most_lines))
    for change in diff.files:
        yield f" {_stat_name(change):<{width}} |{_stat_amount(app, change, scale)}".rstrip()
    added = sum(change.added or 0 for change in diff.files)
    removed = sum(change.removed or 0 for change in diff.files)
    lines = f"{counted(added, 'insertion')}(+), {counted(removed, 'deletion')}(-)"
    yield f" {counted(len(diff.files), 'file')} changed, {lines}"


def _stat_name(change: FileChange) -> str:
    if change.similarity:
        return f"{printable(change.old_path or b'')} => {printable(change.path)}"
    return printable(change.path)


def _stat_amount(app: App, change: FileChange, scale: float) -> str:
    added = change.added or 0
    removed = change.removed or 0
    amount = "  Bin " if change.binary else f"{added + removed:5} "
    amount += app.styled("+" * _bar_length(added, scale), fg="green")
    amount += app.styled("-" * _bar_length(removed, scale), fg="red")
    if change.old_mode and change.new_mode and change.old_mode != change.new_mode:
        amount += f" mode {change.old_mode} => {change.new_mode}"
    return amount


def _bar_length(lines: int, scale: float) -> int:
    return max(round(lines * scale), 1) if lines else 0


def readable_patch(lines: Iterable[bytes], *, colour: bool) -> Iterator[str]:
    """A patch for the eye: nothing in a file's text can act on the terminal."""
    in_header = False
    for line in lines:
        if line.startswith(b"diff --git "):
            in_header = True
        elif line.startswith(b"@@"):
            in_header = False
        text = printable(line.removesuffix(b"\n"), keep="\t")
        if colour and in_header:
            yield click.style(text, bold=True)
        elif colour and line[:1] in _TINTS:
            yield click.style(text, fg=_TINTS[line[:1]])
        else:
            yield text


def page(app: App, lines: Iterator[str]) -> None:
    if not app.stdout.isatty():
        for line in lines:
            app.say(line)
    elif (first := next(lines, None)) is not None:
        from itertools import chain

        app.page(chain([first], lines))
