"""Letting go of what no checkpoint needs, what is too old, and what is past the budget."""

from __future__ import annotations

import os
import time

from .._system.files import list_folder
from . import items as names
from .copier import Copier
from .copies import FORMER, MIRROR, Copies, kept_generations
from .disk import own_bytes, remove, remove_temporaries
from .journal import Journal, open_journals
from .log import AFTER_RESTORE, NOBODY, Change, Entry, State, play, replay
from .site import Site

_DAY_SECONDS = 86_400


def collect(site: Site, live_keys: set[str], oldest_time: float, budget_bytes: int) -> None:
    if not site.log.stamp():
        return
    for rescue_id in open_journals(site):
        Journal(site, rescue_id).finish()
    cache, old_entries = site.load_cache(), site.log.entries()
    entries = _fold(old_entries, live_keys)
    if entries != old_entries:
        site.log.rewrite(entries)
    site.indexes.keep_only(recorded_indexes(entries))
    remove_temporaries(site.folder)
    for name in list_folder(site.path("removed")):
        if os.stat(site.path("removed", name)).st_mtime < oldest_time:
            remove(site.path("removed", name))
    state = replay(entries)
    _drop_generations(site, entries, state, oldest_time, budget_bytes)
    for repository, items in state.items():
        if names.GENERATION in items:
            with Copier(site, repository, items, entries) as copier:
                copier.run(budget_bytes, tidy_since=oldest_time)
    _trim(site, entries, state, budget_bytes)
    site.save_cache(cache)


def recorded_indexes(entries: list[Entry]) -> set[bytes]:
    return {
        value
        for entry in entries
        for change in entry.changes
        for name, values in change.items.items()
        for value in values
        if value and names.kind_of(name) is names.Kind.INDEX
    }


def _fold(entries: list[Entry], live_keys: set[str]) -> list[Entry]:
    """Each run of entries whose checkpoints are gone becomes one, which only leads on to the next state."""
    folded: list[Entry] = []
    for entry in entries:
        keys = [entry.key, *(key for change in entry.changes for key in change.late_for)]
        if any(key in live_keys or key.removesuffix(AFTER_RESTORE) in live_keys for key in keys):
            folded.append(entry)
        else:
            earlier = folded.pop().changes if folded and folded[-1].key == NOBODY else []
            folded.append(Entry(NOBODY, entry.time, _sum([*earlier, *entry.changes])))
    return folded


def _sum(changes: list[Change]) -> list[Change]:
    totals: dict[bytes, names.Differences] = {}
    for change in changes:
        total = totals.setdefault(change.repository, {})
        for name, (before, after) in change.items.items():
            first = total.pop(name, (before, None))[0]
            if first != after:
                total[name] = (first, after)
    return [Change(repository, total) for repository, total in totals.items() if total]


def _ends(entries: list[Entry]) -> dict[bytes, float]:
    """When each generation that a checkpoint could bring back was deleted."""
    return {
        generation: entry.time
        for entry, change, _ in play(entries, {})
        if entry.key != NOBODY and (generation := change.items.get(names.GENERATION, (None, None))[0])
    }


def _drop_generations(
    site: Site, entries: list[Entry], state: State, oldest_time: float, budget: int
) -> None:
    """The only copy of a repository is spared for `safe_days` even past the budget, and a held one for longer."""
    alive, ends = {items.get(names.GENERATION) for items in state.values()}, _ends(entries)
    safe_time = time.time() - site.settings.safe_days * _DAY_SECONDS
    for generation in sorted(set(kept_generations(site)) - alive, key=lambda name: ends.get(name, 0)):
        copies, ended = Copies(site, generation), ends.get(generation, -1)
        may_go = ended < safe_time and not copies.progress().is_held
        if ended < max(oldest_time, 0) or (may_go and own_bytes(site.folder) > budget):
            remove(copies.part("progress"))
            remove(copies.folder)


def _trim(site: Site, entries: list[Entry], state: State, budget_bytes: int) -> None:
    """Past the budget, a living repository's copies give way, and what is local is picked again."""
    safe_time = time.time() - site.settings.safe_days * _DAY_SECONDS
    for repository, items in state.items():
        if names.GENERATION not in items or names.BROKEN in items or own_bytes(site.folder) <= budget_bytes:
            continue
        copies = Copies(site, items[names.GENERATION])
        former = os.path.join(copies.part(FORMER), "pack")
        if os.path.isdir(former) and os.stat(former).st_mtime < safe_time:
            remove(copies.part(FORMER))
        if own_bytes(site.folder) > budget_bytes and own_bytes(copies.part(MIRROR)):
            with Copier(site, repository, items, entries) as copier:
                copier.give_up_mirror(budget_bytes)
