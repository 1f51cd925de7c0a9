"""A socket in a private folder. Imports nothing that is slow to load."""

from __future__ import annotations

import _socket
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

assert sys.platform != "win32"

Connection = _socket.socket
_LONGEST_ADDRESS = 100


class Listener:
    def __init__(self, path: str) -> None:
        import socket

        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        _at_path(self._socket.bind, path)
        os.chmod(path, 0o600)
        self._socket.listen(128)

    def accept(self, timeout: float) -> Connection:
        if self._socket.gettimeout() != timeout:
            self._socket.settimeout(timeout)
        return self._socket.accept()[0]

    def close(self) -> None:
        self._socket.close()


def connect(path: str, timeout: float) -> Connection:
    """`timeout` then holds for each send and receive too."""
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.settimeout(timeout)
        _at_path(connection.connect, path)
    except OSError:
        connection.close()
        raise
    return connection


def is_same_user(connection: Connection) -> bool:
    """Elsewhere than on Linux, the folder's mode is the only guard."""
    if sys.platform != "linux":
        return True
    # Three 32-bit numbers: the peer's process, user and group.
    credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    return int.from_bytes(credentials[4:8], sys.byteorder) == os.geteuid()


def has_hung_up(connection: Connection) -> bool:
    """For a peer that has nothing more to send, so that all there can be to read is the end."""
    import selectors

    with selectors.DefaultSelector() as selector:
        selector.register(connection, selectors.EVENT_READ)
        return bool(selector.select(0))


def _at_path(act: Callable[[str], None], path: str) -> None:
    """Connect or bind. An address is short, so a long path is reached from its own folder."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        act(path)
        return
    here = os.open(".", os.O_RDONLY)
    try:
        os.chdir(os.path.dirname(path))
        act(os.path.basename(path))
    finally:
        os.fchdir(here)
        os.close(here)
