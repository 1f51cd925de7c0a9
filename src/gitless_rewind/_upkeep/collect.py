"""gc: prune, then pack."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from .._engine import Engine
from .._ledger.records import Record
from .._settings import Settings
from .._store.objects import Objects
from .._store.pack import CORRUPTION
from .._transaction import Transaction
from . import retention
from .history import History, foreign_refs, read_history, write_history
from .reach import Reach
from .results import Collection, Pruned
from .rewrite import revise_store, upkeep_lock
from .schedule import note_gc
from .stores import sweep_leftovers


def collect(engine: Engine, settings: Settings, *, dry_run: bool) -> Collection:
    store, now = engine.store, time.time()
    if not dry_run and os.path.isdir(os.path.dirname(store.path)):
        with engine.guarded(), upkeep_lock(store):
            sweep_leftovers(store)
    if not engine.read(lambda view: view.ledger.root):
        return Collection((), 0, 0, dry_run)
    doomed: dict[str, str] | None = None
    pruned: list[Pruned] = []

    def revise(transaction: Transaction, history: History) -> None:
        nonlocal doomed
        ledger = transaction.ledger
        if doomed is None:
            doomed = retention.choose(ledger, history, settings, now, _Scales(transaction).weigh)
        else:
            # Turns were taken meanwhile. They may spare more, and a fork may have inherited something.
            still = retention.choose(ledger, history, settings, now, lambda _: settings.quota_bytes + 1)
            doomed = {unit: reason for unit, reason in doomed.items() if unit in still}
        pruned[:] = [
            Pruned(record.id, ledger.name_of(record.session), record.turn or None, doomed[record.id])
            for record in history.records
            if record.id in doomed
        ]
        retention.prune(ledger, history, doomed)

    with engine.guarded(), upkeep_lock(store):
        before = store.disk_bytes()
        if dry_run:
            with engine.reading() as view:
                history = read_history(view.ledger)
                revise(view, history)
                freed = _unneeded_bytes(view, history)
        else:
            revise_store(engine, revise)
            note_gc(engine)
            freed = max(before - store.disk_bytes(), 0)
    return Collection(tuple(pruned), before, freed, dry_run)


class _Scales:
    def __init__(self, transaction: Transaction) -> None:
        self._batch, self._reach = transaction.batch, Reach()
        store = transaction.store
        is_over = sum(pack.size for pack in store.objects.packs) > store.settings.quota_bytes
        self._sizes = _stored_sizes(store.objects) if is_over or any(store.objects.loose_ids()) else {}

    def weigh(self, records: Iterable[Record]) -> int:
        if not self._sizes:  # the whole store is under the quota
            return 0
        return sum(
            self._sizes.get(item.oid, 0)
            for record in records
            for item in self._reach.of_record(self._batch, record)
        )


def _unneeded_bytes(view: Transaction, history: History) -> int:
    sizes, reach = _stored_sizes(view.store.objects), Reach()
    others = reach.of_refs(view.batch, foreign_refs(view.store).values())
    for item in (*reach.of_ledger(write_history(view.batch, history)), *others):
        if sizes.pop(item.oid, None) is None and item.oid not in view.batch.unsaved:
            view.batch.size(item.oid)  # it may have just moved to another pack
    return sum(sizes.values())


def _stored_sizes(objects: Objects) -> dict[str, int]:
    sizes = {oid: os.path.getsize(objects.loose_path(oid)) for oid in objects.loose_ids()}
    for pack in objects.packs:
        with suppress(*CORRUPTION):
            sizes |= {oid: end - start for oid, start, end, _ in pack.spans()}
    return sizes
