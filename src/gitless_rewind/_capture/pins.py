"""Paths that are covered although a rule leaves them out."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property, lru_cache

from .._paths import join, with_parents
from .._state.entries import REWINDIGNORE
from .git_index import tracked_paths
from .user_git import Repository


class Pins:
    def __init__(
        self,
        named: frozenset[bytes],
        forced: frozenset[bytes],
        repositories: dict[bytes, Repository],
        index_stamps: dict[bytes, bytes],
    ) -> None:
        self._named = named
        self._repositories = repositories
        self._index_stamps = index_stamps
        self._tracked: dict[bytes, list[bytes]] = {}
        self.forced = with_parents(forced)
        """What a restore is about to touch, and the folders above it."""

    def holds(self, path: bytes, reason: str, repository: bytes) -> bool:
        """Whether `path`, or something below it, is covered in spite of `reason`."""
        if path in self.forced:
            return True
        return reason != REWINDIGNORE and (path in self._named_places or self._is_tracked(path, repository))

    @cached_property
    def _named_places(self) -> set[bytes]:
        return with_parents(self._named)

    def _is_tracked(self, path: bytes, top: bytes) -> bool:
        repository = self._repositories.get(top)
        if not repository or not repository.index:
            return False
        if top not in self._tracked:
            version = self._index_stamps.get(top)
            read = _tracked_paths if version else _tracked_paths.__wrapped__
            self._tracked[top] = read(repository.index, repository.id_bytes, version)
        tracked = self._tracked[top]
        name = join(repository.way_down, path[len(top) + 1 :] if top else path)
        at, below = bisect_left(tracked, name), bisect_left(tracked, name + b"/")
        return tracked[at : at + 1] == [name] or (
            below < len(tracked) and tracked[below].startswith(name + b"/")
        )


@lru_cache(maxsize=2)
def _tracked_paths(index: bytes, id_bytes: int, _version: bytes | None) -> list[bytes]:
    return tracked_paths(index, id_bytes)
