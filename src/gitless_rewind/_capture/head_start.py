"""Checking stamps on the other cores while this process loads its code. It imports little, so that it begins early.

Which workspace the command is about is a guess. A wrong guess costs only time.
"""

from __future__ import annotations

import os
import time
from collections.abc import Mapping

from .._debug import debug, suppress
from .._store.naming import LOG_REF, local_folder, store_name, store_path
from .._system.cores import can_fork, core_count
from .._system.files import read_file
from .._system.places import ledger_folder
from .._system.sharing import mapped
from .._system.stamp_sharing import Forks, call_count, worker_count
from .._system.stamps import KnownFolder
from .cache_file import CACHE_FILE, read_stamps

_MOST_SECONDS_AHEAD = 0.5
_MOST_SECONDS_OF_WAITING = 0.05
_CALLS_WORTH_A_FORK = 1_000


class HeadStart:
    def __init__(self, root: str, store: str, cache_file: memoryview, folders: list[KnownFolder]) -> None:
        self.root = root
        self.cache_file = cache_file
        """The contents of the stat cache against which the stamps are checked."""
        self._store = store
        self._began = time.time()
        self._began_cpu = time.process_time()
        self._log_ref = _log_ref(store)
        self._forks = Forks(os.fsencode(root), folders, max(worker_count(folders) - 1, 1))
        self._is_spent = False

    def take(self) -> set[bytes] | None:
        """The folders that have changed. None if that must be found out afresh, as it must after the first call."""
        if self._is_spent:
            return None
        self._is_spent = True
        if reason := self._why_out_of_date():
            debug("dropping the stamps that were checked ahead: %s", reason)
            self.close()
            return None
        debug("taking the stamps that were checked ahead")
        return self._forks.finish()

    def close(self) -> None:
        """Best called last: a child takes some milliseconds to end, and this waits for it."""
        self._is_spent = True
        self._forks.close()

    def _why_out_of_date(self) -> str:
        # They were checked without the lock, and a checkpoint must never show an older disk than the one before it.
        if not self._log_ref or _log_ref(self._store) != self._log_ref:
            return "the log may have moved on"
        # A file that the user has saved since would be missed, and could later pass for an agent's work.
        seconds = time.time() - self._began
        waited = seconds - (time.process_time() - self._began_cpu)
        if not 0 <= seconds <= _MOST_SECONDS_AHEAD or waited > _MOST_SECONDS_OF_WAITING:
            return "it was too long ago"
        return ""


def begin_head_start(environ: Mapping[str, str], folder: str) -> HeadStart | None:
    """For the nearest workspace at or above `folder`. None where there is nothing to gain."""
    if not can_fork() or core_count() == 1:
        return None
    with suppress(OSError, ValueError):  # if it matters, the command will say what is wrong
        ledger, root = ledger_folder(environ), os.path.realpath(folder)
        while not os.path.isdir(store := store_path(ledger, store_name(ledger, root))):
            if os.path.dirname(root) == root:
                return None
            root = os.path.dirname(root)
        cache_file = memoryview(mapped(os.path.join(local_folder(store), CACHE_FILE)))
        folders = read_stamps(cache_file)
        if call_count(folders) >= _CALLS_WORTH_A_FORK:
            return HeadStart(root, store, cache_file, folders)
    return None


def _log_ref(store: str) -> bytes | None:
    """None if git has packed it."""
    return read_file(os.path.join(store, LOG_REF))
