"""What a session did to a repository in git's words, and the git commands that take it back."""

from __future__ import annotations

import itertools
import shlex
from collections.abc import Iterator

from .._text import counted, printable
from . import items as names
from .history import History
from .indexes import Indexes
from .items import Differences, Kind
from .stash import stashes_in

_MOST_PHRASES = 8
_MOST_COUNTED = 1000
_ORDER = (
    Kind.LAYOUT,
    Kind.REF,
    Kind.HEAD,
    Kind.OPERATION,
    Kind.STASH,
    Kind.INDEX,
    Kind.SETTING,
    Kind.POINTER,
)
_OPERATIONS = (
    (b"rebase-apply/applying", "git am"),
    (b"rebase-", "rebase"),
    (b"MERGE_HEAD", "merge"),
    (b"CHERRY_PICK_HEAD", "cherry-pick"),
    (b"REVERT_HEAD", "revert"),
    (b"sequencer", "cherry-pick or revert"),
    (b"BISECT_", "bisect"),
)


def describe(done: Differences, history: History, indexes: Indexes) -> str:
    whole_worktrees = tuple(
        names.split_prefix(name)[0] for name, values in done.items() if _is_worktree(name) and None in values
    )
    phrases = []
    for kind in _ORDER:
        for name, (before, after) in done.items():
            is_told = kind is Kind.POINTER or name.startswith(whole_worktrees)
            if names.kind_of(name) is kind and (_is_worktree(name) or not (whole_worktrees and is_told)):
                phrases.append(_phrase(name, before, after, history, indexes))
    if len(phrases) > _MOST_PHRASES:
        phrases[_MOST_PHRASES - 1 :] = [f"made {len(phrases) - _MOST_PHRASES + 1:,} more changes"]
    return "; ".join(phrases) or "changed the repository"


def command_for(name: bytes, now: bytes | None, goal: bytes | None) -> str:
    """The arguments for git that give a ref or the stash its old value."""
    if name == names.STASH:
        newest = list(stashes_in(goal))[-1:]
        return f"stash store {newest[0].decode()}" if newest else "stash drop"
    ref = shlex.quote(printable(names.split_prefix(name)[1] if name.endswith(names.HEAD) else name))
    if branch := names.branch_of(goal):
        return f"symbolic-ref {ref} {shlex.quote(printable(branch))}"
    expected = "" if now is None or names.branch_of(now) else " " + printable(now)
    return (
        f"update-ref --no-deref {ref} {printable(goal)}{expected}"
        if goal
        else f"update-ref -d {ref}{expected}"
    )


def _is_worktree(name: bytes) -> bool:
    return name.startswith(b"worktrees/") and names.split_prefix(name)[1] == b"gitdir"


def _phrase(
    name: bytes, before: bytes | None, after: bytes | None, history: History, indexes: Indexes
) -> str:
    prefix, rest = names.split_prefix(name)
    worktree = printable(prefix.removeprefix(b"worktrees/").rstrip(b"/"))
    if _is_worktree(name):
        return f"{_verb(before, after, 'added', 'removed', 'moved')} worktree {worktree}"
    where = f" in worktree {worktree}" if prefix else ""
    match names.kind_of(name):
        case Kind.REF:
            return _about_ref(rest, before, after, history) + where
        case Kind.HEAD:
            return _about_head(before, after, history) + where
        case Kind.OPERATION:
            return _about_operation(before, after) + where
        case Kind.STASH:
            return " and ".join(_about_stash(before, after)) or "changed the stash"
        case Kind.INDEX:
            old, new = indexes.differing(before, after)
            return f"changed {counted(len(old.keys() | new.keys()), 'path')} in the index{where}"
        case Kind.POINTER:
            rest = (name.removeprefix(names.POINTER) + b"/.git").lstrip(b"/")
    return f"{_verb(before, after, 'added', 'deleted', 'changed')} {printable(rest)}{where}"


def _verb(before: bytes | None, after: bytes | None, made: str, deleted: str, changed: str) -> str:
    if before is None:
        return made
    return deleted if after is None else changed


def _about_ref(name: bytes, before: bytes | None, after: bytes | None, history: History) -> str:
    noun = "branch" if name.startswith(names.BRANCHES) else "tag" if name.startswith(names.TAGS) else "ref"
    shown = printable(names.short(name))
    if before and after and noun == "branch":
        return _about_move(shown, before, after, history)
    return f"{_verb(before, after, 'created', 'deleted', 'moved')} {noun} {shown}"


def _about_move(shown: str, before: bytes, after: bytes, history: History) -> str:
    gained, lost = _count(history, after, before), _count(history, before, after)
    if max(gained, lost) >= _MOST_COUNTED or not (gained or lost):
        return f"moved {shown} from {printable(before[:7])} to {printable(after[:7])}"
    if not gained:
        return f"moved {shown} back {counted(lost, 'commit')}"
    if not lost:
        return f"added {counted(gained, 'commit')} to {shown}"
    return f"replaced {counted(lost, 'commit')} on {shown} with {gained:,}"


def _count(history: History, tip: bytes, without: bytes) -> int:
    if not all(
        history.commit(printable(oid)) if names.OBJECT_ID.fullmatch(oid) else None for oid in (tip, without)
    ):
        return 0
    return len(list(itertools.islice(history.commits([tip.decode()], [without.decode()]), _MOST_COUNTED)))


def _about_head(before: bytes | None, after: bytes | None, history: History) -> str:
    old, new = names.branch_of(before), names.branch_of(after)
    if not before or not after:
        return "changed HEAD"
    if not old and not new:
        return _about_move("HEAD", before, after, history)
    if not new:
        return f"detached HEAD from {printable(names.short(old))}"
    return f"switched from {printable(names.short(old) or before[:7])} to {printable(names.short(new))}"


def _about_operation(before: bytes | None, after: bytes | None) -> str:
    old, new = _operation_name(before), _operation_name(after)
    if old and old == new:
        return f"went on with a {old}"
    return " and ".join(filter(None, [old and f"ended a {old}", new and f"started a {new}"]))


def _operation_name(value: bytes | None) -> str:
    files = names.unbundle(value)
    found = (word for start, word in _OPERATIONS if any(name.startswith(start) for name in files))
    return next(found, "merge") if files else ""


def _about_stash(before: bytes | None, after: bytes | None) -> Iterator[str]:
    old, new = stashes_in(before).keys(), stashes_in(after).keys()
    for verb, count in (("dropped", len(old - new)), ("made", len(new - old))):
        if count:
            yield f"{verb} {count:,} {'stash' if count == 1 else 'stashes'}"
