"""Opening views and writes on one workspace's store."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from ._capture.scanner import Scanner
from ._debug import suppress
from ._errors import RewindError, storage_error
from ._log.log import LOG_REF
from ._model.listener import Listener
from ._reserve.reserve import Reserve
from ._store.objects import MissingObjectError
from ._store.store import Store
from ._transactions.view import View
from ._transactions.write import Write

T = TypeVar("T")


class Engine:
    def __init__(self, store: Store, listener: Listener) -> None:
        self.store = store
        self.listener = listener
        self.scanner = Scanner(store)
        self.reserve = Reserve(store)
        self.count = 0
        """How many checkpoints had been taken when the last write ended."""
        self.when_locked: Callable[[], None] = lambda: None
        """Called once a writer has won the lock. It may raise, to call the write off."""
        self.check_restore: Callable[[], None] = lambda: None
        """Called before a restore changes a file, and just before it is done. If it raises, nothing stays changed."""
        self._one_thread = threading.RLock()

    def read(self, work: Callable[[View], T]) -> T:
        """Readers take no lock. One that gc overtakes starts again."""
        while True:
            with self.guarded():
                root = self.store.refs.read(LOG_REF)
                try:
                    with self.reading() as view:
                        return work(view)
                except MissingObjectError:
                    if root == self.store.refs.read(LOG_REF):
                        raise

    @contextmanager
    def reading(self) -> Iterator[View]:
        with self._one_thread, self.unshared_reading() as view:
            yield view

    @contextmanager
    def unshared_reading(self) -> Iterator[View]:
        """For an engine that no one else uses. It may be entered in one thread and left in another."""
        with _explaining_failures():
            self.store.refresh()
            yield View(self.store, self.scanner, self.listener, self.store.epoch(), reserve=self.reserve)

    @contextmanager
    def writing(self) -> Iterator[Write]:
        with self.guarded(), self.store.locked():
            self.when_locked()
            epoch = self.store.epoch()
            write = self._open(epoch)
            try:
                if not epoch and self.store.exists():
                    self.store.sweep()
                    write.rebuild_git_view()
                if write.log.head.journal:
                    _recover(write)
                elif not epoch and self.reserve.has_repositories():
                    # The last writer may have died after a restore was done, and before it had tidied up in git.
                    with suppress(OSError):
                        self.reserve.keeper(write.log).finish_all()
                yield write
            finally:
                write.batch.discard()
            self.count = write.log.head.count
            if write.epoch and self.store.exists():
                self.store.seal(write.epoch)
        self._recover_elsewhere(write.places_to_recover)

    def recover(self) -> None:
        """Roll back an interrupted restore, if there is one."""
        try:
            needs_writer = bool(self.read(lambda view: view.log.head.journal))
        except MissingObjectError:
            needs_writer = True  # it may be only a pack's index that is gone, which a writer makes again
        if needs_writer:
            with self.writing():
                pass

    def beside(self, root: str) -> Engine:
        """A new engine with the same settings and listener. The caller closes it."""
        return Engine(Store(self.store.settings, root), self.listener)

    def close(self) -> None:
        self.store.objects.close()
        self.reserve.close()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """One thread at a time, and with failed system calls explained."""
        with self._one_thread, _explaining_failures():
            yield

    def _recover_elsewhere(self, places: list[bytes]) -> None:
        """So that all the workspaces of one restore agree. Whoever holds one's lock has done this already."""
        for place in filter(None, places):
            with closing(self.beside(os.fsdecode(place))) as other, suppress(RewindError, OSError):
                if other.store.exists() and not other.store.is_locked():
                    other.recover()

    def _open(self, epoch: str) -> Write:
        try:
            return Write(self.store, self.scanner, self.listener, epoch or new_epoch(), reserve=self.reserve)
        except MissingObjectError:
            if epoch:
                raise
            self.store.sweep()  # it may be only a pack's index that is gone
            return Write(self.store, self.scanner, self.listener, new_epoch(), reserve=self.reserve)


@contextmanager
def _explaining_failures() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise storage_error(error) from error


def _recover(write: Write) -> None:
    from ._restore.recovery import recover

    try:
        recover(write)
    except OSError as cause:
        error = storage_error(cause)
        error.message = f"An interrupted restore must be rolled back first, which failed: {error.message}"
        raise error from cause


def new_epoch() -> str:
    return os.urandom(8).hex()
