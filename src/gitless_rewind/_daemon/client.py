"""Handing a command to the resident process. Imports nothing that is slow to load."""

from __future__ import annotations

import os
import time

from .._system import local_socket
from .._system.local_socket import Connection
from . import wire

_SECONDS_TO_ANSWER = 1.0
_SECONDS_OF_SILENCE = 3.0


class LostError(Exception):
    """The resident process took the command and did not finish it in time. It may have done the work."""

    def __init__(self, deadline: float) -> None:
        self.deadline = deadline


def connect(ledger: str, timeout: float) -> Connection:
    connection = local_socket.connect(wire.socket_path(ledger), timeout)
    try:
        if not local_socket.is_same_user(connection):
            raise ConnectionError("another user is listening there")
    except OSError:
        connection.close()
        raise
    return connection


def hand_over(
    ledger: str, arguments: list[str], stdin: bytes, token: str, started: float, *, is_hook: bool
) -> tuple[int, bytes, bytes] | None:
    """The command's exit status, stdout and stderr; None if the resident process did nothing."""
    try:
        connection = connect(ledger, _patience())
    except OSError as error:
        _log("no resident process answers", error)
        return None
    try:
        deadline = _offer(connection, arguments, stdin, token, started)
        if deadline is None:
            return None
        return _await(connection, deadline, is_hook)
    finally:
        connection.close()


def _offer(
    connection: Connection, arguments: list[str], stdin: bytes, token: str, started: float
) -> float | None:
    """When `hook_timeout` runs out, if the resident process has taken the command."""
    try:
        words = b"\0".join(map(os.fsencode, arguments))
        environ = os.fsencode("\0".join(["=".join(pair) for pair in os.environ.items()]))
        has_terminal = os.isatty(0) and os.isatty(2)
        facts = (os.getcwdb(), environ, stdin, token.encode(), b"%f" % started, b"%d" % has_terminal)
        wire.send(connection, wire.RUN, wire.code_stamp(), words, *facts)
        kind, timeout = wire.receive(connection)
        if kind != wire.READY:
            return None
        deadline = started + float(timeout)
        wire.send(connection, wire.GO)
    except (OSError, ValueError) as error:
        _log("the resident process did not take the command", error)
        return None
    return deadline


def _await(connection: Connection, deadline: float, is_hook: bool) -> tuple[int, bytes, bytes] | None:
    """A busy process says so several times a second. A hook waits only until the deadline, even for that."""
    silence = max(min(_SECONDS_OF_SILENCE, (deadline - time.time()) / 2), _SECONDS_TO_ANSWER)
    try:
        while True:
            timeout = min(silence, deadline - time.time()) if is_hook else silence
            connection.settimeout(max(timeout, 0.001))
            kind, *rest = wire.receive(connection)
            if kind == wire.DONE:
                return int(rest[0]), rest[1], rest[2]
            if kind == wire.DECLINED:
                return None
            if is_hook and time.time() > deadline:
                raise TimeoutError
    except (OSError, ValueError, IndexError) as error:
        _log("the resident process did not finish the command", error)
        raise LostError(deadline) from None


def _log(what: str, error: Exception) -> None:
    from .._debug import debug  # not loaded when all goes well

    debug("%s: %r", what, error)


def _patience() -> float:
    """How long to wait for a first answer: short enough to leave most of `hook_timeout` for doing without."""
    try:
        return min(_SECONDS_TO_ANSWER, max(float(os.environ.get("REWIND_HOOK_TIMEOUT", "inf")) / 4, 0.01))
    except ValueError:
        return _SECONDS_TO_ANSWER
