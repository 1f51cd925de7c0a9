"""Errors that name their cause and the next step."""

from __future__ import annotations

import errno
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._message import Message, code_of, params_of

if TYPE_CHECKING:
    from ._model.plans import Plan


class RewindError(Exception):
    """Base of every error that the library raises on purpose. `hint` is the next step."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code: str = code_of(message)
        """Stays the same when the wording changes."""
        self.params: Mapping[str, Any] = params_of(message)

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class InvalidInputError(RewindError):
    """An argument or a setting makes no sense."""


class NotFoundError(RewindError):
    """No such checkpoint, session, path or folder."""


class AmbiguousError(RewindError):
    """Several checkpoints or sessions fit; `choices` holds their ids."""

    def __init__(self, message: str, hint: str = "", choices: tuple[str, ...] = ()) -> None:
        super().__init__(message, hint)
        self.choices = choices


class RefusedError(RewindError):
    """The request is past a limit, or not safe now. Nothing was changed."""


class StorageError(RewindError):
    """The disk, or the lock on the store, failed us."""


class DamagedStoreError(StorageError):
    """Something that the history needs is missing or corrupt."""

    def __init__(self, message: str, hint: str = "Run `rewind fsck --repair`.") -> None:
        super().__init__(message, hint)


class StalePlanError(RewindError):
    """The workspace is no longer as it was when the restore was planned. Nothing was changed."""


class ConflictError(RewindError):
    """The restore would undo work that is not the session's. Nothing was changed."""

    def __init__(self, message: str, hint: str, plan: Plan) -> None:
        super().__init__(message, hint)
        self.plan = plan


def storage_error(error: OSError) -> StorageError:
    """Explain a failed system call."""
    path = os.fsdecode(error.filename) if isinstance(error.filename, str | bytes) else None
    cause = error.strerror or str(error)
    template = "{cause}: {path}." if path else "{cause}."
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        hint = "Free some space (`rewind gc --keep 1` may help) or set REWIND_LEDGER to another disk, then try again."
        return StorageError(Message("disk-full", template, cause=cause, path=path), hint)
    if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
        hint = "Make that place writable or, if it is the ledger, set REWIND_LEDGER to a folder that is."
        return StorageError(Message("not-writable", template, cause=cause, path=path), hint)
    hint = "Check that path and its disk, then try again."
    return StorageError(Message("system-call-failed", template, cause=cause, path=path), hint)
