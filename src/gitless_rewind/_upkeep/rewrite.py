"""Replacing a store's history and packs: at one stroke for a repair, and a pack at a time for gc and purge."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial

from .._debug import suppress
from .._engine import Engine, new_epoch
from .._errors import StorageError, storage_error
from .._log.log import Log
from .._message import Message
from .._store.batch import Batch
from .._store.merging import remove_loose_objects, remove_packs
from .._store.objects import MissingObjectError
from .._store.store import Store
from .._system.files import flush_folder, list_folder
from .._system.lock import exclusive
from .._transactions.view import View
from .._transactions.write import Write
from .compaction import Compaction
from .history import History, foreign_refs, read_history, switch_to, write_history
from .reach import Needed, Reach
from .repack import Repacker
from .room import NO_ROOM_HINT, is_out_of_room, no_room_error
from .schedule import SCRATCH
from .tight import note_tight_packs, tight_packs

_NOTABLE_BYTES = 2**20


@contextmanager
def upkeep_lock(store: Store) -> Iterator[None]:
    """Held by whatever deletes objects, or needs them to stay. Snapshots do not wait for it."""
    with exclusive(store.lock_path("upkeep"), store.settings.lock_timeout) as won:
        if not won:
            message = Message(
                "upkeep-running", "Another gc, fsck, purge, adopt or push is still at work on this store."
            )
            raise StorageError(message, "Try again when it has finished, or raise REWIND_LOCK_TIMEOUT.")
        yield


class Rewrite:
    def __init__(self, store: Store, *, trusts_old_packs: bool = True) -> None:
        self._store = store
        self._reach = Reach()
        self._scratch = fresh_scratch(store)
        tight = tight_packs(store) if trusts_old_packs else set()
        self._packer = Repacker(self._scratch, store.objects.algorithm, tight=tight)

    def pack(self, write: Write, history: History, others: dict[str, str]) -> Log:
        """Pack what the history and the user's own refs need, apart from what earlier calls packed."""
        batch = write.batch
        log = write_history(batch, history)
        needed = [*self._reach.of_log(log), *self._reach.of_refs(batch, others.values())]
        self._packer.add_pack(batch, needed, partial(write.listener.progress, "Packing"))
        return log

    def finish(
        self,
        write: Write,
        log: Log,
        others: dict[str, str],
        set_aside: Collection[str] = (),
    ) -> list[str]:
        """Needs the write lock. Gives the old packs that could not be deleted.

        `set_aside` names packs, by their stems, and folders of loose objects that go into quarantine.
        """
        store = self._store
        objects = store.objects
        self._packer.close()
        objects.close()
        store.break_seal()
        stems = self._packer.publish(objects.pack_folder)
        flush_folder(objects.pack_folder)
        switch_to(store, log, others)
        if doubtful := set(set_aside) - set(stems):
            _quarantine(store, doubtful)

        def old_packs() -> set[str]:
            names = (name for name in list_folder(objects.pack_folder) if name.endswith((".pack", ".idx")))
            return {os.path.join(objects.pack_folder, name.rpartition(".")[0]) for name in names} - set(stems)

        remove_git_leftovers(store)
        remove_loose_objects(objects)
        remove_packs(objects, old_packs())
        flush_folder(objects.pack_folder)
        note_tight_packs(store, stems)
        write.epoch = new_epoch()
        return sorted(old_packs())

    def close(self) -> None:
        self._packer.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


def fresh_scratch(store: Store) -> str:
    scratch = os.path.join(store.local, SCRATCH)
    shutil.rmtree(scratch, ignore_errors=True)
    os.makedirs(scratch, exist_ok=True)
    return scratch


def remove_git_leftovers(store: Store) -> None:
    """What a killed `git gc` left, and stock git's graph of commits, which would name those that are about to go."""
    objects = store.objects
    with suppress(FileNotFoundError):
        shutil.rmtree(os.path.join(objects.folder, "info"))
    for name in list_folder(objects.pack_folder):
        if name.startswith(("tmp_", ".tmp-")):
            os.unlink(os.path.join(objects.pack_folder, name))
    flush_folder(objects.folder)


def _quarantine(store: Store, places: set[str]) -> None:
    """Each repair gets a folder that is laid out as git's `objects` is."""
    folder = os.path.join(store.quarantine, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
    os.makedirs(os.path.join(folder, "pack"))
    for path in (place + suffix for place in places for suffix in ("", ".idx", ".pack")):
        with suppress(FileNotFoundError):
            os.rename(path, os.path.join(folder, os.path.relpath(path, store.objects.folder)))
    for made in (os.path.join(folder, "pack"), folder, store.quarantine, store.path):
        flush_folder(made)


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
        shutil.rmtree(os.path.join(store.local, SCRATCH), ignore_errors=True)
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
        shutil.rmtree(os.path.join(store.local, SCRATCH), ignore_errors=True)
    if left := compaction.left_behind():
        freed = before - sum(pack.size for pack in store.objects.packs)
        if must_erase or sum(gain for _, gain in left) > max(freed, _NOTABLE_BYTES):
            raise no_room_error(max(room for room, _ in left), must_erase=must_erase)
    return sorted(compaction.stuck)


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
