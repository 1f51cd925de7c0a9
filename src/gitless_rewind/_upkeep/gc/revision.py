"""Switching a store to a revised history, and then freeing what it no longer needs."""

from __future__ import annotations

import os
from collections.abc import Callable

from ..._engine import Engine
from ..._errors import StorageError, storage_error
from ..._log.log import Log
from ..._message import Message
from ..._store.batch import Batch
from ..._store.merging import remove_packs
from ..._store.objects import MissingObjectError
from ..._store.store import Store
from ..._system.deleting import delete_tree
from ..._system.files import flush_folder, list_folder
from ..._transactions.view import View
from ..history import History, foreign_refs, read_history, switch_to, write_history
from ..housekeeping import fresh_scratch, remove_git_leftovers
from ..reach import Needed
from ..schedule import SCRATCH
from .compaction import Compaction
from .full_disk import NO_ROOM_HINT, is_out_of_room, no_room_error

_NOTABLE_BYTES = 2**20


def revise_store(
    engine: Engine, revise: Callable[[View, History], None], *, must_erase: bool = False
) -> list[str]:
    """Revise the history and drop every object that it no longer needs. Needs the upkeep lock.

    Gives the old packs that could not be deleted. A pack that there is no room to rewrite stays. That is an error
    if it holds more to free than was freed or, with `must_erase`, anything unneeded at all.
    """
    store = engine.store
    try:
        # Its copies may be what fills the disk.
        delete_tree(os.path.join(store.local, SCRATCH), ignore_errors=True)
        with engine.writing():
            pass  # rolls back an interrupted restore, and rebuilds lost indexes
        before = sum(pack.size for pack in store.objects.packs)
        compaction = Compaction(engine, fresh_scratch(store))
        _commit_revision(engine, revise, compaction)
        compaction.run()
    except (OSError, StorageError) as cause:
        if not is_out_of_room(cause):
            raise
        error = cause if isinstance(cause, StorageError) else storage_error(cause)
        raise StorageError(error.message, NO_ROOM_HINT) from cause
    finally:
        delete_tree(os.path.join(store.local, SCRATCH), ignore_errors=True)
    if left := compaction.left_behind():
        freed = before - sum(pack.size for pack in store.objects.packs)
        if must_erase or sum(gain for _, gain in left) > max(freed, _NOTABLE_BYTES):
            raise no_room_error(max(room for room, _ in left), must_erase=must_erase)
    # Windows may list a deleted pack until its last reader has closed it, and that was often this job itself.
    return sorted(stem for stem in compaction.stuck if os.path.exists(stem + ".pack"))


def _commit_revision(engine: Engine, revise: Callable[[View, History], None], compaction: Compaction) -> None:
    """Make the revised log the store's own, which takes little room: all that it keeps stays where it is.

    If a snapshot was taken meanwhile, `revise` runs again under the write lock.
    """
    store = engine.store

    def revised(view: View) -> Log:
        history = read_history(view.log)
        revise(view, history)
        return write_history(view.batch, history)

    try:
        with engine.reading() as view:
            root = view.log.root
            log = revised(view)
            compaction.add_needs(log, foreign_refs(store))
            compaction.check(view.batch)
        with engine.writing() as write:
            if write.log.root != root:
                log = revised(write)
            others = foreign_refs(store)
            for item in compaction.add_needs(log, others):
                log.batch.size(item.oid)  # raises if it is missing
            store.break_seal()
            _save(log.batch, compaction.unstored(log.batch))
            switch_to(store, log, others)
            remove_git_leftovers(store)
            compaction.stuck.update(_remove_unreadable_packs(store))
            compaction.begin()
    except MissingObjectError as error:
        error.message = Message(
            "missing-object",
            "The store's object {object} is missing or corrupt. Nothing was deleted.",
            object=error.params["object"],
        )
        raise


def _save(batch: Batch, items: list[Needed]) -> None:
    """Only these. A revision also makes objects that it drops again, which may hold what is being purged."""
    batch.unsaved = {item.oid: batch.unsaved[item.oid] for item in items}
    try:
        batch.publish()
    finally:
        batch.discard()


def _remove_unreadable_packs(store: Store) -> list[str]:
    """All that is needed has been found elsewhere. Gives those that stay."""
    folder = store.objects.pack_folder
    names = (name for name in list_folder(folder) if name.endswith((".pack", ".idx")))
    stems = {os.path.join(folder, name.rpartition(".")[0]) for name in names}
    stems -= {pack.stem for pack in store.objects.packs}
    if stems:
        remove_packs(store.objects, stems)
        flush_folder(folder)
    return [stem for stem in stems if os.path.exists(stem + ".pack")]
