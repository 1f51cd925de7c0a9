"""Starting gc now and then, in a process of its own."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from contextlib import suppress

from .._engine import Engine
from .._system import processes
from .._system.files import read_file

SCRATCH = "upkeep"
_MARK = "last-gc"
_CHECKPOINTS_BETWEEN = 500
_SECONDS_BETWEEN = 86400
_SECONDS_TO_RETRY = 600
_NOTABLE_GROWTH_BYTES = 512 * 2**20


def start_gc_if_due(engine: Engine, environ: Mapping[str, str]) -> None:
    """Call it after a checkpoint. It never fails, and never waits."""
    store = engine.store
    if not store.settings.auto_gc:
        return
    now, size = int(time.time()), sum(pack.size for pack in store.objects.packs)
    with suppress(OSError):
        try:
            then, count, old_size = map(int, (read_file(os.path.join(store.local, _MARK)) or b"").split())
        except ValueError:
            note_gc(engine)
            return
        has_grown = size - old_size > min(_NOTABLE_GROWTH_BYTES, store.settings.quota_bytes // 4 or size)
        was_killed = now - then > _SECONDS_TO_RETRY and os.path.isdir(os.path.join(store.local, SCRATCH))
        if (
            has_grown
            or was_killed
            or engine.count - count >= _CHECKPOINTS_BETWEEN
            or now - then > _SECONDS_BETWEEN
        ):
            note_gc(engine)  # first, so that a gc that fails is not started over and over
            command = [*processes.own_command(""), "-C", store.root, "gc", "--auto"]
            processes.start_detached(command, {**environ, "REWIND_LEDGER": store.settings.ledger})


def note_gc(engine: Engine) -> None:
    size = sum(pack.size for pack in engine.store.objects.packs)
    with suppress(OSError):
        engine.store.write_local(_MARK, b"%d %d %d" % (time.time(), engine.count, size))
