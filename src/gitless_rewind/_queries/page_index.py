"""Which pages of the log matter to some paths, so that their history costs what it holds and not the whole log.

An entry is filed under its page's tree id, so a page that gc or purge has rewritten has none.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterable

import msgspec

from .._paths import with_parents
from .._sessions.records import PAGE_RECORDS, Record
from .._sessions.tools import at_work
from .._state.entries import State
from .._transactions.view import View
from . import index_files
from .index_files import LOG_INDEX, has_any, mark, packed_marks


class _Summary(msgspec.Struct, array_like=True, gc=False):
    before: State | None
    after: State | None
    """The last state of the pages before this one, and with it."""
    paths: bytes
    """Marks of the paths that changed, and of their folders."""
    events: bytes
    """Marks of the turns and tools that it tells something about."""
    has_state: bool
    may_delete: bool
    reserved_at: float
    """The time of its last checkpoint at which the reserve was brought up to date, or 0."""


class PageIndex:
    def __init__(self, view: View) -> None:
        self._view = view
        self._summaries = self._up_to_date()

    def changing(self, paths: Collection[bytes]) -> set[int]:
        """The pages on which something at or below these paths may have changed."""
        marks = set(map(mark, paths))
        return {number for number, page in self._summaries.items() if has_any(page.paths, marks)}

    def deleting(self) -> set[int]:
        """The pages with a deletion or a restore."""
        return {number for number, page in self._summaries.items() if page.may_delete}

    def around(self, times: Iterable[float]) -> set[int]:
        """The pages from the reserve's last checkpoint before each time to its first one at or after it."""
        numbers = list(self._summaries)
        reserved = [
            (page.reserved_at, at) for at, page in enumerate(self._summaries.values()) if page.reserved_at
        ]
        found: set[int] = set()
        for later in {bisect_left(reserved, (time, 0)) for time in times}:
            first = reserved[later - 1][1] if later else 0
            last = reserved[later][1] if later < len(reserved) else len(numbers)
            found.update(numbers[first : last + 1])
        return found

    def records_to_judge(self, pages: set[int]) -> list[Record]:
        """Enough records to tell who owns the changes on these pages, and those since the newest checkpoint.

        That takes the state before each page, and all that was ever heard of the turns and tools at work.
        """
        log, needed, previous = self._view.log, set(pages), None
        for number, summary in self._summaries.items():
            if number in pages and previous is not None:
                needed.add(previous)
            previous = number if summary.has_state else previous
        if previous is not None:
            needed.add(previous)
        events = {event for number in pages for record in log.page(number) for event in _events(record)}
        events.update(event for work in at_work(log.head) for event in (work.start, work.tool))
        marks = {mark(event.encode()) for event in events if event}
        needed.update(number for number, page in self._summaries.items() if has_any(page.events, marks))
        return [record for number in sorted(needed) for record in log.page(number)]

    def _up_to_date(self) -> dict[int, _Summary]:
        view, saved = self._view, index_files.load(self._view.store, LOG_INDEX, dict[str, _Summary])
        summaries, to_save, state = {}, {}, None
        numbers = view.log.page_numbers()
        for number in numbers:
            page_id = view.log.page_id(number)
            summary = saved.get(page_id)
            if not summary or summary.before != state:
                view.listener.progress("Indexing", number, numbers[-1] + 1)
                summary = self._summarise(view.log.page(number), state)
            summaries[number], state = summary, summary.after
            if page_id and number < view.log.head.count // PAGE_RECORDS:  # the last is still growing
                to_save[page_id] = summary
        if to_save != saved:
            index_files.save(view.store, LOG_INDEX, to_save)
        return summaries

    def _summarise(self, records: list[Record], before: State | None) -> _Summary:
        usable = [record for record in records if record.tree and not record.transient]
        paths, state = set(), before
        may_delete = any(record.restored for record in records)
        for later in (one for record in usable for one in (record.state, record.outcome)):
            if state and later != state:
                for difference in self._view.states.differences(state, later):
                    paths.add(difference.path)
                    may_delete = may_delete or not difference.after
            state = later
        events = (event.encode() for record in records for event in _events(record) if event)
        times = (record.time for record in usable if record.in_reserve and not record.stand_in)
        marks = packed_marks(with_parents(paths)), packed_marks(events)
        return _Summary(before, state, *marks, bool(usable), may_delete, max(times, default=0))


def _events(record: Record) -> Iterable[str]:
    working = (event for work in record.during for event in (work.start, work.tool))
    return (record.start or record.id, *record.finishes, *working)
