"""A hook with no resident process. The work goes to a child, so that the agent need not wait for all of it."""

from __future__ import annotations

import os
import subprocess
import threading
import time

from .._debug import suppress
from .._errors import RewindError
from .._failures import log_failure
from .._message import Message
from .._settings import Settings
from .._system.places import ledger_folder
from .._system.processes import own_command

WORKER = "_REWIND_HOOK_WORKER"


def wait_for_worker(arguments: list[str], stdin: bytes, token: str, started: float) -> None:
    problem: str | RewindError
    try:
        deadline = started + Settings.load().hook_timeout
        if time.time() < deadline and _has_finished(arguments, stdin, f"{started} {token}", deadline):
            return
        problem = Message(
            "hook-timed-out",
            "The snapshot was not done within hook_timeout, so the agent went on without it.",
        )
    except RewindError as error:
        problem = error
    except OSError as error:
        problem = Message("hook-worker-failed", "{cause}", cause=str(error))
    log_failure(ledger_folder(os.environ), "", "hook", problem)


def _has_finished(arguments: list[str], stdin: bytes, time_and_token: str, deadline: float) -> bool:
    worker = subprocess.Popen(
        [*own_command(""), *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, WORKER: time_and_token},
        start_new_session=True,  # a first snapshot that runs late still serves the next one
    )

    def send_and_wait() -> None:
        if worker.stdin and worker.stdout:
            with suppress(OSError), worker.stdin:
                worker.stdin.write(stdin)
            worker.stdout.read(1)

    thread = threading.Thread(target=send_and_wait, daemon=True)
    thread.start()
    thread.join(deadline - time.time())
    return not thread.is_alive()
