"""What the client and the resident process say to each other. Imports nothing that is slow to load.

A message is a count and that many byte strings, each after its length. For RUN, the server answers READY
and acts only on the client's GO, so that a client that gave up waiting knows that nothing was done.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._system.local_socket import Connection

# From the client:
RUN = b"run"
STATUS = b"status"
STOP = b"stop"
GO = b"go"
# From the resident process:
READY = b"ready"
BUSY = b"busy"
DONE = b"done"
DECLINED = b"declined"

LARGEST_MESSAGE = 256 * 2**20
_MOST_FIELDS = 16


def folder(ledger: str) -> str:
    return os.path.join(ledger, "daemon")


def socket_path(ledger: str) -> str:
    return os.path.join(folder(ledger), "socket")


def code_stamp() -> bytes:
    """Differs after an upgrade, and between installations."""
    status = os.stat(__file__)
    return os.fsencode(f"{sys.version} {__file__} {status.st_mtime_ns} {status.st_ino}")


def send(connection: Connection, *fields: bytes) -> None:
    lengths = [len(fields), *map(len, fields)]
    connection.sendall(b"".join([*(length.to_bytes(4, "big") for length in lengths), *fields]))


def receive(connection: Connection) -> list[bytes]:
    count = int.from_bytes(_exactly(connection, 4), "big")
    if not 0 < count <= _MOST_FIELDS:
        raise ConnectionError("malformed message")
    header = _exactly(connection, 4 * count)
    lengths = [int.from_bytes(header[start : start + 4], "big") for start in range(0, 4 * count, 4)]
    if sum(lengths) > LARGEST_MESSAGE:
        raise ConnectionError("oversized message")
    return [_exactly(connection, length) for length in lengths]


def _exactly(connection: Connection, size: int) -> bytes:
    parts = []
    while size:
        part = connection.recv(min(size, 2**20))
        if not part:
            raise ConnectionError("the other side has gone")
        parts.append(part)
        size -= len(part)
    return b"".join(parts)
