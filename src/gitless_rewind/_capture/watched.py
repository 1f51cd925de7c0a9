"""A source of changes that a watcher tells what changed. It checks every stamp whenever it cannot be sure."""

from __future__ import annotations

from collections.abc import Set

from .._debug import debug
from .._message import Message
from .._system.stamp_sharing import Helpers
from .._system.watching import Changes, NoWatcherError, Watcher
from .cache import Cache
from .changes import Suspects, changed_folders


class WatchedChanges:
    """A `ChangeSource`."""

    def __init__(self, root: bytes) -> None:
        self._root = root
        self.watcher: Watcher | None = None
        self.full_scans = 0
        self._helpers = Helpers()
        self._why_no_watcher = Message("not-scanned-yet", "it has not looked yet")
        self._watched: Cache | None = None
        """The cache that the watcher was started for. Its events say nothing about another."""
        self._unreliable: set[bytes] = set()
        """Folders that can change without an event. Their stamps are checked every time."""

    @property
    def may_miss_changes(self) -> bool:
        return self.watcher is not None

    def find(self, cache: Cache, known: Set[bytes]) -> Suspects:
        if self.watcher and cache is self._watched:
            changes = self.watcher.take()
            if changes:
                return self._suspects(cache, known, changes, self.watcher.unwatched)
        self._start_watching(cache)
        self.full_scans += 1
        debug("checking every stamp in %r: %s", self._root, self.why_scanning() or "the watcher is new")
        # With no watcher this happens at every checkpoint, which is worth keeping processes for.
        return Suspects(changed_folders(self._root, cache.folders, None if self.watcher else self._helpers))

    def before_listing(self, folder: bytes) -> None:
        if self.watcher:
            self.watcher.watch(folder)

    def after_listing(self, listed: Cache) -> None:
        self._unreliable -= listed.folders.keys()
        self._unreliable |= {
            path for path, folder in listed.folders.items() if folder.has_hard_links or not folder.stamp
        }

    def why_scanning(self) -> Message | None:
        """Why all or some folders have their stamps checked, if they do."""
        watcher = self.watcher
        if not watcher:
            return self._why_no_watcher
        if watcher.is_at_limit and watcher.unwatched:
            return Message(
                "folders-past-watch-limit",
                "{count:,} folders are past the watch limit, and are scanned",
                count=len(watcher.unwatched),
            )
        return None

    def watch_only(self, folders: set[bytes]) -> None:
        if self.watcher:
            self.watcher.watch_only(folders)

    def drain(self) -> None:
        """Unlike the other methods that act, this may be called while another thread scans."""
        watcher = self.watcher
        if watcher:
            watcher.drain()

    def close(self) -> None:
        self._helpers.close()
        self._stop_watching()

    def _stop_watching(self) -> None:
        if self.watcher:
            self.watcher.close()
            self.watcher = None

    def _suspects(self, cache: Cache, known: Set[bytes], changes: Changes, unwatched: set[bytes]) -> Suspects:
        folders = set(changes.folders)
        for top in changes.subtrees:
            folders.update(cache.subtree(top))
        if changes.may_hide_a_write:
            folders |= changed_folders(self._root, cache.folders)
        else:
            doubtful = (self._unreliable | unwatched) - folders - known
            if records := {path: cache.folders[path] for path in doubtful if path in cache.folders}:
                folders |= changed_folders(self._root, records)
        # A write through a memory map may have left the stamp as it was.
        return Suspects(folders, files=changes.written)

    def _start_watching(self, cache: Cache) -> None:
        self._stop_watching()
        self._watched = cache
        self._unreliable = set()
        try:
            self.watcher = Watcher(self._root)
        except NoWatcherError as error:
            self._why_no_watcher = error.reason
            return
        for folder in cache.folders:
            self.watcher.watch(folder)
        self.after_listing(cache)
