"""Who made each change: see "Who owns a change" in docs/sessions.md."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from .._paths import with_parents
from .._state.entries import State
from .format_1 import without_cleared_doubts
from .records import LATE, MISSED, Head, Record, Work
from .session_log import SessionLog
from .temporary_files import work_with_temporary
from .tools import at_work

_TOOL_SECONDS = 600
"""For this long, a tool that has not reported back is taken to be still running."""


class Owner(NamedTuple):
    works: tuple[Work, ...] = ()
    """Empty for someone who is no session."""
    doubt: str = ""
    is_named: bool = False
    is_temporary: bool = False
    """The path is a write tool's temporary file."""

    @property
    def is_certain(self) -> bool:
        return not self.doubt

    @property
    def in_background(self) -> bool:
        """No tool was running, but a command that one had left behind. It may as well be the user's change."""
        return bool(self.works) and self.works[0].in_background


@dataclass(frozen=True)
class Reports:
    """What was heard of turns and tools afterwards, which settles doubts about an earlier interval."""

    last_events: dict[str, int] = field(default_factory=dict)
    """For each turn, the place of its last checkpoint."""
    tools_accounted_for: frozenset[str] = frozenset()
    """Those that reported their end, or may be running still."""
    running_turns: frozenset[str] = frozenset()
    last_missed_events: dict[str, int] = field(default_factory=dict)
    """For each turn, the place of the checkpoint after the last of its events that could not be recorded."""


@dataclass
class Interval:
    """The time between two states."""

    place: int
    """Of the checkpoint that ends it or, for a restore, of the rescue that begins it."""
    before: State
    after: State
    works: list[Work]
    reports: Reports = field(default_factory=Reports)
    rescue: Record | None = None
    """Set where the interval is a restore."""

    def comes_after(self, checkpoint: Record) -> bool:
        if self.place == checkpoint.n:
            return self.rescue is not None or checkpoint.late
        return self.place > checkpoint.n

    def owner(self, path: bytes) -> Owner:
        if writer := work_with_temporary(self.works, path):
            return Owner((writer,), is_named=True, is_temporary=True)
        naming, able = [], []
        for work, named, spared, _ in self._path_sets:
            if path in spared:
                continue
            if path in named:
                naming.append(work)
            elif not work.only_named and _can_reach(work, path):
                able.append(work)
        working = [work for work in able if not work.in_background]
        alive = [work for work in working if self._is_alive(work)]
        if naming:
            if self._doubt(naming, path):  # the tool may not have run then, and anyone else may have done it
                naming += alive
            return Owner(tuple(naming), self._doubt(naming, path), is_named=True)
        if able and not working:
            return Owner(tuple(able))
        # A turn that fell silent is no suspect while another is surely at work.
        suspects = working if all(self._doubt_about(work, path) for work in alive) else alive
        return Owner(tuple(suspects), self._doubt(suspects, path))

    def _doubt(self, works: list[Work], path: bytes) -> str:
        if len({(work.session, work.start) for work in works}) > 1:
            return "several-at-work"
        doubts = [self._doubt_about(work, path) for work in works]
        for work, doubt in zip(works, doubts, strict=True):
            if doubt and not work.tool:  # it concerns the whole turn
                return doubt
        # One tool that surely ran is enough.
        return doubts[0] if doubts and all(doubts) else ""

    def _doubt_about(self, work: Work, path: bytes) -> str:
        if work.doubtful:
            return work.doubt or "doubtful"
        if self._fell_silent(work):
            return "fell-silent"
        if work.tool and work.tool not in self.reports.tools_accounted_for:
            return "end-unreported"
        if any(path in unsure for other, _, _, unsure in self._path_sets if other is work):
            return LATE
        return ""

    def _fell_silent(self, work: Work) -> bool:
        return bool(work.start) and self.reports.last_events.get(work.start, -1) < self.place

    def _is_alive(self, work: Work) -> bool:
        if work.doubt == MISSED or self.reports.last_missed_events.get(work.start, -1) >= self.place:
            return True
        return not self._fell_silent(work) or work.start in self.reports.running_turns

    @cached_property
    def _path_sets(self) -> list[tuple[Work, set[bytes], set[bytes], set[bytes]]]:
        # A tool that writes a file also makes the folders above it.
        return [(work, with_parents(work.named), set(work.spared), set(work.unsure)) for work in self.works]


def _can_reach(work: Work, path: bytes) -> bool:
    return not work.within or path.startswith(work.within + b"/")


def running_turns(head: Head, now: float, live_processes: Collection[str]) -> frozenset[str]:
    """The open turns that there is reason to believe are still going."""
    running = set()
    for turn in head.open.values():
        if turn.process:
            is_running = turn.process in live_processes
        else:
            is_running = bool(turn.tools) and now - turn.time < _TOOL_SECONDS
        if is_running:
            running.add(turn.start)
    return frozenset(running)


def starting_point(log: SessionLog, target: Record) -> Record:
    """A turn's first tool may have run before a late checkpoint, so its changes begin at the one before."""
    if not target.late:
        return target
    earlier = (record for record in log.newest_first() if record.n < target.n)
    return next((record for record in earlier if record.tree and not record.transient), target)


def intervals(log: SessionLog, since: Record, now: State, running: frozenset[str]) -> Iterator[Interval]:
    """All intervals in which something changed, from a checkpoint to the present, oldest first."""
    return intervals_among(log.head, list(log.records(since.n)), running, now)


def intervals_among(
    head: Head,
    records: list[Record],
    running: frozenset[str],
    now: State | None = None,
    *,
    every: bool = False,
) -> Iterator[Interval]:
    """From the first of some consecutive records to the last or, with `now`, to the present.

    With `every`, also those in which no covered path changed.
    """
    records = [record for record in records if record.tree]
    reports = _reports(head, records, running)
    state = records[0].state
    for record, works in zip(records, without_cleared_doubts(records), strict=True):
        if record.transient and record is not records[0]:
            continue
        if every or record.state != state:
            late = [Work(record.session, record.id, doubtful=True, doubt=MISSED)] if record.late else []
            yield Interval(record.n, state, record.state, works + late, reports)
        state = record.state
        if record.restored and record.id != head.journal:
            restorer = [] if record.restored.by_hand else [Work(record.session)]
            yield Interval(record.n, state, record.outcome, restorer, rescue=record)
            state = record.outcome
    if now and (every or now != state):
        yield Interval(head.count, state, now, at_work(head), reports)


def _reports(head: Head, records: list[Record], running: frozenset[str]) -> Reports:
    last_events = {record.start: record.n for record in records if record.start}
    finished = {tool for record in records for tool in record.finishes}
    unfinished = {tool.start for turn in head.open.values() for tool in turn.tools if not tool.overtaken}
    missed = {work.start: record.n for record in records for work in record.during if work.doubt == MISSED}
    missed |= {work.start: head.count for work in head.unseen if work.doubt == MISSED}
    return Reports(last_events, frozenset(finished | unfinished), running, missed)
