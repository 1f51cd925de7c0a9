"""Running a command in this process. `snap`, `turn` and hooks mostly need no terminal, and so do without click."""

from __future__ import annotations

import io
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import BinaryIO, TextIO, TypeVar

from msgspec import Struct

from .._capture.head_start import HeadStart
from .._commands.caller import ERROR, Caller, UsageError
from .._commands.parser import NotUnderstoodError, parse
from .._commands.record import RecordCommand
from .._commands.syntax import Command
from .._debug import suppress
from .._service.workspace import with_head_start

STOPPED = 130
"""A shell's exit status for Ctrl-C."""

AnyCaller = TypeVar("AnyCaller", bound=Caller)


class Run(Struct, frozen=True):
    arguments: list[str]
    stdin: bytes | None
    """Input that was already read."""
    token: str
    started: float
    deadline: float | None
    """Set where a resident process failed to finish."""
    head_start: HeadStart | None = None


class _Script(Caller):
    """No one is there to answer."""

    @property
    def is_interactive(self) -> bool:
        return False

    def confirm(self, question: str, *, default: bool = False) -> bool:
        raise UsageError(question)

    def ask_number(self, highest: int) -> int:
        raise UsageError("There is no terminal to ask at.")

    def ask(self, question: str) -> str:
        raise UsageError(question)


def run_plainly(run: Run) -> int | None:
    """For `snap`, `turn` or `hook`. None, with nothing done, leaves it to click, which also explains mistakes."""
    try:
        parsed = parse(run.arguments)
    except NotUnderstoodError:
        return None

    def carry_out(caller: Caller) -> int:
        caller.directory = parsed.directory
        caller.wants_json = parsed.wants_json
        return caller.exit_status_of(partial(_run_parsed, parsed.command, caller))

    try:
        return with_caller(_Script, run, carry_out)
    except UsageError:
        return None


def _run_parsed(command: Command, caller: Caller) -> int:
    if isinstance(command, RecordCommand):
        return command.run(caller)
    from .._commands.hook import HookCommand
    from .worker import run_hook

    assert isinstance(command, HookCommand)
    return run_hook(command, caller)


def with_caller(kind: type[AnyCaller], run: Run, work: Callable[[AnyCaller], int]) -> int:
    """Do the work for a caller that has this process's folder, variables and streams."""
    cwd = ""
    with suppress(OSError):
        cwd = os.getcwd()
    environ = dict(os.environ)
    if run.deadline is not None:  # the resident process may have hung with the store locked
        environ["REWIND_LOCK_TIMEOUT"] = f"{max(run.deadline - time.time() - 0.5, 0.05):.2f}"
    with open(os.devnull, "r+b") as null:
        caller = kind(
            environ,
            cwd,
            _bytes_of(sys.stdin, null) if run.stdin is None else io.BytesIO(run.stdin),
            _bytes_of(sys.stdout, null),
            _bytes_of(sys.stderr, null),
            token=run.token,
            started=run.started,
        )
        if run.head_start:
            caller.opener = partial(with_head_start, run.head_start)
        try:
            return work(caller)
        except KeyboardInterrupt:
            caller.tell("rewind: Stopped.")
            return STOPPED
        except BrokenPipeError:
            os.dup2(null.fileno(), sys.stdout.fileno())
            return ERROR
        finally:
            if run.head_start:
                run.head_start.close()


def _bytes_of(stream: TextIO | None, null: BinaryIO) -> BinaryIO:
    """Python gives None for a stream that was closed when it started."""
    return stream.buffer if stream else null
