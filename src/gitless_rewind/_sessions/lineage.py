"""A session and its ancestors: which checkpoints it holds, and whose changes it owns."""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections.abc import Iterator

from .records import PAGE_RECORDS, TURN, Record, Session
from .session_log import SessionLog


class Lineage:
    def __init__(self, log: SessionLog, session: Session) -> None:
        self._log = log
        self.session = session
        self.members = [session]
        """The session first, its root last."""
        self._cuts = {session.key: sys.maxsize}
        """For each member, the place in the log before which its checkpoints are inherited."""
        self._owned_until = {session.key: sys.maxsize}
        child = session
        while child.parent not in self._cuts and (parent := log.readable_session(child.parent)):
            self._cuts[parent.key] = min(self._cuts[child.key], child.cut)
            self._owned_until[parent.key] = child.born
            self.members.append(parent)
            child = parent

    @property
    def root(self) -> Session:
        return self.members[-1]

    def holds(self, record: Record) -> bool:
        return record.n < self._cuts.get(record.session, 0)

    def reaches(self, record: Record) -> bool:
        """Like `holds`, and true of the checkpoint that it was forked at."""
        is_fork_point = any(member.fork_point == record.id for member in self.members)
        return self.holds(record) or (is_fork_point and record.n == self._cuts.get(record.session))

    def owns(self, session: str, place: int) -> bool:
        return place < self._owned_until.get(session, 0)

    def pages(self) -> set[int]:
        return {
            page
            for member in self.members
            for page in member.pages
            if page * PAGE_RECORDS < self._cuts[member.key]
        }

    def newest_first(self) -> Iterator[Record]:
        return filter(self.holds, self._log.newest_first(self.pages()))

    def turns(self) -> list[Record]:
        return [record for record in self.newest_first() if record.kind == TURN][::-1]

    def guess_turn(self, number: int) -> Record | None:
        """By halving, since turn numbers rise along the log. If it finds none, `turns` may still have it."""
        pages = sorted(self.pages())

        def held(page: int) -> Iterator[Record]:
            return filter(self.holds, self._log.newest_first([page]))

        at = bisect_left(pages, number, key=lambda page: max((one.turn for one in held(page)), default=0))
        nearest = (record for page in pages[at : at + 1] for record in held(page))
        return next((record for record in nearest if (record.kind, record.turn) == (TURN, number)), None)

    def find(self, checkpoint: str) -> Record | None:
        return self._log.find(checkpoint, {page for member in self.members for page in member.pages})
