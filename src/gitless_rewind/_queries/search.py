"""Finding turns by what was asked, or by what changed."""

from __future__ import annotations

from contextlib import suppress

from .._errors import DamagedStoreError
from .._sessions.records import Record
from .._state.entries import is_unknown
from .._text import decode
from .._transactions.view import View
from .turns import prompt_of


class Search:
    """Ask about records newest first."""

    def __init__(self, transaction: View, text: str) -> None:
        self._transaction, self._text = transaction, text.strip().casefold()
        self._later: dict[str, list[Record]] = {}

    def matching(self, record: Record) -> list[Record]:
        """A turn's checkpoints once its start has been reached, if it matches."""
        if record.start:
            self._later.setdefault(record.start, []).append(record)
            return []
        later = self._later.pop(record.id, [])
        with suppress(DamagedStoreError):
            after = later[0].state if later else record.outcome
            rows = self._transaction.states.differences(record.state, after)
            paths = (
                decode(row.path) for row in rows if not is_unknown(row.before) or not is_unknown(row.after)
            )
            is_asked = self._text in prompt_of(self._transaction, record).casefold() or record.id.startswith(
                self._text
            )
            if is_asked or any(self._text in path.casefold() for path in paths):
                return [*later, record]
        return []
