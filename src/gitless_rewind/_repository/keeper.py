"""The one door to this package. The caller holds the ledger's lock in every call that writes.

A checkpoint at which nothing changed needs only the cache, so all else is imported when it is used.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from .._message import Message
from .._settings import Settings
from .cache import Cache, load_cache
from .disk import own_bytes
from .log import Log
from .results import GitPlan, Span

if TYPE_CHECKING:
    from .site import Site

__all__ = ["GitPlan", "RepositoryKeeper", "Span"]


class RepositoryKeeper:
    def __init__(self, folder: Path | str, root: bytes, settings: Settings) -> None:
        self.is_purged: Callable[[bytes], bool] | None = None
        """Leave it None while nothing is purged: with a matcher, packs cannot be kept whole."""
        self._folder = os.fspath(folder)
        self._root = root
        self._settings = settings

    def record(
        self,
        key: str,
        tops: Iterable[bytes],
        budget_bytes: int,
        deadline: float | None = None,
        last_look: float | None = None,
    ) -> bool:
        """Notes what changed since the last call. True if copying is left for `catch_up`.

        `tops` are the workspace's folders that hold a `.git`. The root's own repository is found in any case.
        `deadline` ends the copying, and is a value of `time.monotonic`. `last_look` is the time of the previous
        checkpoint, if that would have seen a repository: one that is younger was made since.
        """
        tops, cache = sorted(set(tops)), self._cache()
        if cache.is_current(tops):
            return cache.is_copying
        from .recording import record

        with self._site() as site:
            record(site, cache, key, tops, last_look)
            return self._copy(site, cache, budget_bytes, deadline)

    def catch_up(self, budget_bytes: int, deadline: float | None = None) -> bool:
        """True if there is still more to copy."""
        cache = self._cache()
        if not cache.is_copying:
            return False
        with self._site() as site:
            return self._copy(site, cache, budget_bytes, deadline)

    def hold(self, top: bytes, deadline: float | None = None) -> None:
        """Before a tool that may delete the `.git` in this folder."""
        from .holding import hold

        with self._site() as site:
            hold(site, top, deadline)

    def release(self) -> None:
        """After that tool."""
        from .holding import release

        with self._site() as site:
            release(site)

    def plan(
        self, spans: Sequence[Span], *, force: bool = False, skip_conflicts: bool = False
    ) -> GitPlan | None:
        """None if nothing of the session's stands. It writes nothing, and needs no lock."""
        if not any(span.is_own for span in spans) or not Log(self._folder).stamp():
            return None
        from .planning import make_plan

        with self._site() as site:
            return make_plan(site, spans, force, skip_conflicts)

    def prepare(self, rescue_id: str, plan: GitPlan) -> None:
        """Makes the plan durable. The repository must have been recorded since it last changed."""
        from .journal import Journal

        with self._site() as site:
            Journal(site, rescue_id).prepare(plan)

    def apply(self, rescue_id: str) -> None:
        """If it raises, call `roll_back`."""
        from .journal import Journal

        with self._site() as site:
            Journal(site, rescue_id).apply()

    def roll_back(self, rescue_id: str) -> None:
        from .journal import Journal

        with self._site() as site:
            Journal(site, rescue_id).roll_back()

    def finish(self, rescue_id: str) -> None:
        """Once the restore is done for good."""
        from .journal import Journal

        with self._site() as site:
            Journal(site, rescue_id).finish()

    def finish_all(self) -> None:
        """Not while a restore is under way: one that a kill left unfinished is taken to be done."""
        from .journal import open_journals

        with self._site() as site:
            unfinished = open_journals(site)
        for rescue_id in unfinished:
            self.finish(rescue_id)

    def collect(self, live_keys: set[str], oldest_time: float, budget_bytes: int) -> None:
        """Not while a restore is under way: one that a kill left unfinished is taken to be done."""
        from .upkeep import collect

        with self._site() as site:
            collect(site, live_keys, oldest_time, budget_bytes)

    def check(self, repair: bool) -> list[Message]:
        from .checking import check

        with self._site() as site:
            return check(site, repair)

    def purge(self, matches: Callable[[bytes], bool]) -> None:
        from .purging import purge

        with self._site() as site:
            purge(site, matches)

    def notices(self) -> list[Message]:
        """What is not protected."""
        from .checking import notices

        with self._site() as site:
            return notices(site)

    def disk_bytes(self) -> int:
        return own_bytes(self._folder)

    def branch_before(self, top: bytes, keys: Collection[str]) -> str | None:
        """What a folder had checked out before the first of these checkpoints. None if no branch."""
        from .steps import branch_at

        earlier = takewhile(lambda entry: entry.key not in keys, Log(self._folder).entries())
        return branch_at(earlier, top)

    def _cache(self) -> Cache:
        return load_cache(self._folder, self._root, Log(self._folder).stamp())

    def _copy(self, site: Site, cache: Cache, budget_bytes: int, deadline: float | None) -> bool:
        from .recording import copy_objects

        cache.budget_bytes = budget_bytes
        copy_objects(site, cache, deadline)
        site.save_cache(cache)
        return cache.is_copying

    @contextmanager
    def _site(self) -> Iterator[Site]:
        """A new one for each call, so that no file stays open and no memory is held."""
        from .site import Site

        site = Site(self._folder, self._root, self._settings)
        site.is_purged = self.is_purged
        try:
            yield site
        finally:
            site.indexes.objects.close()
