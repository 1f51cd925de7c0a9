"""Starting gc now and then, in a process of its own."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping

from msgspec import Struct

from .._debug import suppress
from .._engine import Engine
from .._store.store import Store
from .._system import processes
from .._system.disk import disk_space
from .._system.files import read_file
from .._system.lock import exclusive
from .gc_packs import tight_packs

SCRATCH = "upkeep"
_MARK = "last-gc"
_CHECKPOINTS_BETWEEN = 500
_SECONDS_BETWEEN = 86400
_SECONDS_TO_RETRY = 600
_SECONDS_TO_TRIM = 60
_SLIGHT_GROWTH_BYTES = 8 * 2**20
_USUAL_GROWTH_BYTES = 128 * 2**20
_MOST_GROWTH_BYTES = 512 * 2**20


class _Mark(Struct, frozen=True):
    """The store as it was when gc last began or ended."""

    seconds: int
    checkpoints: int
    size: int


def start_gc_if_due(engine: Engine, environ: Mapping[str, str]) -> None:
    """Call it after any checkpoint. It never fails, and never waits."""
    store = engine.store
    if not store.settings.auto_gc:
        return
    size = sum(pack.size for pack in store.objects.packs)
    with suppress(OSError):
        mark = _read_mark(store)
        if not mark:
            _write_mark(engine, size)
        elif _is_due(engine, mark, size) and not _is_upkeep_running(store):
            _write_mark(engine, size)  # first, so that a gc that fails is not started over and over
            command = [*processes.own_command(""), "-C", store.root, "gc", "--auto"]
            processes.start_detached(command, {**environ, "REWIND_LEDGER": store.settings.ledger})


def note_gc(engine: Engine) -> None:
    """Call it after a gc. What snapshots added while it ran is not packed yet, so it counts as growth."""
    store = engine.store
    with suppress(OSError):
        mark = _read_mark(store)
        tight = tight_packs(store)
        began_ns = (mark.seconds + 1) * 10**9 if mark else time.time_ns()
        seen = (pack for pack in store.objects.packs if pack.stem in tight or pack.written_ns < began_ns)
        _write_mark(engine, sum(pack.size for pack in seen))


def _is_due(engine: Engine, mark: _Mark, size: int) -> bool:
    store = engine.store
    seconds = time.time() - mark.seconds
    if seconds > _SECONDS_BETWEEN or engine.count - mark.checkpoints >= _CHECKPOINTS_BETWEEN:
        return True
    if seconds > _SECONDS_TO_TRIM and _is_reserve_too_large(engine):
        return True
    was_killed = seconds > _SECONDS_TO_RETRY and os.path.isdir(os.path.join(store.local, SCRATCH))
    return was_killed or _has_grown(store, mark.size, size - mark.size)


def _is_reserve_too_large(engine: Engine) -> bool:
    """Its packs are open only after a checkpoint that added to them."""
    reserve = engine.reserve
    packs = reserve.pages.store.objects.packs
    is_growing = any(pack.written_ns > time.time_ns() - _SECONDS_TO_TRIM * 10**9 for pack in packs)
    return is_growing and sum(pack.size for pack in packs) > reserve.settings.reserve_bytes * 1.25


def _has_grown(store: Store, old_size: int, growth: int) -> bool:
    # gc reads the whole store, so a larger one may grow by more.
    allowed = min(max(old_size // 2, _USUAL_GROWTH_BYTES), _MOST_GROWTH_BYTES)
    if growth > min(allowed, store.settings.quota_bytes // 4 or allowed):
        return True
    return growth > _SLIGHT_GROWTH_BYTES and growth > disk_space(store.path)[0] // 4


def _is_upkeep_running(store: Store) -> bool:
    with exclusive(store.lock_path("upkeep"), 0) as won:
        return not won


def _read_mark(store: Store) -> _Mark | None:
    try:
        seconds, checkpoints, size = map(int, (read_file(os.path.join(store.local, _MARK)) or b"").split())
    except ValueError:
        return None
    return _Mark(seconds, checkpoints, size)


def _write_mark(engine: Engine, size: int) -> None:
    engine.store.write_local(_MARK, b"%d %d %d" % (time.time(), engine.count, size))
