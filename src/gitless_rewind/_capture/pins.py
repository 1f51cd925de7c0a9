"""Paths that are covered although a rule leaves them out."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property

from .._cache import ByteCache
from .._paths import join, with_parents
from .._state.entries import REWINDIGNORE
from .user_git import Repository

_BYTES_PER_PATH = 50
_indexes: ByteCache[tuple[bytes, bool], tuple[bytes, list[bytes]]] = ByteCache(32 * 2**20, is_shared=True)
"""For each git index that was read lately, and whether case was folded: its stamp, and the paths in it."""


class Pins:
    """A path is pinned if git tracks it, a tool named it, or a restore is about to touch it."""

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
        if reason == REWINDIGNORE:
            return False
        return path in self._named_places or self._is_tracked(path, repository)

    @cached_property
    def _named_places(self) -> set[bytes]:
        return with_parents(self._named)

    def _is_tracked(self, path: bytes, top: bytes) -> bool:
        repository = self._repositories.get(top)
        if not repository or not repository.index:
            return False
        if top not in self._tracked:
            self._tracked[top] = _tracked_in(repository, self._index_stamps.get(top, b""))
        name = join(repository.way_down, path[len(top) + 1 :] if top else path)
        return _has_path_or_below(self._tracked[top], name.lower() if repository.fold_case else name)


def _has_path_or_below(sorted_paths: list[bytes], path: bytes) -> bool:
    at = bisect_left(sorted_paths, path)
    if at < len(sorted_paths) and sorted_paths[at] == path:
        return True
    below = bisect_left(sorted_paths, path + b"/")
    return below < len(sorted_paths) and sorted_paths[below].startswith(path + b"/")


def _tracked_in(repository: Repository, index_stamp: bytes) -> list[bytes]:
    """The stamp is empty while the index is too fresh for it to be trusted."""
    key = (repository.index, repository.fold_case)
    known = _indexes.get(key)
    if known and known[0] == index_stamp:
        return known[1]
    from .git_index import tracked_paths  # most checkpoints find the result in the stat cache

    paths = tracked_paths(repository.index, repository.id_bytes)
    if repository.fold_case:
        paths = sorted(path.lower() for path in paths)
    if index_stamp:
        size = sum(map(len, paths)) + len(paths) * _BYTES_PER_PATH
        _indexes.put(key, (index_stamp, paths), size)
    return paths
