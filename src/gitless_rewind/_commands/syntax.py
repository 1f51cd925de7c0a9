"""How a command's arguments are declared. Both click's commands and the strict parser are made from these."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, Protocol

from msgspec import Struct

from .caller import Caller

LARGEST_NUMBER = 2**53 - 1


class Command(Protocol):
    """A parsed command."""

    def run(self, caller: Caller) -> int:
        """Carry it out, print the result, and give the exit status."""


class Option(Struct, frozen=True):
    names: str
    """With spaces between them, and the long one last: `-n --dry-run`."""
    help: str
    kind: Literal["flag", "text", "texts", "number", "choice", "choices"] = "flag"
    """A number is whole, from 0 to LARGEST_NUMBER. Those of kinds `texts` and `choices` may be repeated."""
    metavar: str | None = None
    default: str | None = None
    """Of an option that takes a value. A flag is False by default."""
    choices: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """The name under which `Syntax.build` gets its value: `dry_run`."""
        return self.names.split()[-1].removeprefix("--").replace("-", "_")


class Syntax(Struct, frozen=True):
    """Every command declared like this also takes --json."""

    name: str
    """As typed: `turn begin`."""
    help: str
    build: Callable[..., Command]
    """Gets each option by its key and, where they are taken, `checkpoint` and `paths`."""
    options: tuple[Option, ...]
    takes_checkpoint: bool = False
    takes_paths: bool = False


SESSION = Option(
    "--session",
    "A session's id, a host's name, or part of a title; by default REWIND_SESSION, else the checkpoint's own "
    "session or the latest.",
    "text",
    "NAME",
)
SESSION_ID = Option("--session", "The session's id; by default REWIND_SESSION.", "text", "ID")
