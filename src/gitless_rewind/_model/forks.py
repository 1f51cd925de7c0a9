"""Forking a host's conversation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .checkpoints import Checkpoint


@dataclass(frozen=True, kw_only=True)
class ForkPoint:
    """Where a host should cut its conversation."""

    workspace: str
    session: str
    """The conversation to fork. It may have inherited the turn from `turn.session`."""
    host: str | None
    turn: Checkpoint
    keeps_turn: bool
    """Whether the cut is just after the turn, and not just before it."""
    prompt: str
    details: Mapping[str, str]
    """What the host recorded when the turn began."""


@dataclass(frozen=True)
class Conversation:
    """A host's new conversation."""

    session: str
    open_command: tuple[str, ...] = ()
    open_folder: str | None = None


ConversationForker = Callable[[ForkPoint], Conversation | None]
"""Forks a host's conversation. None leaves it to rewind to name the session; an error rolls the files back."""
