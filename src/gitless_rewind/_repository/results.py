"""What a caller asks the keeper to reverse, and the plan that it gets."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from .._message import Message
from .._paths import join
from .items import POINTER

_LOSSES = ("git-no-copy", "git-partly-copied", "git-large-files-lost", "git-object-lost", "git-too-large")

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
    objects: list[str] = []
    """Those that it lacks, and gets from the copies."""
    generations: list[bytes] = []
    """The copies that these come from."""
    takes_all_objects: bool = False
    is_creation: bool = False
    is_removal: bool = False
    heads: dict[bytes, tuple[str, str]] = {}
    """For the reflog: the commit of each worktree's HEAD now, and afterwards."""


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
    tops: tuple[bytes, ...] = ()
    """The folders that have or had one of these repositories, for the `record` after the restore."""
    new_indexes: Mapping[str, bytes] = field(default_factory=dict, repr=False, compare=False)
    """The pieces of the indexes that planning made. `prepare` stores them."""
    folders_to_remove: tuple[bytes, ...] = ()
    """The caller's to set: folders that were made for a `.git` that goes. They go too, if it leaves them empty."""

    @property
    def made_and_removed(self) -> dict[bytes, bool]:
        """Each repository or `.git` file that comes (True) or goes (False)."""
        found = {}
        for change in self.changes:
            if change.is_creation or change.is_removal:
                found[change.repository] = change.is_creation
            for name, (now, goal) in change.items.items():
                if name.startswith(POINTER) and None in (now, goal):
                    found[join(name.removeprefix(POINTER), b".git")] = now is None
        return found

    @property
    def lost(self) -> list[bytes]:
        """The unrestorable paths of which there is no copy. The others only stay as they are."""
        return [path for path, reason in self.unrestorable if reason.code in _LOSSES]
