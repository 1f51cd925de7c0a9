"""A scan from end to end: find what changed, list it, read it, and build the state."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Callable, Collection, Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from .._debug import suppress
from .._paths import join, names_by_folder
from .._state.entries import GIT, LEDGER, State
from .._state.listing import with_top_tree
from .._store.batch import Batch
from .._store.store import Store
from .._system.files import full_path_of
from .assemble import assemble
from .cache import Cache, Folder, lazy_cache, load_cache, save_cache
from .changes import ChangeSource, EveryStamp, changed_folders
from .head_start import HeadStart
from .pins import Pins
from .reading import read_files
from .space import within_free_space
from .user_git import (
    GitFolder,
    Repository,
    enclosing_git_folder,
    git_folder,
    head_commit,
    read_repository,
    source_stamp,
)
from .walk import Walk, check_limits

# What listing one name, passing one subfolder and reading bytes cost, beside what each file adds to saving the cache.
_FILES_SAVED_PER_NAME = 25
_FILES_SAVED_PER_SUBFOLDER = 5
_BYTES_READ_PER_FILE_SAVED = 125


class Request(Struct, frozen=True):
    epoch: str
    purged: frozenset[bytes]
    named: frozenset[bytes]
    store: bool
    """Whether files are stored, or only hashed."""
    forced: frozenset[bytes] = frozenset()
    """Paths to read from the disk, whatever the cache, the ignore rules and the limits say."""
    has_limits: bool = True
    look_again: bool = True
    """False to go by the changes that the last scan found."""


class Snapshot(Struct, frozen=True):
    state: State
    files: int
    size: int
    skipped: list[tuple[bytes, str]]
    git_head: str
    read_hard_link: bool
    """Whether a file that was read has other names too."""
    update: Cache
    """The records that the cache should take, once the objects that they name are durable."""
    bytes_read: int = 0


class Scanner:
    """Outlives a scan, so that a resident process loads the cache once."""

    def __init__(
        self, store: Store, source: ChangeSource | None = None, *, saves_later: bool = False
    ) -> None:
        """By default it checks every stamp. With `saves_later`, only `save_now` writes the cache."""
        self._store = store
        self._root = os.fsencode(store.root)
        self._source = source or EveryStamp(self._root)
        self._saves_later = saves_later
        self._cache: Cache | None = None
        self._changed: set[bytes] = set()
        """The folders whose records in the cache may be out of date."""
        self._is_unsaved = False
        self.head_start: HeadStart | None = None
        """For the first scan."""

    def scan(self, batch: Batch, request: Request, progress: Callable[[int, int], None]) -> Snapshot:
        snapshot = self._scan_once(batch, request, progress)
        # A watcher hears of a write through a new hard link under that name alone, and not the file's others.
        may_lack_a_write = request.look_again and snapshot.read_hard_link and self._source.may_miss_changes
        if may_lack_a_write and self.check_every_stamp():
            return self._scan_once(batch, replace(request, look_again=False), progress)
        return snapshot

    def _scan_once(self, batch: Batch, request: Request, progress: Callable[[int, int], None]) -> Snapshot:
        settings = self._store.settings
        has_looked = self._take_head_start()
        cache = self._trusted_cache(batch, request.epoch)
        if request.look_again and not has_looked:
            suspects = self._source.find(cache, self._changed)
            self._changed |= suspects.folders
            self.distrust(suspects.files)
        git = enclosing_git_folder(self._root)
        repositories = self._current_repositories(cache, git)
        index_stamps = {
            top: _settled_index_stamp(repository)
            for top, repository in repositories.items()
            if repository.index
        }
        pins = Pins(request.named, request.forced, repositories, index_stamps)
        pins_key = _pins_key(request.named, index_stamps)
        changed = self._changed | pins.forced
        if not pins_key or pins_key != cache.pins:
            changed |= {path for path, folder in cache.folders.items() if _pins_differ(path, folder, pins)}
        protected = self._protected_folders(git)
        walk = Walk(
            self._root,
            settings,
            cache,
            pins,
            repositories,
            request.purged,
            request.forced,
            protected,
            request.has_limits,
            self._source.before_listing,
        )
        walk.run(changed)
        if request.store:
            self._store.create()
            walk.jobs = within_free_space(walk.jobs, self._store.path)
        outcomes = read_files(
            self._root,
            walk.jobs,
            batch,
            store=request.store,
            limit=settings.max_file_bytes,
            progress=progress,
        )
        read = list(zip(walk.jobs, outcomes, strict=True))
        if not request.store:
            batch.in_workspace |= {
                outcome.oid: full_path_of(self._root, job.path)
                for job, outcome in read
                if outcome.oid and not outcome.link_target and not batch.objects.has(outcome.oid)
            }
        fresh = assemble(batch, cache.folders, walk.drafts, read)
        top = fresh.get(b"") or cache.folders[b""]
        if request.has_limits:
            check_limits(top.files, top.size, settings)
        state = with_top_tree(batch, State(top.tree, top.meta))
        update = Cache(batch.algorithm, request.epoch, fresh, repositories, pins_key)
        skipped, bytes_read = sorted(top.skipped), sum(job.size for job in walk.jobs)
        return Snapshot(
            state, top.files, top.size, skipped, head_commit(git), walk.read_hard_link, update, bytes_read
        )

    def keep(self, snapshot: Snapshot) -> None:
        """Take over the findings of a scan that forced nothing and whose objects are now durable."""
        cache = self._cache or Cache()
        update = snapshot.update
        for gone in _folders_gone(cache, update):
            cache.folders.pop(gone, None)
            update.repositories.pop(gone, None)
        is_news = cache.pins != update.pins or cache.repositories != update.repositories
        if update.folders and (self._saves_later or not _is_quicker_to_repeat(snapshot)):
            is_news = True
        cache.folders.update(update.folders)
        cache.repositories = update.repositories
        cache.pins = update.pins
        self._changed = set()
        if is_news or self._is_unsaved:
            self.save()
        self._source.after_listing(update)

    def folders(self, snapshot: Snapshot) -> dict[bytes, Folder]:
        """The records of the last scan. Those that cannot be reached from the top are of folders that are gone."""
        return {**(self._cache or Cache()).folders, **snapshot.update.folders}

    def reasons_left_out(self, snapshot: Snapshot) -> Iterator[str]:
        """One for each path that the last scan left out."""
        now = Cache(folders=self.folders(snapshot))
        for path in now.subtree(b""):
            folder = now.folders[path]
            if folder.left_out:
                yield folder.left_out
            else:
                yield from folder.unknown.values()

    def check_every_stamp(self) -> bool:
        """Look for changes that the source missed. Gives whether there were any."""
        if not self._cache:
            return False
        missed = changed_folders(self._root, self._cache.folders) - self._changed
        self._changed |= missed
        return bool(missed)

    def current_folders(self) -> set[bytes] | None:
        """The folders in the cache; None while some are known to have changed."""
        if not self._cache or self._changed:
            return None
        return set(self._cache.folders)

    def save(self) -> None:
        if self._saves_later:
            self._is_unsaved = True
        else:
            self._write_cache()

    def save_now(self) -> None:
        """Write the cache, if that was put off."""
        if not self._is_unsaved or not self._cache or not self._cache.epoch:
            return
        # A purge starts a new epoch, and a cache from before it may hold what was erased.
        if self._cache.epoch == self._store.epoch():
            self._write_cache()

    def _write_cache(self) -> None:
        if self._cache:
            save_cache(self._store, self._cache)
            self._is_unsaved = False

    def distrust(self, paths: Collection[bytes]) -> None:
        """Read these files again next time: their stamps hid a change."""
        for folder, names in names_by_folder(paths).items():
            if self._cache:
                self._cache.distrust(folder, names)
            self._changed.add(folder)

    def _take_head_start(self) -> bool:
        """Take over its findings, with the cache that they are about. False if it has none to give."""
        if not self.head_start or self._cache:
            return False
        changed = self.head_start.take()
        if changed is None:
            return False
        self._cache = lazy_cache(self.head_start.cache_file)
        self._changed |= changed
        return True

    def _trusted_cache(self, batch: Batch, epoch: str) -> Cache:
        """The cache, less any objects that the store may have lost since it was written."""
        cache = self._cache or load_cache(self._store)
        if cache.algorithm != batch.algorithm:
            cache = Cache(batch.algorithm, epoch)
        if not epoch or cache.epoch != epoch:
            if cache.folders:
                self._changed |= cache.forget_missing(batch.objects.all_ids())
            cache.epoch = epoch
            self._is_unsaved = True
        self._cache = cache
        return cache

    def _current_repositories(self, cache: Cache, enclosing: GitFolder | None) -> dict[bytes, Repository]:
        """The user's git repositories, by folder. A folder whose git rules have changed is marked as changed."""
        repositories = {}
        for path in {b"", *cache.repositories}:
            top = join(self._root, path)
            git = git_folder(top) if path else enclosing
            known = cache.repositories.get(path)
            current = known
            if not current or not current.is_current(git, self._store.settings):
                current = read_repository(top, git, self._store.settings)
            repositories[path] = current
            if not known or known.rules != current.rules or known.location != current.location:
                self._changed.add(path)
        return repositories

    def _protected_folders(self, git: GitFolder | None) -> dict[tuple[int, int], str]:
        """The folders never to enter, by device and inode, each with the reason."""
        places = {os.fsencode(self._store.settings.ledger): LEDGER}
        if git:
            places[git.own] = GIT
        protected = {}
        for place, reason in places.items():
            with suppress(OSError):
                status = os.stat(place)
                protected[status.st_dev, status.st_ino] = reason
        return protected


def _is_quicker_to_repeat(snapshot: Snapshot) -> bool:
    """Whether the next process loses less by finding these changes again than this one would by saving the cache.

    That holds for a few edits in a large tree. A cache that is out of date is as safe as any other.
    """
    cost = snapshot.bytes_read // _BYTES_READ_PER_FILE_SAVED
    for folder in snapshot.update.folders.values():
        cost += (len(folder.watched_names()) + len(folder.unknown)) * _FILES_SAVED_PER_NAME
        cost += len(folder.subfolders) * _FILES_SAVED_PER_SUBFOLDER
    return cost < snapshot.files


def _folders_gone(cache: Cache, update: Cache) -> list[bytes]:
    """The cached folders that the scan no longer found, with all below them."""
    gone: list[bytes] = []
    for path, folder in update.folders.items():
        old = cache.folders.get(path)
        if old and old.subfolders is not folder.subfolders:
            for name in old.subfolders.keys() - folder.subfolders.keys():
                gone.extend(cache.subtree(join(path, name)))
    return gone


def _settled_index_stamp(repository: Repository) -> bytes:
    """Empty while the index is too fresh for its stamp to be trusted."""
    settled = source_stamp(repository.index, time.time_ns())
    if settled != source_stamp(repository.index):
        return b""
    return settled or b"absent"


def _pins_key(named: frozenset[bytes], index_stamps: dict[bytes, bytes]) -> bytes:
    """A digest of all that decides which ignored paths are covered anyway. Empty if it cannot be trusted."""
    if not all(index_stamps.values()):
        return b""
    return hashlib.sha256(msgspec.msgpack.encode((sorted(named), sorted(index_stamps.items())))).digest()


def _pins_differ(path: bytes, folder: Folder, pins: Pins) -> bool:
    """Whether the ignored names that are covered anyway are no longer those that the cache has."""
    if not folder.verdicts:
        return False
    return set(folder.pinned) != {
        key
        for key, reason in folder.verdicts.items()
        if pins.holds(join(path, key.rstrip(b"/")), reason, folder.repository)
    }
