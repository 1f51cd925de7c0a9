"""A repository's state is a table of items, each of which is reversed as a whole or not at all.

Most are named by their path in the git folder, so a linked worktree's begin with its *prefix*,
`worktrees/NAME/`. The main worktree's prefix is empty. Names that begin with a colon are no files.
"""

from __future__ import annotations

import re
from enum import Enum, auto

import msgspec

Items = dict[bytes, bytes]
Differences = dict[bytes, tuple[bytes | None, bytes | None]]
"""Each item's value before and after. None stands for absent."""

GENERATION = b":generation"
"""Differs for a repository that was made in another's place. Absent while there is none."""
ALGORITHM = b":algorithm"
REFTABLE = b":reftable"
BROKEN = b":broken"
"""Present while commits that HEAD reaches are missing, as after `rm .git/objects/pack/*`."""
LARGE_FILES = b":large-files"
"""The folder in which git-lfs or git-annex keeps the contents of files, if there is one."""
TOP = b":top:"
"""Followed by a folder of the workspace. The value is the prefix of the worktree that is there."""
POINTER = b":pointer:"
"""Followed by a folder whose `.git` is a file. The value is that file's."""

HEAD = b"HEAD"
INDEX = b"index"
"""The value is an id in `Indexes`. An index with no entries is absent."""
OPERATION = b"operation"
"""The files of a merge, a rebase or the like that is under way, as a bundle."""
STASH = b"refs/stash"
"""The ref and its reflog, as a bundle."""
STASH_LOG = b"logs/refs/stash"
BRANCHES = b"refs/heads/"
TAGS = b"refs/tags/"
REMOTES = b"refs/remotes/"
SYMBOLIC = b"ref: "

WORKTREE_LAYOUT = (b"commondir", b"gitdir", b"locked")
WORKTREE_SETTINGS = (b"config.worktree", b"info/sparse-checkout")
SHARED_SETTINGS = (b"config", b"info/exclude", b"info/attributes")
HOOKS = b"hooks/"
PASSIVE_FILES = (b"description", b"shallow", b"objects/info/alternates")

TOO_LARGE = b"big "
"""Followed by its size, it stands for a file whose contents were not recorded."""

OBJECT_ID = re.compile(rb"\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b")
_PREFIX = re.compile(rb"worktrees/[^/]+/")


class Kind(Enum):
    FACT = auto()
    """Describes the repository, and is never written."""
    POINTER = auto()
    HEAD = auto()
    INDEX = auto()
    OPERATION = auto()
    STASH = auto()
    REF = auto()
    LAYOUT = auto()
    SETTING = auto()
    PASSIVE = auto()
    """Comes back only with a repository that was deleted: remote-tracking refs, for one."""


_KINDS = {
    HEAD: Kind.HEAD,
    INDEX: Kind.INDEX,
    OPERATION: Kind.OPERATION,
    STASH: Kind.STASH,
    **dict.fromkeys(WORKTREE_LAYOUT, Kind.LAYOUT),
    **dict.fromkeys(WORKTREE_SETTINGS + SHARED_SETTINGS, Kind.SETTING),
}
PER_WORKTREE = (Kind.HEAD, Kind.INDEX, Kind.OPERATION)


def split_prefix(name: bytes) -> tuple[bytes, bytes]:
    found = _PREFIX.match(name)
    return (found[0], name[found.end() :]) if found else (b"", name)


def kind_of(name: bytes) -> Kind:
    if name.startswith(b":"):
        return Kind.POINTER if name.startswith(POINTER) else Kind.FACT
    name = split_prefix(name)[1]
    if name in _KINDS:
        return _KINDS[name]
    if name.startswith(HOOKS):
        return Kind.SETTING
    if name.startswith(b"refs/") and not name.startswith((REMOTES, b"refs/prefetch/")):
        return Kind.REF
    return Kind.PASSIVE


def is_ref(name: bytes) -> bool:
    """Whether the file of this name holds a ref. Its value is then an id, or `ref: NAME`."""
    name = split_prefix(name)[1]
    return name == HEAD or name.startswith(b"refs/")


def file_value(mode: int, content: bytes) -> bytes:
    """The value of every file that is no ref and no index."""
    return b"%03o " % (mode & 0o777) + content


def file_mode(value: bytes) -> int:
    return int(value[:3], 8)


def file_content(value: bytes | None) -> bytes:
    return (value or b"")[4:]


def bundle(files: Items) -> bytes:
    return msgspec.msgpack.encode(sorted(files.items()))


def unbundle(value: bytes | None) -> Items:
    return dict(msgspec.msgpack.decode(value, type=list[tuple[bytes, bytes]])) if value else {}


def is_too_large(name: bytes, value: bytes | None) -> bool:
    is_bundle = kind_of(name) in (Kind.STASH, Kind.OPERATION)
    return any(
        file.startswith(TOO_LARGE) for file in (unbundle(value).values() if is_bundle else [value or b""])
    )


def differences(before: Items, after: Items) -> Differences:
    names = {name for name, _ in before.items() ^ after.items()}
    return {name: (before.get(name), after.get(name)) for name in sorted(names)}


def set_item(items: Items, name: bytes, value: bytes | None) -> None:
    if value is None:
        items.pop(name, None)
    else:
        items[name] = value


def tops_of(items: Items) -> dict[bytes, bytes]:
    """The prefix of each of the workspace's worktrees, by its folder."""
    return {name.removeprefix(TOP): prefix for name, prefix in items.items() if name.startswith(TOP)}


def heads_of(items: Items) -> dict[bytes, bytes]:
    """What each worktree has checked out, by its prefix."""
    names = [name for name in items if name.endswith(HEAD) and kind_of(name) is Kind.HEAD]
    return {name.removesuffix(HEAD): items[name] for name in names}


def branch_of(head: bytes | None) -> bytes:
    """The full name of the ref that a HEAD leads to; empty if it is detached."""
    return head.removeprefix(SYMBOLIC) if head and head.startswith(SYMBOLIC) else b""


def commit_of(items: Items, name: bytes) -> str:
    """Empty for a branch with no commit yet."""
    value = items.get(name, b"")
    value = items.get(branch_of(value), value)
    return value.decode() if OBJECT_ID.fullmatch(value) else ""


def ids_in(name: bytes, value: bytes | None) -> list[str]:
    """The objects that an item names, unless it is an index. In an operation, some may be mere text."""
    if not value:
        return []
    if kind_of(name) in (Kind.STASH, Kind.OPERATION):
        found = OBJECT_ID.findall(b"\n".join(_without_messages(unbundle(value))))
        return [oid.decode() for oid in dict.fromkeys(found) if oid.strip(b"0")]
    return [value.decode()] if is_ref(name) and OBJECT_ID.fullmatch(value) else []


def _without_messages(files: Items) -> list[bytes]:
    """A line of the stash's reflog also has the entry before it, which may be dropped, and a message."""
    log = file_content(files.pop(STASH_LOG, None))
    return [*files.values(), *(b"".join(line.split(b" ")[1:2]) for line in log.splitlines())]


def remote_tips(items: Items) -> set[str]:
    return {oid for name in items if name.startswith(REMOTES) for oid in ids_in(name, items[name])}


def local_tips(items: Items) -> set[str]:
    return {oid for name in items if not name.startswith(REMOTES) for oid in ids_in(name, items[name])}


def shallow_commits(items: Items) -> set[str]:
    return {oid.decode() for oid in OBJECT_ID.findall(file_content(items.get(b"shallow")))}


def algorithm_of(items: Items) -> str:
    return items.get(ALGORITHM, b"sha1").decode()


def id_bytes_of(items: Items) -> int:
    return 20 if algorithm_of(items) == "sha1" else 32


def short(ref: bytes) -> bytes:
    return ref.removeprefix(BRANCHES).removeprefix(TAGS)
