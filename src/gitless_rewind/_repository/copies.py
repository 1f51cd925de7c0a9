"""Our copies of the objects of one generation of a repository."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

import msgspec

from .._debug import suppress
from .._errors import DamagedStoreError
from .._system.files import list_folder, read_file
from . import items as names
from .disk import replace_file
from .history import History, Walk, opened
from .index_file import objects_of
from .items import Kind
from .log import Entry, play
from .site import Site

MIRROR = "mirror"
"""The repository's packs, as hard links where that is possible."""
LOOSE = "loose"
"""Its loose objects, and what was saved from packs that its gc has dropped."""
WALKED = "walked"
"""Where not all can be kept: what was picked commit by commit. A commit is here only with all that it adds."""
FORMER = "former"
"""Packs that the repository has dropped, and from which too much is needed to pick it out."""
HELD = "held"
"""What is past the budget, and was kept because a tool was about to delete the repository."""
PARTS = (MIRROR, LOOSE, WALKED, FORMER, HELD)
EXTRAS = "extras"
"""Not objects: see `extras.py`."""


class Progress(msgspec.Struct):
    """How far the copying has got."""

    is_whole: bool = False
    has_local: bool = False
    """Whether all is there that no remote-tracking ref reaches."""
    is_held: bool = False
    has_extras: bool = False
    loose_folders: dict[str, bytes] = {}
    """The stamps of those whose objects were all copied."""
    walked: list[str] = []
    """Tips whose walk has ended, or is among `paused`."""
    paused: list[Walk] = []
    walked_indexes: dict[bytes, bytes] = {}
    walked_without: list[str] = []
    """The packs that were already known to be going when the walks began."""

    def forget_walks(self) -> None:
        self.walked, self.paused, self.walked_indexes, self.walked_without = [], [], {}, []


class Copies:
    def __init__(self, site: Site, generation: bytes) -> None:
        self.folder = site.path("objects", generation.decode())

    def part(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def progress(self) -> Progress:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(read_file(self.part("progress")) or b"", type=Progress)
        return Progress()

    def save(self, progress: Progress) -> None:
        if progress != self.progress():
            replace_file(self.part("progress"), msgspec.json.encode(progress), durable=False)


def kept_generations(site: Site) -> list[bytes]:
    return sorted(name.encode() for name in list_folder(site.path("objects")) if name.isalnum())


def copied_history(site: Site, generations: Iterable[bytes], algorithm: str) -> History:
    """Close it."""
    folders = [Copies(site, generation).part(part) for generation in generations for part in PARTS]
    return History([opened(folder, algorithm) for folder in folders], algorithm)


def recorded_objects(site: Site, entries: list[Entry], generation: bytes, since: float = 0) -> set[str]:
    """All that a generation's items named before or after a change. Remote-tracking refs are left out."""
    found: set[str] = set()
    for entry, change, items in play(entries, {}):
        is_its = generation in (items.get(names.GENERATION), *change.items.get(names.GENERATION, ()))
        if not is_its or entry.time < since:
            continue
        for name, (before, after) in change.items.items():
            if names.kind_of(name) is Kind.INDEX:
                found.update(_staged(site, before, after, names.id_bytes_of(items)) if before else ())
            elif not name.startswith(names.REMOTES):
                found.update(names.ids_in(name, before), names.ids_in(name, after))
    return found


def _staged(site: Site, before: bytes, after: bytes | None, id_bytes: int) -> Iterator[str]:
    with suppress(DamagedStoreError):
        for entries in site.indexes.differing(before, after):
            yield from (oid for _, oid in objects_of(entries, id_bytes))
