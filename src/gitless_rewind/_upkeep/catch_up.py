"""Taking, in a process of its own, the copies for which a checkpoint had no time."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping
from contextlib import closing

from .._debug import suppress
from .._engine import Engine
from .._errors import RewindError
from .._failures import log_failure
from .._model.listener import Listener
from .._reserve.updating import Update
from .._settings import Settings
from .._store.store import Store
from .._system import processes
from .._system.lock import exclusive

_LOCK = "catch-up"
# Short spells with pauses, since a prompt waits for the store's lock.
_SPELL_SECONDS = 0.3
_PAUSE_SECONDS = 0.2
_LONGEST_SECONDS = 3600


def start_catch_up(engine: Engine, environ: Mapping[str, str]) -> None:
    store = engine.store
    with suppress(OSError):
        with exclusive(store.lock_path(_LOCK), 0) as is_free:
            pass
        if is_free:
            command = [*processes.own_command("_upkeep.catch_up"), store.root]
            processes.start_detached(command, {**environ, "REWIND_LEDGER": store.settings.ledger})


def catch_up(engine: Engine) -> None:
    end = time.monotonic() + _LONGEST_SECONDS
    with exclusive(engine.store.lock_path(_LOCK), 1) as won:
        while won and time.monotonic() < end and _one_spell(engine):
            time.sleep(_PAUSE_SECONDS)


def _one_spell(engine: Engine) -> bool:
    """Gives whether work is left."""
    reserve = engine.reserve
    if not reserve.is_on or not reserve.exists():
        return False
    with engine.writing() as write:
        inventory = reserve.inventory(write.log)
        with Update(reserve, write.log, inventory, time.monotonic() + _SPELL_SECONDS) as update:
            return update.catch_up()


if __name__ == "__main__":
    _settings, _root = Settings.load(), sys.argv[1]
    try:
        with closing(Engine(Store(_settings, _root), Listener())) as _engine:
            catch_up(_engine)
    except RewindError as _error:
        log_failure(_settings.ledger, _root, "reserve", _error)
