"""The intervals since a checkpoint, as the reserve knows them."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace
from typing import NamedTuple

import msgspec

from .._reserve.versions import Page
from .._sessions.claims import Restoration, restoration_after
from .._sessions.ownership import Interval, intervals_among, starting_point
from .._sessions.records import RESERVE_GAP, Record, Work
from .._state.entries import State
from .._transactions.view import View

NOW = ""


class Stretch(NamedTuple):
    key: str
    """The checkpoint that ends it, or `NOW`. For a restore, see `restore_key`."""
    interval: Interval
    restoration: Restoration | None


def restore_key(rescue_id: str) -> str:
    return rescue_id + "+"


class Stretches:
    def __init__(self, view: View, target: Record, now: State, records: list[Record] | None = None) -> None:
        """With `records`, it is right only about the stretches that those are enough to judge."""
        log = view.log
        self.first = starting_point(log, target)
        records = records or list(log.records(self.first.n))
        self._seen = [
            record for record in records if record.tree and not record.transient and not record.stand_in
        ]
        self.has_no_gap = all(record.in_reserve for record in self._seen)
        self._by_key: dict[str, Stretch] = {}
        by_place = {record.n: record for record in self._seen}
        unrecorded: list[Work] | None = None
        for interval in intervals_among(log.head, records, view.running_turns(), now, every=True):
            record = by_place.get(interval.place)
            if interval.rescue:
                key = restore_key(interval.rescue.id)
                self._by_key[key] = Stretch(key, interval, restoration_after(log, interval.rescue))
            elif record and not record.in_reserve:
                unrecorded = [*(unrecorded or []), *interval.works]
            elif record or interval.place == log.head.count:
                key = record.id if record else NOW
                self._by_key[key] = Stretch(key, _after_gap(interval, unrecorded), None)
                unrecorded = None
        self.since_target = [one for one in self._by_key.values() if one.interval.comes_after(target)]
        """Oldest first."""

    @property
    def now(self) -> Stretch:
        return self._by_key[NOW]

    def of_page(self, page: Page) -> Stretch:
        """If its checkpoint was pruned or never committed, its changes count towards the next."""
        key = restore_key(page.checkpoint) if page.is_restore else page.checkpoint
        if key in self._by_key:
            return self._by_key[key]
        later = self._seen[bisect_left(self._seen, page.time, key=lambda record: record.time) :]
        stretch = self._by_key[next((record.id for record in later if record.in_reserve), NOW)]
        if page.is_restore:
            return stretch._replace(interval=replace(stretch.interval, works=[]))
        return stretch


def _after_gap(interval: Interval, unrecorded: list[Work] | None) -> Interval:
    """Where the reserve missed a checkpoint, the next one also shows what happened before that."""
    if unrecorded is None:
        return interval
    works = [*unrecorded, *interval.works]
    return replace(
        interval, works=[msgspec.structs.replace(work, doubtful=True, doubt=RESERVE_GAP) for work in works]
    )
