"""What gc, purge, repair and transfers share: their lock, a scratch folder, and clearing up after stock git."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from .._debug import suppress
from .._errors import StorageError
from .._message import Message
from .._store.store import Store
from .._system.deleting import delete_file, delete_tree
from .._system.files import flush_folder, list_folder
from .._system.lock import exclusive
from .schedule import SCRATCH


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


def fresh_scratch(store: Store) -> str:
    scratch = os.path.join(store.local, SCRATCH)
    delete_tree(scratch, ignore_errors=True)
    os.makedirs(scratch, exist_ok=True)
    return scratch


def remove_git_leftovers(store: Store) -> None:
    """What a killed `git gc` left, and stock git's graph of commits, which would name those that are about to go."""
    objects = store.objects
    with suppress(FileNotFoundError):
        delete_tree(os.path.join(objects.folder, "info"))
    for name in list_folder(objects.pack_folder):
        if name.startswith(("tmp_", ".tmp-")):
            delete_file(os.path.join(objects.pack_folder, name))
    flush_folder(objects.folder)
