"""Whoever runs a command: their folder, variables and streams, and how errors reach them."""

from __future__ import annotations

import json
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from typing import BinaryIO, Literal

from .._debug import suppress
from .._errors import ConflictError, NotFoundError, RewindError, StalePlanError, storage_error
from .._locate import nearest_workspace
from .._message import Message
from .._model.documents import as_json
from .._model.listener import Listener
from .._model.sessions import SessionName
from .._service.workspace import Opener, ServedWorkspace, open_workspace
from .._settings import Settings, mistyped_variables
from .._system.own_files import may_depend_on_process
from .._text import printable

DONE, ERROR, USAGE, INCOMPLETE, CONFLICT = range(5)
"""The exit statuses."""


class UsageError(Exception):
    """The arguments make no sense. Raised before anything is changed; the command line adds the usage."""


class Caller(Listener, ABC):
    """Commands use these in place of the process's own, so that a resident process can run them for a client."""

    def __init__(
        self,
        environ: Mapping[str, str],
        cwd: str,
        stdin: BinaryIO,
        stdout: BinaryIO,
        stderr: BinaryIO,
        *,
        token: str = "",
        started: float = 0,
    ) -> None:
        self.environ = environ
        self.cwd = cwd
        """Empty if the folder no longer exists."""
        self.stdin = stdin
        self.stdout = stdout
        self.stderr = stderr
        self.token = token
        """Names this run, so that it records nothing twice even if two processes each carry it out."""
        self.started = started or time.time()
        self.opener: Opener = ServedWorkspace
        self.directory: str | None = None
        """The value of -C."""
        self.wants_json = False
        self.finds: Literal["folder", "checkpoint", "turn"] = "checkpoint"
        """Whether `workspace` is the folder's, or the project's top where that has the newer checkpoint or turn."""
        self.is_gone: Callable[[], bool] = lambda: False
        """Whether the process that waits for the result has ended, where that is another than this one."""
        self.held = ExitStack()
        """Gives back the workspace."""
        self._session_names: dict[str, SessionName] = {}

    @property
    @abstractmethod
    def is_interactive(self) -> bool:
        """Whether someone can answer questions. Ask it before anything is changed."""

    @abstractmethod
    def confirm(self, question: str, *, default: bool = False) -> bool: ...

    @abstractmethod
    def ask_number(self, highest: int) -> int:
        """A number from 1 to `highest`."""

    @abstractmethod
    def ask(self, question: str) -> str:
        """One line of text."""

    def show_patch(self, lines: Iterable[bytes], *, is_question: bool = False) -> None:
        """Exact bytes, to stdout. A caller with a terminal makes them safe for it."""
        self.stdout.writelines(lines)

    def open_file(self, typed: str) -> BinaryIO:
        return open(self.path(typed), "rb")

    @cached_property
    def settings(self) -> Settings:
        for name, likely in mistyped_variables(self.environ).items():
            template = "{name} is not a setting, and has no effect. Did you mean {likely}?"
            self.notice(Message("mistyped-variable", template, name=name, likely=likely))
        return Settings.load(self.environ)

    @cached_property
    def here(self) -> str:
        """Where relative paths start. As in git, -C moves it."""
        if not self.cwd and not os.path.isabs(self.directory or ""):
            raise NotFoundError(
                Message("current-folder-gone", "The current folder no longer exists."),
                "Change to another, or pass -C with a full path.",
            )
        return os.path.join(self.cwd, self.directory) if self.directory else self.cwd

    @cached_property
    def workspace(self) -> ServedWorkspace:
        ledger = self.settings.ledger
        if self.finds == "folder":
            root = self.here if self.directory else nearest_workspace(self.here, ledger)
        else:
            from .._service.following import workspace_for_command  # a checkpoint does not need it

            is_named = self.directory is not None
            root = workspace_for_command(
                self.here, self.settings, is_named=is_named, by_turns=self.finds == "turn"
            )
        return self.held.enter_context(self.opened(root))

    def opened(self, root: str) -> AbstractContextManager[ServedWorkspace]:
        return open_workspace(self.opener, root, self.settings, self, self.token)

    @property
    def background_environ(self) -> dict[str, str]:
        """The variables for a process that outlives this run, and so does not stay in its folder."""
        environ = dict(self.environ)
        log = environ.pop("REWIND_LOG", "")
        if log and not may_depend_on_process(os.path.join(self.cwd, log)):
            environ["REWIND_LOG"] = os.path.join(self.cwd, log)
        return environ

    def path(self, typed: str) -> str:
        return os.path.join(self.here, typed) if typed else typed

    def session(self, typed: str | None) -> str | None:
        """The id of the session to look at or restore. What is typed may also be a host, or part of a title."""
        return self.workspace.find_session(typed).id if typed else self.session_id(typed)

    def session_id(self, typed: str | None) -> str | None:
        """For recording, where a name that is not known begins a new session."""
        if typed is not None:
            return typed
        return self.environ.get("REWIND_SESSION") or None

    def session_name(self, session: str) -> str:
        """What to call the session with this id."""
        if session not in self._session_names:
            self._session_names[session] = SessionName(session)
            with suppress(RewindError):
                if (found := self.workspace.find_session(session)).id == session:
                    self._session_names[session] = found
        return str(self._session_names[session])

    def start_gc_if_due(self) -> None:
        self.workspace.start_gc_if_due(self.background_environ)

    def say(self, text: str = "") -> None:
        """Write a line to stdout. `text` must already be safe for a terminal."""
        self._write(self.stdout, text)

    def tell(self, text: str) -> None:
        """The same, to stderr."""
        self._write(self.stderr, text)

    def show(self, lines: list[str]) -> None:
        """Write to stderr what a question is about, all of it."""
        self.tell("\n".join(lines))

    def emit(self, result: object, render: Callable[[], object]) -> None:
        """Print `result` as JSON if that was asked for, and else call `render`."""
        if self.wants_json:
            self.say(json.dumps(as_json(result)))
        else:
            render()

    def notice(self, text: str) -> None:
        self.tell(f"rewind: {printable(text)}")

    def report(self, error: RewindError, document: object = None) -> None:
        self.notice(error.message)
        if error.hint:
            self.tell(printable(error.hint))
        if self.wants_json:
            self.say(json.dumps(as_json(document or {}) | {"error": as_json(error)}))

    def exit_status_of(self, command: Callable[[], int]) -> int:
        """Run a command. This is the one place where its errors become messages and exit statuses."""
        try:
            status = command()
            self.stdout.flush()
        except ConflictError as error:
            self.report(error, error.plan)
            return CONFLICT
        except RewindError as error:
            self.report(error)
            return CONFLICT if isinstance(error, StalePlanError) else ERROR
        except BrokenPipeError:
            raise
        except OSError as error:
            self.report(storage_error(error))
            return ERROR
        return status

    def _write(self, stream: BinaryIO, text: str) -> None:
        stream.write(text.encode("utf-8", "backslashreplace") + b"\n")
        if stream is self.stderr or stream.isatty():
            stream.flush()
