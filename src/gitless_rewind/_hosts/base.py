"""What rewind needs from a host."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal, NamedTuple

from .._errors import InvalidInputError
from .._model import Conversation, ConversationForker, ForkPoint, SessionInfo
from .._settings import Settings
from .._text import one_line
from . import NAMES

Payload = Mapping[str, Any]
Environ = Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class HostEvent:
    kind: Literal["begin", "continue", "before", "ask", "after", "end", "close", "describe"]
    """`continue` is a prompt that no user typed. `ask` awaits approval. `close` ends a turn only if one is open."""
    folder: str
    session: str
    prompt: str = ""
    message_id: str = ""
    number: int = 0
    tool: str = ""
    call: str = ""
    paths: tuple[str, ...] = ()
    details: Mapping[str, str] = field(default_factory=dict)
    info: SessionInfo = field(default_factory=SessionInfo)
    in_background: bool = False
    is_late: bool = False
    tool_seconds: float | None = None
    """How long the tool ran, without the wait for approval."""
    pid: int | None = None


@dataclass(frozen=True)
class Setup:
    """Where to install."""

    settings: Settings
    environ: Environ
    program: str
    project: str | None = None

    def folder(self, variable: str, *default: str) -> str:
        return self.environ.get(variable) or os.path.join(self.settings.home, *default)


class FileEdit(NamedTuple):
    """None stands for no file."""

    path: str
    old: bytes | None
    new: bytes | None
    is_ours: bool = False
    """A whole file of rewind's own, whose text is of no interest to the user."""


class Host(ABC):
    name: str
    program: str
    has_project_settings = True
    after_install = "Restart it, if it is running."

    @abstractmethod
    def events(self, payload: Payload, environ: Environ) -> list[HostEvent]:
        """What one hook call means. Unknown events and fields mean nothing."""

    @abstractmethod
    def edits(self, setup: Setup, *, install: bool) -> list[FileEdit]:
        """Every file that installing or uninstalling concerns, whether it would change or not."""

    @abstractmethod
    def fork(self, point: ForkPoint, environ: Environ) -> Conversation:
        """A new conversation that ends at `point`. The original is left as it is."""

    def approval(self, setup: Setup) -> bool | None:
        """Whether the user has approved the hooks; None where the host does not ask."""
        return None

    def hindrance(self, setup: Setup) -> str | None:
        """The remedy, where a setting turns all hooks off."""
        return None


def host_named(name: str) -> Host:
    if name not in NAMES:
        raise InvalidInputError(
            f"There is no host {one_line(name)!r}.", f"The hosts are: {', '.join(NAMES)}."
        )
    host: Host = import_module(f"{__package__}.{name.replace('-', '_')}").HOST
    return host


def host_forker(environ: Environ) -> ConversationForker:
    return lambda point: host_named(point.host).fork(point, environ) if point.host in NAMES else None


def text(payload: object, *keys: str, required: bool = False) -> str:
    """The text at a path of keys; empty if anything else is there."""
    for key in keys:
        payload = payload.get(key) if isinstance(payload, dict) else None
    if required and not (isinstance(payload, str) and payload):
        raise InvalidInputError(f"The hook's payload has no {'.'.join(keys)}.", "Run `rewind doctor`.")
    return payload if isinstance(payload, str) else ""
