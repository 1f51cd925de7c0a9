"""How a scanner learns which folders may have changed, and the plain way: checking every stamp in the cache."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Mapping, Set
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol

from .._system.cores import can_fork, core_count, in_parallel
from .._system.files import STAMP
from .._system.stamps import THREADS_SPEED_UP_STAMPS, Helpers, KnownFolder, changed_among
from .cache import Cache, Folder

_CALLS_PER_WORKER = 5_000
_MOST_HELPERS = 3


class Suspects(NamedTuple):
    folders: set[bytes]
    """To list again."""
    files: Collection[bytes] = ()
    """To read again, whatever their stamps say."""


class ChangeSource(Protocol):
    @property
    def may_miss_changes(self) -> bool:
        """Whether checking every stamp could find more than `find` does."""

    def find(self, cache: Cache, known: Set[bytes]) -> Suspects:
        """What may differ from the cache. The `known` folders will be listed anyway."""

    def before_listing(self, folder: bytes) -> None:
        """The scan is about to list this folder."""

    def after_listing(self, listed: Cache) -> None:
        """These folders' records have gone into the cache."""


class EveryStamp:
    """The `ChangeSource` that needs nothing but the cache."""

    may_miss_changes = False

    def __init__(self, root: bytes) -> None:
        self._root = root

    def find(self, cache: Cache, known: Set[bytes]) -> Suspects:
        return Suspects(changed_folders(self._root, cache.folders))

    def before_listing(self, folder: bytes) -> None:
        pass

    def after_listing(self, listed: Cache) -> None:
        pass


def changed_folders(
    root: bytes, folders: Mapping[bytes, Folder], helpers: Helpers | None = None
) -> set[bytes]:
    """Many are spread over the cores, where that pays."""
    rows = [(path, known.stamp, known.names, known.stamps) for path, known in folders.items()]
    if can_fork() or THREADS_SPEED_UP_STAMPS:
        shares = _shares(rows, core_count())
        return set().union(*in_parallel(lambda number: changed_among(root, shares[number]), len(shares)))
    if helpers:
        return helpers.changed_among(root, _shares(rows, min(core_count(), _MOST_HELPERS + 1)))
    return changed_among(root, rows)


def _shares(rows: list[KnownFolder], most: int) -> list[list[KnownFolder]]:
    """Stretches that take about as many system calls each. A folder costs about as much as two files."""
    calls_before = list(accumulate([2 + len(stamps) // STAMP.size for _, _, _, stamps in rows], initial=0))
    total = calls_before[-1]
    count = max(1, min(most, total // _CALLS_PER_WORKER))
    cuts = [bisect_left(calls_before, total * number // count) for number in range(count + 1)]
    return [rows[start:end] for start, end in pairwise(cuts)]
