"""Opening transactions on one workspace's store."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ._capture.scanner import Scanner
from ._errors import storage_error
from ._log.log import LOG_REF
from ._model import Listener
from ._store.objects import MissingObjectError
from ._store.store import Store
from ._transactions.view import View

T = TypeVar("T")


class Engine:
    def __init__(self, store: Store, listener: Listener) -> None:
        self.store = store
        self.listener = listener
        self.scanner = Scanner(store)
        self.count = 0
        """How many checkpoints had been taken when the last write ended."""
        self.when_locked: Callable[[], None] = lambda: None
        """Called once a writer has won the lock. It may raise, to call the write off."""
        self._one_thread = threading.RLock()

    def read(self, work: Callable[[View], T]) -> T:
        """Readers take no lock. One that gc overtakes starts again."""
        while True:
            with self.guarded():
                root = self.store.refs.read(LOG_REF)
                try:
                    with self.reading() as transaction:
                        return work(transaction)
                except MissingObjectError:
                    if root == self.store.refs.read(LOG_REF):
                        raise

    @contextmanager
    def reading(self) -> Iterator[View]:
        with self.guarded():
            self.store.refresh()
            yield View(self.store, self.scanner, self.listener, self.store.epoch())

    @contextmanager
    def writing(self) -> Iterator[View]:
        with self.guarded(), self.store.locked():
            self.when_locked()
            epoch = self.store.epoch()
            transaction = self._open(epoch)
            try:
                if not epoch and self.store.exists():
                    self.store.sweep()
                    transaction.mend_git_view()
                if transaction.log.head.journal:
                    from ._restore.recovery import recover

                    try:
                        recover(transaction)
                    except OSError as cause:
                        error = storage_error(cause)
                        error.message = (
                            f"An interrupted restore must be rolled back first, which failed: {error.message}"
                        )
                        raise error from cause
                yield transaction
            finally:
                transaction.batch.discard()
            self.count = transaction.log.head.count
            if transaction.epoch and self.store.exists():
                self.store.seal(transaction.epoch)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        with self._one_thread:
            try:
                yield
            except OSError as error:
                raise storage_error(error) from error

    def _open(self, epoch: str) -> View:
        try:
            return View(self.store, self.scanner, self.listener, epoch or new_epoch())
        except MissingObjectError:
            if epoch:
                raise
            self.store.sweep()  # it may be only a pack's index that is gone
            return View(self.store, self.scanner, self.listener, new_epoch())


def new_epoch() -> str:
    return os.urandom(8).hex()
