"""What hosts report, and what was seen on the disk at that moment."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct, field

from .._model.sessions import SessionInfo
from .._state.entries import State
from .records import Session, Tool


class Relative(Struct, frozen=True):
    """One session of a lineage."""

    session: Session
    parents_later_turns: frozenset[str]
    """Those that its parent took after the fork."""


class Visit(Struct, frozen=True, kw_only=True):
    """A turn that is recorded in its own workspace, and goes on in another."""

    home: bytes
    checkpoint: str
    number: int
    prompt: str
    message_id: str
    lineage: tuple[Relative, ...]
    """The root first."""


class Event(Struct, frozen=True, kw_only=True):
    session: str
    message_id: str = ""
    info: SessionInfo | None = None
    reports_tools: bool = False
    deadline: float | None = None
    """When the host stops waiting. A later snapshot would no longer show the state before its work."""
    sent: float | None = None
    """When the work that it reports had ended."""
    is_late: bool = False
    """The work may have ended long before the snapshot."""
    visit: Visit | None = None


class Begin(Event, frozen=True, kw_only=True):
    prompt: str = ""
    seq: int | None = None
    number: int = 0
    continues: bool = False
    process: str = ""
    details: Mapping[str, str] = field(default_factory=dict)


class Step(Event, frozen=True, kw_only=True):
    tool: Tool
    after: bool = False
    ran_since: float | None = None
    background_command: str = ""


class End(Event, frozen=True, kw_only=True):
    in_background: bool = False
    interrupted: bool = False
    """The turn was cut short, and with it the tools that were running."""
    background_commands: tuple[str, ...] | None = None
    """Those that are running still; None if the host does not tell."""


class Missed(Struct, frozen=True, kw_only=True):
    """An event that could not be recorded when it came. A full disk leaves only the first six fields."""

    name: str
    kind: str
    """`turn`, `step` or `end`."""
    session_key: str
    reports_tools: bool
    cause: str
    time: float
    session: str = ""
    message_id: str = ""
    prompt: str = ""
    token: str = ""
    checkpoint: str = ""
    """The id that its turn has in the session's own workspace."""
    process: str = ""
    starts: Tool | None = None
    """For a step before a tool."""


class Observation(Struct, frozen=True, kw_only=True):
    """One snapshot of the workspace."""

    seed: str
    """Random. The ids of its checkpoints are made from it."""
    time: float
    state: State
    uptime: float = 0
    files: int = 0
    size: int = 0
    skipped: str = ""
    git_head: str = ""
    folder_id: str = ""


class Evidence(Protocol):
    """Questions about files that only some events raise, and that cost too much to answer beforehand."""

    def has_changed(self, before: State, after: State, paths: list[bytes]) -> bool: ...

    def change_times(self, before: State, after: State) -> dict[bytes, float]:
        """For each path that differs, when it last changed on the disk."""
