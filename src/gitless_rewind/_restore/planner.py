"""Planning a restore. A preview is this same plan, left unapplied."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from .._capture.scanner import Snapshot
from .._errors import NotFoundError
from .._message import Message
from .._model.checkpoints import PathNote
from .._model.plans import Conflict, Plan
from .._paths import parents, with_parents
from .._queries.changes import listed_changes
from .._reserve import versions as reserve
from .._sessions.records import FOLDER_GONE, TURN, WORKSPACE
from .._state import entries
from .._state.entries import State
from .._state.view import Difference
from .._transactions.view import View
from . import remains, unseen, warnings
from .background import background_offer
from .database_units import DatabaseUnits, with_whole_databases
from .edits import settle
from .git_offer import GitOffer
from .goals import Goals, whole_workspace
from .intent import Intent
from .reserve_plan import ReservePlan
from .reversal import Reversal
from .uncovered import UncoveredChanges

if TYPE_CHECKING:
    from .._repository.results import GitPlan

_READABLE = {entries.IGNORED, entries.REWINDIGNORE, entries.DEPENDENCIES, entries.CACHE, entries.TOO_LARGE}
"""Left out by a rule, which a restore may look past."""


@dataclass(frozen=True)
class Draft:
    intent: Intent
    plan: Plan
    edits: list[Difference]
    seen: Snapshot | None = None
    uncovered: list[reserve.Change] = field(default_factory=list)
    """The edits that come from the reserve."""
    git: GitPlan | None = None
    partial: frozenset[bytes] = frozenset()
    """The files in which only some hunks are reversed."""
    leaves_hunks: bool = False
    """Whether some were not chosen."""
    hunk_ids: frozenset[str] = frozenset()
    """All that could be chosen, where some were."""
    all_edits: list[Difference] = field(default_factory=list)
    """Those from the store and from the reserve, as the plan lists them."""

    @property
    def has_work(self) -> bool:
        return bool(self.edits or self.uncovered or self.git)


def is_empty(plan: Plan) -> bool:
    return plan.complete and not plan.changes and not plan.conflicts


def plan_without_files(view: View, intent: Intent) -> Draft:
    return Draft(intent, _describe(view, intent, Goals(), []), [])


def plan_one(view: View, intent: Intent) -> Draft:
    """For one workspace. The request's paths are relative to it."""
    seen = view.look(may_be_gone=True)
    if _vanished_unseen(view) and not intent.request.scope and intent.request.action in ("undo", "restore"):
        intent = replace(intent, scope=WORKSPACE)  # there is no one's work left to spare
    asked, intent = intent, with_whole_databases(view, intent)
    reversal = None if intent.scope == WORKSPACE else Reversal(view, intent, seen.state)
    now, goals = _goals(view, intent, reversal, seen)
    offers = list(background_offer(view, intent, reversal, goals, now)) if reversal else []
    from_reserve = ReservePlan(view, intent, seen, reversal.histories if reversal else {}, goals, now)
    DatabaseUnits(view, intent, reversal, goals, from_reserve.goals, now).keep_whole()
    afterwards = from_reserve.state_afterwards(goals, now)
    edits = settle(view.reserve.root, view.states, intent, goals, seen.state, afterwards)
    from_reserve.settle(goals, edits)
    git = GitOffer(view, intent, from_reserve.stretches)
    git.add_to(goals)
    offers += [*from_reserve.offers(), *git.offers()]
    outside = unseen.written_outside(view, intent, from_reserve.history.watched)
    goals.unrestorable |= dict.fromkeys(outside, entries.OUTSIDE)
    unsaved = UncoveredChanges(view, intent, seen, now, edits, from_reserve)
    all_edits = sorted([*edits, *from_reserve.differences()], key=lambda edit: edit.path)
    left = list(remains.left_by_others(view, intent, reversal, goals, all_edits)) if reversal else []
    left = [row for row in left if row.path not in from_reserve.goals.accounted_for] + list(
        from_reserve.left()
    )
    doubts = tuple(unseen.turns_without_tools(view, intent, reversal)) if reversal else ()
    is_all_reversed = (
        remains.is_all_reversed(intent, goals) and from_reserve.is_all_reversed() and git.is_all_reversed()
    )
    is_all_seen = (
        not doubts and not unsaved.may_be_sessions() and not remains.has_unrecorded_work(view, intent)
    )
    plan = _describe(view, intent, goals, all_edits, git.to_apply.digest if git.to_apply else "")
    notes = (
        *warnings.about_checkpoint(view, intent),
        *git.about_head(seen.git_head),
        *warnings.about_running_turns(view, intent),
        *warnings.about_edits(view, now, edits),
        *warnings.about_what_comes_back(intent, reversal.own if reversal else {}, edits),
        *from_reserve.warnings(),
        *git.warnings(),
        *unsaved.warnings(),
        *doubts,
        *_about_plan(plan, edits),
    )
    plan = replace(
        plan,
        changes=(*plan.changes, *git.changes()),
        left=tuple(row for row in left if not any(row.path in offer.paths for offer in offers)),
        offers=tuple(offers),
        complete=is_all_reversed and is_all_seen and not offers,
        warnings=notes,
    )
    partial = frozenset(edit.path for edit in edits if edit.path in goals.partial)
    return Draft(asked, plan, edits, seen, from_reserve.changes, git.to_apply, partial, all_edits=all_edits)


def _vanished_unseen(view: View) -> bool:
    """Whether the folder is gone, and no checkpoint shows who deleted it."""
    newest = view.log.newest()
    if not newest or not view.is_folder_gone():
        return False
    return newest.folder_id != FOLDER_GONE or newest.restored is not None


def _goals(view: View, intent: Intent, reversal: Reversal | None, seen: Snapshot) -> tuple[State, Goals]:
    """The goals, and the workspace as it is once the uncovered paths that they touch have been read too."""

    def goals_for(now: State) -> Goals:
        return reversal.goals(now) if reversal else whole_workspace(view.states, intent, now)

    now, goals = seen.state, goals_for(seen.state)
    hidden = set()
    for path, wanted in goals.entries.items():
        found = view.states.entry(now, path)
        if found and found.reason in _READABLE and (wanted or path in goals.known_new):
            hidden.add(path)
    if hidden:
        now = view.look(forced=frozenset(hidden), look_again=False).state
        goals = goals_for(now)
    for path in filter(None, intent.request.paths):
        found, original = view.states.entry(now, path), view.states.entry(intent.target.state, path)
        if found and original and found.reason and original.reason:
            goals.kept[path] = original.reason
    return now, goals


def check_paths(view: View, draft: Draft) -> None:
    target, planned = draft.intent.target, {edit.path for edit in draft.edits}
    planned.update(change.path for change in draft.uncovered)
    planned.update(conflict.path for conflict in draft.plan.conflicts)
    for path in filter(None, draft.intent.request.paths):
        if path in planned or view.states.entry(target.state, path):
            continue
        if view.states.entry(view.look(look_again=False, may_be_gone=True).state, path):
            continue
        hint = f"Paths are literal, with no wildcards. See `rewind diff {target.id} --name-status`."
        if path.isdigit() and draft.intent.request.action in ("undo", "redo"):
            number = path.decode()
            hint = f"To go back to before turn {number}: `rewind restore {number}`. To go back further, repeat `undo`."
        message = Message("no-such-path", "{path} is in neither the checkpoint nor the workspace.", path=path)
        raise NotFoundError(message, hint)


def _about_plan(plan: Plan, edits: list[Difference]) -> Iterator[Message]:
    if plan.unrestorable and any(edit.before and edit.before.oid and not edit.after for edit in edits):
        template = "If a file that is gone was only renamed to one that is deleted here, only the rescue will hold it."
        yield Message("rename-only-in-rescue", template)


def _describe(
    view: View, intent: Intent, goals: Goals, edits: list[Difference], git_digest: str = ""
) -> Plan:
    request, target = intent.request, intent.target
    conflicts = _outermost_conflicts(goals.conflicts)
    can_force_all = all(conflict.can_force for conflict in conflicts)
    entered = with_parents(edit.path for edit in edits)
    prompt = None
    if request.fork:
        prompt = view.log.prompt_of(target) if target.kind == TURN else ""
    return Plan(
        action=request.action,
        checkpoint=target.id,
        label=target.label,
        scope=intent.scope,
        session=intent.session.id,
        plan=_digest(intent, conflicts, edits, git_digest),
        changes=tuple(listed_changes(edits, goals.merged)),
        conflicts=conflicts,
        blocked=bool(conflicts) and not request.leaves_conflicts and not (request.force and can_force_all),
        kept=_outermost_notes({path: why for path, why in goals.kept.items() if path not in entered}),
        unrestorable=_outermost_notes(goals.unrestorable),
        warnings=(),
        prompt=prompt,
        archived=_archived(view, intent),
        revived=intent.revival.revived.id if intent.revival else None,
        later_turns=_later_turns(intent),
    )


def _archived(view: View, intent: Intent) -> str | None:
    if intent.revival:
        abandoned = intent.revival.abandoned(view.log)
        return abandoned.id if abandoned else None
    return intent.session.id if intent.request.fork and view.store.settings.archive_original else None


def _later_turns(intent: Intent) -> int:
    target = intent.target
    if intent.request.action != "restore" or not target.turn or not intent.lineage.reaches(target):
        return 0
    return max(intent.session.turns - target.turn, 0)


def _digest(intent: Intent, conflicts: tuple[Conflict, ...], edits: list[Difference], git_digest: str) -> str:
    facts = (intent.request.action, intent.target.id, intent.scope, intent.session.key, conflicts, git_digest)
    digest = hashlib.sha256(repr(facts).encode())
    for edit in edits:
        digest.update(repr(edit).encode())
    return digest.hexdigest()[:16]


def _outermost_conflicts(conflicts: Mapping[bytes, Conflict]) -> tuple[Conflict, ...]:
    """Below a path that cannot be replaced, there is nothing more to say."""
    fixed = {path for path, conflict in conflicts.items() if not conflict.can_force}
    return tuple(
        conflict
        for path, conflict in sorted(conflicts.items())
        if not fixed or fixed.isdisjoint(parents(path))
    )


def _outermost_notes(reasons: Mapping[bytes, str]) -> tuple[PathNote, ...]:
    return tuple(
        PathNote(path, reason)
        for path, reason in sorted(reasons.items())
        if reasons.keys().isdisjoint(parents(path))
    )
