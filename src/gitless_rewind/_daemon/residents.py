"""The workspaces that the resident process holds in memory."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .._engine import Engine
from .._errors import RefusedError, RewindError, StorageError
from .._message import Message, code_of, params_of
from .._model import Listener, Plan, Restore
from .._settings import Settings
from .._store.store import Store
from .._system.processes import release_free_memory
from .._workspace import Workspace
from .watching_scanner import WatchingScanner

_SECONDS_TO_REST = 5
_SECONDS_BETWEEN_CHECKS = 30
_MOST_WORKSPACES = 16


class Resident:
    def __init__(self, root: str, settings: Settings) -> None:
        self.engine = Engine(Store(settings, root), Listener())
        self.scanner = self.engine.scanner = WatchingScanner(self.engine.store)
        self.lock = threading.Lock()
        self.used = self.checked = time.monotonic()
        self.is_rested = self.is_retired = False

    def describe(self) -> dict[str, object]:
        watcher = self.scanner.watcher
        reason = None if watcher else self.scanner.why_scanning
        if watcher and watcher.is_at_limit and watcher.unwatched:
            reason = Message(
                "folders-past-watch-limit",
                "{count:,} folders are past the watch limit, and are scanned",
                count=len(watcher.unwatched),
            )
        facts = {
            "workspace": self.engine.store.root,
            "mode": "watching" if watcher else "scanning",
            "reason": reason,
            "reason_code": {"code": code_of(reason), "params": params_of(reason)} if reason else None,
        }
        return facts | {"watches": watcher.count if watcher else 0, "full_scans": self.scanner.full_scans}

    def rest(self) -> None:
        """Work that can wait until no one does."""
        with suppress(OSError):
            self.scanner.save_now()
        self.scanner.tidy()
        self.engine.store.objects.close()  # or a pack that gc deleted would keep its disk space
        self.is_rested = True
        release_free_memory()


class _LentWorkspace(Workspace):
    resident: Resident
    is_caller_gone: Callable[[], bool]

    def preview(self, request: Restore | str) -> Plan:
        self._look_closely(request)
        return super().preview(request)

    def restore(self, request: Restore | str, **options: Any) -> Plan:
        def check() -> None:
            if self.is_caller_gone():
                raise RefusedError("The command was stopped, so nothing was restored.")

        self._look_closely(request)
        before, self._engine.when_locked = self._engine.when_locked, check
        try:
            return super().restore(request, **options)
        finally:
            self._engine.when_locked = before

    def _look_closely(self, request: Restore | str) -> None:
        """Workspace scope promises every path, and so cannot rest on what inotify can see."""
        wanted = Restore(checkpoint=request) if isinstance(request, str) else request
        may_be_whole = wanted.scope == "workspace" or (wanted.action == "restore" and not wanted.scope)
        if may_be_whole and self.resident.scanner.watcher:
            self.resident.scanner.find_unannounced()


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
    ) -> Iterator[Workspace]:
        """A workspace with one caller's settings, for one command."""
        workspace = _LentWorkspace(root, settings, listener)
        while True:
            with self._lock:
                resident = self._all.get(workspace.store) or Resident(workspace.root, settings)
                self._all[workspace.store] = resident
            if not resident.lock.acquire(timeout=settings.lock_timeout):
                raise StorageError(
                    "The resident process is still busy with this workspace.",
                    "Try again when it has finished.",
                )
            if not resident.is_retired:
                break
            resident.lock.release()
        try:
            workspace._engine, workspace.resident = resident.engine, resident
            workspace.is_caller_gone = is_caller_gone
            resident.engine.store.settings, resident.engine.listener = settings, listener
            yield workspace
        finally:
            resident.engine.listener = Listener()
            resident.used, resident.is_rested = time.monotonic(), False
            resident.lock.release()

    def warm_up(self, root: str, settings: Settings) -> None:
        with suppress(RewindError), self.lent(root, settings, Listener()) as workspace:
            workspace._engine.read(lambda view: view.ledger.root and view.scan(store=False))

    def do_chores(self, idle_seconds: float) -> None:
        residents = sorted(self.all(), key=lambda resident: -resident.used)
        for place, resident in enumerate(residents):
            if watcher := resident.scanner.watcher:
                watcher.drain()
            now = time.monotonic()
            if now - resident.used < _SECONDS_TO_REST or not resident.lock.acquire(blocking=False):
                continue
            try:
                if not resident.is_rested:
                    resident.rest()
                if (
                    now - resident.used > idle_seconds
                    or place >= _MOST_WORKSPACES
                    or not os.path.isdir(resident.engine.store.root)
                ):
                    self._retire(resident)
                elif watcher and now - resident.checked > _SECONDS_BETWEEN_CHECKS:
                    resident.checked = now
                    resident.scanner.find_unannounced()
            finally:
                resident.lock.release()

    def close(self) -> None:
        for resident in self.all():
            with resident.lock:
                resident.rest()
                self._retire(resident)

    def _retire(self, resident: Resident) -> None:
        resident.is_retired = True
        resident.scanner.close()
        with self._lock:
            self._all.pop(resident.engine.store.path, None)
