"""What rewind needs from a host."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Literal, NamedTuple

from .._errors import InvalidInputError
from .._message import Message
from .._model.forks import Conversation, ConversationForker, ForkPoint
from .._model.sessions import SessionInfo
from .._settings import Settings
from .._system.places import home_folder
from . import NAMES

Payload = Mapping[str, Any]
Environ = Mapping[str, str]

FOLDER_DETAIL = "folder"
"""The key in a turn's details for the agent's folder, if that is not the workspace's top."""


@dataclass(frozen=True, kw_only=True)
class HostEvent:
    kind: Literal["begin", "continue", "before", "ask", "after", "end", "close", "describe"]
    """`begin` and `end` are a turn's; `before` and `after` are a tool's. `continue` is a prompt that no user typed.

    `ask`: a tool awaits approval. `close` ends a turn only if one is open. `describe` only gives `info`.
    """
    folder: str
    """Where the agent was started."""
    session: str
    cwd: str = ""
    """Where it is working now, if the host tells."""
    prompt: str = ""
    is_typed: bool = False
    """Whether the user typed the prompt. Only such a prompt can be a command of ours."""
    takes_note: bool = False
    """Whether a prompt that cannot be a command goes to the session's own model, and so may carry a note."""
    message_id: str = ""
    number: int = 0
    tool: str = ""
    call: str = ""
    paths: tuple[str, ...] = ()
    command: str = ""
    """The text that a shell tool runs. It starts in `cwd`."""
    dialect: Literal["posix", "powershell"] = "posix"
    details: Mapping[str, str] = field(default_factory=dict)
    info: SessionInfo = field(default_factory=SessionInfo)
    in_background: bool = False
    """Whether the agent may go on writing after the turn's end."""
    background_command: str = ""
    """After a tool: an id for its command, if that goes on running."""
    background_commands: tuple[str, ...] | None = None
    """At an end: the ids of those that are running still, if the host tells."""
    is_late: bool = False
    """Whether the turn or tool may really have ended some time before this event."""
    is_interrupted: bool = False
    """Whether the turn was cut short, and with it the tools that were running."""
    tool_seconds: float | None = None
    """How long the tool ran, without the wait for approval."""
    pid: int | None = None


class Reply(NamedTuple):
    """What a hook has to say. At most one is set."""

    answer: str = ""
    """To a typed command. The user sees it, and the model gets neither it nor the command."""
    note: str = ""
    """For the model, with the prompt."""
    notice: str = ""
    """For the user, at a turn's end."""


@dataclass(frozen=True)
class Setup:
    """Where to install."""

    settings: Settings
    environ: Environ
    program: str
    project: str | None = None

    def folder(self, variable: str, *default: str) -> str:
        """The folder that an environment variable names, or else `default` under the home folder."""
        return self.environ.get(variable) or os.path.join(self.settings.home, *default)


class FileEdit(NamedTuple):
    """A file's content before and after an install or uninstall. None stands for no file."""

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

    def is_sender(self, payload: Payload, environ: Environ) -> bool:
        """False if the payload is from another program, which has borrowed this host's settings."""
        return True

    @abstractmethod
    def events(self, payload: Payload, environ: Environ) -> list[HostEvent]:
        """What one hook call means. Unknown events and fields mean nothing."""

    def output(self, payload: Payload, reply: Reply) -> dict[str, Any] | None:
        """The reply as this host takes it from a hook; None if it has no way. This form is for our own plugins."""
        return {name: value for name, value in reply._asdict().items() if value}

    @abstractmethod
    def edits(self, setup: Setup, *, install: bool) -> list[FileEdit]:
        """Every file that installing or uninstalling concerns, whether it would change or not."""

    @abstractmethod
    def fork(self, point: ForkPoint, environ: Environ) -> Conversation:
        """A new conversation that ends at `point`. The original is left as it is."""

    def approval(self, setup: Setup) -> bool | None:
        """Whether the user has approved the hooks; None where the host does not ask."""
        return None

    def disabled_remedy(self, setup: Setup) -> str | None:
        """What to do, if one of the host's settings turns all hooks off."""
        return None


def host_named(name: str) -> Host:
    if name not in NAMES:
        raise InvalidInputError(
            Message("unknown-host", "There is no host {host!r}.", host=name),
            f"The hosts are: {', '.join(NAMES)}.",
        )
    host: Host = import_module(f"{__package__}.{name.replace('-', '_')}").HOST
    return host


def host_forker(environ: Environ) -> ConversationForker:
    """Forks with whichever host recorded the turn."""

    def fork(point: ForkPoint) -> Conversation | None:
        if point.host not in NAMES:
            return None
        conversation = host_named(point.host).fork(point, environ)
        folder = agents_folder(point)
        return conversation if folder == point.workspace else replace(conversation, open_folder=folder)

    return fork


def agents_folder(point: ForkPoint) -> str:
    """Where the agent was when the turn began. Hosts keep a conversation with its folder."""
    folder = os.path.normpath(os.path.join(point.workspace, point.details.get(FOLDER_DETAIL, "")))
    return folder if os.path.isdir(folder) else point.workspace


def text(payload: object, *keys: str, required: bool = False) -> str:
    """The text at a path of keys; empty if anything else is there."""
    for key in keys:
        payload = payload.get(key) if isinstance(payload, dict) else None
    if required and not (isinstance(payload, str) and payload):
        raise InvalidInputError(
            Message("hook-field-missing", "The hook's payload has no {field}.", field=".".join(keys)),
            "Run `rewind doctor`.",
        )
    return payload if isinstance(payload, str) else ""


def paths_in(folder: str, *paths: str) -> tuple[str, ...]:
    """The paths that a tool names, taken from its working folder. Empty ones are left out."""
    return tuple(os.path.join(folder, path) for path in paths if path)


def under_home(environ: Environ, variable: str, *default: str) -> str:
    """The folder that an environment variable names, or else `default` under the home folder."""
    return environ.get(variable) or os.path.join(home_folder(environ), *default)


def without_notes(event: HostEvent, places: list[str]) -> list[HostEvent]:
    """Leave out what a tool writes to `places`, where its host keeps plans and memory.

    A tool that writes nothing else is no event. A place in which the agent was started is a project like any other.
    """
    if not event.paths:
        return [event]
    places = [place for place in places if not _is_within(event.folder, place)]
    kept = [path for path in event.paths if not any(_is_within(path, place) for place in places)]
    return [replace(event, paths=tuple(kept))] if kept else []


def _is_within(path: str, place: str) -> bool:
    return (os.path.abspath(path) + os.sep).startswith(os.path.abspath(place) + os.sep)
