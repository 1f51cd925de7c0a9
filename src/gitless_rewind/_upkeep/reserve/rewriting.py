"""Replacing the reserve's pages, and deleting the copies that no page names."""

from __future__ import annotations

import os
from collections.abc import Iterator

from msgspec.structs import replace

from ..._debug import suppress
from ..._engine import Engine
from ..._errors import DamagedStoreError
from ..._log.log import Log
from ..._reserve.pages import stored_ids
from ..._reserve.reserve import Reserve, is_void
from ..._reserve.versions import Page, Version
from ..._state.entries import EXPIRED
from ..._store.merging import remove_loose_objects, remove_packs
from ..._store.objects import Objects
from ..._store.packing import TEMPORARY_PREFIX, FinishedPack, PackWriter, deflate
from ..._system.deleting import delete_file, delete_tree
from ..._system.files import flush_folder, list_folder

SET_ASIDE = "set-aside"


def read_pages(reserve: Reserve, log: Log) -> list[Page]:
    """Oldest first."""
    pages = [stored.page for stored in reserve.pages.newest_first(reserve.batch(), reserve.pages.tip())]
    if pages and is_void(pages[0], log) and pages[0].checkpoint != log.head.journal:
        del pages[0]
    return pages[::-1]


def write_pages(reserve: Reserve, pages: list[Page]) -> None:
    """Needs the store's lock."""
    batch, tip = reserve.batch(for_writing=True), ""
    try:
        for page in pages or [Page(1, "", 0, [])]:
            tip = reserve.pages.put(batch, tip, page, stored_ids(page))
        if tip != reserve.pages.branch():
            reserve.pages.publish(batch, tip)
    finally:
        batch.discard()


def versions_in(page: Page) -> Iterator[tuple[bytes, Version]]:
    for change in page.changes:
        for version in filter(None, (change.before, change.after)):
            yield change.path, version


def copy_name(version: Version) -> str:
    """Its held file's name or its object's id; empty if it has no copy."""
    return version.held or (version.oid if version.is_stored else "")


def without_copies(pages: list[Page], names: set[str]) -> list[Page]:
    """The versions stay, so that a plan can still name what it cannot bring back."""

    def revised(version: Version | None) -> Version | None:
        if version and copy_name(version) in names:
            return replace(version, held="", reason=EXPIRED)
        return version

    return [
        replace(
            page,
            changes=[
                replace(one, before=revised(one.before), after=revised(one.after)) for one in page.changes
            ],
        )
        for page in pages
    ]


def delete_unnamed_held_files(reserve: Reserve, pages: list[Page]) -> None:
    """Needs the store's lock."""
    holds = reserve.holds
    named = {version.held for page in pages for _, version in versions_in(page)}
    named |= {version.held for hold in holds.all().values() for version in hold.versions.values() if version}
    for token in list_folder(holds.folder):
        folder = os.path.join(holds.folder, token)
        for name in list_folder(folder):
            if f"{token}/{name.partition('.')[0]}" not in named:
                with suppress(FileNotFoundError):
                    delete_file(os.path.join(folder, name))
        flush_folder(folder)
        with suppress(OSError):  # it stays unless it is empty
            os.rmdir(folder)


def delete_set_aside(reserve: Reserve) -> None:
    with suppress(FileNotFoundError):
        delete_tree(os.path.join(reserve.folder, SET_ASIDE))


class Compaction:
    """One pack at a time, so that a full disk is no bar. Prompts wait only while a pack is swapped.

    Needs the upkeep lock, and not the store's.
    """

    def __init__(self, engine: Engine, *, drops_corrupt: bool = False) -> None:
        self._engine = engine
        self._reserve = engine.reserve
        self._drops_corrupt = drops_corrupt
        self._needed: set[str] = set()

    def run(self) -> None:
        objects = self._reserve.pages.store.objects
        if not self._reserve.pages.store.exists():
            return
        with self._engine.store.locked():
            self._note_needed()
            self._remove_leftovers(objects)
        done: set[str] = set()
        # A checkpoint may merge packs meanwhile, so the list is made anew each time.
        while stem := self._next_wasteful(objects, done):
            done.add(stem)
            self._compact(objects, stem)

    def _note_needed(self) -> None:
        pages = self._reserve.pages
        for stored in pages.newest_first(self._reserve.batch(), pages.tip()):
            if stored.commit in self._needed:
                break
            self._needed.update(stored.copies, stored.structure)

    def _remove_leftovers(self, objects: Objects) -> None:
        """Of killed writers, and of stock git."""
        for name in list_folder(objects.pack_folder):
            if name.startswith(TEMPORARY_PREFIX):
                delete_file(os.path.join(objects.pack_folder, name))
        if loose := set(objects.loose_ids()):
            if pack := self._copied(objects, loose & self._needed):
                pack.publish()
                flush_folder(objects.pack_folder)
            remove_loose_objects(objects)
        if self._drops_corrupt:
            remove_packs(objects, objects.unreadable_packs)
        delete_tree(os.path.join(objects.folder, "info"), ignore_errors=True)

    def _next_wasteful(self, objects: Objects, done: set[str]) -> str:
        with self._engine.store.locked():
            self._note_needed()
            packs = sorted(
                (pack for pack in objects.packs if pack.stem not in done), key=lambda pack: pack.size
            )
            for pack in packs:
                if not self._needed.issuperset(pack.ids()):
                    return pack.stem
                done.add(pack.stem)
        return ""

    def _compact(self, objects: Objects, stem: str) -> None:
        ids = {oid for pack in objects.packs if pack.stem == stem for oid in pack.ids()}
        kept = ids & self._needed
        try:
            copy = self._copied(objects, kept)
        except DamagedStoreError:  # it stays as it is, for fsck
            return
        with self._engine.store.locked():
            self._note_needed()
            # A checkpoint may have come to rely on an object that was about to go.
            for pack in filter(None, (copy, self._copied(objects, (ids & self._needed) - kept))):
                pack.publish()
            flush_folder(objects.pack_folder)
            remove_packs(objects, [stem])
            flush_folder(objects.pack_folder)

    def _copied(self, objects: Objects, ids: set[str]) -> FinishedPack | None:
        writer = PackWriter(objects.pack_folder, objects.algorithm)
        try:
            for oid in sorted(ids):
                if not self._drops_corrupt or objects.is_sound(oid):
                    kind, size = objects.describe(oid)
                    writer.add_compressed(kind, oid, size, deflate(objects.stream(oid)))
            return writer.finish()
        except BaseException:
            writer.discard()
            raise
