"""Brings our copies of one repository's objects up to date.

Where all of it fits, its files are mirrored and nothing is walked. Where it does not, the objects that no
remote-tracking ref reaches are picked first.
"""

from __future__ import annotations

import itertools
import math
import os
import time
from collections.abc import Iterable, Iterator
from typing import Self

from .._capture.git_files import source_stamp
from .._debug import suppress
from .._errors import DamagedStoreError
from .._store.merging import remove_packs
from .._store.objects import Objects
from .._store.packing import CHUNK_BYTES, COMMIT
from .._system.files import flush_folder, list_folder
from . import items as names
from . import packs, picking
from .copies import FORMER, HELD, LOOSE, MIRROR, WALKED, Copies, recorded_objects
from .disk import is_past, make_folder, own_bytes, remove, spare_bytes
from .history import MANY_OBJECTS, History, Walk, lacking, opened
from .items import Items
from .log import Entry
from .reading import in_repository
from .site import Site

_SMALL_REPOSITORY_BYTES = 16 * 2**20
_FEWEST_BYTES = 2**16
"""Copied even when time is up, so that each call gets somewhere."""


def is_small(pack_sizes: Iterable[int]) -> bool:
    """Whether a whole history can be picked, which is slow and gives up its deltas."""
    return sum(pack_sizes) < _SMALL_REPOSITORY_BYTES


class _OutOfTime(Exception):
    pass


class Copier:
    def __init__(
        self, site: Site, repository: bytes, items: Items, entries: list[Entry], deadline: float | None = None
    ) -> None:
        self._site = site
        self._items = items
        self._entries = entries
        self._deadline = deadline
        self._algorithm = names.algorithm_of(items)
        self._copies = Copies(site, items[names.GENERATION])
        self._progress = self._copies.progress()
        self._ours = {
            part: opened(self._copies.part(part), self._algorithm) for part in (LOOSE, WALKED, FORMER, MIRROR)
        }
        self._source = site.objects_folder(repository)
        # Loose objects are listed first: git packs one before it deletes the file.
        self._loose_stamps, self._new_loose = self._list_loose()
        self._theirs = site.history(repository, items)
        self._their_packs = packs.pack_names(os.path.join(self._source, "pack"))
        self._is_left_out = in_repository(site.is_purged, list(names.tops_of(items))) or (lambda _: False)
        self._room = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._theirs.close()
        for objects in self._ours.values():
            objects.close()

    def run(self, budget_bytes: float, *, tidy_since: float | None = None) -> bool:
        """False if time ran out. With `tidy_since`, what only earlier checkpoints need is let go."""
        may_let_go = tidy_since is not None or bool(self._dropped_packs())
        if may_let_go and self._theirs.is_cut_off(names.commit_of(self._items, names.HEAD)):
            return True  # its packs were deleted and not repacked, so ours are the only ones
        if not os.path.isdir(self._source):
            return True
        make_folder(self._copies.folder)
        self._progress.is_whole = self._progress.has_local = False
        try:
            self._copy(budget_bytes, tidy_since)
        except _OutOfTime:
            return False
        finally:
            self._copies.save(self._progress)
        return True

    def hold(self) -> None:
        """Keeps the rest too, whatever the budget."""
        self._progress.is_held = self._progress.is_whole
        if self._progress.is_whole or self._site.is_purged:
            self._copies.save(self._progress)
            return
        self._ours[HELD] = held = opened(self._copies.part(HELD), self._algorithm)
        self._measure_room(math.inf)
        with suppress(_OutOfTime):
            self._progress.is_held = self._copy_rest(held, held)
        self._copies.save(self._progress)

    def give_up_mirror(self, budget_bytes: float) -> None:
        """Keeps only what no remote-tracking ref reaches."""
        self._their_packs = set()
        self._progress.is_whole = False
        self._make_way(budget_bytes)
        self._copies.save(self._progress)

    def _make_way(self, budget_bytes: float) -> None:
        """What the user's gc has left us twice must not crowd out what there is only one of."""
        self._measure_room(budget_bytes + sum(map(packs.pack_bytes, self._dropped_packs())))
        self._progress.has_local = self._pick_local()
        self._retire_dropped_packs(0)
        self._measure_room(budget_bytes)

    def _copy(self, budget_bytes: float, tidy_since: float | None) -> None:
        progress, mirror = self._progress, self._ours[MIRROR]
        if self._site.is_purged:
            self._measure_room(budget_bytes)
            progress.has_local = self._pick_local()
            can_pick_all = not names.remote_tips(self._items) or is_small(
                map(self._pack_bytes, self._their_packs)
            )
            progress.is_whole = progress.has_local and can_pick_all and self._pick_remote()
            return
        self._link_packs(mirror)
        self._measure_room(budget_bytes)
        if sum(self._new_loose.values()) + sum(map(self._pack_bytes, self._new_packs())) > self._room:
            self._make_way(budget_bytes)
        if self._copy_rest(self._ours[LOOSE], mirror):
            progress.is_whole = progress.has_local = True
            progress.loose_folders = self._loose_stamps
            if tidy_since is not None or self._dropped_packs():
                self._tidy(tidy_since or 0)

    def _measure_room(self, budget_bytes: float) -> None:
        folder = self._site.folder
        self._room = min(budget_bytes - own_bytes(folder), spare_bytes(folder))

    # Mirroring

    def _list_loose(self) -> tuple[dict[str, bytes], dict[str, int]]:
        """The stamp of each folder of loose objects, and the size of each object that we lack."""
        started, stamps, sizes = time.time_ns(), {}, {}
        for prefix in (name for name in list_folder(self._source) if len(name) == 2):
            folder = os.path.join(self._source, prefix)
            stamps[prefix] = source_stamp(os.fsencode(folder), started)
            if self._progress.loose_folders.get(prefix) == source_stamp(os.fsencode(folder)):
                continue
            for name in list_folder(folder):
                if names.OBJECT_ID.fullmatch(os.fsencode(prefix + name)) and not self._ours[LOOSE].has(
                    prefix + name
                ):
                    with suppress(FileNotFoundError):
                        sizes[prefix + name] = os.stat(os.path.join(folder, name)).st_size
        return stamps, sizes

    def _their_pack(self, name: str) -> str:
        return os.path.join(self._source, "pack", name)

    def _pack_bytes(self, name: str) -> int:
        with suppress(FileNotFoundError):
            return packs.pack_bytes(self._their_pack(name))
        return 0

    def _new_packs(self) -> set[str]:
        folders = [self._ours[part].pack_folder for part in (MIRROR, HELD) if part in self._ours]
        return self._their_packs.difference(*map(packs.pack_names, folders))

    def _link_packs(self, target: Objects) -> None:
        if new := self._new_packs():
            make_folder(target.pack_folder)
            for name in new:
                packs.link_pack(self._their_pack(name), os.path.join(target.pack_folder, name))
            flush_folder(target.pack_folder)
            target.refresh()

    def _copy_rest(self, for_loose: Objects, for_packs: Objects) -> bool:
        """Whether all of it fitted."""
        has_loose = self._copy_loose(for_loose)
        for name in sorted(self._new_packs(), key=self._pack_bytes):
            self._copy_pack(name, for_packs)
        return has_loose and not self._new_packs()

    def _copy_pack(self, name: str, target: Objects) -> None:
        stem = os.path.join(target.pack_folder, name)
        needed = self._pack_bytes(name) - packs.unfinished_bytes(stem)
        if needed > self._room:
            return
        self._room -= needed
        make_folder(target.pack_folder)
        with suppress(FileNotFoundError):  # the user's gc has just dropped it
            if not packs.copy_pack(self._their_pack(name), stem, self._deadline):
                raise _OutOfTime
        flush_folder(target.pack_folder)
        target.refresh()

    def _copy_loose(self, target: Objects) -> bool:
        wanted = [
            oid for oid in sorted(self._new_loose, key=self._new_loose.__getitem__) if not target.has(oid)
        ]
        small = [oid for oid in wanted if self._new_loose[oid] <= CHUNK_BYTES]
        has_all = self._write(self._theirs, small, target)
        for oid in wanted[len(small) :]:
            with suppress(FileNotFoundError):
                has_all &= self._copy_large(oid, target)
        target.refresh()
        return has_all

    def _copy_large(self, oid: str, target: Objects) -> bool:
        source, path = os.path.join(self._source, oid[:2], oid[2:]), target.loose_path(oid)
        make_folder(os.path.dirname(path))
        if not packs.link_file(source, path):
            if self._new_loose[oid] > self._room:
                return False
            self._room -= self._new_loose[oid]
            if not packs.copy_file(source, path, self._deadline):
                raise _OutOfTime
        flush_folder(os.path.dirname(path))
        return True

    def _write(self, history: History, oids: Iterable[str], target: Objects) -> bool:
        """Into one new pack. False if there was no room for all."""
        is_late, has_all = False, True
        with packs.new_pack(target) as writer:
            for oid in oids:
                if is_late := writer.size > _FEWEST_BYTES and is_past(self._deadline):
                    break
                start = writer.size
                with suppress(DamagedStoreError):  # then the repository has lost it too
                    if source := history.holder(oid):
                        packs.copy_object(source, oid, writer)
                if writer.size > max(self._room, start):
                    writer.take_back(oid, start)
                    has_all = False
                    break
            self._room -= writer.size
        if is_late:
            raise _OutOfTime
        return has_all

    # Picking

    def _pick_local(self) -> bool:
        """False if there was no room for all."""
        progress, items, dropped = self._progress, self._items, self._dropped_packs()
        if not set(map(os.path.basename, dropped)) <= set(progress.walked_without):
            # What was passed over because those packs held it is wanted after all.
            progress.forget_walks()
            progress.walked_without = sorted(map(os.path.basename, dropped))
        history = self._history([*self._theirs.sources, *self._ours.values()])
        tips = names.local_tips(items) | self._former_tips()
        newest = Walk(sorted(tips.difference(progress.walked)), [*names.remote_tips(items), *progress.walked])
        walks = [newest, *(Walk(walk.tips, walk.without) for walk in progress.paused)]
        is_done = (lambda _: False) if dropped else self._ours[WALKED].has
        staged = picking.staged(
            history, self._site.indexes, items, progress.walked_indexes, self._is_left_out
        )
        if not self._write(history, self._not_kept(history, staged), self._ours[WALKED]):
            return False
        progress.walked_indexes = {
            name: value for name, value in items.items() if names.kind_of(name) is names.Kind.INDEX
        }
        reached = (
            picking.reached(history, walk, self._is_left_out, is_done, self._deadline) for walk in walks
        )
        if not self._write(history, self._not_kept(history, itertools.chain(*reached)), self._ours[WALKED]):
            return False
        progress.walked, progress.paused = sorted(tips), [walk for walk in walks if walk.tips]
        if progress.paused:
            raise _OutOfTime
        return True

    def _pick_remote(self) -> bool:
        history, walked = self._history(self._theirs.sources), self._ours[WALKED]
        walk = Walk(sorted(names.remote_tips(self._items)), [])
        oids = picking.reached(history, walk, self._is_left_out, walked.has)
        return self._write(history, self._not_kept(history, oids), walked)

    def _former_tips(self) -> set[str]:
        """Those that a restore may go back to. They are needed only when their packs are about to go."""
        if not self._dropped_packs():
            return set()
        return recorded_objects(self._site, self._entries, self._items[names.GENERATION])

    def _not_kept(self, history: History, oids: Iterable[str]) -> Iterator[str]:
        lasting = [pack for pack in self._ours[MIRROR].packs if not self._is_dropped(pack.stem)]
        for oid in oids:
            raw = bytes.fromhex(oid)
            is_mirrored = any(pack.offset_of(raw) is not None for pack in lasting)
            if self._ours[WALKED].has(oid):
                continue
            if history.kind(oid) == COMMIT or not (is_mirrored or self._ours[LOOSE].has(oid)):
                yield oid

    def _history(self, sources: list[Objects]) -> History:
        history = History(sources, self._algorithm)
        history.shallow = names.shallow_commits(self._items)
        return history

    # After the user's gc

    def _is_dropped(self, stem: str) -> bool:
        return os.path.basename(stem) not in self._their_packs

    def _dropped_packs(self) -> list[str]:
        folder = self._ours[MIRROR].pack_folder
        return [os.path.join(folder, name) for name in packs.pack_names(folder) if self._is_dropped(name)]

    def _only_ours(self, since: float) -> list[str] | None:
        """What recorded states need and the repository no longer has. None if that is too much to list."""
        tips = recorded_objects(self._site, self._entries, self._items[names.GENERATION], since)
        found, _ = lacking(tips, self._theirs, self._history(list(self._ours.values())))
        return found if len(found) < MANY_OBJECTS else None

    def _retire_dropped_packs(self, since: float) -> None:
        mirror, loose, dropped = self._ours[MIRROR], self._ours[LOOSE], self._dropped_packs()
        needed = self._only_ours(since) if dropped else []
        if needed is None:
            mirror.close()
            packs.move_packs(dropped, self._ours[FORMER].pack_folder)
            mirror.refresh()
            self._ours[FORMER].refresh()
        elif dropped:
            packs.gather([mirror], [oid for oid in needed if not loose.has(oid)], loose)
            remove_packs(mirror, dropped)
        packs.remove_unfinished(mirror.pack_folder, self._their_packs)

    def _tidy(self, since: float) -> None:
        """Once the mirror is whole, what it holds need not be kept a second time."""
        self._retire_dropped_packs(since)
        needed = self._only_ours(since)
        if needed is None:
            return
        loose, mirror = self._ours[LOOSE], self._ours[MIRROR]
        unpacked = {oid for oid in loose.all_ids() if self._theirs.holder(oid) and not mirror.has(oid)}
        self._progress.loose_folders = {}
        self._progress.forget_walks()
        packs.keep_only(list(self._ours.values()), unpacked | set(needed), loose)
        for part in (WALKED, FORMER):
            self._ours[part].close()
            remove(self._ours[part].folder)
