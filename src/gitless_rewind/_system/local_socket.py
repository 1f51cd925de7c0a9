"""A socket in a private folder. Imports nothing that is slow to load."""

from __future__ import annotations

import _socket
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

IS_AVAILABLE = sys.platform != "win32"
_LONGEST_ADDRESS = 100


def new_socket() -> _socket.socket:
    return _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)


def at_path(act: Callable[[str], None], path: str) -> None:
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


def is_same_user(connection: _socket.socket) -> bool:
    """Elsewhere than on Linux, the folder's mode is the only guard."""
    if sys.platform != "linux":
        return True
    # Three 32-bit numbers: the peer's process, user and group.
    credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    return int.from_bytes(credentials[4:8], sys.byteorder) == os.geteuid()
