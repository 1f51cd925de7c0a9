"""A quick look at what vanished during a turn. It does not ask who did it: only a plan can tell that."""

from __future__ import annotations

from collections import Counter
from itertools import takewhile
from typing import NamedTuple

from .._reserve.versions import Change
from .._sessions.records import Record
from .._state.entries import FOLDER, has_content, is_unknown
from .._transactions.view import View


class Vanished(NamedTuple):
    files: int
    """Were there before the turn, and are gone. A file that was only moved does not count."""
    may_lack_copy: bool


def vanished_in(view: View, start: Record) -> Vanished:
    records = [record for record in view.log.records(start.n) if record.start == start.id and record.tree]
    if not records or not start.tree:
        return Vanished(0, may_lack_copy=False)
    gone: Counter[str] = Counter()
    may_lack_copy = any(record.outside for record in records)
    for _, before, after in view.states.differences(start.state, records[-1].state):
        if before and has_content(before) and not after:
            gone[before.oid] += 1
        elif after and has_content(after) and not before:
            gone[after.oid] -= 1
        elif is_unknown(before):
            may_lack_copy = True
    files = sum(count for count in gone.values() if count > 0)
    for change in _reserve_changes(view, start):
        if change.before and change.before.kind != FOLDER:
            if not change.after:
                files += 1
            if not change.before.is_stored:
                may_lack_copy = True
    return Vanished(files, may_lack_copy)


def _reserve_changes(view: View, start: Record) -> list[Change]:
    """For each path, from how it was before the turn to how it is now."""
    reserve = view.reserve
    if not reserve.is_on or not (tip := reserve.pages.tip()):
        return []
    pages = (stored.page for stored in reserve.pages.newest_first(reserve.batch(), tip))
    changes: dict[bytes, Change] = {}
    for page in takewhile(lambda page: page.time >= start.time and page.checkpoint != start.id, pages):
        for change in page.changes:
            later = changes.get(change.path, change)
            changes[change.path] = Change(change.path, change.before, later.after)
    return list(changes.values())
