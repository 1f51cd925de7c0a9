"""Bringing the reserve up to date at a checkpoint."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import ExitStack

from msgspec.structs import replace

from .._log.log import Log
from .._sessions.records import END, STEP, Head, Record
from .._state import entries
from .._state.view import States
from .._store.batch import Batch
from . import restless
from .copying import Copier
from .holds import Hold, Settlement
from .inventory import Inventory
from .pages import stored_ids
from .reserve import Reserve
from .sighting import Sighting
from .versions import Change, Page, Version, is_outside, looks_same, uncopied


class Update(ExitStack):
    """Use it in a `with`, which drops what was not published. `deadline` is by `time.monotonic`."""

    def __init__(self, reserve: Reserve, log: Log, inventory: Inventory, deadline: float) -> None:
        super().__init__()
        self._reserve = reserve
        self._log = log
        self._inventory = inventory
        self._deadline = deadline
        self._batch: Batch | None = None

    @property
    def batch(self) -> Batch:
        """Opened on first use, since at most checkpoints there is nothing to write."""
        if not self._batch:
            self._batch = self._reserve.batch(for_writing=True)
            self.callback(self._batch.discard)
        return self._batch

    def record_files(self, sighting: Sighting, record: Record, states: States) -> None:
        reserve = self._reserve
        reserve.pages.go_back_to(self._inventory.tip)  # drops the page of a restore that was rolled back
        settlement = reserve.holds.settle(sighting.holds, running_holds(self._log.head, sighting.holds))
        if settlement.changes:
            reserve.holds.store_destroyed(settlement, self.batch)
        changes = self._with_copies(_named_and_unchanged(settlement) | sighting.with_held(settlement), record)
        self._add_page(record.id, record.time, [_with_covered_id(one, record, states) for one in changes])
        reserve.holds.release(settlement)
        if reserve.surveyor.keep(sighting.findings) or changes:
            reserve.save()
        reserve.has_work_left = bool(self._not_copied_yet())
        if any(hold.repositories for hold in settlement.ended.values()):
            self.callback(self._release_repositories)  # last, once their deletion is recorded

    def record_repositories(self, key: str, tops: Iterable[bytes], last_look: float | None) -> None:
        keeper = self._reserve.keeper(self._log)
        if keeper.record(key, tops, self._repository_budget(), self._deadline, last_look):
            self._reserve.has_work_left = True

    def catch_up(self) -> bool:
        """Take copies that were put off. Gives whether some still are."""
        copied = self._copy(self._not_copied_yet())
        changes = [Change(path, self._inventory.get(path), version) for path, version in copied.items()]
        self._add_page("", self._log.head.time, [one for one in changes if one.before != one.after])
        self._reserve.save()
        if self._not_copied_yet():
            return True
        keeper = self._reserve.keeper(self._log)
        return self._reserve.has_repositories() and keeper.catch_up(self._repository_budget(), self._deadline)

    def add_restore_page(self, rescue: Record, changes: list[Change]) -> None:
        """The inventory takes it in later, if the restore is done."""
        self._publish(Page(self._inventory.number + 1, rescue.id, rescue.time, changes, is_restore=True))

    def _with_copies(self, changes: dict[bytes, Change], record: Record) -> list[Change]:
        """Leaves out what has proved to be unchanged."""
        is_mid_turn, now_ns = record.kind in (STEP, END), time.time_ns()
        for path in self._inventory.waiting - changes.keys():
            known = self._inventory.get(path)
            assert known is not None
            if not is_mid_turn or (known.is_restless and restless.has_calmed(known, now_ns)):
                changes[path] = Change(path, known, replace(known, reason="", idle_changes=0))
        is_idle = all(work.in_background for work in record.during)
        files, wanted = {}, {}
        for path, change in changes.items():
            if change.after and change.after.kind == entries.FILE and not change.is_last:
                version = restless.counted(change.before, change.after, is_idle=is_idle, now_ns=now_ns)
                if is_mid_turn and version.is_restless and not change.threatened_by:
                    files[path] = replace(version, reason=entries.RESTLESS)
                else:
                    wanted[path] = version
        for path, version in (files | self._copy(wanted)).items():
            known = changes[path].before
            if known and known.has_copy and not version.has_copy and looks_same(known, version):
                version = known
            changes[path] = replace(changes[path], after=version)
        return [change for change in changes.values() if change.before != change.after or change.is_last]

    def _copy(self, wanted: dict[bytes, Version]) -> dict[bytes, Version]:
        if not wanted:
            return {}
        reserve = self._reserve
        return Copier(reserve.root, self.batch, reserve.settings, self._inventory, self._deadline).copy(
            wanted
        )

    def _not_copied_yet(self) -> dict[bytes, Version]:
        waiting = {path: self._inventory.get(path) for path in self._inventory.waiting}
        return {path: one for path, one in waiting.items() if one and one.reason == entries.NOT_COPIED_YET}

    def _add_page(self, checkpoint: str, moment: float, changes: list[Change]) -> None:
        if changes:
            page = Page(self._inventory.number + 1, checkpoint, moment, changes)
            self._inventory.take_in(page, self._publish(page))

    def _publish(self, page: Page) -> str:
        pages, batch = self._reserve.pages, self.batch
        commit = pages.put(batch, self._inventory.tip, page, stored_ids(page))
        pages.publish(batch, commit)
        return commit

    def _repository_budget(self) -> int:
        return max(self._reserve.settings.reserve_bytes - self._inventory.stored_bytes, 0)

    def _release_repositories(self) -> None:
        if not any(hold.repositories for hold in self._reserve.holds.all().values()):
            self._reserve.keeper(self._log).release()


def running_holds(head: Head, holds: dict[str, Hold]) -> set[str]:
    going = {turn.start for turn in head.open.values()}
    going |= {tool.start for turn in head.open.values() for tool in turn.tools}
    return {token for token, hold in holds.items() if hold.work in going or hold.session in head.background}


def _named_and_unchanged(settlement: Settlement) -> dict[bytes, Change]:
    """So that a plan can tell a write tool that changed nothing from one that was not watched."""
    watched = uncopied(entries.NOT_FOLLOWED)
    return {
        path: Change(path, watched, watched, is_last=True)
        for hold in settlement.ended.values()
        for path in hold.named
        if path in hold.versions and not _was_changed(hold.versions[path])
    }


def _was_changed(held: Version | None) -> bool:
    return held is not None and held.reason == entries.NOT_FOLLOWED


def _with_covered_id(change: Change, record: Record, states: States) -> Change:
    """A file that has become covered gets the store's id, so that a plan can follow it from one to the other."""
    after = change.after
    if not change.is_last or not after or after.kind != entries.FILE or after.oid or is_outside(change.path):
        return change
    covered = states.entry(record.state, change.path)
    if not covered or covered.kind != entries.FILE:
        return change
    return replace(change, after=replace(after, oid=covered.oid, reason=entries.NOT_FOLLOWED))
