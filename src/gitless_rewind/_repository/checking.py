"""What is damaged in the keeper's folder, and what is not protected."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing

from .._message import Message
from .._store.merging import remove_packs
from .._store.objects import Objects
from . import items as names
from . import packs
from .cache import cache_path
from .copies import FORMER, PARTS, Copies, kept_generations
from .disk import remove
from .history import opened
from .log import play, replay
from .site import Site
from .upkeep import recorded_indexes


def check(site: Site, repair: bool) -> list[Message]:
    entries = site.log.entries()
    problems = []
    if site.log.damaged_lines:
        template = "The record of git's changes is damaged at {count} of its checkpoints."
        problems.append(Message("git-log-damaged", template, count=site.log.damaged_lines))
    site.indexes.objects.refresh()
    unreadable = {index for index in recorded_indexes(entries) if not site.indexes.is_readable(index)}
    if unreadable:
        template = "{count} of the recorded states of git's index cannot be read."
        problems.append(Message("git-index-damaged", template, count=len(unreadable)))
    algorithms = {items.get(names.GENERATION): names.algorithm_of(items) for _, _, items in play(entries, {})}
    for generation in set(kept_generations(site)).intersection(algorithms):
        problems += _check_copies(Copies(site, generation), algorithms[generation], repair)
    if problems and repair:
        for change in (change for entry in entries for change in entry.changes):
            change.items = {name: pair for name, pair in change.items.items() if unreadable.isdisjoint(pair)}
        site.log.rewrite(entries)
        site.indexes.keep_only(recorded_indexes(entries))
        remove(cache_path(site.folder))  # so that the next checkpoint reads and copies afresh
    return problems


def _check_copies(copies: Copies, algorithm: str, repair: bool) -> Iterator[Message]:
    for part in PARTS:
        with closing(opened(copies.part(part), algorithm)) as objects:
            failing = objects.failing_packs(lambda pack: pack.matches_checksums())
            # A pack without its index is a copy that is still under way.
            finished = packs.pack_names(objects.pack_folder)
            stems = [stem for stem in failing if stem.removeprefix(objects.pack_folder)[1:] in finished]
            files = [objects.loose_path(oid) for oid in objects.loose_ids() if not objects.is_sound(oid)]
            for path in stems + files:
                yield Message("git-copy-damaged", "A copy of git's objects is damaged: {path}.", path=path)
            if repair and (stems or files):
                remove(copies.part("progress"))
                _salvage(copies, objects, stems, files)


def _salvage(copies: Copies, objects: Objects, stems: list[str], files: list[str]) -> None:
    oids = [oid for pack in objects.packs if pack.stem in stems and pack.is_whole() for oid in pack.ids()]
    with closing(opened(copies.part(FORMER), objects.algorithm)) as target:
        packs.gather([objects], oids, target)
    remove_packs(objects, stems)
    for path in files:
        remove(path)


def notices(site: Site) -> list[Message]:
    found = []
    state = replay(site.log.entries())
    for repository, seen in site.load_cache().repositories.items():
        generation = state.get(repository, {}).get(names.GENERATION)
        if seen.problem:
            template = "The repository {path} is not protected, because it cannot be read: {cause}."
            found.append(Message("git-not-recorded", template, path=repository, cause=seen.problem))
        elif seen.is_copying:
            found.append(
                Message("git-copying", "The repository {path} is still being copied.", path=repository)
            )
        elif generation and not (progress := Copies(site, generation).progress()).is_whole:
            found.append(_not_whole(repository, progress.has_local))
    return found


def _not_whole(repository: bytes, has_local: bool) -> Message:
    if has_local:
        template = (
            "Of the repository {path}, only what no remote has is kept. The rest would have to be fetched."
        )
        return Message("git-only-local-kept", template, path=repository)
    template = "Unpushed work in the repository {path} does not fit into the reserve. Raise reserve_bytes."
    return Message("git-over-budget", template, path=repository)
