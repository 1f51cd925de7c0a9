"""Whose changes a restore is about. The same rule serves a new plan, and a past restore when it is looked back on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from .lineage import Lineage
from .ownership import Interval
from .records import RESCUE, SESSION, Record, Restored, Session, Work
from .session_log import SessionLog


@dataclass(frozen=True)
class Claim:
    action: str
    target: Record
    lineage: Lineage
    running_turn: str = ""
    """A turn that is left out, because it is the one that asks."""
    with_background: bool = False

    @property
    def is_one_restore(self) -> bool:
        """Whether it is about the restore that followed the target, and nothing else."""
        return self.action in ("redo", "revert") and self.target.kind == RESCUE

    def covers(self, interval: Interval, works: Iterable[Work]) -> bool:
        """Whether a change that these may have made is among the claimed ones."""
        return interval.comes_after(self.target) and any(
            self.covers_work(work, interval.place) for work in works
        )

    def covers_work(self, work: Work, place: int) -> bool:
        if self.is_one_restore or (work.in_background and not self.with_background):
            return False
        if self.action == "undelete":  # it reverses no one's work
            return False
        if self.action == "revert":
            return work.start == self.target.id
        if self.running_turn and work.start == self.running_turn:
            return False
        return self.lineage.owns(work.session, place)

    def covers_restore(self, restoration: Restoration) -> bool:
        """A restore is a change like any other only if it went back further than the target."""
        if self.is_one_restore:
            return restoration.rescue.id == self.target.id
        if self.action in ("revert", "undelete") or not restoration.is_sessions_own:
            return False
        goes_further = restoration.target.n < self.target.n
        return goes_further and self.lineage.owns(restoration.rescue.session, restoration.rescue.n)

    def covers_partial_restore(self, restoration: Restoration) -> bool:
        """Reversed along with the work that it was a part of, it leaves the rest of that work to be reversed."""
        rescue, restored = restoration.rescue, restoration.rescue.restored
        if self.is_one_restore or not restored or _may_take_others_work(restored):
            return False
        if self.action == "revert":
            return restoration.target.id == self.target.id
        return restoration.is_sessions_own and self.lineage.owns(rescue.session, rescue.n)


@dataclass(frozen=True)
class Restoration:
    """A past restore."""

    rescue: Record
    claim: Claim
    is_sessions_own: bool
    """False for the user's own, and for a redo that brought back other people's work."""

    @property
    def target(self) -> Record:
        return self.claim.target

    @property
    def took_only_own_work(self) -> bool:
        restored = self.rescue.restored
        return self.is_sessions_own and restored is not None and not _may_take_others_work(restored)


def restoration_after(log: SessionLog, rescue: Record) -> Restoration:
    restored = rescue.restored
    assert restored is not None
    # A target that gc has pruned lies before all that is left. So does an undelete's, which has none.
    target = log.find(restored.target) or Record(restored.target, -1, rescue.session, "", 0)
    session = log.readable_session(rescue.session) or Session(rescue.session, rescue.session)
    claim = Claim(
        restored.action, target, Lineage(log, session), restored.running_turn, restored.with_background
    )
    is_own = not restored.by_hand and not (claim.is_one_restore and reached_others(log, target))
    return Restoration(rescue, claim, is_own)


def reached_others(log: SessionLog, rescue: Record) -> bool:
    """Whether this restore, or one that it reversed in turn, may have taken other people's changes."""
    record: Record | None = rescue
    while record and record.restored:
        if _may_take_others_work(record.restored):
            return True
        earlier = log.find(record.restored.target)
        record = earlier if earlier and earlier.n < record.n else None
    return False


def _may_take_others_work(restored: Restored) -> bool:
    return restored.scope != SESSION or restored.forced
