"""What each path should become, before folders and coverage are taken into account."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._model.plans import Conflict
from .._sessions.temporary_files import work_with_temporary
from .._state.entries import Entry, State, is_unknown
from .._state.view import States
from .intent import Intent


@dataclass
class Goals:
    entries: dict[bytes, Entry | None] = field(default_factory=dict)
    merged: set[bytes] = field(default_factory=set)
    partial: set[bytes] = field(default_factory=set)
    """Files with a conflict, in which the hunks that overlap no one's are reversed."""
    known_new: set[bytes] = field(default_factory=set)
    """Paths whose absence was looked for and recorded, so they may go even though a rule ignores them."""
    conflicts: dict[bytes, Conflict] = field(default_factory=dict)
    kept: dict[bytes, str] = field(default_factory=dict)
    unrestorable: dict[bytes, str] = field(default_factory=dict)

    def want(self, path: bytes, now: Entry | None, wanted: Entry | None) -> None:
        if wanted and is_unknown(wanted):
            if not now:
                self.unrestorable[path] = wanted.reason
            elif not is_unknown(now):
                self.kept[path] = wanted.reason
        elif wanted != now:
            self.entries[path] = wanted


def whole_workspace(states: States, intent: Intent, now: State) -> Goals:
    goals, target = Goals(), intent.target
    for path, found, wanted in states.differences(now, target.state, intent.request.paths):
        is_temporary = work_with_temporary(target.during, path) is not None
        goals.want(path, found, None if is_temporary else wanted)
    return goals
