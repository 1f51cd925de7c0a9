"""Caches that say which pages concern a path. They hold checksums ("marks"), and no name."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable
from typing import TypeVar

import msgspec

from .._debug import suppress
from .._store.store import Store
from .._system.files import read_file

LOG_INDEX, RESERVE_INDEX = "page-index", "reserve-page-index"
_MAGIC = b"rewind page index 2\n"

Row = TypeVar("Row")


def load(store: Store, name: str, kind: type[dict[str, Row]]) -> dict[str, Row]:
    """Empty if the file is missing or damaged."""
    with suppress(OSError, msgspec.DecodeError):
        data = read_file(os.path.join(store.local, name)) or b""
        header, body = data[: len(_MAGIC) + 4], data[len(_MAGIC) + 4 :]
        if header == _MAGIC + mark(body):
            return msgspec.msgpack.decode(body, type=kind)
    return {}


def save(store: Store, name: str, rows: dict[str, Row]) -> None:
    body = msgspec.msgpack.encode(rows)
    with suppress(OSError):
        store.write_local(name, _MAGIC + mark(body) + body)


def mark(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "big")


def packed_marks(names: Iterable[bytes]) -> bytes:
    return b"".join(sorted(set(map(mark, names))))


def has_any(packed: bytes, wanted: set[bytes]) -> bool:
    """A mark that is found by accident only makes a reader open the page."""
    return any(packed[at : at + 4] in wanted for at in range(0, len(packed), 4))
