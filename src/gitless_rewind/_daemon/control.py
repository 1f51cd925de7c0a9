"""Starting, stopping and asking after the resident process."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from .._debug import suppress
from .._errors import StorageError
from .._message import Message
from .._system import processes
from .._system.files import read_file
from .._system.lock import exclusive
from . import wire
from .client import connect

# It outlives its caller, so it is not given the caller's keys.
_PASSED_ON = (
    "PATH",
    "HOME",
    "LANG",
    "LC_",
    "PYTHON",
    "XDG_",
    "REWIND_",
    "LD_LIBRARY_PATH",
    *processes.SYSTEM_VARIABLES,
)
_SECONDS_TO_START = 20
_SECONDS_TO_STOP = 5


def describe(ledger: str) -> dict[str, Any]:
    """`state` is `running`, `outdated`, `hung` or `stopped`."""
    with suppress(OSError, ValueError), closing(connect(ledger, 2)) as connection:
        wire.send(connection, wire.STATUS)
        _, stamp, facts = wire.receive(connection)
        return {"state": "running" if stamp == wire.code_stamp() else "outdated", **json.loads(facts)}
    pid = _live_pid(ledger)
    return {"state": "hung" if pid else "stopped", "pid": pid, "version": None, "workspaces": []}


def launch(ledger: str, environ: Mapping[str, str], workspace: str = "") -> None:
    """Start one without waiting. If another is there, the new one leaves."""
    chosen = {name: value for name, value in environ.items() if name.startswith(_PASSED_ON)}
    processes.start_detached(
        [*processes.own_command("_daemon.server"), workspace], chosen | {"REWIND_LEDGER": ledger}
    )


def start(ledger: str, environ: Mapping[str, str], workspace: str) -> None:
    state = describe(ledger)["state"]
    if state == "hung":  # it may only be starting or leaving
        _waited(lambda: describe(ledger)["state"] != "hung", 2)
        state = describe(ledger)["state"]
    if state == "running":
        return
    if state != "stopped":
        stop(ledger)
    launch(ledger, environ, workspace)
    if not _waited(lambda: describe(ledger)["state"] == "running", _SECONDS_TO_START):
        command = " ".join(processes.own_command("_daemon.server"))
        raise StorageError(
            Message("daemon-did-not-start", "The resident process did not start."),
            f"Run `{command}` to see why. Every command works without it.",
        )


def stop(ledger: str) -> bool:
    """Whether one was running. Work that has to be cut short is as safe as after any kill."""
    pid = _live_pid(ledger)
    if not pid:
        return False
    with suppress(OSError), closing(connect(ledger, 1)) as connection:
        wire.send(connection, wire.STOP)
    if not _waited(lambda: _live_pid(ledger) != pid, _SECONDS_TO_STOP):
        with suppress(ProcessLookupError):
            processes.kill(pid)
        _waited(lambda: _live_pid(ledger) != pid, _SECONDS_TO_STOP)
    return True


def _live_pid(ledger: str) -> int | None:
    """Only while its lock is held, so that a pid that was used again is never taken for it."""
    token = (read_file(os.path.join(wire.folder(ledger), "process")) or b"").decode("latin-1")
    if not processes.is_alive(token):
        return None
    with exclusive(os.path.join(wire.folder(ledger), "lock"), 0) as is_free:
        return None if is_free else int(token.partition("@")[0])


def _waited(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.01)
    return True
