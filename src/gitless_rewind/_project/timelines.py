"""One timeline for all the workspaces of a project."""

from __future__ import annotations

import heapq
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from .._debug import suppress
from .._engine import Engine
from .._errors import RewindError
from .._model.checkpoints import Checkpoint
from .._model.timelines import Timeline
from .._places import others_in_project
from .._transactions.view import View
from . import access


def with_rest_of_project(
    engine: Engine, own: Timeline, read: Callable[[View], Timeline], limit: int | None
) -> Timeline:
    joined = own
    for root in others_in_project(engine.store.root, engine.store.settings):
        with closing(engine.beside(root)) as other, suppress(RewindError):
            joined = _joined(joined, access.read(other, read), root)
    return _last(joined, limit) if joined is not own else own


def _joined(first: Timeline, second: Timeline, root: str) -> Timeline:
    """A turn or restore that spans both has one id, and is shown once."""
    ids = {record.id for record in first.records}
    sessions = {branch.session for branch in first.branches}
    records = [replace(record, workspace=root) for record in second.records if record.id not in ids]
    branches = [
        replace(branch, current=False, side=bool(sessions))
        for branch in second.branches
        if branch.session not in sessions
    ]
    return Timeline(
        tuple(heapq.merge(first.records, records, key=lambda record: record.time)),
        (*first.branches, *branches),
        (*first.markers, *(marker for marker in second.markers if marker.to not in sessions)),
        first.more or second.more,
    )


def _last(timeline: Timeline, limit: int | None) -> Timeline:
    starts = [place for place, record in enumerate(timeline.records) if _counts(record)]
    if limit is None or len(starts) <= limit:
        return timeline
    return replace(timeline, records=timeline.records[starts[-limit] :], more=True)


def _counts(record: Checkpoint) -> bool:
    return record.kind not in ("step", "end")
