"""Telling which deleted files live on under another name."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .._debug import debug
from .._paths import split
from .._state.entries import FILE, Entry
from .._store.batch import Batch
from .blobs import read_text
from .lines import each_line

_LEAST_SIMILARITY = 50
_MOST_FILES = 1000
_MOST_COMPARED_BYTES = 32 * 2**20
_COMMON_LINE_FILES = 50  # a line that more files have says nothing about which one was renamed
_MOST_SOURCES = 4


class Rename(NamedTuple):
    old_path: bytes
    new_path: bytes
    similarity: int
    """In percent. Only the same contents have 100."""


def find_renames(batch: Batch, deleted: Mapping[bytes, Entry], added: Mapping[bytes, Entry]) -> list[Rename]:
    """No path is in two of them."""
    deleted, added = dict(deleted), dict(added)
    renames = []
    for find in (_same_contents, _similar_contents):
        for rename in find(batch, deleted, added):
            if rename.old_path in deleted and rename.new_path in added:
                del deleted[rename.old_path]
                del added[rename.new_path]
                renames.append(rename)
    return renames


def _same_contents(batch: Batch, deleted: dict[bytes, Entry], added: dict[bytes, Entry]) -> list[Rename]:
    """Among copies, prefers one with the same name in another folder, and then the first, as git does."""
    sources: dict[tuple[str, str], dict[bytes, list[bytes]]] = defaultdict(lambda: defaultdict(list))
    for path, entry in sorted(deleted.items(), reverse=True):
        sources[entry.kind, entry.oid][split(path)[1]].append(path)
    renames = []
    for path, entry in sorted(added.items()):
        paths_by_name = sources.get((entry.kind, entry.oid))
        if not paths_by_name:
            continue
        name = split(path)[1]
        if name not in paths_by_name:
            name = next(reversed(paths_by_name))
        renames.append(Rename(paths_by_name[name].pop(), path, 100))
        if not paths_by_name[name]:
            del paths_by_name[name]
    return renames


def _similar_contents(batch: Batch, deleted: dict[bytes, Entry], added: dict[bytes, Entry]) -> list[Rename]:
    """Pairs that share at least half of their bytes in whole lines, best first."""
    if not deleted or not added:
        return []
    if max(len(deleted), len(added)) > _MOST_FILES:
        debug("renames: %d deleted and %d added files are too many to compare", len(deleted), len(added))
        return []
    reader = _LineReader(batch)
    sources = {path: reader.bytes_by_line(path, entry) for path, entry in deleted.items()}
    holders: dict[bytes, list[bytes]] = defaultdict(list)
    for path, lines in sources.items():
        for line in lines:
            holders[line].append(path)
    renames = []
    for path, entry in added.items():
        lines = reader.bytes_by_line(path, entry)
        for source in _likely_sources(lines, holders):
            shared = (sources[source] & lines).total()
            similarity = 100 * shared // max(sources[source].total(), lines.total())
            if similarity >= _LEAST_SIMILARITY:
                renames.append(Rename(source, path, min(similarity, 99)))
    return sorted(renames, key=lambda rename: -rename.similarity)


def _likely_sources(lines: Counter[bytes], holders: dict[bytes, list[bytes]]) -> Iterator[bytes]:
    """The few deleted files that have the most of these lines."""
    votes: Counter[bytes] = Counter()
    for line in lines:
        paths = holders.get(line)
        if paths and len(paths) <= _COMMON_LINE_FILES:
            votes.update(paths)
    return (path for path, _ in votes.most_common(_MOST_SOURCES))


class _LineReader:
    """Reads files until its allowance is spent. A file that it passes over shows as deleted or added."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._bytes_left = _MOST_COMPARED_BYTES

    def bytes_by_line(self, path: bytes, entry: Entry) -> Counter[bytes]:
        """How many of the file's bytes each distinct line makes up."""
        weights: Counter[bytes] = Counter()
        if entry.kind != FILE:
            return weights
        size = self._batch.size(entry.oid)
        if size > self._bytes_left:
            debug("renames: too much to read, so %r is not compared", path)
            return weights
        self._bytes_left -= size
        for line in each_line(read_text(self._batch, entry.oid) or b""):
            weights[line] += len(line)
        return weights
