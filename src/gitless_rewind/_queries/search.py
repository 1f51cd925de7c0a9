"""Finding turns by what was asked, or by what they changed."""

from __future__ import annotations

import os
from itertools import pairwise, takewhile

from .._debug import suppress
from .._errors import DamagedStoreError
from .._sessions.ownership import Owner, starting_point
from .._sessions.records import END, TURN, Record
from .._state.entries import State, is_unknown
from .._text import decode
from .._transactions.view import View
from .turn_time import intervals_of_turn, last_record


class Search:
    """Ask about records newest first."""

    def __init__(self, view: View, text: str) -> None:
        self._view = view
        self._text = text.strip().casefold()
        # A path may be pasted as a shell or an editor gives it.
        top = os.path.join(view.store.root, "").casefold()
        self._path = self._text.removeprefix(top).replace(os.sep, "/").removeprefix("./") or self._text
        self._later: dict[str, list[Record]] = {}

    def matching(self, record: Record) -> list[Record]:
        """A turn's checkpoints once its start has been reached, if it matches."""
        if record.start:
            self._later.setdefault(record.start, []).append(record)
            return []
        later = self._later.pop(record.id, [])
        with suppress(DamagedStoreError):
            if self._is_asked(record) or self._changes_path(record, later):
                return [*later, record]
        return []

    def _is_asked(self, record: Record) -> bool:
        return self._text in self._view.log.prompt_of(record).casefold() or record.id.startswith(self._text)

    def _changes_path(self, first: Record, later: list[Record]) -> bool:
        if not first.tree:
            return False
        if first.kind != TURN:
            return bool(self._matching_paths(first.state, first.outcome))
        newest = later[0] if later else first
        last = newest if newest.kind == END else last_record(self._view.log, first) or newest
        return self._anyone_changes_path(first, last) and any(
            _is_work_of(first, interval.owner(path))
            for interval in intervals_of_turn(self._view, first, last)
            for path in self._matching_paths(interval.before, interval.after)
        )

    def _anyone_changes_path(self, turn: Record, last: Record) -> bool:
        """Cheaper than asking who did, and false for most turns."""
        log = self._view.log
        records = takewhile(lambda one: one.n <= last.n, log.records(starting_point(log, turn).n))
        states = [state for record in records if record.tree for state in (record.state, record.outcome)]
        return any(self._matching_paths(*pair) for pair in pairwise(states) if pair[0] != pair[1])

    def _matching_paths(self, before: State, after: State) -> list[bytes]:
        return [
            row.path
            for row in self._view.states.differences(before, after)
            if not (is_unknown(row.before) and is_unknown(row.after))
            and self._path in decode(row.path).casefold()
        ]


def _is_work_of(turn: Record, owner: Owner) -> bool:
    """Also where it only may be, since the turn then lists the file as uncertain."""
    if owner.is_temporary or owner.in_background:
        return False
    return any(work.start == turn.id for work in owner.works)
