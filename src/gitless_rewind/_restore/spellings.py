"""Planning for a volume that takes `Src` and `src` for one name."""

from __future__ import annotations

import os
from collections.abc import Collection
from functools import cache

from .._model.plans import Conflict
from .._paths import is_within, join, split
from .._state.entries import State, is_folder, is_unknown
from .._state.view import States
from .._system.files import full_path_of
from .._system.spelling import folded_bytes
from .goals import Goals

NAME_TAKEN = "name-taken"


def settle_spellings(root: bytes, states: States, goals: Goals, now: State, to_go: Collection[bytes]) -> None:
    """Deal with each new path whose name is held by something that stays under another spelling.

    `to_go` are the paths that would go if nothing in them had to stay.
    """

    @cache
    def names_in(folder: bytes) -> dict[bytes, bytes]:
        is_there = not folder or is_folder(states.entry(now, folder))
        return {folded_bytes(name): name for name in states.folder(now, folder).entries} if is_there else {}

    for path, wanted in sorted(goals.entries.items()):
        folder, name = split(path)
        if not wanted or path not in goals.entries or states.entry(now, path):
            continue
        other = names_in(folder).get(folded_bytes(name))
        twin = join(folder, other or b"")
        if not other or not goals.entries.get(twin, True) or not os.path.lexists(full_path_of(root, path)):
            continue
        if twin in to_go and is_folder(wanted) and is_folder(states.entry(now, twin)):
            _respell(states, goals, now, twin, path)
        else:
            _give_up(goals, path)


def _respell(states: States, goals: Goals, now: State, old: bytes, new: bytes) -> None:
    """What stays in a folder goes with it to its new spelling. The applier moves what is not covered."""
    wanted = {
        folded_bytes(path): path for path, entry in goals.entries.items() if entry and is_within(path, [new])
    }
    moved = {old: new}
    goals.entries[old] = None
    for path, found in sorted(states.walk(now, [old])):
        planned = goals.entries.get(path, found)
        if path == old or not planned:
            continue
        folder, name = split(path)
        place = join(moved[folder], name)
        rival = wanted.get(folded_bytes(place))
        if rival and is_folder(planned) and is_folder(goals.entries.get(rival)):
            place = rival
        elif rival:
            _give_up(goals, rival)
        moved[path] = place
        if not is_unknown(planned):
            goals.entries[path] = None
            goals.entries.setdefault(place, planned)


def _give_up(goals: Goals, path: bytes) -> None:
    goals.conflicts[path] = Conflict(path, NAME_TAKEN, can_force=False)
    for inner in [inner for inner in goals.entries if is_within(inner, [path])]:
        del goals.entries[inner]
