"""Removing the contents of some paths from all copies. Their names stay, in trees and recorded indexes."""

from __future__ import annotations

import itertools
from contextlib import closing

from .._debug import suppress
from .._errors import DamagedStoreError
from . import items as names
from . import packs, picking
from .cache import cache_path
from .copier import is_small
from .copies import (
    EXTRAS,
    PARTS,
    WALKED,
    Copies,
    Progress,
    copied_history,
    kept_generations,
    recorded_objects,
)
from .disk import remove
from .history import History, Walk, opened
from .index_file import objects_of
from .items import Items
from .log import Entry, play
from .reading import in_repository, without_purged
from .site import Matcher, Site
from .upkeep import recorded_indexes


def purge(site: Site, matches: Matcher) -> None:
    entries = site.log.entries()
    if not entries:
        return
    last_states: dict[bytes | None, Items] = {}
    for _, change, items in play(entries, {}):
        last_states[items.get(names.GENERATION)] = dict(items)
        skip = in_repository(matches, list(names.tops_of(items)))
        for name, (before, after) in change.items.items():
            if names.kind_of(name) is names.Kind.OPERATION:
                change.items[name] = (
                    before and without_purged(before, skip),
                    after and without_purged(after, skip),
                )
    site.log.rewrite(entries)
    for generation in kept_generations(site):
        if generation in last_states:
            _purge_copies(site, entries, last_states[generation], matches)
        else:
            remove(Copies(site, generation).folder)
    remove(site.path("removed"))
    remove(cache_path(site.folder))


def _purge_copies(site: Site, entries: list[Entry], items: Items, matches: Matcher) -> None:
    """A pack cannot be searched by path, so what is to stay is picked out, and all else goes."""
    generation, algorithm = items[names.GENERATION], names.algorithm_of(items)
    copies, skip = Copies(site, generation), in_repository(matches, list(names.tops_of(items))) or matches
    progress = copies.progress()
    with closing(copied_history(site, [generation], algorithm)) as history:
        keeps_all = is_small(pack.size for source in history.sources for pack in source.packs)
        remote = names.remote_tips(items)
        tips = recorded_objects(site, entries, generation) | names.local_tips(items)
        tips -= _staged_at(site, entries, history, skip)
        oids = itertools.chain(
            picking.staged(history, site.indexes, items, {}, skip),
            picking.reached(history, Walk([*tips, *remote], [] if keeps_all else [*remote]), skip),
        )
        with closing(opened(copies.part(WALKED), algorithm)) as target:
            packs.gather(history.sources, oids, target, [pack.stem for pack in target.packs])
    was_whole = progress.is_whole or progress.is_held
    copies.save(Progress(is_whole=was_whole and keeps_all, has_local=progress.has_local or was_whole))
    for part in {*PARTS, EXTRAS} - {WALKED}:
        remove(copies.part(part))


def _staged_at(site: Site, entries: list[Entry], history: History, skip: Matcher) -> set[str]:
    """All that any recorded index had at the purged paths."""
    found: set[str] = set()
    for index in recorded_indexes(entries):
        with suppress(DamagedStoreError):
            staged = {path: rows for path, rows in site.indexes.entries(index).items() if skip(path)}
            found.update(oid for _, oid in objects_of(staged, history.id_bytes))
    return found
