"""Comparing two checkpoints, or one with the workspace."""

from __future__ import annotations

from .._diff.files import changed_files
from .._model import Diff
from .._transactions.view import View
from .addresses import find_checkpoint


def compare(view: View, old: str, new: str | None, within: tuple[bytes, ...], session: str | None) -> Diff:
    first = find_checkpoint(view.log, old, session)
    second = find_checkpoint(view.log, new, session) if new else None
    after = second.state if second else view.look().state
    files, not_compared = changed_files(view.states, first.state, after, within)
    return Diff(first.id, second.id if second else None, tuple(files), tuple(not_compared))
