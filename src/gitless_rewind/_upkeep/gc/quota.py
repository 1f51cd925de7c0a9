"""Weighing a history against its quota."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ..._debug import suppress
from ..._message import Message
from ..._paths import join
from ..._sessions.records import Record
from ..._store import trees
from ..._store.batch import Batch
from ..._store.objects import Objects
from ..._store.pack import CORRUPTION, Pack
from ..._text import byte_size, printable
from .retention import QUOTA, Choice, Retention, unit_of

_LEAST_WORTH_PRUNING_BYTES = 32 * 1024
_LEAST_WORTH_PRUNING_SHARE = 0.001
_MOST_NAMED_FILES = 3


def objects_bytes(objects: Objects) -> int:
    loose = sum(os.path.getsize(objects.loose_path(oid)) for oid in objects.loose_ids())
    return loose + sum(pack.size for pack in objects.packs)


class StoredSizes:
    """What each object takes on the disk."""

    def __init__(self, objects: Objects) -> None:
        self.bytes = {oid: os.path.getsize(objects.loose_path(oid)) for oid in objects.loose_ids()}
        self.bases: dict[str, str] = {}
        """For each delta, the whole object at the start of its chain."""
        for pack in objects.packs:
            with suppress(*CORRUPTION):
                self._add_pack(pack)

    def _add_pack(self, pack: Pack) -> None:
        spans = pack.spans()
        self.bytes.update((oid, end - start) for oid, start, end, _ in spans)
        ids = {start: oid for oid, start, _, _ in spans}
        # Stock git may put a delta before its base, so all links are read before any is followed.
        links = {start: base for start in ids if (base := pack.entry(start).base) is not None}
        for start in links:
            self.bases[ids[start]] = ids[_chain_start(links, start)]


def _chain_start(links: dict[int, int], offset: int) -> int:
    """Follows deltas to their whole object. The links are shortened, so that no chain is followed twice."""
    passed = set()
    while offset in links:
        if offset in passed:
            raise ValueError("deltas form a loop")
        passed.add(offset)
        offset = links[offset]
    for delta in passed:
        links[delta] = offset
    return offset


class Tally:
    """Adds up the checkpoints that are kept. What several of them share counts once."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._sizes = StoredSizes(batch.objects)
        self._visited: set[str] = set()
        self._paid: set[str] = set()
        self.total = 0
        self.by_path = Counter[bytes]()

    def keep(self, records: Iterable[Record], most_bytes: float = float("inf")) -> bool:
        """Add the records, unless that would add more than `most_bytes`."""
        visited: set[str] = set()
        paid: set[str] = set()
        by_path = Counter[bytes]()
        cost = 0
        for oid, path in self._new_objects(records, visited):
            # One whole version of a file must stay, whichever checkpoint brought it.
            unpaid = {oid, self._sizes.bases.get(oid, oid)} - self._paid - paid
            size = sum(self._sizes.bytes.get(part, 0) for part in unpaid)
            paid |= unpaid
            cost += size
            if path:
                by_path[path] += size
            if cost > most_bytes:
                return False
        self._visited |= visited
        self._paid |= paid
        self.total += cost
        self.by_path.update(by_path)
        return True

    def _new_objects(self, records: Iterable[Record], visited: set[str]) -> Iterator[tuple[str, bytes]]:
        """Each with its path, if it is one of the workspace's files."""
        pending: list[tuple[str, bool, bytes | None]] = []
        for record in records:
            for state in (record.state, record.outcome):
                pending += [(state.tree, True, b""), (state.meta, True, None)]
            pending += [(record.prompt, False, None), (record.skipped, False, None)]
        while pending:
            oid, is_tree, path = pending.pop()
            if not oid or oid in visited or oid in self._visited:
                continue
            visited.add(oid)
            if not is_tree:
                yield oid, path or b""
                continue
            yield oid, b""
            for name, (mode, child) in trees.read_tree(self._batch, oid).items():
                pending.append((child, mode == trees.FOLDER, None if path is None else join(path, name)))


def choose_for_quota(batch: Batch, rules: Retention, chosen: Choice, quota: int) -> tuple[Choice, Tally]:
    """The oldest turns go until the rest fits, but for those whose going would free next to nothing.

    `chosen` goes anyway. The tally that comes back holds all that stays.
    """
    units: dict[str, list[Record]] = defaultdict(list)
    for record in rules.records:
        if unit_of(record) not in chosen:
            units[unit_of(record)].append(record)
    candidates = {unit: units.pop(unit) for unit in rules.open_to_quota() if unit in units}
    tally = Tally(batch)
    tally.keep(record for records in units.values() for record in records)
    next_to_nothing = max(_LEAST_WORTH_PRUNING_BYTES, max(quota, tally.total) * _LEAST_WORTH_PRUNING_SHARE)
    choice: Choice = {}
    for unit, records in candidates.items():
        room = 0 if choice else quota - tally.total
        if not tally.keep(records, most_bytes=max(room, next_to_nothing)):
            choice[unit] = QUOTA
    return choice, tally


def unmet_quota_notice(tally: Tally, quota: int) -> Message | None:
    if tally.total <= quota:
        return None
    largest = tally.by_path.most_common(_MOST_NAMED_FILES)
    files = ", ".join(f"{printable(path)} ({byte_size(size)})" for path, size in largest)
    return Message(
        "quota-not-met",
        "The quota of {quota} cannot be met: gc must keep about {kept}. "
        "The largest files, with their versions: {files}. "
        "Raise quota_bytes, or erase a file from the history with `rewind purge`.",
        quota=byte_size(quota),
        kept=byte_size(tally.total),
        files=files or "none",
        quota_bytes=quota,
        kept_bytes=tally.total,
        paths=[path for path, _ in largest],
        sizes=[size for _, size in largest],
    )
