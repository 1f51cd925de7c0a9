"""Which pages of the log matter to some paths, so that their history costs what it holds and not the whole log.

The index is a cache. An entry is filed under its page's tree id, so a page that gc or purge has rewritten has
none. It holds checksums, and no name.
"""

from __future__ import annotations

import os
import zlib
from collections.abc import Collection, Iterable

import msgspec

from .._debug import suppress
from .._paths import with_parents
from .._sessions.records import PAGE_RECORDS, Record
from .._sessions.tools import at_work
from .._state.entries import State
from .._system.files import read_file
from .._transactions.view import View

INDEX_FILE = "page-index"
_MAGIC = b"rewind page index 1\n"


class _Summary(msgspec.Struct, array_like=True, gc=False):
    """Of one page. A mark that is found by accident only makes a reader open the page."""

    before: State | None
    after: State | None
    """The last state of the pages before this one, and with it."""
    paths: bytes
    """Marks of the paths that changed, and of their folders."""
    events: bytes
    """Marks of the turns and tools that it tells something about."""
    has_state: bool
    may_delete: bool


class PageIndex:
    def __init__(self, view: View) -> None:
        self._view = view
        self._summaries = self._up_to_date()

    def changing(self, paths: Collection[bytes]) -> set[int]:
        """The pages on which something at or below these paths may have changed."""
        marks = set(map(_mark, paths))
        return {number for number, page in self._summaries.items() if _has_any(page.paths, marks)}

    def deleting(self) -> set[int]:
        """The pages with a deletion or a restore."""
        return {number for number, page in self._summaries.items() if page.may_delete}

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
        marks = {_mark(event.encode()) for event in events if event}
        needed.update(number for number, page in self._summaries.items() if _has_any(page.events, marks))
        return [record for number in sorted(needed) for record in log.page(number)]

    def _up_to_date(self) -> dict[int, _Summary]:
        view, saved = self._view, self._load()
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
            body = msgspec.msgpack.encode(to_save)
            with suppress(OSError):
                view.store.write_local(INDEX_FILE, _MAGIC + _mark(body) + body)
        return summaries

    def _load(self) -> dict[str, _Summary]:
        with suppress(OSError, msgspec.DecodeError):
            data = read_file(os.path.join(self._view.store.local, INDEX_FILE)) or b""
            header, body = data[: len(_MAGIC) + 4], data[len(_MAGIC) + 4 :]
            if header == _MAGIC + _mark(body):
                return msgspec.msgpack.decode(body, type=dict[str, _Summary])
        return {}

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
        return _Summary(before, state, _marks(with_parents(paths)), _marks(events), bool(usable), may_delete)


def _events(record: Record) -> Iterable[str]:
    working = (event for work in record.during for event in (work.start, work.tool))
    return (record.start or record.id, *record.finishes, *working)


def _mark(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "big")


def _marks(names: Iterable[bytes]) -> bytes:
    return b"".join(sorted(set(map(_mark, names))))


def _has_any(marks: bytes, wanted: set[bytes]) -> bool:
    return any(marks[at : at + 4] in wanted for at in range(0, len(marks), 4))
