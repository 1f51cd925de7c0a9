"""Replacing a store's history and packs. gc, purge and repair all end here."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial

from .._engine import Engine, new_epoch
from .._errors import StorageError
from .._ledger.ledger import Ledger
from .._store.merging import remove_packs
from .._store.objects import MissingObjectError
from .._store.store import Store
from .._system.files import flush_folder, list_folder, read_file
from .._system.lock import exclusive
from .._transaction import Transaction
from .history import History, foreign_refs, read_history, switch_to, write_history
from .reach import Reach
from .repack import Repacker
from .schedule import SCRATCH

_TIGHT_PACK = "tight-pack"


@contextmanager
def upkeep_lock(store: Store) -> Iterator[None]:
    """Held by whatever deletes objects, or needs them to stay. Snapshots do not wait for it."""
    with exclusive(store.lock_path("upkeep"), store.settings.lock_timeout) as won:
        if not won:
            message = "Another gc, fsck, purge, adopt or push is still at work on this store."
            raise StorageError(message, "Try again when it has finished, or raise REWIND_LOCK_TIMEOUT.")
        yield


class Rewrite:
    def __init__(self, store: Store, *, trusts_old_packs: bool = True) -> None:
        self._store, self._reach = store, Reach()
        self._scratch = os.path.join(store.local, SCRATCH)
        shutil.rmtree(self._scratch, ignore_errors=True)
        os.makedirs(self._scratch)
        name = (
            os.fsdecode(read_file(os.path.join(store.local, _TIGHT_PACK)) or b"") if trusts_old_packs else ""
        )
        tight = name and os.path.join(store.objects.pack_folder, os.path.basename(name))
        self._packer = Repacker(self._scratch, store.objects.algorithm, tight=tight)

    def pack(self, transaction: Transaction, history: History, others: dict[str, str]) -> Ledger:
        """Pack what the history and the user's own refs need, apart from what earlier calls packed."""
        batch = transaction.batch
        ledger = write_history(batch, history)
        needed = [*self._reach.of_ledger(ledger), *self._reach.of_refs(batch, others.values())]
        self._packer.add_pack(batch, needed, partial(transaction.listener.progress, "Packing"))
        return ledger

    def finish(
        self,
        transaction: Transaction,
        ledger: Ledger,
        others: dict[str, str],
        set_aside: Collection[str] = (),
    ) -> list[str]:
        """Needs the write lock. Gives the old packs that could not be deleted.

        `set_aside` names packs, by their stems, and folders of loose objects that go into quarantine.
        """
        store, objects = self._store, self._store.objects
        self._packer.close()
        objects.close()
        store.break_seal()
        stems = self._packer.publish(objects.pack_folder)
        flush_folder(objects.pack_folder)
        switch_to(store, ledger, others)
        if doubtful := set(set_aside) - set(stems):
            _quarantine(store, doubtful)

        def old_packs() -> set[str]:
            names = (name for name in list_folder(objects.pack_folder) if name.endswith((".pack", ".idx")))
            return {os.path.join(objects.pack_folder, name.rpartition(".")[0]) for name in names} - set(stems)

        # Stock git's graph of commits would name those that are about to go.
        for name in list_folder(objects.folder):
            if len(name) == 2 or name == "info":
                shutil.rmtree(os.path.join(objects.folder, name))
        remove_packs(objects, old_packs())
        for name in list_folder(objects.pack_folder):
            if name.startswith(("tmp_", ".tmp-")):  # also what a killed `git gc` left
                os.unlink(os.path.join(objects.pack_folder, name))
        for folder in (objects.pack_folder, objects.folder):
            flush_folder(folder)
        with suppress(OSError):
            store.write_local(_TIGHT_PACK, os.fsencode(os.path.basename(stems[0])))
        transaction.epoch = new_epoch()
        return sorted(old_packs())

    def close(self) -> None:
        self._packer.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


def _quarantine(store: Store, places: set[str]) -> None:
    """Each repair gets a folder that is laid out as git's `objects` is."""
    folder = os.path.join(store.quarantine, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
    os.makedirs(os.path.join(folder, "pack"))
    for path in (place + suffix for place in places for suffix in ("", ".idx", ".pack")):
        with suppress(FileNotFoundError):
            os.rename(path, os.path.join(folder, os.path.relpath(path, store.objects.folder)))
    for made in (os.path.join(folder, "pack"), folder, store.quarantine, store.path):
        flush_folder(made)


def revise_store(engine: Engine, revise: Callable[[Transaction, History], None]) -> list[str]:
    """Revise the history and drop every object that it no longer needs. Needs the upkeep lock.

    The slow part runs while snapshots go on. If one was taken meanwhile, `revise` runs again under the
    write lock, and only what is new is packed then.
    """
    store = engine.store
    with engine.writing():
        pass  # rolls back an interrupted restore, and rebuilds lost indexes

    def revised(transaction: Transaction) -> Ledger:
        history = read_history(transaction.ledger)
        revise(transaction, history)
        return rewrite.pack(transaction, history, others)

    try:
        with closing(Rewrite(store)) as rewrite:
            with engine.reading() as view:
                root, others = view.ledger.root, foreign_refs(store)
                ledger = revised(view)
            with engine.writing() as transaction:
                if transaction.ledger.root != root:
                    others = foreign_refs(store)
                    ledger = revised(transaction)
                return rewrite.finish(transaction, ledger, others)
    except MissingObjectError as error:
        error.message += " Nothing was deleted."
        raise
