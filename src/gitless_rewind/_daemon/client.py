"""Handing a command to the resident process. Imports nothing that is slow to load."""

from __future__ import annotations

import os
import time

from .._system import local_socket
from . import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket

_SECONDS_TO_ANSWER = 1.0
_SECONDS_OF_SILENCE = 3.0


class LostError(Exception):
    """The resident process took the command and did not finish it in time. It may have done the work."""

    def __init__(self, deadline: float) -> None:
        self.deadline = deadline


def connect(ledger: str, timeout: float) -> socket:
    connection = local_socket.new_socket()
    try:
        connection.settimeout(timeout)
        local_socket.at_path(connection.connect, wire.socket_path(ledger))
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
    except OSError:
        return None
    try:
        try:
            environ = b"\0".join([b"=".join(pair) for pair in os.environb.items()])
            words, has_terminal = b"\0".join(map(os.fsencode, arguments)), os.isatty(0) and os.isatty(2)
            facts = (os.getcwdb(), environ, stdin, token.encode(), b"%f" % started, b"%d" % has_terminal)
            wire.send(connection, wire.RUN, wire.code_stamp(), words, *facts)
            kind, timeout = wire.receive(connection)
            if kind != wire.READY:
                return None
            deadline = started + float(timeout)
            wire.send(connection, wire.GO)
        except (OSError, ValueError):
            return None
        return _await(connection, deadline, is_hook)
    finally:
        connection.close()


def _await(connection: socket, deadline: float, is_hook: bool) -> tuple[int, bytes, bytes] | None:
    silence = max(min(_SECONDS_OF_SILENCE, (deadline - time.time()) / 2), _SECONDS_TO_ANSWER)
    try:
        while True:
            connection.settimeout(max(min(silence, deadline - time.time()), 0.001) if is_hook else silence)
            kind, *rest = wire.receive(connection)
            if kind == wire.DONE:
                return int(rest[0]), rest[1], rest[2]
            if kind == wire.DECLINED:
                return None
            if is_hook and time.time() > deadline:
                raise TimeoutError
    except (OSError, ValueError, IndexError):
        raise LostError(deadline) from None


def _patience() -> float:
    try:
        return min(_SECONDS_TO_ANSWER, max(float(os.environ.get("REWIND_HOOK_TIMEOUT", "inf")) / 4, 0.01))
    except ValueError:
        return _SECONDS_TO_ANSWER
