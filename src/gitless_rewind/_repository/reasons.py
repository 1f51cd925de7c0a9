"""Why a path in a git folder is a conflict, or cannot be put back."""

from __future__ import annotations

from collections.abc import Callable

from .._message import Message

Reason = Callable[[bytes], Message]
"""Gives the sentence for a path such as `.git/refs/heads/main`."""

_REFETCH = "git fetch --refetch"

# Conflicts


def moved_on(path: bytes) -> Message:
    return Message("git-moved-on", "{path} has moved on since the session left it.", path=path)


def uncertain(path: bytes) -> Message:
    return Message("git-uncertain", "It is not certain that this session changed {path}.", path=path)


def checked_out(path: bytes) -> Message:
    return Message("git-checked-out", "{path} is checked out now.", path=path)


def branch_unavailable(path: bytes, branch: bytes) -> Message:
    template = "{path} would go back to {branch}, which is gone or is checked out in another worktree."
    return Message("git-branch-unavailable", template, path=path, branch=branch)


def index_changed(path: bytes, paths: list[bytes]) -> Message:
    template = "These have been staged differently in {path} since: {paths}."
    return Message("git-index-changed", template, path=path, paths=paths)


def used_since(path: bytes) -> Message:
    return Message("git-used-since", "{path} would go, and someone else may have worked in it.", path=path)


# What no flag can put back


def at_work(path: bytes) -> Message:
    return Message("git-at-work", "Git is changing {path} just now. Try again when it has ended.", path=path)


def unreadable(path: bytes, cause: str) -> Message:
    return Message("git-unreadable", "{path} cannot be read: {cause}.", path=path, cause=cause)


def record_damaged(path: bytes) -> Message:
    template = "A recorded index of {path} is damaged. Run `rewind fsck --repair`."
    return Message("git-record-damaged", template, path=path)


def other_format(path: bytes) -> Message:
    template = "{path} was replaced by a repository with another kind of ids, which stays."
    return Message("git-other-format", template, path=path)


def gone(path: bytes) -> Message:
    return Message("git-gone", "{path} has been deleted since.", path=path)


def outside(path: bytes) -> Message:
    template = "{path} is outside the workspace, where a restore neither makes nor removes a repository."
    return Message("git-outside", template, path=path)


def no_copy(path: bytes) -> Message:
    return Message("git-no-copy", "There is no copy of the commits of {path}.", path=path)


def partly_copied(path: bytes) -> Message:
    template = "Not all of {path} was copied. To get what a remote has, run: {command}"
    return Message("git-partly-copied", template, path=path, command=_REFETCH)


def large_files_lost(path: bytes) -> Message:
    return Message("git-large-files-lost", "{path} was not copied. Fetch it from a remote.", path=path)


def object_lost(path: bytes, oid: str) -> Message:
    template = "{path} needs {object}, which git has pruned and of which there is no copy."
    return Message("git-object-lost", template, path=path, object=oid[:10])


def too_large(path: bytes) -> Message:
    return Message("git-too-large", "A file of git's at {path} was too large to record.", path=path)


def name_taken(path: bytes, ref: bytes) -> Message:
    return Message("git-name-taken", "{path} cannot come back while {ref} is there.", path=path, ref=ref)


def run_command(path: bytes, command: str) -> Message:
    template = "{path} is in a reftable, which only git writes. Run: {command}"
    return Message("git-run-command", template, path=path, command=command)


def not_writable(path: bytes) -> Message:
    template = "{path} goes with refs in a reftable, which only git writes. See `git status`."
    return Message("git-not-writable", template, path=path)


def worktree_stays(path: bytes, command: str) -> Message:
    template = "The new worktree of {path} stays, since this workspace does not cover it. To remove it, run: {command}"
    return Message("git-worktree-stays", template, path=path, command=command)
