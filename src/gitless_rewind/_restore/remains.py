"""Accounting for what a plan does not reverse."""

from __future__ import annotations

from collections.abc import Iterator

from .._model.plans import Left
from .._paths import is_within, split
from .._sessions.ownership import starting_point
from .._sessions.path_history import standing_changes
from .._sessions.records import MISSED, WORKSPACE, Work
from .._state import entries
from .._state.entries import Entry, is_folder, is_unknown
from .._state.view import Difference
from .._transactions.view import View
from .conflicts import others_behind
from .goals import Goals
from .intent import Intent
from .reversal import Reversal

_NEVER_DELETED = {
    entries.IGNORED,
    entries.REWINDIGNORE,
    entries.DEPENDENCIES,
    entries.CACHE,
    entries.PURGED,
    entries.GIT,
    entries.LEDGER,
}
"""What these rules leave out is kept by design. Any other kept path is work that could not be reversed."""


def left_by_others(
    view: View, intent: Intent, reversal: Reversal, goals: Goals, edits: list[Difference]
) -> Iterator[Left]:
    planned = {edit.path: edit.after for edit in edits}
    accounted_for = goals.conflicts.keys() | goals.kept.keys() | goals.unrestorable.keys()
    with_contents = {split(path)[0] for path in reversal.histories}
    # One turn or one restore out of many is not meant to bring the other paths back to the checkpoint.
    paths = reversal.own if intent.request.action in ("revert", "redo") else reversal.histories
    for path in sorted(paths):
        history = reversal.histories[path]
        original, outcome = history[0].before, planned.get(path, history[-1].after)
        if (
            original == outcome
            or is_unknown(original)
            or is_unknown(outcome)
            or is_within(path, accounted_for)
        ):
            continue
        is_only_folder = all(is_folder(entry) for entry in (original, outcome) if entry)
        if is_only_folder and path in with_contents and not (original and outcome):
            continue
        by = others_behind(view.log, intent.claim, standing_changes(history, intent.claim) or history)
        shown = path + b"/" if is_only_folder else path
        yield Left(shown, by.sessions, _difference(original, outcome), by.has_user)


def is_all_reversed(intent: Intent, goals: Goals) -> bool:
    """Of the changes that were recorded."""
    if any(not (intent.request.force and conflict.can_force) for conflict in goals.conflicts.values()):
        return False
    if any(reason != entries.CACHE for reason in goals.unrestorable.values()):
        return False
    return all(reason in _NEVER_DELETED for reason in goals.kept.values())


def has_unrecorded_work(view: View, intent: Intent) -> bool:
    """Whether the session worked with no checkpoint around it. What it made and destroyed then was never seen."""
    log, target = view.log, intent.target
    if target.late:
        start = starting_point(log, target)
        # Scope `workspace` takes the late checkpoint as it is, with whatever its first tool had done.
        if start is target or (intent.scope == WORKSPACE and start.outcome != target.state):
            return True
    works: list[tuple[Work, int]] = [(work, log.head.count) for work in log.head.unseen]
    for record in log.records(target.n + 1):
        works += [(work, record.n) for work in record.during]
    return any(work.doubt == MISSED and intent.claim.covers_work(work, place) for work, place in works)


def _difference(original: Entry | None, outcome: Entry | None) -> str:
    if not original:
        return "added"
    return "modified" if outcome else "deleted"
