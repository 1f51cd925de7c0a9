"""Checkpoints that are among a store's objects, though its log does not list them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .._debug import suppress
from .._errors import DamagedStoreError
from .._log.git_view import CommitNote, is_ours, stored_notes
from .._log.log import LOG_REF, Log
from .._message import Message
from .._sessions.records import Record
from .._store.batch import Batch
from .._store.packing import COMMIT
from .._store.store import abandoned_commits, refs_beside
from .reach import Reach

_SAME_WRITE_SECONDS = 1e-4


class Sequence:
    """A log's records, as evidence of why some other record is not among them."""

    def __init__(self, records: Iterable[Record], count: int) -> None:
        self._by_place = {record.n: record for record in records}
        self._by_id = {record.id: record for record in self._by_place.values()}
        self._count = count
        self.commits = {record.commit for record in self._by_id.values()}

    def has_pruned(self, record: Record) -> bool:
        """gc leaves a row with no tree, or a gap."""
        if record.id in self._by_id:
            return not self._by_id[record.id].tree
        if record.start in self._by_id and self._by_id[record.start].pruned:
            return True
        return record.n < self._count and record.n not in self._by_place

    def accounts_for(self, record: Record) -> bool:
        return record.id in self._by_id or self.has_pruned(record)

    def has_lost(self, record: Record) -> bool:
        """Whether the record seems to come from another log, whose ref was lost.

        A killed writer's record does not: it directly follows one of these, in place and in time.
        """
        if self.accounts_for(record):
            return False
        if record.n == 0 or record.n > self._count:
            return True
        previous = self._by_place.get(record.n - 1)
        return previous is not None and previous.time > record.time


class Unlisted(NamedTuple):
    notes: list[CommitNote]
    """Leaves out the abandoned commits, and those that the user's own refs keep."""
    lost: list[CommitNote]
    """Those of `notes` that belong to a history whose ref was lost."""


def find_unlisted(batch: Batch, sequence: Sequence) -> Unlisted:
    """Reads only the commits that the log does not name."""
    stored = stored_notes(batch, passing_over=sequence.commits)
    unaccounted = [note for note in stored if not sequence.accounts_for(note.record)]
    if not unaccounted:
        return Unlisted([], [])
    explained = abandoned_commits(batch.objects) | _kept_by_users(batch)
    notes = [note for note in unaccounted if note.record.commit not in explained]
    suspects = [note for note in notes if sequence.has_lost(note.record)]
    suspect_commits = {note.record.commit for note in suspects}
    if not refs_beside(batch.objects).were_ever_written():  # the first snapshot may have been killed
        suspect_commits -= {note.record.commit for note in suspects if note.record.n == 0}
    if _are_from_killed_writes(unaccounted, suspect_commits):
        return Unlisted(notes, [])
    return Unlisted(notes, suspects)


def _are_from_killed_writes(notes: list[CommitNote], suspect_commits: set[str]) -> bool:
    """One write may add several records. The later ones repeat a state, and hold no files of their own."""
    times: dict[tuple[int, str], float] = {}
    for record in (note.record for note in notes):
        if record.commit in suspect_commits and not record.stand_in:
            previous_time = times.get((record.n - 1, record.tree))
            if previous_time is None or record.time - previous_time > _SAME_WRITE_SECONDS:
                return False
        times[record.n, record.tree] = record.time
    return True


def _kept_by_users(batch: Batch) -> set[str]:
    """The commits that the user's own tags and branches lead to."""
    kept: set[str] = set()
    reach = Reach()
    for name, oid in refs_beside(batch.objects).all().items():
        if oid and not is_ours(name):
            with suppress(DamagedStoreError):
                kept |= {item.oid for item in reach.of_refs(batch, [oid]) if item.kind == COMMIT}
    return kept


def check_nothing_lost(log: Log, records: list[Record]) -> None:
    """Refuse to go by a log that was begun, or carried on, after another one's ref was lost."""
    if not find_unlisted(log.batch, Sequence(records, log.head.count)).lost:
        return
    # Later snapshots look the same to a reader with no lock, which must read again before it deletes.
    current_root = refs_beside(log.batch.objects).read(LOG_REF) or ""
    if current_root == log.root:
        raise DamagedStoreError(
            Message(
                "would-delete-unlisted",
                "The store holds checkpoints that its log does not list, so nothing was deleted.",
            ),
            "Run `rewind fsck --repair` to take them in.",
        )
