"""Turning wishes into steps that delete nothing uncovered and leave a well-formed tree."""

from __future__ import annotations

from .._capture.rules import Coverage
from .._model import Conflict
from .._paths import is_forbidden, is_safe_name, join, parents, split
from .._state.entries import FOLDER, FORBIDDEN_NAME, LINK, Entry, State, is_folder, is_unknown
from .._state.view import Difference, States
from .intent import WORKSPACE, Intent
from .wishes import Wishes

IN_THE_WAY, NOT_EMPTY = "in-the-way", "not-empty"


def settle(states: States, intent: Intent, wishes: Wishes, seen: State, now: State) -> list[Difference]:
    """`seen` is the workspace by today's rules; `now` also has the uncovered paths that the restore needs."""
    may_overrule = intent.request.force or intent.scope == WORKSPACE
    _drop_unwritable(states, wishes, now)
    _provide_parents(states, intent, wishes, now, may_overrule)
    if may_overrule:
        for path, wanted in list(wishes.entries.items()):
            if wanted and not is_folder(wanted) and is_folder(states.entry(now, path)):
                others = [inner for inner, _ in states.walk(now, [path]) if inner not in wishes.entries]
                wishes.entries |= dict.fromkeys(others)
                if others and intent.scope != WORKSPACE:
                    wishes.conflicts[path] = Conflict(path, NOT_EMPTY)
    _spare_uncovered(states, intent, wishes, seen, now)
    _spare_full_folders(states, wishes, now, may_overrule)
    steps = (
        Difference(path, states.entry(now, path), wanted) for path, wanted in sorted(wishes.entries.items())
    )
    return [step for step in steps if step.before != step.after]


def _drop_unwritable(states: States, wishes: Wishes, now: State) -> None:
    for path, wanted in list(wishes.entries.items()):
        if not wanted:
            continue
        found, names = states.entry(now, path), path.split(b"/")
        if not all(map(is_safe_name, names)) or is_forbidden(names[-1], is_link=wanted.kind == LINK):
            wishes.unrestorable[path] = FORBIDDEN_NAME
            del wishes.entries[path]
        elif found and is_unknown(found):
            # No copy of it can be taken, so not even --force replaces it.
            wishes.conflicts[path] = Conflict(path, found.reason, can_force=False)
            del wishes.entries[path]


def _provide_parents(states: States, intent: Intent, wishes: Wishes, now: State, may_overrule: bool) -> None:
    sound = {b""}
    for path in sorted(path for path, wanted in wishes.entries.items() if wanted):
        if split(path)[0] in sound:
            continue
        for parent in reversed(list(parents(path))[:-1]):
            found = states.entry(now, parent)
            planned = wishes.entries.get(parent, found)
            if planned and not is_folder(planned):
                if intent.scope != WORKSPACE:
                    wishes.conflicts.setdefault(parent, Conflict(parent, IN_THE_WAY))
                if not may_overrule or parent in wishes.entries:
                    wishes.entries.pop(path, None)
                    break
            if not is_folder(planned):
                original = found if is_folder(found) else states.entry(intent.target.state, parent)
                wishes.entries[parent] = original if is_folder(original) else Entry(FOLDER, 0o755)
            sound.add(parent)


def _spare_uncovered(states: States, intent: Intent, wishes: Wishes, seen: State, now: State) -> None:
    coverage = Coverage(states, intent.target.state)
    for path in [path for path, wanted in wishes.entries.items() if not wanted]:
        found, today = states.entry(now, path), states.entry(seen, path)
        reason = found.reason if found else ""
        if not reason and path not in wishes.vouched:
            reason = (today.reason if today else "") or coverage.reason_left_out(path, is_folder(found))
        if reason:
            wishes.kept[path] = reason
            del wishes.entries[path]


def _spare_full_folders(states: States, wishes: Wishes, now: State, was_forced: bool) -> None:
    for path in sorted(wishes.entries, reverse=True):
        wanted = wishes.entries[path]
        if is_folder(wanted) or not is_folder(states.entry(now, path)):
            continue
        inside = states.folder(now, path).entries
        survivors = [entry for name, entry in inside.items() if wishes.entries.get(join(path, name), entry)]
        if survivors:
            del wishes.entries[path]
            if wanted:
                can_force = not was_forced and not any(map(is_unknown, survivors))
                wishes.conflicts[path] = Conflict(path, NOT_EMPTY, can_force=can_force)
