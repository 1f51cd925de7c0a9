"""Finding turns by what was asked, or by what they changed."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from .._debug import suppress
from .._errors import DamagedStoreError
from .._sessions import ownership
from .._sessions.records import Record
from .._state.entries import is_unknown
from .._state.view import Difference
from .._text import decode
from .._transactions.view import View


class Search:
    """Ask about records newest first."""

    def __init__(self, view: View, text: str) -> None:
        self._view = view
        self._text = text.strip().casefold()
        self._later: dict[str, list[Record]] = {}

    def matching(self, record: Record) -> list[Record]:
        """A turn's checkpoints once its start has been reached, if it matches."""
        if record.start:
            self._later.setdefault(record.start, []).append(record)
            return []
        later = self._later.pop(record.id, [])
        with suppress(DamagedStoreError):
            if self._is_asked(record) or any(map(self._names_path, self._own_changes(record, later))):
                return [*later, record]
        return []

    def _is_asked(self, record: Record) -> bool:
        return self._text in self._view.log.prompt_of(record).casefold() or record.id.startswith(self._text)

    def _names_path(self, row: Difference) -> bool:
        is_covered = not is_unknown(row.before) or not is_unknown(row.after)
        return is_covered and self._text in decode(row.path).casefold()

    def _own_changes(self, first: Record, later: list[Record]) -> Iterator[Difference]:
        states = self._view.states
        if not later:
            yield from states.differences(first.state, first.outcome)
            return
        records = list(takewhile(lambda record: record.n <= later[0].n, self._view.log.records(first.n)))
        for interval in ownership.intervals_among(self._view.log.head, records, frozenset()):
            for row in states.differences(interval.before, interval.after):
                if any(work.start == first.id for work in interval.owner(row.path).works):
                    yield row
