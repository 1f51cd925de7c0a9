"""A hook with no resident process. The work goes to a child, so that the agent need not wait for all of it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

from .._errors import RewindError
from .._failures import log_failure
from .._message import Message, code_of
from .._settings import Settings
from .._system.places import ledger_folder
from .._system.processes import is_alive, own_command, process_token
from .._system.workers import Worker, first_line
from . import NAMES

WORKER = "_REWIND_HOOK_WORKER"


def wait_for_worker(
    work: Callable[[], object], arguments: list[str], stdin: bytes, token: str, started: float
) -> bytes:
    """What the hook must print. The worker prints one line when the agent may go on, and may work on after that."""
    problem: str | RewindError
    settings = None
    try:
        settings = Settings.load()
        deadline = started + settings.hook_timeout
        orders = f"{started} {token} {process_token(os.getpid())}"
        worker = Worker(work, [*own_command(""), *arguments], stdin, {WORKER: orders})
        line = first_line(worker, deadline) if time.time() < deadline else None
        if line:
            return line if line.strip() else b""
        if line is None:
            problem = Message(
                "hook-timed-out",
                "The snapshot was not done within hook_timeout, so the agent went on without it.",
            )
        else:
            problem = Message("hook-worker-failed", "{cause}", cause="The hook's process ended early.")
    except RewindError as error:
        problem = error
    except OSError as error:
        problem = Message("hook-worker-failed", "{cause}", cause=str(error))
    log_failure(ledger_folder(os.environ), "", "hook", problem)
    return _output_after(problem, arguments, stdin, with_notice=not settings or settings.notes)


def is_waiter_gone(orders: str) -> bool:
    """For the worker: whether the host has ended the hook that started it."""
    waiter = orders.split(maxsplit=2)[2:]
    return bool(waiter) and not is_alive(waiter[0])


def _output_after(
    problem: str | RewindError, arguments: list[str], stdin: bytes, *, with_notice: bool
) -> bytes:
    names = [word for word in arguments if word in NAMES]
    if "--reply" not in arguments or not names:
        return b""
    from .replies import output_after_failure  # a hook that succeeds does not need it

    is_late = isinstance(problem, str) and code_of(problem) == "hook-timed-out"
    cause = "It took longer than hook_timeout." if is_late else str(problem)
    return output_after_failure(names[-1], stdin, os.environ, cause, with_notice=with_notice).encode()
