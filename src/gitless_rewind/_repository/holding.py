"""Keeping all of a repository, whatever the budget, while a tool may be deleting it."""

from __future__ import annotations

import os

from . import items as names
from .copier import Copier
from .copies import HELD, Copies
from .disk import remove
from .locating import git_path
from .log import NOBODY, replay
from .recording import record
from .site import Site
from .survey import survey


def hold(site: Site, top: bytes, deadline: float | None) -> None:
    state = replay(site.log.entries())
    if not any(top in names.tops_of(items) for items in state.values()):
        cache = site.load_cache()
        record(site, cache, NOBODY, sorted({*cache.tops, top}), deadline)
        site.save_cache(cache)
        state = replay(site.log.entries())
    inside = os.path.join(site.root, top, b".git", b"")
    for repository in state:
        if git_path(site.root, repository).startswith(inside):  # its submodules too
            hold_repository(site, repository, deadline)


def hold_repository(site: Site, repository: bytes, deadline: float | None) -> None:
    entries = site.log.entries()
    items = replay(entries).get(repository, {})
    if names.GENERATION in items:
        with Copier(site, repository, items, entries, deadline) as copier:
            copier.run(site.load_cache().budget_bytes)
            copier.hold()


def release(site: Site) -> None:
    """What was held of a repository that is still there is let go."""
    cache, state = site.load_cache(), replay(site.log.entries())
    fresh = survey(site, cache, state, cache.tops, None)
    for repository, items in (state | fresh).items():
        if names.GENERATION in items and cache.repositories[repository].stamps:
            copies = Copies(site, items[names.GENERATION])
            progress = copies.progress()
            progress.is_held = False
            copies.save(progress)
            remove(copies.part(HELD))
