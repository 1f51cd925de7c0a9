"""One checkpoint: log what changed in each repository, then copy the objects that are new."""

from __future__ import annotations

import os
import time

from .._debug import suppress
from .cache import Cache
from .copier import Copier
from .items import GENERATION, differences
from .locating import git_path
from .log import NOBODY, Change, Entry, State, replay
from .site import Site
from .survey import survey

_MOST_LATE_KEYS = 200
_MADE_BY_INIT = (b"description", b"HEAD", b"objects/info", b"refs/tags")
_CLOCK_SLACK_SECONDS = 2


def record(site: Site, cache: Cache, key: str, tops: list[bytes], last_look: float | None = None) -> None:
    entries = site.log.entries()
    state = replay(entries)
    fresh = survey(site, cache, state, tops)
    added = new_entries(site, cache, state, fresh, key, last_look or (entries[-1].time if entries else None))
    site.indexes.save()
    for entry in added:
        site.log.add(entry)
    for repository, seen in cache.repositories.items():
        if repository in fresh:
            seen.late_for = []
            seen.is_copying = GENERATION in fresh[repository]
        elif not seen.stamps:
            seen.late_for = [*seen.late_for, key][-_MOST_LATE_KEYS:]


def new_entries(
    site: Site, cache: Cache, state: State, fresh: State, key: str, last_look: float | None
) -> list[Entry]:
    """A repository that was there before it was first seen is nobody's work."""
    found, made = Entry(NOBODY, time.time(), []), Entry(key, time.time(), [])
    for repository, items in fresh.items():
        if changed := differences(state.get(repository, {}), items):
            is_old = repository not in state and (
                last_look is None or _was_there(site, repository, last_look)
            )
            change = Change(repository, changed, cache.repositories[repository].late_for)
            (found if is_old else made).changes.append(change)
    return [entry for entry in (found, made) if entry.changes or (entry is found and last_look is None)]


def _was_there(site: Site, repository: bytes, when: float) -> bool:
    for name in _MADE_BY_INIT:
        with suppress(OSError):
            if os.stat(git_path(site.root, repository) + name).st_mtime < when - _CLOCK_SLACK_SECONDS:
                return True
    return False


def copy_objects(site: Site, cache: Cache, deadline: float | None) -> None:
    entries = site.log.entries() if cache.is_copying else []
    state = replay(entries)
    for repository, seen in cache.repositories.items():
        items = state.get(repository, {})
        if seen.is_copying and GENERATION in items:
            with Copier(site, repository, items, entries, deadline) as copier:
                seen.is_copying = not copier.run(cache.budget_bytes)
        else:
            seen.is_copying = False
