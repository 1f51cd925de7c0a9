"""One history for a file that the store covered for a part of the time, and the reserve for the rest."""

from __future__ import annotations

from .._sessions.path_history import PathChange
from .._state.entries import Entry, has_content, is_folder, is_unknown


def can_join(covered: list[PathChange], uncovered: list[PathChange]) -> bool:
    def sides(changes: list[PathChange]) -> list[Entry | None]:
        return [entry for change in changes for entry in (change.before, change.after)]

    return any(map(has_content, sides(covered))) and not any(map(is_folder, sides(covered + uncovered)))


def joined(covered: list[PathChange], uncovered: list[PathChange]) -> list[PathChange]:
    """Each sees a file come or go where it only crossed over, and the store is blind to the reserve's restores."""
    in_store = {_moment(change): change for change in covered}
    in_reserve: dict[tuple[int, bool], PathChange] = {}
    for later in uncovered:
        earlier = in_reserve.get(_moment(later))
        in_reserve[_moment(later)] = later._replace(before=earlier.before) if earlier else later
    moments = sorted(in_store.keys() | in_reserve.keys())
    current = _first_entry(in_store.get(moments[0]), in_reserve.get(moments[0]))
    history: list[PathChange] = []
    for moment in moments:
        stored, reserved = in_store.get(moment), in_reserve.get(moment)
        change = reserved if reserved and (not stored or is_unknown(stored.after)) else stored
        assert change is not None
        only_shows_a_restore = is_unknown(change.after) and history and history[-1].restoration
        if change.after != current and not only_shows_a_restore:
            history.append(change._replace(before=current))
            current = change.after
    return history


def _first_entry(stored: PathChange | None, reserved: PathChange | None) -> Entry | None:
    if reserved and (not stored or is_unknown(stored.before)):
        return reserved.before
    return stored.before if stored else None


def _moment(change: PathChange) -> tuple[int, bool]:
    return change.interval.place, change.restoration is not None
