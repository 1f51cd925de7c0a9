"""Freeing space a pack at a time, once the revised log is the store's own.

Each round chooses old packs whose needed objects fit in the free space, and copies those objects while snapshots
go on. A snapshot may reuse any object that is still there. So whether an old pack can go is decided under the
write lock, against the log as it is then.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from ..._debug import suppress
from ..._engine import Engine, new_epoch
from ..._errors import StorageError
from ..._log.log import Log
from ..._store.batch import Batch
from ..._store.merging import remove_loose_objects, remove_packs
from ..._store.objects import MissingObjectError
from ..._store.pack import CORRUPTION, Pack
from ..._store.packing import FinishedPack
from ..._system.disk import disk_space
from ..._system.files import flush_folder, list_folder
from ..._transactions.write import Write
from ..gc_packs import note_tight_packs, tight_packs
from ..history import foreign_refs
from ..reach import Needed, Reach
from ..repack import Repacker, pack_limit, publish_into
from .full_disk import is_out_of_room
from .rounds import Round, Source, measure

# Stands for all loose objects and damaged packs, as if they were one pack.
_LOOSE_AND_DAMAGED = ""
_USABLE_SHARE = 0.9
# The resident process closes its packs after five idle seconds.
_SECONDS_FOR_READERS = 8
_QUICK_BYTES = 2 * 2**20


def _cost(sources: list[Source]) -> int:
    return sum(source.cost for source in sources)


class Compaction:
    """Call `add_needs`, `check` and `begin`, and then `run`. Needs the upkeep lock."""

    def __init__(self, engine: Engine, scratch: str) -> None:
        self._engine = engine
        self._objects = engine.store.objects
        self._scratch = scratch
        self._reach = Reach()
        self._needed: dict[str, Needed] = {}
        self._root = ""
        self._ids: dict[str, set[str]] = {}
        """What each pack holds, for those that have passed their checksums or were just written."""
        self._damaged: set[str] = set()
        self._doomed: set[str] = set()
        """The objects that were stored when the log was switched, and that nothing has needed since."""
        self._tight = tight_packs(engine.store)
        self._untidy: set[str] = set()
        """Packs to rewrite even if all in them is needed. Those that snapshots add meanwhile wait for the next gc."""
        self._held: Write | None = None
        self._too_large: dict[str, Source] = {}
        self._round_bytes = sys.maxsize
        self._expected_free = 0
        self.stuck: set[str] = set()
        """Packs that could not be deleted."""

    def add_needs(self, log: Log, others: dict[str, str]) -> list[Needed]:
        """Gives the objects that were not known to be needed."""
        new = [] if log.root == self._root else list(self._reach.of_log(log))
        new += self._reach.of_refs(log.batch, others.values())
        self._needed.update((item.oid, item) for item in new)
        self._root = log.root
        return new

    def check(self, batch: Batch) -> None:
        """Raise unless there is a sound copy of all that is needed. It is slow, so it takes no lock."""
        for pack in self._objects.packs:
            self._inspect(pack)
        for oid in self._needed.keys() - self._held_by(self._ids) - batch.unsaved.keys():
            if not self._objects.is_sound(oid):
                raise MissingObjectError(oid)

    def unstored(self, batch: Batch) -> list[Needed]:
        """What the revision made. An object counts as stored only in a pack that is known to be sound."""
        sound = [self._ids[pack.stem] for pack in self._objects.packs if pack.stem in self._ids]
        made = (item for oid, item in self._needed.items() if oid in batch.unsaved)
        return [item for item in made if not any(item.oid in ids for ids in sound)]

    def begin(self) -> None:
        """Needs the write lock, and the revised log in place."""
        self._doomed = self._objects.all_ids() - self._needed.keys()
        self._untidy = {pack.stem for pack in self._objects.packs} - self._tight

    def run(self) -> None:
        has_copied = False
        self._expected_free = self._free_bytes()
        while sources := self._survey():
            room = int(self._free_bytes() * _USABLE_SHARE)
            chosen = self._choose(sources, room)
            if not chosen and self._wait_for_readers():
                continue
            if not chosen:
                self._too_large.update((source.stem, source) for source in sources)
                return
            try:
                # Snapshots keep joining small packs, and could move the last of the work away for ever.
                if has_copied and _cost(sources) < _QUICK_BYTES:
                    with self._locked():
                        self._rewrite(self._choose(self._survey(), room, has_partners=False))
                else:
                    self._rewrite(chosen)
            except (OSError, StorageError) as error:
                if not is_out_of_room(error) or not self._ask_for_less(chosen):
                    raise
            has_copied = has_copied or _cost(chosen) > 0

    def left_behind(self) -> list[tuple[int, int]]:
        """For each pack with unneeded objects that there was no room to rewrite: the room it takes, and would free."""
        left = (source for source in self._too_large.values() if self._has_garbage(source))
        return [(source.cost, max(source.size - source.cost, 0)) for source in left]

    def _free_bytes(self) -> int:
        return disk_space(self._scratch)[0]

    def _wait_for_readers(self) -> bool:
        """A deleted pack takes up room until every reader has closed it. Gives whether more room came."""
        before = self._free_bytes()
        expected = self._expected_free * _USABLE_SHARE
        self._expected_free = 0  # so that the same packs are not waited for twice
        deadline = time.monotonic() + _SECONDS_FOR_READERS
        while self._free_bytes() < expected and time.monotonic() < deadline:
            time.sleep(0.1)
        return before < expected and self._free_bytes() > before

    def _ask_for_less(self, chosen: list[Source]) -> bool:
        """The disk had less room than it said, as under a quota. False if there is no less to ask for."""
        if len(chosen) == 1:
            self._too_large[chosen[0].stem] = chosen[0]
            return True
        before = self._round_bytes
        self._round_bytes = min(before, _cost(chosen)) // 2
        return before > 0

    def _inspect(self, pack: Pack) -> None:
        if pack.stem in self._ids or pack.stem in self._damaged:
            return
        with suppress(*CORRUPTION):
            if pack.is_whole() and pack.matches_checksums():
                self._ids[pack.stem] = set(pack.ids())
                return
        self._damaged.add(pack.stem)

    def _held_by(self, stems: Iterable[str]) -> set[str]:
        return set[str]().union(*(self._ids[stem] for stem in stems))

    def _has_garbage(self, source: Source) -> bool:
        return source.stem == _LOOSE_AND_DAMAGED or not self._doomed.isdisjoint(source.ids)

    def _survey(self) -> list[Source]:
        """What is still to be rewritten: first what is mostly garbage, and then the rest, oldest first."""
        self._objects.refresh()
        self._doomed -= self._needed.keys()
        sources = []
        for pack in reversed(self._objects.packs):
            if pack.stem in self._untidy or self._holds_doomed(pack):
                self._inspect(pack)
                if pack.stem in self._ids:
                    sources.append(self._source(pack))
        sources += self._loose_and_damaged()
        sources = [one for one in sources if one.stem not in self.stuck and one.stem not in self._too_large]
        return sorted(sources, key=lambda source: source.cost * 2 > source.size)

    def _holds_doomed(self, pack: Pack) -> bool:
        return pack.stem not in self._damaged and not self._doomed.isdisjoint(pack.ids())

    def _damaged_packs(self) -> list[Pack]:
        return [pack for pack in self._objects.packs if pack.stem in self._damaged - self.stuck]

    def _loose_and_damaged(self) -> list[Source]:
        ids = set(self._objects.loose_ids())
        damaged = self._damaged_packs()
        if not damaged and not any(len(name) == 2 for name in list_folder(self._objects.folder)):
            return []
        size = sum(pack.size for pack in damaged)
        cost = size
        for oid in ids:
            with suppress(FileNotFoundError):
                length = os.path.getsize(self._objects.loose_path(oid))
                size += length
                if oid in self._needed:
                    cost += length
        for pack in damaged:
            ids.update(oid for oid in self._needed if pack.offset_of(bytes.fromhex(oid)) is not None)
        return [Source(_LOOSE_AND_DAMAGED, ids, size, cost)]

    def _source(self, pack: Pack) -> Source:
        return measure(pack, self._ids[pack.stem], self._needed)

    def _choose(self, sources: list[Source], room: int, *, has_partners: bool = True) -> list[Source]:
        if unneeded := [source for source in sources if self._needed.keys().isdisjoint(source.ids)]:
            return unneeded
        settled = self._settled_packs(sources) if has_partners else []
        chosen = Round(room, self._round_bytes)
        for source in sources:
            if chosen.add_if_it_fits(source):
                for partner in self._take_partners(source, settled):
                    chosen.add_if_it_fits(self._source(partner))
        return chosen.sources

    def _settled_packs(self, sources: list[Source]) -> list[Pack]:
        stems = (self._tight & self._ids.keys()) - {source.stem for source in sources}
        stems -= self.stuck | self._too_large.keys()
        return [pack for pack in self._objects.packs if pack.stem in stems]

    def _take_partners(self, source: Source, settled: list[Pack]) -> list[Pack]:
        """The packs to rewrite along with a source: those with earlier versions of its files, and small ones."""
        if not settled:
            return []
        earlier = {self._needed[oid].similar for oid in source.ids if oid in self._needed}
        small = pack_limit(self._objects.packs) // 4
        partners = [pack for pack in settled if pack.size < small or earlier & self._ids[pack.stem]]
        settled[:] = [pack for pack in settled if pack not in partners]
        return sorted(partners, key=lambda pack: pack.size)

    def _rewrite(self, chosen: list[Source]) -> None:
        leaving = {source.stem: source for source in chosen}
        wanted = set[str]().union(*(source.ids for source in chosen)) - self._safe_ids(leaving)
        needed = [item for oid, item in self._needed.items() if oid in wanted]
        packer = Repacker(self._scratch, self._objects.algorithm, tight=self._tight & leaving.keys())
        with closing(packer):
            for pack in packer.write_packs(Batch(self._objects), needed, self._progress()):
                try:
                    self._swap(pack, leaving)
                finally:
                    pack.discard()
        if leaving:
            self._swap(None, leaving)

    def _progress(self) -> Callable[[int, int], None]:
        if self._held:  # a listener may be slow, and snapshots are waiting
            return lambda done, total: None
        return partial(self._engine.listener.progress, "Packing")

    def _safe_ids(self, leaving: dict[str, Source]) -> set[str]:
        """What is durable in sound packs that stay."""
        staying = {pack.stem for pack in self._objects.packs} & self._tight & self._ids.keys()
        staying -= leaving.keys() | self.stuck
        return self._held_by(stem for stem in staying if self._doomed.isdisjoint(self._ids[stem]))

    def _swap(self, new: FinishedPack | None, leaving: dict[str, Source]) -> None:
        """Publish a new pack, and delete those of `leaving` that nothing needs any more."""
        store = self._engine.store
        objects = self._objects
        with self._locked() as write:
            self.add_needs(write.log, foreign_refs(store))
            self._doomed -= self._needed.keys()
            if new:
                leaving.pop(self._publish(new), None)  # it may have come out just as it was
            safe = self._safe_ids(leaving)
            if _LOOSE_AND_DAMAGED in leaving:  # stock git may have added to it
                leaving.update((source.stem, source) for source in self._loose_and_damaged())
            spent = [stem for stem, one in leaving.items() if one.ids & self._needed.keys() <= safe]
            if not spent:
                return
            for stem in spent:
                self._expected_free += leaving.pop(stem).size
            store.break_seal()
            write.epoch = new_epoch()
            # A pack that stays may have been published by a gc that was killed before its flush.
            flush_folder(objects.pack_folder)
            if _LOOSE_AND_DAMAGED in spent:
                spent.remove(_LOOSE_AND_DAMAGED)
                spent += [pack.stem for pack in self._damaged_packs()]
                remove_loose_objects(objects)
            remove_packs(objects, spent)
            flush_folder(objects.pack_folder)
            self.stuck.update(stem for stem in spent if os.path.exists(stem + ".pack"))

    def _publish(self, new: FinishedPack) -> str:
        objects = self._objects
        stem = publish_into(objects.pack_folder, new)
        flush_folder(objects.pack_folder)  # before a snapshot can count on what it holds
        if stem in self._damaged:
            self._damaged.remove(stem)
            objects.close()
        objects.refresh()
        self._ids[stem] = set(next(pack for pack in objects.packs if pack.stem == stem).ids())
        self._expected_free -= os.path.getsize(stem + ".pack")
        self._untidy.discard(stem)
        self._tight.add(stem)
        note_tight_packs(self._engine.store, self._tight)
        return stem

    @contextmanager
    def _locked(self) -> Iterator[Write]:
        if self._held:
            yield self._held
            return
        try:
            with self._engine.writing() as self._held:
                yield self._held
        finally:
            self._held = None
