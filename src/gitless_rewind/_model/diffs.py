"""Differences between checkpoints."""

from __future__ import annotations

from dataclasses import dataclass

from .checkpoints import PathNote


@dataclass(frozen=True, kw_only=True)
class FileChange:
    path: bytes
    status: str
    """`added`, `deleted`, `modified`, `renamed` or `retyped`."""
    old_path: bytes | None
    old_mode: str | None
    new_mode: str | None
    """In octal, with all permission bits: `100600`. A link is `120000`."""
    old_id: str | None
    new_id: str | None
    similarity: int | None = None
    binary: bool | None = None
    added: int | None = None
    removed: int | None = None
    """This, `added` and `binary` are None unless lines were counted."""


@dataclass(frozen=True)
class Diff:
    from_: str
    to: str | None
    """None for the workspace."""
    files: tuple[FileChange, ...]
    not_compared: tuple[PathNote, ...]
    """Covered on one side only."""


@dataclass(frozen=True)
class DiffLine:
    kind: str
    """`same`, `removed`, `added`, or `hunk` where a stretch of lines begins."""
    old: int | None
    new: int | None
    text: bytes
    cut: bool


@dataclass(frozen=True)
class FileDiff:
    file: FileChange
    lines: tuple[DiffLine, ...]
    next_offset: int | None
    """Where the next page starts, if there is one."""
