"""One workspace's reserve: where its parts are, and what is remembered of it between commands."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from .._capture.cache import Cache
from .._capture.changes import ChangeSource, EveryStamp
from .._debug import suppress
from .._log.log import PURGED, Log
from .._paths import is_within, split
from .._settings import Settings
from .._store.batch import Batch
from .._store.store import Store
from .._system.compression import fast_zlib
from .._system.files import move_over, read_file, write_new
from .holds import Holds
from .inventory import Inventory
from .pages import Pages, StoredPage
from .surveyor import Surveyor
from .versions import Page

if TYPE_CHECKING:
    from .._repository.keeper import RepositoryKeeper

_MAGIC = b"rewind reserve cache 1\n"


class _Memory(msgspec.Struct, array_like=True):
    inventory: Inventory = msgspec.field(default_factory=Inventory)
    survey: Cache = msgspec.field(default_factory=Cache)


def reserve_folder(store: Store) -> str:
    name = os.path.basename(store.path).removesuffix(".git")
    return os.path.join(store.settings.ledger, "reserves", name)


class Reserve:
    """Whoever changes it holds the lock of the workspace's store."""

    def __init__(
        self, store: Store, source: ChangeSource | None = None, *, saves_later: bool = False
    ) -> None:
        self._store = store
        self.root = os.fsencode(store.root)
        self.folder = reserve_folder(store)
        self.pages = Pages(Store(store.settings, store.root, os.path.join(self.folder, "files.git")))
        self.repositories_folder = os.path.join(self.folder, "repositories")
        self.holds = Holds(self.folder, self.root)
        self.surveyor = Surveyor(self.root, source or EveryStamp(self.root), Cache())
        self.has_work_left = False
        """Whether the last checkpoint put off some copying."""
        self._saves_later = saves_later
        self._inventory: Inventory | None = None
        self._keeper: tuple[Settings, RepositoryKeeper] | None = None
        self._is_unsaved = False

    @property
    def settings(self) -> Settings:
        return self._store.settings

    @property
    def is_on(self) -> bool:
        return self.settings.reserve_bytes > 0

    def exists(self) -> bool:
        return os.path.isdir(self.folder)

    def disk_bytes(self) -> int:
        """A file that has another name, as one that is held and still in its place, takes no room."""
        total = 0
        for folder, _, names in os.walk(self.folder):
            for name in names:
                with suppress(FileNotFoundError):
                    status = os.lstat(os.path.join(folder, name))
                    total += status.st_size if status.st_nlink == 1 else 0
        return total

    def batch(self, *, for_writing: bool = False) -> Batch:
        # With the store's hash, a file has one id in both.
        self.pages.store.settings = replace(self.settings, object_format=self._store.objects.algorithm)
        batch = self.pages.batch()
        if for_writing:
            self.pages.prepare()
        return batch

    def keeper(self, log: Log) -> RepositoryKeeper:
        from .._repository.keeper import RepositoryKeeper

        if not self._keeper or self._keeper[0] != self.settings:
            self._keeper = (
                self.settings,
                RepositoryKeeper(self.repositories_folder, self.root, self.settings),
            )
        keeper, purged = self._keeper[1], log.paths(PURGED)
        keeper.is_purged = partial(is_within, tops=purged) if purged else None
        return keeper

    def has_repositories(self) -> bool:
        return os.path.isdir(self.repositories_folder)

    def inventory(self, log: Log) -> Inventory:
        """Up to date with the pages. Call it before adding a checkpoint to the log."""
        known = self._inventory = self._inventory or self._load()
        tip = self.pages.tip()
        if tip == known.tip:
            return known
        newer, is_descendant = [], not known.tip
        for stored in self.pages.newest_first(self.batch(), tip):
            if stored.commit == known.tip:
                is_descendant = True
                break
            if stored.commit != tip or not is_void(stored.page, log):
                newer.append(msgspec.structs.replace(stored, copies=frozenset()))
        inventory = self._inventory = known if is_descendant else Inventory()
        self._take_in(inventory, newer)
        if is_descendant:
            changed = {split(change.path)[0] for stored in newer for change in stored.page.changes}
        else:
            folders = known.folders.keys() | inventory.folders.keys()
            changed = {one for one in folders if known.folders.get(one) != inventory.folders.get(one)}
        self.surveyor.look_again_at(changed)
        return inventory

    def save(self) -> None:
        self._is_unsaved = True
        if not self._saves_later:
            self.save_now()

    def save_now(self) -> None:
        """Write the cache, unless the pages have moved on, as they do in a purge."""
        if not self._is_unsaved or not self._inventory:
            return
        self._is_unsaved = False
        if self._inventory.tip != (self.pages.branch() or "") or not self._store.exists():
            return
        body = msgspec.msgpack.encode(_Memory(self._inventory, self.surveyor.cache))
        path = os.path.join(self.folder, "cache")
        with suppress(OSError):  # all is safe without it
            os.makedirs(self.folder, 0o700, exist_ok=True)
            with suppress(FileNotFoundError):
                os.unlink(path + ".new")
            write_new(path + ".new", _header(body) + body, durable=False)
            move_over(path + ".new", path)

    def forget_cache(self) -> None:
        self._inventory, self._keeper = Inventory(), None
        self.surveyor.cache = Cache()
        for name in ("cache", "cache.new"):
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(self.folder, name))

    def close(self) -> None:
        self.pages.store.objects.close()
        self._keeper = None

    def _take_in(self, inventory: Inventory, newest_first: list[StoredPage]) -> None:
        for stored in reversed(newest_first):
            inventory.take_in(stored.page, stored.commit)
            self._is_unsaved = True

    def _load(self) -> Inventory:
        memory = _Memory()
        with suppress(OSError, msgspec.DecodeError):
            data = read_file(os.path.join(self.folder, "cache")) or b""
            header, body = data[: len(_MAGIC) + 4], data[len(_MAGIC) + 4 :]
            if header == _header(body):
                memory = msgspec.msgpack.decode(body, type=_Memory)
        self.surveyor.cache = memory.survey
        return memory.inventory


def is_void(newest: Page, log: Log) -> bool:
    """A restore's page is written first, and counts only once the restore is done. The next page replaces it."""
    if not newest.is_restore:
        return False
    rescue = log.find(newest.checkpoint)
    if not rescue or not rescue.tree:
        return newest.time > log.head.time
    return not rescue.restored or log.head.journal == rescue.id


def _header(body: bytes) -> bytes:
    checksum: int = fast_zlib.crc32(body)
    return _MAGIC + checksum.to_bytes(4, "big")
