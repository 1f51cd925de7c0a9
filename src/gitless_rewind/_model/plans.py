"""What a restore would do, or did."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from .checkpoints import PathNote
from .sessions import SessionName


@dataclass(frozen=True)
class Hunk:
    """A part of a change that can be reversed by itself."""

    _CODED: ClassVar = {"description": "description_code"}

    id: str
    """Stays the same when other hunks are reversed, and not when someone edits the file at or above it."""
    patch: bytes
    """Its lines, from `@@` on. Empty where the hunk is a whole file that has no lines to show, or its mode."""
    description: str = ""
    """Says what it is, where `patch` is empty."""
    parts: tuple[Hunk, ...] = ()
    """Its stretches of changed lines, if it has several. Each can be chosen in its place."""


@dataclass(frozen=True)
class Change:
    _ON_REQUEST: ClassVar = ("header", "hunks", "id")

    path: bytes
    """A folder's ends with `/`."""
    action: str
    """`create`, `modify`, `merge`, `delete` or `mode`."""
    header: bytes | None = None
    """The lines of its patch that come before the hunks'."""
    hunks: tuple[Hunk, ...] | None = None
    """This and `header` are set only if the request has `diff`."""
    id: str | None = None
    """Set if the request has `ids`. It differs as soon as the path does, or what it would become."""


@dataclass(frozen=True)
class Conflict:
    path: bytes
    reason: str
    by: tuple[str, ...] = ()
    """The other sessions that wrote what is in conflict, or may have."""
    can_force: bool = True
    by_user: bool = False
    """Whether someone outside any agent's work did."""
    lines: tuple[tuple[int, int], ...] = ()
    """The first and last line of each stretch in conflict, in the file as it is now, counted from 1."""
    also_by: tuple[str, ...] = ()
    """The sessions whose other changes to the file `force` would take as well."""
    also_by_user: bool = False
    programs: tuple[str, ...] = ()
    """Those that have a database in use, where the system tells."""


@dataclass(frozen=True)
class Left:
    """A path that will still differ from the checkpoint, because someone else changed it."""

    path: bytes
    by: tuple[str, ...]
    """The sessions that did."""
    reason: str
    """`added`, `deleted` or `modified`."""
    by_user: bool = False


@dataclass(frozen=True)
class Offer:
    """A part of the session's work that is reversed only on request."""

    _CODED: ClassVar = {"description": "description_code"}

    kind: str
    description: str
    paths: tuple[bytes, ...]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A restore, previewed or done."""

    _CODED: ClassVar = {"warnings": "warning_codes"}

    action: str
    checkpoint: str
    label: str
    scope: str
    session: str
    """After a fork, the new session."""
    plan: str
    """A digest of what will be written."""
    changes: tuple[Change, ...]
    conflicts: tuple[Conflict, ...]
    blocked: bool
    """Whether conflicts stand in the way. Those that were forced or skipped are still listed."""
    kept: tuple[PathNote, ...]
    unrestorable: tuple[PathNote, ...]
    """Gone since the checkpoint, which has no copy."""
    warnings: tuple[str, ...]
    rescue: str | None = None
    prompt: str | None = None
    open_command: tuple[str, ...] = ()
    """What opens the fork in its host."""
    left: tuple[Left, ...] = ()
    offers: tuple[Offer, ...] = ()
    complete: bool = True
    """False while any of the session's own work on the chosen paths stays."""
    open_folder: str | None = None
    """Where to run `open_command`, if not in the workspace's top."""
    sessions: tuple[SessionName, ...] = ()
    """Each session whose id is in `session`, `archived`, `revived`, `conflicts` or `left`."""
    archived: str | None = None
    """The session that it archives: the original of a fork, or a fork whose rewind is taken back."""
    revived: str | None = None
    """The session to go on in, once a rewind that forked is taken back."""
    later_turns: int = 0
    """For a `restore`: how many of the session's turns come after the checkpoint's, and go too."""
