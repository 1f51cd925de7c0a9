"""Saying why the system refused an edit."""

from __future__ import annotations

from .._errors import StorageError
from .._message import Message

_BY_NAME = "To restore the rest, name those paths after `--`."


class ObstacleError(StorageError):
    """One path cannot be written here, though the disk is sound."""


def in_use(path: bytes) -> ObstacleError:
    template = "{path} is open in another program, so nothing was restored."
    return ObstacleError(Message("file-in-use", template, path=path), "Close it there, then try again.")


def link_not_made(path: bytes, cause: str) -> ObstacleError:
    template = "{path} is a symbolic link, and none can be made here ({cause}), so nothing was restored."
    hint = f"Use a disk that has links; on Windows, turn on Developer Mode. {_BY_NAME}"
    return ObstacleError(Message("link-not-made", template, path=path, cause=cause), hint)


def name_not_held(path: bytes) -> ObstacleError:
    template = "This disk cannot hold the name {path}, so nothing was restored."
    hint = f"`rewind export` can write the checkpoint to another disk. {_BY_NAME}"
    return ObstacleError(Message("name-not-held", template, path=path), hint)


def names_clash(path: bytes, other: bytes) -> ObstacleError:
    template = "This disk takes {path} and {other} for one name, so nothing was restored."
    hint = f"`rewind export` can write the checkpoint to another disk. {_BY_NAME}"
    return ObstacleError(Message("names-clash", template, path=path, other=other), hint)
