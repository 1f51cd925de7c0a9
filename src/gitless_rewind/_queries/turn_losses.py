"""A quick look at what vanished during a turn. It does not ask who did it: only a plan can tell that."""

from __future__ import annotations

import os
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
    new_names: frozenset[bytes] = frozenset()
    """The last names of the paths that appeared."""


def vanished_in(view: View, start: Record) -> Vanished:
    records = [record for record in view.log.records(start.n) if record.start == start.id and record.tree]
    if not records or not start.tree:
        return Vanished(0, may_lack_copy=False)
    gone: dict[bytes, object] = {}
    new: dict[bytes, object] = {}
    may_lack_copy = any(record.outside for record in records)
    for path, before, after in view.states.differences(start.state, records[-1].state):
        if before and has_content(before) and not after:
            gone[path] = before.oid
        elif after and not before:
            new[path] = after.oid
        elif is_unknown(before):
            may_lack_copy = True
    for change in _reserve_changes(view, start):
        old, now = change.before, change.after
        if now and not old:
            new[change.path] = (now.size, now.mtime_ns)
        elif old and old.kind != FOLDER:
            may_lack_copy = may_lack_copy or not old.is_stored
            if not now:
                gone[change.path] = (old.size, old.mtime_ns)
    return Vanished(_count_unmoved(gone, new), may_lack_copy, frozenset(map(os.path.basename, new)))


def _count_unmoved(gone: dict[bytes, object], new: dict[bytes, object]) -> int:
    """Each new file stands for one that is gone: with the same contents, or else with the same name."""
    contents, names = Counter(new.values()), Counter(map(os.path.basename, new))
    count = 0
    for path, content in gone.items():
        name = os.path.basename(path)
        if contents[content] > 0:
            contents[content] -= 1
        elif names[name] > 0:
            names[name] -= 1
        else:
            count += 1
    return count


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
