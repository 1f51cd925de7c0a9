"""All the stores in a ledger."""

from __future__ import annotations

import os
from contextlib import ExitStack
from datetime import UTC, datetime

from .._debug import suppress
from .._errors import RefusedError, storage_error
from .._log.log import LOG_REF
from .._message import Message
from .._recording.missed import remove_missed
from .._reserve.reserve import Reserve
from .._settings import Settings
from .._store.store import Store, lock_path
from .._system.deleting import delete_tree
from .._system.files import flush_folder, list_folder, read_file
from .._system.lock import exclusive
from .housekeeping import upkeep_lock
from .reserve.jobs import remove_reserve
from .results import StoreSummary

ADOPTING = ".adopting"


def summaries(settings: Settings) -> tuple[StoreSummary, ...]:
    folder = os.path.join(settings.ledger, "stores")
    rows = [
        _summary(settings, os.path.join(folder, name))
        for name in list_folder(folder)
        if name.endswith(".git")
    ]
    return tuple(sorted(rows, key=lambda row: -row.bytes))


def _summary(settings: Settings, path: str) -> StoreSummary:
    root = os.fsdecode(read_file(os.path.join(path, "rewind", "workspace")) or b"")
    store = Store(settings, root, path)
    is_orphan = bool(root) and _is_gone(root)
    return StoreSummary(
        root or None, path, store.disk_bytes() + Reserve(store).disk_bytes(), _last_used(store), is_orphan
    )


def _last_used(store: Store) -> datetime | None:
    if not store.refs.were_ever_written():
        return None
    names = ["packed-refs", LOG_REF]
    if not store.refs.is_loose(LOG_REF):  # the refs may be lost, or in a reftable
        names += ["objects", "objects/pack"]
    times = []
    for name in names:
        with suppress(OSError):
            times.append(datetime.fromtimestamp(os.path.getmtime(os.path.join(store.path, name)), UTC))
    return max(times, default=None)


def list_stores(settings: Settings | None = None) -> tuple[StoreSummary, ...]:
    """Every store in the ledger, largest first."""
    try:
        return summaries(settings or Settings.load())
    except OSError as error:
        raise storage_error(error) from error


def remove_orphan(summary: StoreSummary, settings: Settings | None = None) -> None:
    """Delete a store whose folder is gone, with all its history."""
    store = Store(settings or Settings.load(), summary.workspace or "")
    if not summary.workspace or not _is_gone(summary.workspace) or store.path != summary.store:
        raise RefusedError(
            Message("not-an-orphan", "{store} is not an orphan, so it was kept.", store=summary.store),
            "See `rewind workspaces`.",
        )
    try:
        with upkeep_lock(store), store.locked():
            remove_store(store)
    except OSError as error:
        raise storage_error(error) from error


def remove_store(store: Store) -> None:
    """It disappears at one stroke. Needs both locks."""
    store.objects.close()
    remove_reserve(Reserve(store))
    remove_missed(store)
    folder = os.path.dirname(store.path)
    os.rename(store.path, os.path.join(folder, os.urandom(8).hex() + ".removed"))
    flush_folder(folder)  # or a power cut could leave it half deleted under its old name
    sweep_leftovers(store)


def sweep_leftovers(store: Store) -> list[str]:
    """Delete the copies that a killed adopt or removal left, and give those that stay. Needs the upkeep lock."""
    folder = os.path.dirname(store.path)
    stuck = []
    for name in list_folder(folder):
        path = os.path.join(folder, name)
        owner = name.partition(".")[0]
        with ExitStack() as stack:
            if name.endswith(ADOPTING) and owner != store.name:
                if not stack.enter_context(exclusive(lock_path(store.settings.ledger, owner, "upkeep"), 0)):
                    continue  # that adopt is still at work
            elif not name.endswith((ADOPTING, ".removed")):
                continue
            delete_tree(path, ignore_errors=True)
            if os.path.exists(path):
                stuck.append(path)
    return stuck


def _is_gone(root: str) -> bool:
    """A folder that merely cannot be reached is not gone."""
    try:
        os.stat(root)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
