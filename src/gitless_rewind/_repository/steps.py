"""Which of the logged changes are the session's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._text import decode
from . import items as names
from .items import Differences, Items, Kind
from .log import AFTER_RESTORE, Entry, play, replay
from .results import Span


class Step(NamedTuple):
    """One change of the session's in one repository."""

    items: Differences
    before: Items
    after: Items
    is_certain: bool
    worktrees_elsewhere: list[bytes]
    """The prefixes of those that it made and the workspace does not cover."""


def own_steps(entries: Iterable[Entry], spans: Sequence[Span]) -> dict[bytes, list[Step]]:
    """For each repository, oldest first."""
    own = {span.key: span.is_certain for span in spans if span.is_own}
    steps: dict[bytes, list[Step]] = {}
    for entry, change, after in play(entries, {}):
        keys = [*change.late_for, entry.key]
        if not any(key in own for key in keys):
            continue
        before = dict(after)
        for name, (value, _) in change.items.items():
            names.set_item(before, name, value)
        step = Step(change.items, before, dict(after), all(own.get(key) for key in keys), [])
        if names.GENERATION not in change.items and not entry.key.endswith(AFTER_RESTORE):
            step = _without_others(step)
        if step.items or step.worktrees_elsewhere:
            steps.setdefault(change.repository, []).append(step)
    return steps


def _without_others(step: Step) -> Step:
    """What happens in another worktree, and to its branch, is the work of whoever is there."""
    ours = {*names.tops_of(step.before).values(), *names.tops_of(step.after).values()}
    old_heads, new_heads = names.heads_of(step.before), names.heads_of(step.after)
    others = set(new_heads) - ours
    heads = [heads.get(prefix) for prefix in others for heads in (old_heads, new_heads)]
    branches = set(map(names.branch_of, heads))
    made = sorted(others - set(old_heads))

    def is_own(name: bytes) -> bool:
        kind, prefix = names.kind_of(name), names.split_prefix(name)[0]
        if kind is Kind.POINTER:
            is_covered = names.TOP + name.removeprefix(names.POINTER) in step.after
            return is_covered or name not in step.after
        if prefix in others and (prefix or kind in names.PER_WORKTREE):
            return False
        if prefix and prefix + b"gitdir" not in step.before | step.after:
            return False  # another worktree of a repository outside, of which only HEAD is known
        return name == names.BROKEN or (kind not in (Kind.FACT, Kind.PASSIVE) and name not in branches)

    items = {name: values for name, values in step.items.items() if is_own(name)}
    known = [prefix for prefix in made if prefix + b"gitdir" in step.after]
    return step._replace(items=items, worktrees_elsewhere=known)


def branch_at(entries: Iterable[Entry], top: bytes) -> str | None:
    for items in replay(entries).values():
        for its_top, prefix in names.tops_of(items).items():
            if its_top == top or (not top and its_top.startswith(b"..")):
                return decode(names.short(names.branch_of(items.get(prefix + names.HEAD)))) or None
    return None
