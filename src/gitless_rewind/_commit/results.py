"""What `commit` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from .._model.checkpoints import PathNote
from .._model.plans import Change


@dataclass(frozen=True, kw_only=True)
class Commit:
    _CODED: ClassVar = {"warnings": "warning_codes"}

    branch: str
    commit: str
    parent: str | None
    """None if HEAD has no commit yet."""
    repository: str
    """The top of its work tree."""
    session: str
    message: str
    changes: tuple[Change, ...]
    """Against the parent. Each is a `create`, `modify`, `mode` or `delete`."""
    left_out: tuple[PathNote, ...]
    """Changed by the session, but `ignored`, in a `nested-repository`, `superseded`, or not recorded."""
    warnings: tuple[str, ...]
