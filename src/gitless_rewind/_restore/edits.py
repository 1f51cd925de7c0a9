"""Turning goals into changes that delete nothing uncovered and leave a well-formed tree."""

from __future__ import annotations

from .._capture.rules import Coverage
from .._model.plans import Conflict
from .._paths import is_forbidden, join, split, way_down
from .._sessions.records import WORKSPACE
from .._state.entries import (
    FOLDER,
    FORBIDDEN_NAME,
    LINK,
    NO_LINKS,
    UNFIT_NAME,
    UNREADABLE,
    Entry,
    State,
    is_folder,
    is_unknown,
)
from .._state.view import Difference, States
from .._system.links import may_make_links
from .._system.names import is_portable_path, is_safe_name
from .._system.open_files import is_held_open
from .goals import Goals
from .intent import Intent
from .spellings import settle_spellings

IN_THE_WAY = "in-the-way"
NOT_EMPTY = "not-empty"
FILE_IN_USE = "file-in-use"


def settle(
    root: bytes, states: States, intent: Intent, goals: Goals, seen: State, now: State
) -> list[Difference]:
    """`seen` is the workspace by today's rules; `now` also has the uncovered paths that the restore needs."""
    may_overrule = intent.request.force or intent.scope == WORKSPACE
    _drop_unfit(goals)
    _drop_unwritable(root, states, goals, now)
    _provide_parents(states, intent, goals, now, may_overrule)
    if may_overrule:
        _empty_replaced_folders(states, intent, goals, now)
    _spare_uncovered(states, intent, goals, seen, now)
    to_go = {path for path, wanted in goals.entries.items() if not wanted}
    _spare_full_folders(states, goals, now, may_overrule)
    settle_spellings(root, states, goals, now, to_go)
    changes = []
    for path, wanted in sorted(goals.entries.items()):
        found = states.entry(now, path)
        if found != wanted:
            changes.append(Difference(path, found, wanted))
    return changes


def _drop_unfit(goals: Goals) -> None:
    """Give up on what this system lets no one write. The rest of the restore need not fail with it."""
    links = [path for path, wanted in goals.entries.items() if wanted and wanted.kind == LINK]
    reasons = dict.fromkeys(links, NO_LINKS) if links and not may_make_links() else {}
    reasons |= {path: UNFIT_NAME for path in goals.entries if not is_portable_path(path)}
    for path, reason in reasons.items():
        notes = goals.unrestorable if goals.entries.pop(path) else goals.kept
        notes[path] = reason


def _drop_unwritable(root: bytes, states: States, goals: Goals, now: State) -> None:
    """Give up on names that must not be written, and on paths where something unknown is."""
    is_safe = {b"": True}
    for path, wanted in list(goals.entries.items()):
        if not wanted:
            continue
        for place in way_down(path, is_safe.__contains__):
            folder, name = split(place)
            is_safe[place] = is_safe[folder] and is_safe_name(name) and not place.startswith(b"/")
        found = states.entry(now, path)
        if not path or not is_safe[path] or is_forbidden(split(path)[1], is_link=wanted.kind == LINK):
            goals.unrestorable[path] = FORBIDDEN_NAME
            del goals.entries[path]
        elif found and is_unknown(found):
            # No copy of it can be taken, so not even --force replaces it.
            is_held = found.reason == UNREADABLE and is_held_open(join(root, path))
            goals.conflicts[path] = Conflict(path, FILE_IN_USE if is_held else found.reason, can_force=False)
            del goals.entries[path]


def _provide_parents(states: States, intent: Intent, goals: Goals, now: State, may_overrule: bool) -> None:
    """Ask for the folders above each wanted path. Give up on a path that cannot have them."""
    will_be_folder = {b"": True}
    for path in sorted(path for path, wanted in goals.entries.items() if wanted):
        folder = split(path)[0]
        for parent in way_down(folder, will_be_folder.__contains__):
            if will_be_folder[split(parent)[0]]:
                will_be_folder[parent] = _provide_folder(states, intent, goals, now, parent, may_overrule)
            else:
                will_be_folder[parent] = False
        if not will_be_folder[folder]:
            del goals.entries[path]


def _provide_folder(
    states: States, intent: Intent, goals: Goals, now: State, path: bytes, may_overrule: bool
) -> bool:
    """False if something that has to stay is in the way."""
    found = states.entry(now, path)
    planned = goals.entries.get(path, found)
    if is_folder(planned):
        return True
    if planned:
        if intent.scope != WORKSPACE:
            goals.conflicts.setdefault(path, Conflict(path, IN_THE_WAY))
        if not may_overrule or path in goals.entries:
            return False
    original = found if is_folder(found) else states.entry(intent.target.state, path)
    goals.entries[path] = original if is_folder(original) else Entry(FOLDER, 0o755)
    return True


def _empty_replaced_folders(states: States, intent: Intent, goals: Goals, now: State) -> None:
    """Where a file or link is to take a folder's place, all that is in the folder has to go."""
    for path, wanted in list(goals.entries.items()):
        if wanted and not is_folder(wanted) and is_folder(states.entry(now, path)):
            others = [inner for inner, _ in states.walk(now, [path]) if inner not in goals.entries]
            goals.entries |= dict.fromkeys(others)
            if others and intent.scope != WORKSPACE:
                goals.conflicts[path] = Conflict(path, NOT_EMPTY)


def _spare_uncovered(states: States, intent: Intent, goals: Goals, seen: State, now: State) -> None:
    """Delete nothing that is left out today, or that the checkpoint would have left out."""
    coverage = Coverage(states, intent.target.state)
    to_delete = [path for path, wanted in goals.entries.items() if not wanted]
    for path in to_delete:
        found = states.entry(now, path)
        reason = _reason_of(found)
        if not reason and path not in goals.known_new:
            reason = _reason_of(states.entry(seen, path)) or coverage.reason_left_out(path, is_folder(found))
        if reason:
            goals.kept[path] = reason
            del goals.entries[path]


def _reason_of(entry: Entry | None) -> str:
    return entry.reason if entry else ""


def _spare_full_folders(states: States, goals: Goals, now: State, was_forced: bool) -> None:
    """A folder stays if anything in it does. The deepest come first, so that their parents stay too."""
    for path in sorted(goals.entries, reverse=True):
        wanted = goals.entries[path]
        if is_folder(wanted) or not is_folder(states.entry(now, path)):
            continue
        inside = states.folder(now, path).entries
        survivors = [entry for name, entry in inside.items() if goals.entries.get(join(path, name), entry)]
        if survivors:
            del goals.entries[path]
            if wanted:
                can_force = not was_forced and not any(map(is_unknown, survivors))
                goals.conflicts[path] = Conflict(path, NOT_EMPTY, can_force=can_force)
