"""Comparing two checkpoints, or one with the workspace."""

from __future__ import annotations

from .._diff.files import changed_files
from .._model import Diff
from .._sessions.records import Record
from .._transactions.view import View
from .addresses import find_checkpoint
from .reserve_diff import with_reserve


def compare(view: View, old: str, new: str | None, within: tuple[bytes, ...], session: str | None) -> Diff:
    first = find_checkpoint(view.log, old, session)
    second = find_checkpoint(view.log, new, session) if new else view.look()
    files, not_compared = changed_files(view.states, first.state, second.state, within)
    to = second.id if isinstance(second, Record) else None
    return with_reserve(view, Diff(first.id, to, tuple(files), tuple(not_compared)), first, second, within)
