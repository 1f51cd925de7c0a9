"""The workspaces that the resident process holds in memory, and lends to one command at a time."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .._capture.scanner import Scanner
from .._capture.watched import WatchedChanges
from .._debug import suppress
from .._engine import Engine
from .._errors import RefusedError, RewindError, StorageError
from .._message import Message, code_of, params_of
from .._model.listener import Listener
from .._model.plans import Plan
from .._model.restores import Restore
from .._reserve.reserve import Reserve
from .._settings import Settings
from .._store.store import Store
from .._system.processes import release_free_memory
from .workspace import ServedWorkspace

_SECONDS_TO_REST = 5
_SECONDS_BETWEEN_CHECKS = 30
_MOST_WORKSPACES = 16


class Resident:
    """What is kept of one workspace between commands: its open store, its cache and its watcher."""

    def __init__(self, root: str, settings: Settings) -> None:
        store = Store(settings, root)
        self.changes = WatchedChanges(os.fsencode(store.root))
        # Writing the whole cache would cost more than a turn does, so that waits for `rest`.
        self.scanner = Scanner(store, self.changes, saves_later=True)
        self.engine = Engine(store, Listener())
        self.engine.scanner = self.scanner
        self.uncovered_changes = WatchedChanges(os.fsencode(store.root))
        self.engine.reserve = Reserve(store, self.uncovered_changes, saves_later=True)
        self.lock = threading.Lock()
        self.last_used = time.monotonic()
        self.last_checked = self.last_used
        self.is_rested = False
        self.is_retired = False

    def describe(self) -> dict[str, object]:
        watcher = self.changes.watcher
        reason = self.changes.why_scanning()
        return {
            "workspace": self.engine.store.root,
            "mode": "watching" if watcher else "scanning",
            "reason": reason,
            "reason_code": {"code": code_of(reason), "params": params_of(reason)} if reason else None,
            "watches": watcher.count if watcher else 0,
            "full_scans": self.changes.full_scans,
        }

    def find_unannounced(self) -> None:
        """Check every stamp, for the few changes that a watcher cannot see."""
        if self.changes.may_miss_changes:
            self.scanner.check_every_stamp()
        if self.uncovered_changes.may_miss_changes:
            self.engine.reserve.surveyor.check_every_stamp()

    def rest(self) -> None:
        """Do the work that was put off while commands were waiting."""
        with suppress(OSError):
            self.scanner.save_now()
            self.engine.reserve.save_now()
        folders = self.scanner.current_folders()
        if folders is not None:
            self.changes.watch_only(folders)
        self.engine.close()  # or a pack that gc deleted would keep its disk space
        self.is_rested = True
        release_free_memory()


class _LentWorkspace(ServedWorkspace):
    _resident: Resident
    _is_caller_gone: Callable[[], bool]

    def attach(self, resident: Resident, is_caller_gone: Callable[[], bool]) -> None:
        self._engine = resident.engine
        self._resident = resident
        self._is_caller_gone = is_caller_gone

    def preview(self, request: Restore | str) -> Plan:
        self._check_stamps_if_whole(request)
        return super().preview(request)

    def restore(self, request: Restore | str, **options: Any) -> Plan:
        self._check_stamps_if_whole(request)
        before = self._engine.when_locked
        self._engine.when_locked = self._refuse_if_caller_gone
        try:
            return super().restore(request, **options)
        finally:
            self._engine.when_locked = before

    def _refuse_if_caller_gone(self) -> None:
        if self._is_caller_gone():
            raise RefusedError(Message("caller-gone", "The command was stopped, so nothing was restored."))

    def _check_stamps_if_whole(self, request: Restore | str) -> None:
        """Workspace scope promises every path, and so cannot rest on what a watcher can see."""
        wanted = Restore(checkpoint=request) if isinstance(request, str) else request
        if wanted.scope == "workspace" or (wanted.action == "restore" and not wanted.scope):
            self._resident.find_unannounced()


class Residents:
    def __init__(self) -> None:
        self._all: dict[str, Resident] = {}
        self._lock = threading.Lock()

    def all(self) -> list[Resident]:
        with self._lock:
            return list(self._all.values())

    @contextmanager
    def lent(
        self,
        root: str,
        settings: Settings,
        listener: Listener,
        is_caller_gone: Callable[[], bool] = lambda: False,
    ) -> Iterator[ServedWorkspace]:
        """A workspace with one caller's settings, for one command."""
        workspace = _LentWorkspace(root, settings, listener)
        resident = self._locked_resident(workspace)
        try:
            workspace.attach(resident, is_caller_gone)
            resident.engine.store.settings = settings
            resident.engine.listener = listener
            yield workspace
        finally:
            resident.engine.listener = Listener()
            resident.last_used = time.monotonic()
            resident.is_rested = False
            resident.lock.release()

    def warm_up(self, root: str, settings: Settings) -> None:
        """Load the cache and start the watcher ahead of the first command, if there is a history."""
        with suppress(RewindError), self.lent(root, settings, Listener()) as workspace:
            workspace._engine.read(lambda view: view.look(has_limits=True) if view.log.root else None)

    def do_chores(self, idle_seconds: float) -> None:
        """Call it several times a second. It passes over a workspace that is in use."""
        newest_first = sorted(self.all(), key=lambda resident: -resident.last_used)
        for place, resident in enumerate(newest_first):
            resident.changes.drain()
            resident.uncovered_changes.drain()
            unused_seconds = time.monotonic() - resident.last_used
            if unused_seconds < _SECONDS_TO_REST or not resident.lock.acquire(blocking=False):
                continue
            try:
                self._look_after(
                    resident, is_wanted=unused_seconds <= idle_seconds and place < _MOST_WORKSPACES
                )
            finally:
                resident.lock.release()

    def close(self) -> None:
        for resident in self.all():
            with resident.lock:
                resident.rest()
                self._retire(resident)

    def _locked_resident(self, workspace: ServedWorkspace) -> Resident:
        while True:
            with self._lock:
                resident = self._all.get(workspace.store) or Resident(workspace.root, workspace.settings)
                self._all[workspace.store] = resident
            if not resident.lock.acquire(timeout=workspace.settings.lock_timeout):
                raise StorageError(
                    Message("daemon-busy", "The resident process is still busy with this workspace."),
                    "Try again when it has finished.",
                )
            if not resident.is_retired:
                return resident
            resident.lock.release()  # it was retired while we waited, so make a new one

    def _look_after(self, resident: Resident, *, is_wanted: bool) -> None:
        if not resident.is_rested:
            resident.rest()
        if not is_wanted or not os.path.isdir(resident.engine.store.root):
            self._retire(resident)
        elif time.monotonic() - resident.last_checked > _SECONDS_BETWEEN_CHECKS:
            resident.last_checked = time.monotonic()
            resident.find_unannounced()

    def _retire(self, resident: Resident) -> None:
        resident.is_retired = True
        resident.changes.close()
        resident.uncovered_changes.close()
        with self._lock:
            self._all.pop(resident.engine.store.path, None)
