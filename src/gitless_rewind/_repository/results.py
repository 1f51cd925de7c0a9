"""What a caller asks the keeper to reverse, and the plan that it gets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from .._message import Message

Note = tuple[bytes, Message]
"""A path such as `.git/refs/heads/main`, and what there is to say about it."""


class Span(NamedTuple):
    """What changed between the previous checkpoint and the one at `key`. The key "" stands for now."""

    key: str
    is_own: bool
    is_certain: bool = True


class Revision(msgspec.Struct, frozen=True):
    """What a plan changes in one repository."""

    repository: bytes
    items: dict[bytes, tuple[bytes | None, bytes | None]]
    """Each item's value now, and the one that it gets."""
    algorithm: str
    tips: list[str] = []
    """Objects that must be there afterwards, with all that they reach."""
    generations: list[bytes] = []
    """Deleted repositories whose objects all come back."""
    is_removal: bool = False


@dataclass(frozen=True)
class GitPlan:
    description: str
    """What the session did, in git's words: "moved main back 2 commits; deleted branch idea"."""
    paths: tuple[bytes, ...]
    """The `.git` of each repository concerned."""
    changes: tuple[Revision, ...]
    """Empty if there is nothing that can be applied."""
    conflicts: tuple[Note, ...]
    """Empty with `force` or `skip_conflicts`."""
    unrestorable: tuple[Note, ...]
    warnings: tuple[Message, ...]
    digest: str
    skipped: tuple[Note, ...] = ()
    """The conflicts that `skip_conflicts` left."""
