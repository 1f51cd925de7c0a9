"""Walking commits and trees, whichever of several folders holds them."""

from __future__ import annotations

import hashlib
import heapq
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import msgspec

from .._debug import suppress
from .._errors import DamagedStoreError
from .._paths import join
from .._store.objects import Objects
from .._store.packing import BLOB, COMMIT, TREE
from .._store.trees import FOLDER, Rows, parse_rows
from .._system.files import read_file
from .disk import is_past
from .index_file import GITLINK

MANY_OBJECTS = 2000
_TESTED_COMMITS = 100
_FEWEST_STEPS = 256
_DEEPEST_ALTERNATE = 5  # as in git
_PARENT = re.compile(rb"^parent ([0-9a-f]+)$", re.MULTILINE)
_TIME = re.compile(rb"^committer .* (\d+) [-+]\d+$", re.MULTILINE)
_FIRST_ID = re.compile(rb"(?:tree|object) ([0-9a-f]+)\n")


class Commit(NamedTuple):
    tree: str
    parents: list[str]
    time: int


class Walk(msgspec.Struct):
    """The commits that some reach and others do not, as far as they are still to be listed."""

    tips: list[str]
    without: list[str]


def opened(folder: str, algorithm: str) -> Objects:
    objects = Objects(folder, algorithm)
    objects.refresh()
    return objects


def with_alternates(folder: str, algorithm: str, depth: int = 0) -> list[Objects]:
    """A repository's objects, and those that it borrows."""
    found = [opened(folder, algorithm)]
    for line in (read_file(os.path.join(folder, "info", "alternates")) or b"").splitlines():
        if line and not line.startswith(b"#") and depth < _DEEPEST_ALTERNATE:
            found += with_alternates(os.path.join(folder, os.fsdecode(line)), algorithm, depth + 1)
    return found


class History:
    """An object that is missing or damaged ends the walk there."""

    def __init__(self, sources: list[Objects], algorithm: str) -> None:
        self.sources = sources
        self.id_bytes = hashlib.new(algorithm).digest_size
        self.shallow: set[str] = set()
        """Commits whose parents the repository never had."""
        self._commits: dict[str, Commit | None] = {}
        self._recent_rows = lru_cache(64)(self.rows)

    def close(self) -> None:
        for source in self.sources:
            source.close()

    def holder(self, oid: str) -> Objects | None:
        if len(oid) != 2 * self.id_bytes:
            return None
        return next((source for source in self.sources if source.has(oid)), None)

    def kind(self, oid: str) -> int | None:
        if source := self.holder(oid):
            with suppress(DamagedStoreError):
                return source.describe(oid)[0]
        return None

    def commit(self, oid: str) -> Commit | None:
        if oid not in self._commits:
            header = self._read(oid).partition(b"\n\n")[0] if self.kind(oid) == COMMIT else b""
            tree, time = _FIRST_ID.match(header), _TIME.search(header)
            parents = [] if oid in self.shallow else [parent.decode() for parent in _PARENT.findall(header)]
            when = int(time[1]) if time else 0
            self._commits[oid] = Commit(tree[1].decode(), parents, when) if tree else None
        return self._commits[oid]

    def rows(self, tree: str) -> Rows:
        with suppress(DamagedStoreError):
            return parse_rows(self._read(tree), self.id_bytes)
        return {}

    def is_cut_off(self, tip: str) -> bool:
        """A quick test for deleted objects, along the newest of a commit's first parents."""
        for _ in range(_TESTED_COMMITS if tip else 0):
            commit = self.commit(tip)
            if not commit or not commit.parents:
                return not commit
            tip = commit.parents[0]
        return False

    def row_at(self, commit_id: str, path: bytes) -> tuple[int, str] | None:
        """The mode and id that a commit has at a path."""
        commit = self.commit(commit_id)
        row = (FOLDER, commit.tree) if commit else None
        for name in path.rstrip(b"/").split(b"/"):
            row = self._recent_rows(row[1]).get(name) if row and row[0] == FOLDER else None
        return row

    def peeled(self, oid: str) -> list[str]:
        """The object and, if it is a tag, all that it leads to."""
        chain = [oid]
        while self.kind(chain[-1]) not in (None, COMMIT, TREE, BLOB):
            target = _FIRST_ID.match(self._read(chain[-1]))
            if not target:
                break
            chain.append(target[1].decode())
        return chain

    def commits(self, tips: Iterable[str], without: Iterable[str] = ()) -> Iterator[str]:
        """As `git rev-list TIPS --not WITHOUT`, newest first. Wrong clocks may add commits, and hide none."""
        return self.walk(Walk(list(tips), list(without)), None)

    def walk(self, walk: Walk, deadline: float | None) -> Iterator[str]:
        """As `commits`. It ends early once time is up, and `walk` then says where to go on."""
        is_wanted: dict[str, bool] = {}
        queue: list[tuple[int, bool, str]] = []
        waiting: set[str] = set()

        def reach(oids: Iterable[str], wanted: bool) -> None:
            for oid in oids:
                commit = self.commit(oid)
                if commit and (oid not in is_wanted or (is_wanted[oid] and not wanted)):
                    is_wanted[oid] = wanted
                    waiting.add(oid) if wanted else waiting.discard(oid)
                    heapq.heappush(queue, (-commit.time, wanted, oid))

        reach(set(walk.tips) - set(walk.without), True)
        reach(walk.without if waiting else (), False)
        for count in itertools.count():
            if not waiting or (count >= _FEWEST_STEPS and is_past(deadline)):
                break
            _, wanted, oid = heapq.heappop(queue)
            commit = self.commit(oid)
            if commit and wanted == is_wanted[oid]:
                waiting.discard(oid)
                reach(commit.parents, wanted)
                if wanted:
                    yield oid
        walk.tips, walk.without = sorted(waiting), [oid for _, wanted, oid in queue if not wanted]

    def new_in_tree(
        self, tree: str, older: list[str], is_left_out: Callable[[bytes], bool], path: bytes = b""
    ) -> Iterator[str]:
        """The objects of a tree that none of the older trees has at the same path."""
        if tree in older:
            return
        older_rows = [self.rows(other) for other in older]
        for name, (mode, oid) in self.rows(tree).items():
            rivals = [rows[name] for rows in older_rows if name in rows]
            if mode == FOLDER:
                inner = [other for other_mode, other in rivals if other_mode == FOLDER]
                yield from self.new_in_tree(oid, inner, is_left_out, join(path, name))
                continue
            is_new = all(oid != other for _, other in rivals)
            if mode != GITLINK and is_new and not is_left_out(join(path, name)):
                yield oid
        yield tree

    def new_in_commit(self, oid: str, is_left_out: Callable[[bytes], bool]) -> Iterator[str]:
        """The commit, and the objects that it adds to its parents'."""
        if commit := self.commit(oid):
            older = [parent.tree for parent in map(self.commit, commit.parents) if parent]
            yield from self.new_in_tree(commit.tree, older, is_left_out)
            yield oid

    def named_by(self, oid: str) -> list[str]:
        """The objects that this one names."""
        kind = self.kind(oid)
        if kind == TREE:
            return [inner for mode, inner in self.rows(oid).values() if mode != GITLINK]
        if commit := self.commit(oid):
            return [commit.tree, *commit.parents]
        return self.peeled(oid)[1:2]

    def _read(self, oid: str) -> bytes:
        for source in self.sources:
            if source.has(oid):
                with suppress(DamagedStoreError):
                    return source.read(oid)
        return b""


def lacking(tips: Iterable[str], present: History, copies: History) -> tuple[list[str], set[str]]:
    """What the tips reach and a repository lacks: the objects that we have, and those that we do not.

    It stops once it has found `MANY_OBJECTS`, which are better handled as whole packs.
    What is present is taken to be whole, since git prunes no object before those that name it.
    """
    found: list[str] = []
    lost: set[str] = set()
    seen = set(tips)
    waiting = sorted(seen)
    while waiting and len(found) < MANY_OBJECTS:
        oid = waiting.pop()
        if present.holder(oid):
            continue
        if copies.kind(oid) is None:
            lost.add(oid)
            continue
        found.append(oid)
        named = set(copies.named_by(oid)) - seen
        seen |= named
        waiting += sorted(named)
    return found, lost
