"""gc and purge, for the reserve. The caller holds the upkeep lock."""

from __future__ import annotations

import os
import time
from functools import partial

from msgspec.structs import replace

from ..._debug import suppress
from ..._engine import Engine
from ..._errors import DamagedStoreError
from ..._log.log import PURGED, Log
from ..._paths import is_within
from ..._reserve.reserve import Reserve
from ..._reserve.versions import Page
from ..._sessions.records import END, STEP
from ..._system.deleting import delete_tree
from ..._system.files import flush_folder
from .checking import salvaged_pages
from .expiry import expired_copies, folded
from .rewriting import (
    SET_ASIDE,
    Compaction,
    delete_set_aside,
    delete_unnamed_held_files,
    read_pages,
    without_copies,
    write_pages,
)

_DAY_SECONDS = 86_400


def collect_reserve(engine: Engine) -> None:
    reserve, settings = engine.reserve, engine.store.settings
    oldest_time = time.time() - settings.reserve_days * _DAY_SECONDS
    if not reserve.exists():
        return
    with engine.writing() as write:
        records = [record for record in write.log.records() if record.tree]
        if not reserve.is_on:
            # Not at once, since it may be off in one shell only.
            if not any(record.in_reserve and record.time > oldest_time for record in records):
                remove_reserve(reserve)
            return
        pages = _without_paths(read_pages(reserve, write.log), write.log.paths(PURGED))
        pages = folded(pages, records[0].time) if records else pages
        keeper = reserve.keeper(write.log)
        expired = expired_copies(
            pages,
            [record.time for record in records if record.kind not in (STEP, END)],
            oldest_time=oldest_time,
            safe_time=time.time() - settings.safe_days * _DAY_SECONDS,
            budget_bytes=settings.reserve_bytes - keeper.disk_bytes(),
        )
        _replace_pages(reserve, without_copies(pages, expired))
        budget = max(settings.reserve_bytes - reserve.inventory(write.log).stored_bytes, 0)
        reserve.save()
        keeper.collect({record.id for record in records}, oldest_time, budget)
        with suppress(FileNotFoundError):
            if os.path.getmtime(os.path.join(reserve.folder, SET_ASIDE)) < oldest_time:
                delete_set_aside(reserve)
    Compaction(engine).run()


def purge_reserve(engine: Engine, paths: frozenset[bytes]) -> set[bytes]:
    """Gives those of the paths that it knew."""
    reserve = engine.reserve
    if not reserve.exists():
        return set()
    with engine.writing() as write:
        pages = _all_that_can_be_read(reserve, write.log)
        known = {change.path for page in pages for change in page.changes}
        reserve.holds.forget(paths)
        _replace_pages(reserve, _without_paths(pages, paths))
        if reserve.has_repositories():
            reserve.keeper(write.log).purge(partial(is_within, tops=paths))
        delete_set_aside(reserve)
        reserve.forget_cache()
    Compaction(engine, drops_corrupt=True).run()
    return {path for path in paths if any(is_within(one, [path]) for one in known)}


def remove_reserve(reserve: Reserve) -> None:
    """It disappears at one stroke, under a name that `sweep_leftovers` knows. Needs the store's lock."""
    reserve.close()
    reserve.forget_cache()
    doomed = os.path.join(reserve.settings.ledger, "stores", os.urandom(8).hex() + ".removed")
    with suppress(FileNotFoundError):
        os.rename(reserve.folder, doomed)
        flush_folder(os.path.dirname(doomed))
        flush_folder(os.path.dirname(reserve.folder))  # or a power cut could leave it in place, half emptied
    delete_tree(doomed, ignore_errors=True)


def _all_that_can_be_read(reserve: Reserve, log: Log) -> list[Page]:
    """Damage must not stand between a user and the erasing of a secret."""
    try:
        return read_pages(reserve, log)
    except DamagedStoreError:
        return salvaged_pages(reserve, log)


def _replace_pages(reserve: Reserve, pages: list[Page]) -> None:
    if reserve.pages.store.exists():
        write_pages(reserve, pages)
    delete_unnamed_held_files(reserve, pages)


def _without_paths(pages: list[Page], paths: frozenset[bytes]) -> list[Page]:
    if not paths:
        return pages
    return [
        replace(page, changes=[one for one in page.changes if not is_within(one.path, paths)])
        for page in pages
    ]
