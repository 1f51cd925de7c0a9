"""Replacing all of a store's packs at one stroke, and setting doubtful ones aside."""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from functools import partial

from ..._debug import suppress
from ..._engine import new_epoch
from ..._log.log import Log
from ..._store.merging import remove_loose_objects, remove_packs
from ..._store.store import Store
from ..._system.deleting import delete_tree
from ..._system.files import flush_folder, list_folder
from ..._transactions.write import Write
from ..gc_packs import note_tight_packs, tight_packs
from ..history import History, switch_to, write_history
from ..housekeeping import fresh_scratch, remove_git_leftovers
from ..reach import Reach
from ..repack import Repacker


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
        delete_tree(self._scratch, ignore_errors=True)


def _quarantine(store: Store, places: set[str]) -> None:
    """Each repair gets a folder that is laid out as git's `objects` is."""
    folder = os.path.join(store.quarantine, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
    os.makedirs(os.path.join(folder, "pack"))
    for path in (place + suffix for place in places for suffix in ("", ".idx", ".pack")):
        with suppress(FileNotFoundError):
            os.rename(path, os.path.join(folder, os.path.relpath(path, store.objects.folder)))
    for made in (os.path.join(folder, "pack"), folder, store.quarantine, store.path):
        flush_folder(made)
