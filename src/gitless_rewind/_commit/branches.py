"""Making a branch that does not exist yet, under git's own lock."""

from __future__ import annotations

import os
import shlex

from dulwich.file import FileLocked, GitFile
from dulwich.refs import Ref, check_ref_format

from .._capture.git_files import GitFolder, read_or_empty
from .._capture.git_refs import current_branch
from .._capture.git_reftable import read_reftable_refs
from .._errors import InvalidInputError, RefusedError
from .._message import Message
from .._repository.items import BRANCHES
from .._repository.looking import Look
from .._repository.reading import packed_refs
from .._repository.writing import hand_over, make_folders
from .._system.files import flush_folder, is_portable_name, list_folder
from .._text import printable
from .target import Target

_LONGEST_PART = 250  # a file's name, less `.lock`
_ANOTHER_NAME = "Choose another name."


def branch_name(typed: str) -> bytes:
    try:
        name = typed.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        raise _bad_name(typed) from None
    is_reserved = name in (b"HEAD", b"@") or name.startswith(b"-")
    fits_disk = all(is_portable_name(part) and len(part) <= _LONGEST_PART for part in name.split(b"/"))
    if is_reserved or not fits_disk or not check_ref_format(Ref(BRANCHES + name)):
        raise _bad_name(typed)
    return name


def _bad_name(typed: str) -> InvalidInputError:
    message = Message("bad-branch-name", "'{branch}' is not a valid name for a branch.", branch=typed)
    return InvalidInputError(message, "`git help check-ref-format` has the rules.")


def check_is_free(target: Target, name: bytes) -> None:
    def as_folder(branch: bytes) -> bytes:
        return (branch.lower() if target.config.flag("core.ignoreCase") else branch) + b"/"

    existing, checked_out = _branches(target), _checked_out(target.git)
    if name in existing:
        raise RefusedError(
            Message("branch-exists", "The branch {branch} exists.", branch=name), _ANOTHER_NAME
        )
    if name in checked_out:
        template = "The branch {branch} is checked out, so a first commit on it would move HEAD."
        raise RefusedError(Message("branch-checked-out", template, branch=name), _ANOTHER_NAME)
    wanted = as_folder(name)
    for other in sorted(existing | checked_out):
        if wanted.startswith(as_folder(other)) or as_folder(other).startswith(wanted):
            template = "Git cannot have both the branch {other} and a branch {branch}."
            raise RefusedError(
                Message("branch-in-the-way", template, branch=name, other=other), _ANOTHER_NAME
            )
    if not target.head and current_branch(target.git) in existing | {b""}:
        message = Message("git-broken-head", "The repository's HEAD leads to no commit.")
        raise RefusedError(message, "See `git status`.")


def check_is_unlocked(target: Target, name: bytes) -> None:
    lock = os.path.join(target.git.shared, BRANCHES + name + b".lock")
    if os.path.lexists(lock):
        raise _locked(lock)


def create_branch(target: Target, name: bytes, commit: str, signature: bytes) -> None:
    if target.has_reftable:
        command = f"git branch {shlex.quote(printable(name))} {commit}"
        template = "The commit is stored, but its branch belongs in a reftable, which only git writes."
        message = Message("branch-needs-git", template, commit=commit, command=command)
        raise RefusedError(message, f"Run: {command}")
    path = os.path.join(target.git.shared, BRANCHES + name)
    make_folders(os.path.dirname(path))
    try:
        with GitFile(path, "wb", mask=_file_mode(path)) as lock:
            check_is_free(target, name)
            _remove_empty_folders(path)
            if _keeps_reflogs(target):
                _start_reflog(target, name, commit, signature)
            lock.write(commit.encode() + b"\n")
            hand_over(path + b".lock")
    except FileLocked:
        raise _locked(path + b".lock") from None
    flush_folder(os.fsdecode(os.path.dirname(path)))


def _locked(lock: bytes) -> RefusedError:
    message = Message("git-locked", "Git holds {path}, so no branch was made.", path=lock)
    return RefusedError(message, "Let git finish, or delete that file if no git is running.")


def _branches(target: Target) -> set[bytes]:
    folder = target.git.shared + b"/"
    if target.has_reftable:
        try:
            refs = list(read_reftable_refs(folder))
        except (ValueError, LookupError):
            message = Message("git-unreadable-refs", "The repository's branches could not be read.")
            raise RefusedError(message, "Try again, and else see `git branch`.") from None
    else:
        # Loose ones first: git packs a ref before it deletes the file.
        refs = list(Look().files_below(folder, BRANCHES.rstrip(b"/")))
        refs += packed_refs(read_or_empty(folder + b"packed-refs"))
    return {ref.removeprefix(BRANCHES) for ref in refs if ref.startswith(BRANCHES)}


def _checked_out(git: GitFolder) -> set[bytes]:
    """In any worktree, with or without a commit."""
    linked = os.path.join(git.shared, b"worktrees")
    folders = [os.path.join(linked, os.fsencode(name)) for name in list_folder(os.fsdecode(linked))]
    return {current_branch(git._replace(own=own)) for own in [git.shared, *folders]} - {b""}


def _keeps_reflogs(target: Target) -> bool:
    key = "core.logAllRefUpdates"
    return target.config.flag(key, default=True) or (target.config.value(key) or b"").lower() == b"always"


def _start_reflog(target: Target, name: bytes, commit: str, signature: bytes) -> None:
    path = os.path.join(target.git.shared, b"logs", BRANCHES + name)
    make_folders(os.path.dirname(path))
    _remove_empty_folders(path)
    with open(path, "ab") as log:
        log.write(b"%s %s %s\trewind commit\n" % (b"0" * len(commit), commit.encode(), signature))
        log.flush()
        os.fsync(log.fileno())
    os.chmod(path, _file_mode(path))
    hand_over(path)
    flush_folder(os.fsdecode(os.path.dirname(path)))


def _file_mode(path: bytes) -> int:
    """Whoever may write the folder may write the file, as a shared repository needs."""
    return os.stat(os.path.dirname(path)).st_mode & 0o666


def _remove_empty_folders(path: bytes) -> None:
    """Git leaves the folder of a deleted branch."""
    for inner, _, _ in os.walk(path, topdown=False):
        os.rmdir(inner)
