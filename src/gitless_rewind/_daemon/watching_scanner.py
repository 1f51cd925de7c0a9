"""A scanner that is told what changed, and scans whenever it cannot be sure of that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from .._capture.cache import Cache
from .._capture.changes import changed_among, changed_folders
from .._capture.scanner import Request, Scanner, Snapshot
from .._store.batch import Batch
from .._store.store import Store
from .._system.watching import NoWatcherError, Watcher


class WatchingScanner(Scanner):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.watcher: Watcher | None = None
        self.why_scanning = "it has not looked yet"
        self.full_scans = 0
        self._watched: Cache | None = None
        self._unreliable: set[bytes] = set()
        """Folders that can change without an event. Their stamps are checked every time."""

    def scan(self, batch: Batch, request: Request, progress: Callable[[int, int], None]) -> Snapshot:
        snapshot = super().scan(batch, request, progress)
        # A write through a new hard link is announced under that name alone.
        if (
            self.watcher
            and self._cache
            and request.look_again
            and snapshot.read_hard_link
            and self.find_unannounced()
        ):
            return super().scan(batch, replace(request, look_again=False), progress)
        return snapshot

    def keep(self, snapshot: Snapshot) -> None:
        super().keep(snapshot)
        self._note_unreliable(snapshot.update)

    def save(self) -> None:
        """Writing the whole cache would cost more than a turn does, so it waits for `save_now`."""
        self._is_unsaved = True

    def save_now(self) -> None:
        # After a purge, this cache may hold what was erased.
        if self._is_unsaved and self._cache and self._cache.epoch == self._store.epoch() != "":
            super().save()

    def find_unannounced(self) -> bool:
        """Check every stamp, for what inotify cannot see."""
        found = changed_folders(self._root, self._cache.folders) - self._changed if self._cache else set()
        self._changed |= found
        return bool(found)

    def tidy(self) -> None:
        if self.watcher and self._cache and not self._changed:
            self.watcher.watch_only(set(self._cache.folders))

    def close(self) -> None:
        if self.watcher:
            self.watcher.close()
            self.watcher = None

    def _look_for_changes(self, cache: Cache) -> None:
        changes = self.watcher.take() if self.watcher and cache is self._watched else None
        if not self.watcher or not changes:
            self._start_watching(cache)
            self.full_scans += 1
            super()._look_for_changes(cache)
            return
        self._changed |= changes.folders
        for top in changes.subtrees:
            self._changed.update(cache.subtree(top))
        # A write through a memory map may have left the stamp as it was.
        self.distrust(changes.written)
        if changes.may_hide_a_write:
            self.find_unannounced()
            return
        doubtful = (self._unreliable | self.watcher.unwatched) - self._changed
        self._changed |= changed_among(
            self._root, [(path, cache.folders[path]) for path in doubtful if path in cache.folders]
        )

    def _before_listing(self, folder: bytes) -> None:
        if self.watcher:
            self.watcher.watch(folder)

    def _start_watching(self, cache: Cache) -> None:
        self.close()
        self._watched, self._unreliable = cache, set()
        try:
            self.watcher = Watcher(self._root)
        except NoWatcherError as error:
            self.why_scanning = error.args[0]
            return
        for folder in cache.folders:
            self.watcher.watch(folder)
        self._note_unreliable(cache)

    def _note_unreliable(self, cache: Cache) -> None:
        self._unreliable -= cache.folders.keys()
        self._unreliable |= {
            path for path, folder in cache.folders.items() if folder.has_hard_links or not folder.stamp
        }
