"""The caller of a command that runs in its own process, and so may have a terminal."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from typing import Any, BinaryIO

import click

from .._commands.caller import Caller

_QUIET_SECONDS = 0.5


class App(Caller):
    """Adds questions, colour and a progress bar."""

    _stage: str = ""
    _stage_began: float = 0
    _bar: Any = None

    @cached_property
    def _bars(self) -> ExitStack:
        return ExitStack()

    @property
    def is_interactive(self) -> bool:
        return self.stdin.isatty() and self.stderr.isatty()

    def confirm(self, question: str, *, default: bool = False) -> bool:
        return click.confirm(question, default=default, err=True)

    def show(self, lines: list[str]) -> None:
        """More than a screenful goes through the pager, so that its start cannot scroll by unseen."""
        has_screen = self.is_interactive and self.stdout.isatty() and bool(self.environ.get("TERM"))
        rows = os.get_terminal_size(self.stdout.fileno()).lines if has_screen else 0
        if 0 < rows <= len(lines) and not self.wants_json:
            self.page(lines)
        else:
            super().show(lines)

    def page(self, lines: Iterable[str]) -> None:
        self.end_progress()
        os.environ.setdefault("LESS", "-FRX")  # as git does: short output needs no key
        click.echo_via_pager((line + "\n" for line in lines), color=self.has_colour)

    def ask(self, question: str) -> str:
        answer: str = click.prompt(question, default="", show_default=False, prompt_suffix=" ", err=True)
        return answer

    def show_patch(self, lines: Iterable[bytes], *, is_question: bool = False) -> None:
        """What a question is about goes to stderr, and never through the pager."""
        from . import diffs

        if is_question:
            self.tell("\n".join(diffs.readable_patch(lines, colour=self.has_colour)))
        elif self.stdout.isatty():
            diffs.page(self, diffs.readable_patch(lines, colour=self.has_colour))
        else:
            super().show_patch(lines)

    def ask_number(self, highest: int) -> int:
        number: int = click.prompt("Number", type=click.IntRange(1, highest), err=True)
        return number

    @property
    def has_colour(self) -> bool:
        is_unwanted = bool(self.environ.get("NO_COLOR")) or self.environ.get("TERM") == "dumb"
        return self.stdout.isatty() and not is_unwanted

    def styled(self, text: str, **style: Any) -> str:
        return click.style(text, **style) if self.has_colour else text

    def progress(self, stage: str, done: int, total: int) -> None:
        """A bar appears only once a stage has taken a while."""
        if stage != self._stage:
            if self._bar:
                self._bar.update(100)
            self.end_progress()
            self._stage = stage
            self._stage_began = time.time()
        if not self._bar:
            if time.time() - self._stage_began < _QUIET_SECONDS or done >= total or not self.stderr.isatty():
                return
            self._bar = self._bars.enter_context(click.progressbar(length=100, label=stage, file=sys.stderr))
        advance = 100 * done // total - self._bar.pos
        if advance:
            self._bar.update(advance)

    def end_progress(self) -> None:
        self._bars.close()
        self._bar = None
        self._stage = ""

    def _write(self, stream: BinaryIO, text: str) -> None:
        self.end_progress()
        super()._write(stream, text)
