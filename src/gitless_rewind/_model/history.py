"""Answers about the past: who wrote a line, what became of a file, which turn broke a check."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from .checkpoints import Checkpoint


@dataclass(frozen=True)
class BlameLine:
    number: int
    text: bytes
    origin: str
    """`agent`, `no-agent`, `uncertain`, or `before` recording began."""
    session: str | None = None
    turn: int | None = None
    checkpoint: str | None = None
    prompt: str | None = None


@dataclass(frozen=True, kw_only=True)
class LogEntry:
    """One change of one file."""

    path: bytes
    action: str
    """`create`, `modify`, `mode` or `delete`; `left-out` or `taken-in` where copies of it end or begin."""
    time: datetime | None
    """Of the checkpoint that first showed it. None if none has yet."""
    origin: str
    """`agent`, `no-agent`, `uncertain` or `restore`."""
    by: tuple[str, ...]
    """The session that made it or, if that is uncertain, those that may have."""
    turn: int | None
    checkpoint: str | None
    """The one that began the turn or, for a restore, its rescue."""
    prompt: str | None
    tools: tuple[str, ...]
    commands: tuple[str, ...]
    """Several where the turn ran tools side by side."""
    before: str | None
    """The checkpoint just before the change, unless a restore came in between."""
    in_reserve: bool
    after: str | None = None
    """The checkpoint that first showed it. None for a restore, and if none has yet."""


@dataclass(frozen=True)
class DeletedPath:
    path: bytes
    """An empty folder's ends with `/`."""
    deletion: LogEntry
    reason: str | None
    """Why its last version has no copy, if it has none."""


@dataclass(frozen=True)
class Bisection:
    verdict: str
    """`turn`, `between-turns` (it broke just before `turn`), `always-fails` or `never-fails`."""
    turn: Checkpoint | None
    runs: int
