"""What the upkeep calls return."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

LOST_CHECKPOINT = "checkpoint"


@dataclass(frozen=True)
class Pruned:
    """A turn with all its checkpoints, or a rescue."""

    checkpoint: str
    session: str
    turn: int | None
    reason: str
    """`count`, `age` or `quota`."""


@dataclass(frozen=True)
class Collection:
    _CODED: ClassVar = {"notices": "notice_codes"}

    pruned: tuple[Pruned, ...]
    bytes_before: int
    bytes_freed: int
    """In a dry run, what pruning frees. Packing frees more."""
    dry_run: bool
    notices: tuple[str, ...] = ()
    """Says so if the quota cannot be met."""


@dataclass(frozen=True)
class Problem:
    _CODED: ClassVar = {"message": "message_code"}

    kind: str
    """`object`, `checkpoint`, `name`, `record`, `ref`, `journal`, `cache` or `reserve`."""
    message: str
    checkpoints: tuple[str, ...] = ()
    paths: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Check:
    checkpoints: int
    problems: tuple[Problem, ...]
    harmless: tuple[Problem, ...]
    """What the next command that writes would put right unasked."""
    repaired: bool = False
    lost: tuple[Problem, ...] = ()
    """What a repair could not heal, and marked as unknown or dropped."""
    quarantine: str = ""
    """The folder that holds what repairs have set aside, if there is one."""


@dataclass(frozen=True)
class Purge:
    _CODED: ClassVar = {"out_of_reach": "out_of_reach_codes"}

    paths: tuple[bytes, ...]
    checkpoints: int
    """How many held one of the paths."""
    out_of_reach: tuple[str, ...]
    """Where copies may remain."""
    unmatched: tuple[bytes, ...] = ()
    """The paths that no checkpoint held."""


@dataclass(frozen=True)
class Transfer:
    """History that was adopted or pushed."""

    place: str
    checkpoints: int
    sessions: int


@dataclass(frozen=True)
class StoreSummary:
    workspace: str | None
    store: str
    bytes: int
    last_used: datetime | None
    orphan: bool
    """Its folder is gone, or on a disk that is not mounted."""
