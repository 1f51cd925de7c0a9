"""Picks a repository's objects commit by commit, for when not all of them can be kept."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .._debug import suppress
from .._errors import DamagedStoreError
from .._store.packing import COMMIT, TREE
from . import items as names
from .history import History, Walk
from .index_file import objects_of
from .indexes import Indexes
from .items import Items
from .site import Matcher


def reached(
    history: History,
    walk: Walk,
    skip: Matcher,
    is_done: Callable[[str], bool] = lambda _: False,
    deadline: float | None = None,
) -> Iterator[str]:
    """The objects of a walk, whose tips may be of any kind. A commit comes after all that it adds."""
    commits = []
    for tip in walk.tips:
        *tags, target = history.peeled(tip)
        yield from tags
        kind = history.kind(target)
        if kind == COMMIT:
            commits.append(target)
        elif kind == TREE:
            yield from history.new_in_tree(target, [], skip)
        elif kind is not None:
            yield target
    walk.tips = commits
    for commit in history.walk(walk, deadline):
        if not is_done(commit):
            yield from history.new_in_commit(commit, skip)


def staged(
    history: History, indexes: Indexes, items: Items, done: dict[bytes, bytes], skip: Matcher
) -> Iterator[str]:
    """What each index has that its HEAD has not, nor the index of that name in `done`."""
    for prefix in names.heads_of(items):
        name, commit = prefix + names.INDEX, names.commit_of(items, prefix + names.HEAD)
        with suppress(DamagedStoreError):
            _, entries = indexes.differing(done.get(name), items.get(name))
            for path, oid in sorted(objects_of(entries, history.id_bytes)):  # so each tree is read once
                committed = history.row_at(commit, path)
                if not skip(path) and not (committed and committed[1] == oid):
                    yield oid
