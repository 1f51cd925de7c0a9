"""Which checkpoints gc prunes. The rules are in docs/upkeep.md."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

from ..._log.log import Log
from ..._sessions.lineage import Lineage
from ..._sessions.records import MANUAL, RESCUE, TURN, Record
from ..._settings import Settings
from ..._system.processes import is_alive
from ..history import History

COUNT, AGE, QUOTA = "count", "age", "quota"
_DAY_SECONDS = 86400

Choice = dict[str, str]
"""The units to prune, each with the reason."""


def unit_of(record: Record) -> str:
    """A turn's checkpoints stay or go together. Any other checkpoint is a unit by itself."""
    return record.start or record.id


class Retention:
    """The rules, applied to one history at one moment."""

    def __init__(
        self, log: Log, history: History, settings: Settings, now: float, *, is_automatic: bool
    ) -> None:
        self._history = history
        self._keep = settings.keep
        self._expiry = now - settings.keep_days * _DAY_SECONDS if settings.keep_days else float("-inf")
        self.records = [record for record in history.records if record.tree]
        self._turns = [record for record in self.records if record.kind == TURN]
        self._live_sessions = {
            key: session for key, session in history.sessions.items() if session.time >= self._expiry
        }
        self._forks = [Lineage(log, session) for session in self._live_sessions.values() if session.parent]
        self._spared = self._chosen_by_users() | self._in_use() | self._newest_turns() | self._inherited()
        self._young = self._current_since(now - settings.safe_days * _DAY_SECONDS) if is_automatic else set()

    def by_count_and_age(self) -> Choice:
        choice: Choice = {}
        counts = Counter[str]()
        for turn in reversed(self._turns):
            counts[turn.session] += 1
            if turn.id in self._spared:
                continue
            if turn.session not in self._live_sessions and turn.id not in self._young:
                choice[turn.id] = AGE
            elif self._keep and counts[turn.session] > self._keep:
                choice[turn.id] = COUNT
        return choice

    def open_to_quota(self) -> list[str]:
        """The turns that the quota may take, newest first."""
        protected = self._spared | self._young
        return [turn.id for turn in reversed(self._turns) if turn.id not in protected]

    def with_old_rescues(self, choice: Choice) -> Choice:
        """An old rescue stays while a kept turn comes before it, since it says what a restore changed."""
        first_kept = {turn.session: turn.n for turn in reversed(self._turns) if turn.id not in choice}
        never = self._history.head.count
        for fork in self._forks:
            first_kept[fork.session.key] = min(first_kept.get(member.key, never) for member in fork.members)
        protected = self._spared | self._young
        rescues = [record for record in self.records if record.kind == RESCUE and record.id not in protected]
        return choice | {
            rescue.id: AGE for rescue in rescues if rescue.n < first_kept.get(rescue.session, never)
        }

    def _chosen_by_users(self) -> set[str]:
        return {
            record.id
            for record in self.records
            if record.kind == MANUAL or (record.kind == RESCUE and record.time >= self._expiry)
        }

    def _in_use(self) -> set[str]:
        """The newest checkpoint, a restore that is under way, and turns that are still going."""
        head = self._history.head
        units = {head.journal, *map(unit_of, self.records[-1:])}
        for turn in head.open.values():
            if turn.time >= self._expiry or is_alive(turn.process):
                units.add(turn.start)
        return units

    def _newest_turns(self) -> set[str]:
        newest = {turn.session: turn.id for turn in self._turns}
        return {
            newest[key]
            for key, session in self._live_sessions.items()
            if key in newest and not session.archived
        }

    def _inherited(self) -> set[str]:
        return {turn.id for fork in self._forks for turn in fork.turns() if turn.session != fork.session.key}

    def _current_since(self, moment: float) -> set[str]:
        """A checkpoint ages from when the next was taken: until then it had the only copy of what went missing."""
        return {unit_of(record) for record, following in pairwise(self.records) if following.time > moment}
