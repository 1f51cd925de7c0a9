"""The files that differ between two states, with renames."""

from __future__ import annotations

import stat
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from .._model import FileChange, PathNote
from .._paths import split
from .._state.entries import FILE, Entry, State, has_content, is_unknown
from .._state.view import States
from .._store.batch import Batch
from .lines import matcher, read_text, split_lines

_LEAST_SIMILARITY = 50
_MOST_CANDIDATES = 1000
_MOST_COMPARED_BYTES = 32 * 2**20
_COMMON_LINE_FILES = 50


def changed_files(
    states: States, before: State, after: State, within: Collection[bytes] = ()
) -> tuple[list[FileChange], list[PathNote]]:
    """What changed, and the files that only one side covers."""
    changes, not_compared = [], []
    added: dict[bytes, Entry] = {}
    deleted: dict[bytes, Entry] = {}
    for path, was, now in states.differences(before, after, within):
        if is_unknown(was) or is_unknown(now):
            if was and now and (has_content(was) or has_content(now)):
                not_compared.append(PathNote(path, was.reason or now.reason))
        elif was and now and has_content(was) and has_content(now):
            changes.append(_change("modified" if was.kind == now.kind else "retyped", path, was, now))
        elif now and has_content(now):
            added[path] = now
        elif was and has_content(was):
            deleted[path] = was
    for find in (_same_contents, _similar_contents):
        for old, new, similarity in list(find(states.batch, deleted, added)):
            if old in deleted and new in added:
                change = _change("renamed", new, deleted.pop(old), added.pop(new))
                changes.append(replace(change, old_path=old, similarity=similarity))
    changes += [_change("added", path, None, entry) for path, entry in added.items()]
    changes += [_change("deleted", path, entry, None) for path, entry in deleted.items()]
    return sorted(changes, key=lambda change: change.path), sorted(not_compared, key=lambda note: note.path)


def with_line_counts(batch: Batch, change: FileChange) -> FileChange:
    if change.old_id == change.new_id:
        return replace(change, binary=False, added=0, removed=0)
    old, new = read_text(batch, change.old_id), read_text(batch, change.new_id)
    if old is None or new is None:
        return replace(change, binary=True, added=0, removed=0)
    old_lines, new_lines = split_lines(old), split_lines(new)
    same = (
        sum(block[2] for block in matcher(old_lines, new_lines).get_matching_blocks()) if old and new else 0
    )
    return replace(change, binary=False, added=len(new_lines) - same, removed=len(old_lines) - same)


def _change(status: str, path: bytes, was: Entry | None, now: Entry | None) -> FileChange:
    def mode(entry: Entry) -> str:
        return f"{stat.S_IFREG | entry.mode if entry.kind == FILE else stat.S_IFLNK:o}"

    return FileChange(
        path=path,
        status=status,
        old_path=path if was else None,
        old_mode=mode(was) if was else None,
        new_mode=mode(now) if now else None,
        old_id=was.oid if was else None,
        new_id=now.oid if now else None,
    )


def _same_contents(
    batch: Batch, deleted: dict[bytes, Entry], added: dict[bytes, Entry]
) -> Iterator[tuple[bytes, bytes, int]]:
    sources: dict[tuple[str, str], dict[bytes, list[bytes]]] = defaultdict(lambda: defaultdict(list))
    for path, entry in deleted.items():
        sources[entry.kind, entry.oid][split(path)[1]].append(path)
    for path, entry in added.items():
        if (by_name := sources.get((entry.kind, entry.oid))) and batch.size(entry.oid):
            name = split(path)[1] if split(path)[1] in by_name else next(iter(by_name))
            yield by_name[name].pop(), path, 100
            if not by_name[name]:
                del by_name[name]


def _similar_contents(
    batch: Batch, deleted: dict[bytes, Entry], added: dict[bytes, Entry]
) -> Iterator[tuple[bytes, bytes, int]]:
    """Pairs that share at least half of their bytes in whole lines, best first."""
    if not deleted or not added or max(len(deleted), len(added)) > _MOST_CANDIDATES:
        return
    budget = _MOST_COMPARED_BYTES

    def weights(entry: Entry) -> Counter[bytes]:
        nonlocal budget
        found: Counter[bytes] = Counter()
        if entry.kind == FILE and batch.size(entry.oid) <= budget:
            budget -= batch.size(entry.oid)
            for line in split_lines(read_text(batch, entry.oid) or b""):
                found[line] += len(line)
        return found

    olds = {path: weights(entry) for path, entry in deleted.items()}
    holders: dict[bytes, list[bytes]] = defaultdict(list)
    for path, lines in olds.items():
        for line in lines:
            holders[line].append(path)
    pairs = []
    for path, entry in added.items():
        lines = weights(entry)
        rare = (line for line in lines if len(holders.get(line, ())) <= _COMMON_LINE_FILES)
        for old, _ in Counter(old for line in rare for old in holders.get(line, ())).most_common(4):
            similarity = 100 * (olds[old] & lines).total() // max(olds[old].total(), lines.total())
            if similarity >= _LEAST_SIMILARITY:
                pairs.append((old, path, min(similarity, 99)))
    yield from sorted(pairs, key=lambda pair: -pair[2])
