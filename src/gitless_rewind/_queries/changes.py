"""What happened to each path since a checkpoint, and who did it. Undo, blame, bisect and search all start here."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from .._model.plans import Change
from .._paths import split
from .._sessions import ownership
from .._sessions.claims import restoration_after
from .._sessions.ownership import Interval
from .._sessions.path_history import PathChange, without_redone
from .._sessions.records import Record
from .._state.entries import Entry, State, is_folder
from .._state.view import Difference
from .._transactions.view import View

Histories = dict[bytes, list[PathChange]]


def intervals_since(view: View, checkpoint: Record, now: State) -> list[Interval]:
    first = ownership.starting_point(view.log, checkpoint)
    found = ownership.intervals(view.log, first, now, view.running_turns())
    return [interval for interval in found if interval.comes_after(checkpoint)]


def path_histories(view: View, intervals: list[Interval], within: Collection[bytes] = ()) -> Histories:
    histories: Histories = defaultdict(list)
    for interval in intervals:
        restoration = restoration_after(view.log, interval.rescue) if interval.rescue else None
        restored = interval.rescue.restored if interval.rescue else None
        partial = set(restored.partial) if restored else set()
        goals = _states_of_target(view, restoration.target) if restoration else []
        for path, before, after in view.states.differences(interval.before, interval.after, within):
            is_reset = any(after == view.states.entry(state, path) for state in goals)
            change = PathChange(
                interval, before, after, interval.owner(path), restoration, is_reset, path in partial
            )
            histories[path].append(change)
    return {path: kept for path, history in histories.items() if (kept := without_redone(history))}


def _states_of_target(view: View, target: Record) -> list[State]:
    """A restore to a late checkpoint may also go back to what was there before it."""
    if not target.tree:
        return []
    start = ownership.starting_point(view.log, target)
    return [target.state] if start is target else [target.state, start.outcome]


def listed_changes(differences: list[Difference], merged: Collection[bytes] = ()) -> Iterator[Change]:
    """A folder is listed only where no file in it already says that it comes or goes."""
    implied = {split(difference.path)[0] for difference in differences}
    for path, before, after in differences:
        if is_folder(before) == is_folder(after):
            shown = path + b"/" if is_folder(after) else path
            yield Change(shown, _action(before, after, is_merged=path in merged))
            continue
        if before and not is_folder(before):
            yield Change(path, "delete")
        if path not in implied:
            yield Change(path + b"/", "create" if is_folder(after) else "delete")
        if after and not is_folder(after):
            yield Change(path, "create")


def _action(before: Entry | None, after: Entry | None, *, is_merged: bool) -> str:
    if not before:
        return "create"
    if not after:
        return "delete"
    if (before.kind, before.oid) == (after.kind, after.oid):
        return "mode"
    return "merge" if is_merged else "modify"
