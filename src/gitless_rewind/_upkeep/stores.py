"""All the stores in a ledger."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from datetime import UTC, datetime

from .._errors import RefusedError, storage_error
from .._ledger.ledger import LEDGER_REF
from .._settings import Settings
from .._store.store import Store
from .._system.files import list_folder, read_file
from .results import StoreSummary
from .rewrite import upkeep_lock


def summaries(settings: Settings) -> tuple[StoreSummary, ...]:
    folder, rows = os.path.join(settings.ledger, "stores"), []
    for name in list_folder(folder):
        if name.endswith(".git"):
            path = os.path.join(folder, name)
            root = os.fsdecode(read_file(os.path.join(path, "rewind", "workspace")) or b"")
            times = []
            for file in ("packed-refs", LEDGER_REF):
                with suppress(OSError):
                    times.append(datetime.fromtimestamp(os.path.getmtime(os.path.join(path, file)), UTC))
            size = Store(settings, root, path).disk_bytes()
            rows.append(
                StoreSummary(
                    root or None, path, size, max(times, default=None), bool(root) and _is_gone(root)
                )
            )
    return tuple(sorted(rows, key=lambda row: -row.bytes))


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
        raise RefusedError(f"{summary.store} is not an orphan, so it was kept.", "See `rewind workspaces`.")
    try:
        with upkeep_lock(store), store.locked():
            remove_store(store)
    except OSError as error:
        raise storage_error(error) from error


def remove_store(store: Store) -> None:
    """It disappears at one stroke. Needs both locks."""
    store.objects.close()
    folder = os.path.dirname(store.path)
    os.rename(store.path, os.path.join(folder, os.urandom(8).hex() + ".removed"))
    for name in list_folder(folder):
        if name.endswith(".removed"):
            shutil.rmtree(os.path.join(folder, name), ignore_errors=True)


def _is_gone(root: str) -> bool:
    """A folder that merely cannot be reached is not gone."""
    try:
        os.stat(root)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
