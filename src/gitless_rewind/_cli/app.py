"""One run of the command: its surroundings, its output, and the options that commands share."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

import click

from .._errors import NotFoundError, RewindError
from .._failures import log_failure
from .._locate import nearest_workspace
from .._model import Listener, as_json
from .._settings import Settings, mistyped_variables
from .._text import printable
from .._upkeep.schedule import start_gc_if_due
from .._workspace import Workspace

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

DONE, ERROR, USAGE, INCOMPLETE, CONFLICT = range(5)
_QUIET_SECONDS = 0.5

Command = TypeVar("Command", bound=Callable[..., Any])


@dataclass
class App(Listener):
    """Commands use these in place of the process's own, so that a resident process can run them for a caller."""

    environ: Mapping[str, str]
    cwd: str
    stdin: BinaryIO
    stdout: BinaryIO
    stderr: BinaryIO
    open_workspace: Callable[[str, Settings, Listener], Workspace] = Workspace
    directory: str | None = None
    wants_json: bool = False
    token: str = ""
    """Names this run, so that it records nothing twice even if two processes each carry it out."""
    started: float = field(default_factory=time.time)
    _stage: str = ""
    _stage_began: float = 0
    _bar: Any = None
    _bars: ExitStack = field(default_factory=ExitStack)

    @cached_property
    def settings(self) -> Settings:
        for name, likely in mistyped_variables(self.environ).items():
            self.notice(f"{name} is not a setting, and has no effect. Did you mean {likely}?")
        return Settings.load(self.environ)

    @cached_property
    def here(self) -> str:
        """Where relative paths start. As in git, -C moves it."""
        if not self.cwd and not os.path.isabs(self.directory or ""):
            raise NotFoundError(
                "The current folder no longer exists.", "Change to another, or pass -C with a full path."
            )
        return os.path.join(self.cwd, self.directory) if self.directory else self.cwd

    @cached_property
    def workspace(self) -> Workspace:
        root = self.here if self.directory else nearest_workspace(self.here, self.settings.ledger)
        workspace = self.open_workspace(root, self.settings, self)
        if self.token:
            workspace._tokens = (f"{self.token}.{number}" for number in count())
        if not os.path.isdir(root) and not os.path.isdir(workspace.store):
            raise NotFoundError(f"There is no folder {root}.", "Check the path after -C.")
        return workspace

    def path(self, typed: str) -> str:
        return os.path.join(self.here, typed) if typed else typed

    def session(self, typed: str | None) -> str | None:
        return typed if typed is not None else self.environ.get("REWIND_SESSION") or None

    @property
    def is_interactive(self) -> bool:
        return self.stdin.isatty() and self.stderr.isatty()

    @property
    def has_colour(self) -> bool:
        return (
            self.stdout.isatty() and not self.environ.get("NO_COLOR") and self.environ.get("TERM") != "dumb"
        )

    def styled(self, text: str, **style: Any) -> str:
        return click.style(text, **style) if self.has_colour else text

    def say(self, text: str = "") -> None:
        """`text` must already be safe for a terminal."""
        self._write(self.stdout, text)

    def tell(self, text: str) -> None:
        self._write(self.stderr, text)

    def emit(self, result: object, render: Callable[[], object]) -> None:
        if self.wants_json:
            self.say(json.dumps(as_json(result)))
        else:
            render()

    def report(self, error: RewindError, document: object = None) -> None:
        self.tell(
            f"rewind: {printable(error.message)}" + (f"\n{printable(error.hint)}" if error.hint else "")
        )
        if self.wants_json:
            self.say(
                json.dumps(
                    as_json(document or {}) | {"error": {"message": error.message, "hint": error.hint}}
                )
            )

    def tidy_later(self) -> None:
        environ = {name: value for name, value in self.environ.items() if not name.startswith("_REWIND_")}
        start_gc_if_due(self.workspace._engine, environ)

    def remember_failure(self, error: RewindError) -> None:
        """For `status`, since whoever records a turn seldom shows its errors."""
        if "workspace" in vars(self):
            log_failure(self.settings.ledger, self.workspace.root, "snapshot", str(error))

    def notice(self, text: str) -> None:
        self.tell(f"rewind: {printable(text)}")

    def progress(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage:
            if self._bar:
                self._bar.update(100)
            self.end_progress()
            self._stage, self._stage_began = stage, time.time()
        if not self._bar:
            if time.time() - self._stage_began < _QUIET_SECONDS or done >= total or not self.stderr.isatty():
                return
            self._bar = self._bars.enter_context(click.progressbar(length=100, label=stage, file=sys.stderr))
        if step := 100 * done // total - self._bar.pos:
            self._bar.update(step)

    def end_progress(self) -> None:
        self._bars.close()
        self._bar, self._stage = None, ""

    def _write(self, stream: BinaryIO, text: str) -> None:
        self.end_progress()
        stream.write(text.encode("utf-8", "backslashreplace") + b"\n")
        if stream is self.stderr or stream.isatty():
            stream.flush()


def json_option(command: Command) -> Command:
    def remember(context: click.Context, _: click.Parameter, value: bool) -> None:
        if value and context.obj:
            context.obj.wants_json = True

    text = "Print one JSON document."
    return click.option(
        "--json", is_flag=True, expose_value=False, is_eager=True, callback=remember, help=text
    )(command)


def session_option(command: Command) -> Command:
    text = "The session; by default REWIND_SESSION, else the checkpoint's own or the latest."
    return click.option("--session", metavar="ID", help=text, shell_complete=_complete_session)(command)


def complete_checkpoint(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem

    from .._text import one_line

    rows = [("latest", "the newest checkpoint")]
    with suppress(RewindError):
        records = _completing(context).timeline(project=True, limit=50).records
        rows += [
            (row.id, one_line(row.label, 50)) for row in reversed(records) if row.kind not in ("step", "end")
        ]
    return [CompletionItem(value, help=label) for value, label in rows if value.startswith(typed)]


def _complete_session(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    with suppress(RewindError):
        ids = (branch.session for branch in _completing(context).timeline(project=True, limit=50).branches)
        # A shell would act on anything else in an id.
        return [
            name
            for name in ids
            if name.startswith(typed) and name.replace("-", "").replace("_", "").isalnum()
        ]
    return []


def _completing(context: click.Context) -> Workspace:
    directory = context.find_root().params.get("directory")
    return Workspace(directory) if directory else Workspace.containing(".")
