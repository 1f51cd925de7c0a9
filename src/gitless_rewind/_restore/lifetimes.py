"""What has happened to some paths since recording began, in the store and in the reserve."""

from __future__ import annotations

import math
from collections.abc import Collection

from .._capture.scanner import Snapshot
from .._errors import DamagedStoreError
from .._message import Message
from .._paths import with_parents
from .._queries.changes import Histories, path_histories
from .._queries.page_index import PageIndex
from .._queries.reserve_index import reserve_pages
from .._reserve.versions import is_outside
from .._sessions.ownership import intervals_among
from .._sessions.path_history import PathChange, without_redone
from .._sessions.records import PAGE_RECORDS, Record
from .._state.entries import PURGED, has_content, is_unknown, unknown
from .._transactions.view import View
from .reserve_history import ReserveHistory
from .stretches import Stretches


class Lifetimes:
    def __init__(
        self, view: View, seen: Snapshot, paths: Collection[bytes], *, only_deletions: bool = False
    ) -> None:
        """With `only_deletions`, other changes may be missing."""
        self._view = view
        self._paths = frozenset(paths)
        index = PageIndex(view)
        pages = index.changing(paths) & index.deleting() if only_deletions else index.changing(paths)
        records = index.records_to_judge(pages)
        self._covered = self._from_store(records, pages, seen)
        self.reserve = self._from_reserve(index, seen)
        self.of_path = self._both()
        """Each path's changes, oldest first."""

    def is_in_reserve(self, path: bytes, change: PathChange) -> bool:
        """Whether the store holds neither side of the change."""
        is_stored = any(self.reserve.is_in_store(path, side) for side in (change.before, change.after))
        return path in self.reserve.of_path and not is_stored

    def _from_store(self, records: list[Record], pages: set[int], seen: Snapshot) -> Histories:
        view, head = self._view, self._view.log.head
        if not any(record.tree for record in records):
            return {}
        # An interval that ends on any other page may span records that were not read.
        intervals = [
            interval
            for interval in intervals_among(head, records, view.running_turns(), seen.state)
            if interval.place // PAGE_RECORDS in pages or interval.place == head.count
        ]
        return path_histories(view, intervals, self._paths)

    def _from_reserve(self, index: PageIndex, seen: Snapshot) -> ReserveHistory:
        view = self._view
        try:
            if view.reserve.is_on and view.log.root:
                pages = reserve_pages(view, self._paths)
                records = index.records_to_judge(index.around([*(page.time for page in pages), math.inf]))
                if first := next((one for one in records if one.tree and not one.transient), None):
                    stretches = Stretches(
                        view, first, seen.state, [one for one in records if one.n >= first.n]
                    )
                    return ReserveHistory(view, stretches, seen, self._covered, self._paths, pages)
        except DamagedStoreError as error:
            template = "Ignored and large files are left out. {cause} Run `rewind fsck --repair`."
            view.listener.notice(Message("reserve-left-out", template, cause=error.message))
        return ReserveHistory(view, None, seen, self._covered)

    def _both(self) -> Histories:
        uncovered = {path: rows for path, rows in self.reserve.of_path.items() if not is_outside(path)}
        followed = with_parents(uncovered)
        found: Histories = {}
        for path in self._covered.keys() | uncovered.keys():
            changes = [] if path in self.reserve.joined else self._covered.get(path, [])
            if path in followed:  # the reserve knows more than that something was there
                changes = [change for change in changes if not _is_only_unknown(change)]
            changes = [*changes, *without_redone(uncovered.get(path, []))]
            changes = [one for one in changes if unknown(PURGED) not in (one.before, one.after)]
            if changes:
                found[path] = sorted(changes, key=lambda one: (one.interval.place, bool(one.restoration)))
        return found


def _is_only_unknown(change: PathChange) -> bool:
    sides = (change.before, change.after)
    return any(map(is_unknown, sides)) and not any(map(has_content, sides))
