"""Comparing two checkpoints, or one with the workspace."""

from __future__ import annotations

from .._capture.scanner import Snapshot
from .._diff.files import changed_files
from .._model.diffs import Diff
from .._sessions.records import Record
from .._transactions.view import View
from .reserve_diff import with_reserve


def compare(view: View, first: Record, second: Record | Snapshot, within: tuple[bytes, ...]) -> Diff:
    files, not_compared = changed_files(view.states, first.state, second.state, within)
    to = second.id if isinstance(second, Record) else None
    return with_reserve(view, Diff(first.id, to, tuple(files), tuple(not_compared)), first, second, within)
