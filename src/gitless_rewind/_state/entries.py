"""What can be at a path, and why it may be unknown."""

from typing import NamedTuple

from .._message import Message

FILE = "file"
LINK = "link"
FOLDER = "folder"
UNKNOWN = "unknown"

# Why a path is left out. These words are part of the format.
GIT = "git"
LEDGER = "ledger"
IGNORED = "ignored"
REWINDIGNORE = "rewindignore"
DEPENDENCIES = "dependencies"
CACHE = "cache"
PURGED = "purged"
WORKTREE = "worktree"
TOO_LARGE = "too-large"
UNREADABLE = "unreadable"
CHANGING = "changing"
SPECIAL = "special"
FORBIDDEN_NAME = "forbidden-name"
LOST = "lost"
NO_SPACE = "no-space"
OUTSIDE = "outside"
# Why the reserve has no copy of a path.
MADE_BY_TOOLS = "made-by-tools"
NOT_COPIED_YET = "not-copied-yet"
TOO_LARGE_TO_COPY = "too-large-to-copy"
TOO_MANY_FILES = "too-many-to-copy"
OVER_BUDGET = "over-budget"
RESTLESS = "restless"
NOT_FOLLOWED = "not-followed"
EXPIRED = "expired"
BLOCKED = "blocked"
# Why a restore cannot write a path on this system.
UNFIT_NAME = "unfit-name"
NO_LINKS = "no-links"
# Why a diff only names a file.
IN_RESERVE = "in-reserve"
WITHOUT_DATABASE = "without-database"
TANGLED = "tangled"
# Why a commit lacks a path.
NESTED_REPOSITORY = "nested-repository"
SUPERSEDED = "superseded"

INCOMPLETE = frozenset({TOO_LARGE, UNREADABLE, CHANGING, LOST, NO_SPACE})
"""Ordinary files that should have been saved."""
SKIPPED = INCOMPLETE | {WORKTREE, SPECIAL, FORBIDDEN_NAME}
"""Reasons that no rule of the user's asked for, so each such path is reported."""

EXPLANATIONS = {
    GIT: "git's own data",
    LEDGER: "rewind's ledger",
    IGNORED: "ignored by git's rules",
    REWINDIGNORE: "ignored by .rewindignore",
    DEPENDENCIES: "installed packages",
    CACHE: "a cache folder",
    PURGED: "purged",
    WORKTREE: "a linked git worktree",
    TOO_LARGE: "larger than max_file_bytes",
    UNREADABLE: "unreadable",
    CHANGING: "changing while it was read",
    SPECIAL: "a socket, pipe or device",
    FORBIDDEN_NAME: "a name that git forbids",
    UNFIT_NAME: "a name that Windows does not allow",
    NO_LINKS: "a symbolic link, which Windows lets you make only in Developer Mode or as an administrator",
    OUTSIDE: "written outside every workspace",
    LOST: "lost from the store",
    NO_SPACE: "too large for the space left on the ledger's disk",
    MADE_BY_TOOLS: "build output or a log",
    NOT_COPIED_YET: "not copied yet",
    TOO_LARGE_TO_COPY: "larger than reserve_file_bytes",
    TOO_MANY_FILES: "among more files than the reserve follows",
    OVER_BUDGET: "past what reserve_bytes allows",
    RESTLESS: "rewritten all the time by another program",
    NOT_FOLLOWED: "not among the reserve's files at that time",
    BLOCKED: "it has a copy, but something else is in its place",
    IN_RESERVE: "kept in the reserve; name it after `--` to see its lines",
    TANGLED: "someone else changed the same lines in between",
    "uncertain": "it is uncertain whose change this is",
    WITHOUT_DATABASE: "a database's log comes back only with that version of the database",
    SUPERSEDED: "someone else wrote over this work, and HEAD has their version",
    NESTED_REPOSITORY: "in a nested repository or submodule",
    EXPIRED: "its copy has expired or was lost",
}


class Entry(NamedTuple):
    """One path in one state. None in its place means that nothing was there."""

    kind: str
    mode: int = 0
    oid: str = ""
    reason: str = ""


class State(NamedTuple):
    """The ids of a folder's git tree and of its notes. Either is empty where it would hold nothing."""

    tree: str = ""
    meta: str = ""


def unknown(reason: str) -> Entry:
    return Entry(UNKNOWN, reason=reason)


def is_unknown(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == UNKNOWN


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == FOLDER


def has_content(entry: Entry | None) -> bool:
    return entry is not None and entry.kind in (FILE, LINK)


def explain(reason: str) -> str:
    """The reason in words, with the reason itself as their code."""
    return Message(reason, EXPLANATIONS.get(reason, "{reason}"), reason=reason)
