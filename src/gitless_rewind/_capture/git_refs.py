"""What the user has checked out. Every snapshot asks, so this does without dulwich, which is slow to import."""

from __future__ import annotations

import os
import re

from .._debug import suppress
from .git_files import GitFolder, read_or_empty

_SYMBOLIC = b"ref:"
_BRANCHES = b"refs/heads/"
_HEAD_FILE_WITH_REFTABLE = b"ref: refs/heads/.invalid"
_PER_WORKTREE = (b"HEAD", b"refs/bisect/", b"refs/worktree/", b"refs/rewritten/")
_LONGEST_CHAIN = 5  # as in git
_OBJECT_ID = re.compile(rb"[0-9a-f]{40}|[0-9a-f]{64}")


def head_commit(git: GitFolder | None) -> str:
    """The commit that the user has checked out; empty where there is none or it cannot be told."""
    if not git:
        return ""
    name, value = _follow_head(git)
    value = value or _packed_ref(git, name)
    return value.decode() if _OBJECT_ID.fullmatch(value) else ""


def current_branch(git: GitFolder) -> bytes:
    """It need not have a commit yet. Empty if HEAD is detached."""
    name, _ = _follow_head(git)
    return name.removeprefix(_BRANCHES) if name.startswith(_BRANCHES) else b""


def _follow_head(git: GitFolder) -> tuple[bytes, bytes]:
    """The ref that HEAD leads to, and its value, which is empty if it is packed or absent."""
    name = b"HEAD"
    value = _loose_ref(git.own, name)
    read_ref = _loose_ref
    if value == _HEAD_FILE_WITH_REFTABLE:
        from .git_reftable import read_reftable_ref  # few repositories need it

        read_ref = read_reftable_ref
        value = read_ref(git.own, name)
    for _ in range(_LONGEST_CHAIN):
        if not value.startswith(_SYMBOLIC):
            return name, value
        name = value.removeprefix(_SYMBOLIC).strip()
        value = read_ref(git.own if name.startswith(_PER_WORKTREE) else git.shared, name)
    return b"", b""


def _loose_ref(folder: bytes, name: bytes) -> bytes:
    path = os.path.join(folder, name)
    if os.path.islink(path):  # as `core.preferSymlinkRefs` writes a symbolic ref
        with suppress(OSError):
            target = os.readlink(path)
            if target.startswith(b"refs/"):
                return _SYMBOLIC + target
    return read_or_empty(path).strip()


def _packed_ref(git: GitFolder, name: bytes) -> bytes:
    before, found, _ = read_or_empty(os.path.join(git.shared, b"packed-refs")).partition(b" %s\n" % name)
    return before.rpartition(b"\n")[2] if found else b""
