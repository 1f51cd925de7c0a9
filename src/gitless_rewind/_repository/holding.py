"""Keeping all of a repository, whatever the budget, while a tool may be deleting it."""

from __future__ import annotations

import os

from . import items as names
from .copier import Copier
from .copies import EXTRAS, HELD, Copies
from .disk import remove
from .extras import keep_extras
from .locating import dot_git, git_path
from .log import NOBODY, replay
from .recording import record
from .site import Site
from .survey import survey


def hold(site: Site, top: bytes, deadline: float | None) -> None:
    state = replay(site.log.entries())
    if not any(top in names.tops_of(items) for items in state.values()):
        cache = site.load_cache()
        record(site, cache, NOBODY, sorted({*cache.tops, top}))
        site.save_cache(cache)
        state = replay(site.log.entries())
    inside = os.path.join(os.path.normpath(dot_git(site.root, top)), b"")
    for repository in state:
        if os.path.normpath(git_path(site.root, repository) + b"HEAD").startswith(inside):  # submodules too
            hold_repository(site, repository, deadline)


def hold_repository(site: Site, repository: bytes, deadline: float | None) -> None:
    entries = site.log.entries()
    state = replay(entries)
    items = state.get(repository, {})
    if names.GENERATION not in items:
        return
    with Copier(site, repository, items, entries, deadline) as copier:
        copier.run(site.load_cache().budget_bytes)
        copier.hold()
    copies = Copies(site, items[names.GENERATION])
    progress = copies.progress()
    # A reflog names objects that only a whole copy has, and the others may hold a purged file.
    if progress.is_held and not site.is_purged:
        folders = {name: os.path.normpath(os.fsdecode(git_path(site.root, name))) for name in state}
        progress.has_extras = keep_extras(
            folders[repository], copies.part(EXTRAS), folders.values(), deadline
        )
        copies.save(progress)


def release(site: Site) -> None:
    """What was held of a repository that is still there is let go."""
    cache, state = site.load_cache(), replay(site.log.entries())
    fresh = survey(site, cache, state, cache.tops)
    for repository, items in (state | fresh).items():
        if names.GENERATION in items and cache.repositories[repository].stamps:
            copies = Copies(site, items[names.GENERATION])
            progress = copies.progress()
            progress.is_held = progress.has_extras = False
            copies.save(progress)
            remove(copies.part(HELD))
            remove(copies.part(EXTRAS))
