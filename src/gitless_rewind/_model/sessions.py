"""What a session is called, and what its host knows about it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from .._text import one_line

DEFAULT_SESSIONS = ("run", "manual")
"""The ids that `run` and `snap` use when they are given none."""


@dataclass(frozen=True)
class SessionName:
    """As text, it is what messages call the session."""

    id: str
    title: str | None = None
    host: str | None = None

    def __str__(self) -> str:
        name, title = one_line(self.id, 48), one_line(self.title or "", 50)
        if self.host:
            name = f'"{title}"' if title else name
            return f"{name} ({one_line(self.host, 20)})"
        # A person chose this id. In a default session, the first command says nothing of the later ones.
        return f'{name} ("{title}")' if title and self.id not in DEFAULT_SESSIONS else name


@dataclass(frozen=True, kw_only=True)
class SessionInfo:
    """What a host knows about a session. Lineage counts only the first time that the session is seen."""

    host: str = ""
    title: str = ""
    parent: str = ""
    inherited_turns: int | None = None
    """How many of the parent's turns the fork holds; by default, all."""
    forked_at: datetime | None = None
    folder: str = ""
    """Where the agent was started, if that is below the workspace's top."""
