"""What the last look saw, so that a checkpoint at which nothing changed costs a few `stat` calls."""

from __future__ import annotations

import os

import msgspec

from .._capture.git_files import source_stamp
from .._debug import suppress
from .._system.files import read_file
from .disk import replace_file

Stamps = dict[bytes, bytes]
KnownIndexes = dict[bytes, tuple[bytes, bytes | None]]
"""For each index file, its stamp and its id, so that it is parsed only when it has changed."""


class Seen(msgspec.Struct):
    """One repository."""

    tops: dict[bytes, bytes] = {}
    stamps: Stamps = {}
    """Empty if it must be read again in any case."""
    identity: bytes = b""
    object_files: list[str] = []
    """Its packs, and its folders of loose objects."""
    indexes: KnownIndexes = {}
    late_for: list[str] = []
    problem: str = ""
    """Why it could not be read."""
    is_copying: bool = False


class Cache(msgspec.Struct):
    root: bytes = b""
    log_stamp: bytes = b""
    tops: list[bytes] = []
    stamps: Stamps = {}
    """Of each place where a `.git` was looked for."""
    budget_bytes: int = 0
    repositories: dict[bytes, Seen] = {}

    def is_current(self, tops: list[bytes]) -> bool:
        return (
            tops == self.tops
            and are_unchanged(self.stamps)
            and all(are_unchanged(seen.stamps) for seen in self.repositories.values())
        )

    @property
    def is_copying(self) -> bool:
        return any(seen.is_copying for seen in self.repositories.values())


_decode = msgspec.msgpack.Decoder(Cache).decode


def are_unchanged(stamps: Stamps) -> bool:
    return bool(stamps) and all(source_stamp(path) == known for path, known in stamps.items())


def cache_path(folder: str) -> str:
    return os.path.join(folder, "cache")


def load_cache(folder: str, root: bytes, log_stamp: bytes) -> Cache:
    with suppress(msgspec.DecodeError):
        cache = _decode(read_file(cache_path(folder)) or b"")
        if (cache.root, cache.log_stamp) == (root, log_stamp):
            return cache
    return Cache(root)


def save_cache(folder: str, cache: Cache, log_stamp: bytes) -> None:
    cache.log_stamp = log_stamp
    data = msgspec.msgpack.encode(cache)
    if data != read_file(cache_path(folder)):
        replace_file(cache_path(folder), data, durable=False)
