"""A thin client, as the commands in the resident process see it."""

from __future__ import annotations

import io
import os
from typing import BinaryIO

from .._commands.caller import Caller
from .._system.own_files import may_depend_on_process


class NeedsClientError(Exception):
    """Only the client's own process can do this. Raised before anything is changed, so it can start afresh."""


class RemoteCaller(Caller):
    has_terminal: bool

    def __init__(self, fields: list[bytes]) -> None:
        """`fields` are those that follow the arguments in `client.hand_over`'s message."""
        cwd, variables, stdin, token, started, has_terminal = fields
        environ = {}
        for line in variables.split(b"\0"):
            name, _, value = os.fsdecode(line).partition("=")
            environ[name] = value
        self._output = io.BytesIO()
        self._errors = io.BytesIO()
        super().__init__(
            environ,
            os.fsdecode(cwd),
            io.BytesIO(stdin),
            self._output,
            self._errors,
            token=token.decode(),
            started=float(started),
        )
        self.has_terminal = has_terminal == b"1"

    def printed(self) -> tuple[bytes, bytes]:
        """All that went to stdout, and to stderr."""
        return self._output.getvalue(), self._errors.getvalue()

    def check_debug_log(self) -> None:
        path = self.environ.get("REWIND_LOG")
        if path and may_depend_on_process(os.path.join(self.cwd, path)):
            raise NeedsClientError("REWIND_LOG may name a stream of the client's")

    @property
    def is_interactive(self) -> bool:
        if self.has_terminal:
            raise NeedsClientError("there is a question for the terminal")
        return False

    def confirm(self, question: str, *, default: bool = False) -> bool:
        raise NeedsClientError("there is a question for the terminal")

    def ask_number(self, highest: int) -> int:
        raise NeedsClientError("there is a question for the terminal")

    def ask(self, question: str) -> str:
        raise NeedsClientError("there is a question for the terminal")

    def open_file(self, typed: str) -> BinaryIO:
        if may_depend_on_process(self.path(typed)):
            raise NeedsClientError("the file may be a stream of the client's")
        return super().open_file(typed)
