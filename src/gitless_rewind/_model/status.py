"""The state of a workspace and its store."""

from __future__ import annotations

import builtins
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar

from .checkpoints import Checkpoint, PathNote
from .plans import Change


@dataclass(frozen=True)
class Failure:
    time: datetime
    source: str
    message: str
    code: str = "other"
    """Stays the same when the wording changes."""
    params: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, kw_only=True)
class Status:
    _CODED: ClassVar = {"notices": "notice_codes"}

    workspace: str
    store: str
    latest: Checkpoint | None
    drift: tuple[Change, ...]
    """How the workspace has changed since the latest checkpoint or restore."""
    files: int
    bytes: int
    skipped: tuple[PathNote, ...]
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many paths each kind of rule leaves out. A folder counts once."""
    purged: tuple[builtins.bytes, ...] = ()
    disk_bytes: int = 0
    running: tuple[str, ...] = ()
    """Sessions with a turn that has not ended."""
    notices: tuple[str, ...] = ()
    last_failure: Failure | None = None
