"""The reserve's part in a checkpoint. If it fails, that is logged, and the checkpoint is taken all the same."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

from .._capture.scanner import Snapshot
from .._errors import RewindError, storage_error
from .._failures import log_failure
from .._reserve.danger import Danger, hold_endangered
from .._reserve.sighting import Sighting, sight
from .._reserve.updating import Update
from .._reserve.versions import is_outside
from .._sessions.records import Record
from .._transactions.write import Write

NO_DEADLINE = float("inf")


class Reserving:
    """Call `look` before the new checkpoints are added to the log, and `record` before they are committed."""

    def __init__(self, write: Write) -> None:
        self._write = write
        self._reserve = write.reserve
        self._sighting: Sighting | None = None
        self._tops: list[bytes] = []
        self._last_look: float | None = None

    def look(self, snapshot: Snapshot) -> None:
        if self._reserve.is_on:
            with self._logging_failures():
                self._sighting = sight(self._reserve, self._write.log, self._write.scanner, snapshot)
                self._tops = list(snapshot.update.repositories)
                previous = self._write.log.newest()
                self._last_look = previous.time if previous and previous.in_reserve else None

    def lately_changed(self) -> set[bytes]:
        """The uncovered paths that have changed since the oldest running tool began."""
        if not self._sighting:
            return set()
        turns = self._write.log.head.open.values()
        since = min((tool.time for turn in turns for tool in turn.tools), default=time.time())
        paths = set(self._sighting.changes)
        with self._logging_failures():
            pages = self._reserve.pages.newest_first(self._reserve.batch(), self._sighting.inventory.tip)
            for stored in takewhile(lambda stored: stored.page.time > since + 0.001, pages):
                paths.update(change.path for change in stored.page.changes)
        return {path for path in paths if not is_outside(path)}

    def record(self, records: list[Record], deadline: float) -> None:
        """All the records are of one snapshot. `deadline` is by `time.monotonic`."""
        if not self._sighting or not records:
            return
        write, sighting = self._write, self._sighting
        with (
            self._logging_failures(),
            Update(self._reserve, write.log, sighting.inventory, deadline) as update,
        ):
            update.record_files(sighting, records[0], write.states)
            tops = self._all_tops()
            if tops != [b""] or self._reserve.has_repositories() or _is_in_repository(self._reserve.root):
                update.record_repositories(records[0].id, tops, self._last_look)
            for record in records:
                record.in_reserve = True

    def hold(self, danger: Danger, record: Record, work: str, deadline: float) -> None:
        if self._sighting:
            with self._logging_failures():
                hold_endangered(
                    self._reserve,
                    self._write.log,
                    self._sighting.inventory,
                    danger,
                    record=record,
                    work=work,
                    tops=self._all_tops(),
                    deadline=deadline,
                    states=self._write.states,
                )

    def _all_tops(self) -> list[bytes]:
        return sorted({b"", *self._tops, *self._reserve.surveyor.repositories()})

    @contextmanager
    def _logging_failures(self) -> Iterator[None]:
        store = self._write.store
        try:
            yield
        except (OSError, RewindError) as error:
            problem = storage_error(error) if isinstance(error, OSError) else error
            log_failure(store.settings.ledger, store.root, "reserve", problem)


def _is_in_repository(folder: bytes) -> bool:
    while not os.path.lexists(os.path.join(folder, b".git")):
        if os.path.dirname(folder) == folder:
            return False
        folder = os.path.dirname(folder)
    return True
