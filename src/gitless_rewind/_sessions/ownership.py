"""Who made each change: see "Who owns a change" in docs/sessions.md."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from .._sessions.records import Record, Work
from .._paths import with_parents
from .._state.entries import State
from .._system.processes import is_alive
from .._transactions.view import View

_TOOL_SECONDS = 600
"""For this long, a tool that has not reported back is taken to be still running."""


class Owner(NamedTuple):
    """No work at all stands for someone who is no session."""

    works: tuple[Work, ...] = ()
    is_certain: bool = True
    is_named: bool = False


@dataclass
class Interval:
    """The time between two states."""

    place: int
    before: State
    after: State
    works: list[Work]
    silent: frozenset[str] = frozenset()
    """The turns among `works` that were never heard from again."""
    running: frozenset[str] = frozenset()
    """The turns that seem to be going on all the same."""
    rescue: Record | None = None
    """Set where the interval is a restore."""

    def owner(self, path: bytes) -> Owner:
        naming, able = [], []
        for work, places, spared in self._reaches:
            if path in spared:
                continue
            if path in places:
                naming.append(work)
            elif not work.only_named:
                able.append(work)
        if naming:
            return Owner(tuple(naming), self._is_certain(naming), is_named=True)
        live = [
            work
            for work in able
            if work.missed or work.start not in self.silent or work.start in self.running
        ]
        if live:
            return Owner(tuple(live), self._is_certain(live))
        return Owner(tuple(able), not able)

    def _is_certain(self, works: list[Work]) -> bool:
        return len(works) == 1 and not works[0].doubtful and works[0].start not in self.silent

    @cached_property
    def _reaches(self) -> list[tuple[Work, set[bytes], set[bytes]]]:
        # A tool that writes a file also makes the folders above it.
        return [(work, with_parents(work.named), set(work.spared)) for work in self.works]


def intervals(transaction: View, since: Record, now: State) -> Iterator[Interval]:
    """All intervals from a checkpoint to the present, oldest first."""
    head = transaction.log.head
    records = [record for record in transaction.log.records(since.n) if record.tree]
    last_events = {record.start: record.n for record in records if record.start}
    running = running_turns(transaction)

    def interval(place: int, before: State, after: State, works: list[Work]) -> Interval:
        silent = (work.start for work in works if work.start and last_events.get(work.start, -1) < place)
        return Interval(place, before, after, works, frozenset(silent), running)

    state = since.state
    for record in records:
        if record.transient and record.n != since.n:
            continue
        if record.state != state:
            yield interval(record.n, state, record.state, record.during)
        state = record.state
        if record.restored and record.id != head.journal:
            works = [] if record.restored.by_hand else [Work(record.session)]
            yield Interval(record.n, state, record.outcome, works, rescue=record)
            state = record.outcome
    if now != state:
        yield interval(head.count, state, now, transaction.at_work())


def running_turns(transaction: View) -> frozenset[str]:
    """The open turns that there is reason to believe are still going."""
    return frozenset(
        turn.start
        for turn in transaction.log.head.open.values()
        if (
            is_alive(turn.process) if turn.process else turn.tools and time.time() - turn.time < _TOOL_SECONDS
        )
    )
