"""A checkpoint, as the library hands it out."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class PathNote:
    """A path that was left out or left alone, and why."""

    path: bytes
    reason: str


@dataclass(frozen=True, kw_only=True)
class TurnCounts:
    """The size of a turn's own work, as `changes` shows it."""

    files: int
    added: int
    removed: int
    not_compared: int
    """Further files that it changed, but whose lines are not shown: ignored, too large, or in doubt."""
    other_workspaces: int
    """Those that it also worked in. Their files are not counted."""


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """The workspace at one moment of a session."""

    id: str
    session: str
    branch: str
    """The session at the root of its lineage."""
    kind: str
    turn: int | None
    step: int | None
    seq: int | None
    message_id: str | None
    tool: str | None
    host: str | None
    ref: str | None
    commit: str | None
    tree: str | None
    time: datetime
    label: str
    """At most 500 characters. `Workspace.prompt` gives all of it."""
    files: int
    bytes: int
    skipped: tuple[PathNote, ...]
    condition: str
    """`whole`, `partial` (ordinary files were skipped), `missed` (a stand-in), `pruned` or `damaged`."""
    workspace: str | None = None
    """Set on a project's timeline, for a checkpoint of another of its folders."""
    command: str | None = None
    """On the steps before and after a shell tool: the first 2,000 characters of its command."""
    counts: TurnCounts | None = None
    """Set for the turns of a timeline that were counted."""
    action: str | None = None
    """On a rescue: that of the restore which followed it. None if that was rolled back."""
    target: str | None = None
    """The checkpoint that this restore went back to, or whose turn or restore it reversed."""
