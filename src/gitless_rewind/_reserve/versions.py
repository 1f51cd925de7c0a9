"""What the reserve knows of a path. Field names are part of the format."""

import os
import stat

from msgspec import Struct

from .._state.entries import FILE, FOLDER, LINK, SPECIAL, UNKNOWN
from .._system.files import full_path_of, is_real_folder

RESTLESS_AFTER = 2


class Version(Struct, frozen=True, omit_defaults=True, gc=False):
    kind: str
    """`UNKNOWN` where only the path's existence is followed."""
    mode: int = 0
    size: int = 0
    mtime_ns: int = 0
    oid: str = ""
    held: str = ""
    """Its copy is a plain file of this name, and not an object."""
    in_store: bool = False
    """It was covered, so its copy is in the store."""
    target: bytes = b""
    """A link's."""
    reason: str = ""
    """Why no copy was taken."""
    idle_changes: int = 0
    """How often in quick succession it has changed with no agent at work."""

    @property
    def is_stored(self) -> bool:
        """Whether its copy is an object in the reserve's repository."""
        return bool(self.oid) and not self.held and not self.in_store and not self.reason

    @property
    def has_copy(self) -> bool:
        return self.is_stored or bool(self.held)

    @property
    def is_restless(self) -> bool:
        return self.idle_changes >= RESTLESS_AFTER


class Change(Struct, frozen=True, omit_defaults=True, gc=False):
    path: bytes
    """Relative to the workspace, or absolute for one outside it."""
    before: Version | None = None
    after: Version | None = None
    is_last: bool = False
    """The path is not followed from here on."""
    threatened_by: str = ""
    """The checkpoint that began the tool, or the command, that said it would destroy the path."""


class Page(Struct, omit_defaults=True):
    """What changed between two checkpoints, or what a restore changed."""

    number: int
    checkpoint: str
    """Empty where only copies were added."""
    time: float
    changes: list[Change]
    is_restore: bool = False
    is_gap: bool = False
    """Some of what happened before this page was lost."""


def is_outside(path: bytes) -> bool:
    return os.path.isabs(path)


def uncopied(reason: str) -> Version:
    return Version(UNKNOWN, reason=reason)


def version_of(status: os.stat_result, full_path: bytes) -> Version:
    """As far as it can be told without reading the file."""
    if is_real_folder(status):
        return Version(FOLDER, stat.S_IMODE(status.st_mode))
    if stat.S_ISLNK(status.st_mode):
        return Version(LINK, target=os.readlink(full_path))
    if stat.S_ISREG(status.st_mode):
        return Version(FILE, stat.S_IMODE(status.st_mode), status.st_size, status.st_mtime_ns)
    return uncopied(SPECIAL)


def version_on_disk(root: bytes, path: bytes) -> Version | None:
    """Raises `OSError` if it cannot be told."""
    full_path = full_path_of(root, path)
    try:
        return version_of(os.lstat(full_path), full_path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def looks_same(first: Version | None, second: Version | None) -> bool:
    """By all that shows without reading the file."""
    if not first or not second:
        return first == second
    return _looks(first) == _looks(second)


def _looks(version: Version) -> tuple[object, ...]:
    return version.kind, version.mode, version.size, version.mtime_ns, version.target
