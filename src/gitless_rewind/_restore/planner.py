"""Planning a restore. A preview is this same plan, left unapplied."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .._errors import NotFoundError
from .._queries.turns import prompt_of
from .._sessions.records import TURN
from .._model import Change, PathNote, Plan
from .._paths import parents, split, with_parents
from .._state import entries
from .._state.entries import State, is_folder
from .._state.view import Difference
from .._text import printable
from .._transactions.view import View
from .intent import WORKSPACE, Intent
from .reversal import Reversal
from .edits import settle
from .warnings import ignored_changes, warnings_for
from .goals import Goals, whole_workspace

_READABLE = {entries.IGNORED, entries.REWINDIGNORE, entries.DEPENDENCIES, entries.CACHE, entries.TOO_LARGE}
"""Left out by a rule, which a restore may look past."""


@dataclass(frozen=True)
class Draft:
    plan: Plan
    steps: list[Difference]


def plan_restore(transaction: View, intent: Intent) -> Draft:
    if not intent.request.files:
        return Draft(_describe(transaction, intent, Goals(), [], ()), [])
    states, seen = transaction.states, transaction.scan(store=False, has_limits=False)
    reversal = None if intent.scope == WORKSPACE else Reversal(transaction, intent, seen.state)

    def wishes_for(now: State) -> Goals:
        return reversal.goals(now) if reversal else whole_workspace(states, intent, now)

    now, goals = seen.state, wishes_for(seen.state)
    hidden = frozenset(
        path
        for path, wanted in goals.entries.items()
        if (wanted or path in goals.known_new)
        and (found := states.entry(now, path))
        and found.reason in _READABLE
    )
    if hidden:
        now = transaction.scan(store=False, forced=hidden, has_limits=False, look_again=False).state
        goals = wishes_for(now)
    for path in filter(None, intent.request.paths):
        found, original = states.entry(now, path), states.entry(intent.target.state, path)
        if not found and not original and path not in goals.entries:
            hint = (
                f"Paths are literal, with no wildcards. See `rewind diff {intent.target.id} --name-status`."
            )
            raise NotFoundError(f"{printable(path)} is in neither the checkpoint nor the workspace.", hint)
        if found and original and found.reason and original.reason:
            goals.kept[path] = original.reason
    steps = settle(states, intent, goals, seen.state, now)
    warnings = (
        *warnings_for(transaction, intent, seen.git_head),
        *ignored_changes(transaction, intent, now, steps),
    )
    return Draft(_describe(transaction, intent, goals, steps, warnings), steps)


def listed_changes(steps: list[Difference], merged: frozenset[bytes] = frozenset()) -> Iterator[Change]:
    """A folder is listed only where no file in it already says that it comes or goes."""
    implied = {split(step.path)[0] for step in steps}
    for path, before, after in steps:
        if is_folder(before) != is_folder(after):
            if before and not is_folder(before):
                yield Change(path, "delete")
            if path not in implied:
                yield Change(path + b"/", "create" if is_folder(after) else "delete")
            if after and not is_folder(after):
                yield Change(path, "create")
        elif not before or not after:
            yield Change(path, "create" if after else "delete")
        elif (before.kind, before.oid) == (after.kind, after.oid):
            yield Change(path + b"/" * is_folder(after), "mode")
        else:
            yield Change(path, "merge" if path in merged else "modify")


def _describe(
    transaction: View,
    intent: Intent,
    goals: Goals,
    steps: list[Difference],
    warnings: tuple[str, ...],
) -> Plan:
    request, target = intent.request, intent.target
    conflicts = tuple(
        conflict
        for path, conflict in sorted(goals.conflicts.items())
        if not any(
            parent in goals.conflicts and not goals.conflicts[parent].can_force for parent in parents(path)
        )
    )
    digest = hashlib.sha256(
        repr((request.action, target.id, intent.scope, intent.session.key, conflicts)).encode()
    )
    for step in steps:
        digest.update(repr(step).encode())
    if goals.unrestorable and any(step.before and step.before.oid and not step.after for step in steps):
        warnings += (
            "If a file that is gone was only renamed to one that is deleted here, only the rescue will hold it.",
        )
    entered = with_parents(step.path for step in steps)
    is_settled = request.skip_conflicts or (
        request.force and all(conflict.can_force for conflict in conflicts)
    )
    return Plan(
        action=request.action,
        checkpoint=target.id,
        label=target.label,
        scope=intent.scope,
        session=intent.session.id,
        plan=digest.hexdigest()[:16],
        changes=tuple(listed_changes(steps, frozenset(goals.merged))),
        conflicts=conflicts,
        blocked=bool(conflicts) and not is_settled,
        kept=_topmost({path: why for path, why in goals.kept.items() if path not in entered}),
        unrestorable=_topmost(goals.unrestorable),
        warnings=warnings,
        prompt=(prompt_of(transaction, target) if target.kind == TURN else "") if request.fork else None,
    )


def _topmost(reasons: Mapping[bytes, str]) -> tuple[PathNote, ...]:
    return tuple(
        PathNote(path, reason)
        for path, reason in sorted(reasons.items())
        if not any(parent in reasons for parent in parents(path))
    )
