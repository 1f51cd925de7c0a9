"""Checkpoints in order, with the sessions that took them."""

from __future__ import annotations

from dataclasses import dataclass

from .checkpoints import Checkpoint


@dataclass(frozen=True, kw_only=True)
class Branch:
    """One session on a timeline."""

    id: str
    """The session at the root of its lineage."""
    session: str
    title: str
    current: bool
    root: bool
    parent: str | None
    host: str | None
    archived: bool
    side: bool
    """Outside the current session's lineage."""


@dataclass(frozen=True)
class Marker:
    at: str | None
    kind: str
    from_: str
    to: str


@dataclass(frozen=True)
class Timeline:
    records: tuple[Checkpoint, ...]
    branches: tuple[Branch, ...]
    markers: tuple[Marker, ...]
    more: bool = False
    """Whether a limit left older checkpoints out."""
