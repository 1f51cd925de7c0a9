"""Differences as text."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

import click

from .._model import Diff, FileChange
from .._text import counted, printable
from .app import App

_LETTERS = {"added": "A", "deleted": "D", "modified": "M", "renamed": "R", "retyped": "T"}
_BAR_WIDTH = 40


def name_status(diff: Diff) -> Iterator[str]:
    for change in diff.files:
        old = f"{change.similarity:03}\t{printable(change.old_path or b'')}" if change.similarity else ""
        yield f"{_LETTERS[change.status]}{old}\t{printable(change.path)}"


def stat(app: App, diff: Diff) -> Iterator[str]:
    def name(change: FileChange) -> str:
        return (f"{printable(change.old_path or b'')} => " if change.similarity else "") + printable(
            change.path
        )

    if not diff.files:
        return
    counts = [(change.added or 0, change.removed or 0) for change in diff.files]
    width = min(max(len(name(change)) for change in diff.files), 60)
    scale = min(1.0, _BAR_WIDTH / max(1, *map(sum, counts)))
    for change, (added, removed) in zip(diff.files, counts, strict=True):
        plus, minus = (max(round(count * scale), min(count, 1)) for count in (added, removed))
        amount = "  Bin " if change.binary else f"{added + removed:5} "
        amount += app.styled("+" * plus, fg="green") + app.styled("-" * minus, fg="red")
        if change.old_mode and change.new_mode and change.old_mode != change.new_mode:
            amount += f" mode {change.old_mode} => {change.new_mode}"
        yield f" {name(change):<{width}} |{amount}".rstrip()
    added, removed = map(sum, zip(*counts, strict=True))
    lines = f"{counted(added, 'insertion')}(+), {counted(removed, 'deletion')}(-)"
    yield f" {counted(len(counts), 'file')} changed, {lines}"


def readable_patch(lines: Iterable[bytes], *, colour: bool) -> Iterator[str]:
    """A patch for the eye: nothing in a file's text can act on the terminal."""
    in_header = False
    for line in lines:
        in_header = line.startswith(b"diff --git ") or (in_header and not line.startswith(b"@@"))
        text = printable(line.removesuffix(b"\n"), keep="\t")
        tint = None if in_header else {b"+": "green", b"-": "red", b"@": "cyan"}.get(line[:1])
        yield click.style(text, fg=tint, bold=in_header or None) if colour and (tint or in_header) else text


def page(app: App, lines: Iterator[str]) -> None:
    if not app.stdout.isatty():
        for line in lines:
            app.say(line)
    elif (first := next(lines, None)) is not None:
        from itertools import chain

        app.end_progress()
        os.environ.setdefault("LESS", "-FRX")  # as git does: short output needs no key
        click.echo_via_pager((line + "\n" for line in chain([first], lines)), color=app.has_colour)
