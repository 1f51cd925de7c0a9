"""gc: prune, then pack."""

from __future__ import annotations

import os
import time

from ..._engine import Engine
from ..._errors import DamagedStoreError
from ..._message import Message
from ..._settings import Settings
from ..._transactions.view import View
from ..history import History, foreign_refs, read_history, read_listed, write_history
from ..housekeeping import upkeep_lock
from ..reach import Reach
from ..reserve.jobs import collect_reserve
from ..results import Collection, Pruned
from ..schedule import note_gc
from ..stores import sweep_leftovers
from .pruning import prune
from .quota import StoredSizes, choose_for_quota, objects_bytes, unmet_quota_notice
from .retention import QUOTA, Choice, Retention
from .revision import revise_store


def collect(engine: Engine, settings: Settings, *, dry_run: bool, is_automatic: bool) -> Collection:
    store = engine.store
    if not dry_run and os.path.isdir(os.path.dirname(store.path)):
        with engine.guarded(), upkeep_lock(store):
            sweep_leftovers(store)
    if not engine.read(lambda view: view.log.root):
        return Collection((), 0, 0, dry_run)
    collector = _Collector(settings, is_automatic)
    with engine.guarded(), upkeep_lock(store):
        before = store.disk_bytes() + engine.reserve.disk_bytes()
        if dry_run:
            with engine.reading() as view:
                freed = collector.rehearse(view)
        else:
            collector.run(engine)
            _collect_reserve(engine, collector)
            freed = max(before - store.disk_bytes() - engine.reserve.disk_bytes(), 0)
    return Collection(tuple(collector.pruned.values()), before, freed, dry_run, collector.notices)


def _collect_reserve(engine: Engine, collector: _Collector) -> None:
    try:
        collect_reserve(engine)
    except DamagedStoreError as error:
        template = "{cause} It was left as it is. Run `rewind fsck --repair`."
        collector.notices += (Message("reserve-not-collected", template, cause=error.message),)


def quota_notices(view: View) -> tuple[str, ...]:
    """Says so if even the next automatic gc would leave the history over its quota."""
    collector = _Collector(view.store.settings, is_automatic=True)
    collector.weigh(view)
    return collector.notices


class _Collector:
    def __init__(self, settings: Settings, is_automatic: bool) -> None:
        self._settings = settings
        self._is_automatic = is_automatic
        self._now = time.time()
        self._for_quota: Choice = {}
        self._first_choice: Choice | None = None
        self._round: dict[str, Pruned] = {}
        self.pruned: dict[str, Pruned] = {}
        self.notices: tuple[str, ...] = ()

    def run(self, engine: Engine) -> None:
        # The quota is weighed only after packing, which may be enough to meet it.
        self._prune_and_pack(engine)
        with engine.reading() as view:
            self.weigh(view)
        if self._for_quota:
            self._prune_and_pack(engine)
        note_gc(engine)

    def rehearse(self, view: View) -> int:
        """Gives the bytes that pruning would free."""
        self.weigh(view)
        history = read_history(view.log)
        self._revise(view, history)
        self.pruned = self._round
        return _unneeded_bytes(view, history)

    def weigh(self, view: View) -> None:
        quota = self._settings.quota_bytes
        if not quota or objects_bytes(view.store.objects) <= quota:
            return
        rules = self._rules(view, read_listed(view.log))
        self._for_quota, tally = choose_for_quota(view.batch, rules, rules.by_count_and_age(), quota)
        if notice := unmet_quota_notice(tally, quota):
            self.notices = (notice,)

    def _prune_and_pack(self, engine: Engine) -> None:
        self._first_choice = None
        revise_store(engine, self._revise)
        self.pruned |= self._round

    def _revise(self, view: View, history: History) -> None:
        """Runs again if turns were taken meanwhile. They may spare more, as when a fork inherits a turn."""
        rules = self._rules(view, history)
        choice = {unit: QUOTA for unit in rules.open_to_quota() if unit in self._for_quota}
        choice |= rules.by_count_and_age()
        if self._first_choice is None:
            self._first_choice = choice
        choice = {unit: reason for unit, reason in choice.items() if unit in self._first_choice}
        choice = rules.with_old_rescues(choice)
        self._round = {
            record.id: Pruned(
                record.id, view.log.name_of(record.session), record.turn or None, choice[record.id]
            )
            for record in history.records
            if record.id in choice
        }
        prune(view.log, history, choice)

    def _rules(self, view: View, history: History) -> Retention:
        return Retention(view.log, history, self._settings, self._now, is_automatic=self._is_automatic)


def _unneeded_bytes(view: View, history: History) -> int:
    sizes = StoredSizes(view.store.objects).bytes
    reach = Reach()
    others = reach.of_refs(view.batch, foreign_refs(view.store).values())
    for item in (*reach.of_log(write_history(view.batch, history)), *others):
        if sizes.pop(item.oid, None) is None and item.oid not in view.batch.unsaved:
            view.batch.size(item.oid)  # raises if it is missing, and has not just moved to another pack
    return sum(sizes.values())
