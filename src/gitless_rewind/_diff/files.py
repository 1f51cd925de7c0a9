"""The files that differ between two states, with renames."""

from __future__ import annotations

import stat
from collections.abc import Collection, Iterable
from dataclasses import replace

from .._model.checkpoints import PathNote
from .._model.diffs import FileChange
from .._state.entries import FILE, Entry, State, has_content, is_unknown
from .._state.view import Difference, States
from .._store.batch import Batch
from .blobs import read_text
from .lines import count_changes
from .renames import find_renames


def changed_files(
    states: States, before: State, after: State, within: Collection[bytes] = ()
) -> tuple[list[FileChange], list[PathNote]]:
    """What changed, and the files that only one side covers."""
    return file_changes(states.batch, states.differences(before, after, within))


def file_changes(batch: Batch, differences: Iterable[Difference]) -> tuple[list[FileChange], list[PathNote]]:
    changes: list[FileChange] = []
    not_compared: list[PathNote] = []
    added: dict[bytes, Entry] = {}
    deleted: dict[bytes, Entry] = {}
    for path, was, now in differences:
        if is_unknown(was) or is_unknown(now):
            if was and now and (has_content(was) or has_content(now)):
                not_compared.append(PathNote(path, was.reason or now.reason))
        elif was and now and has_content(was) and has_content(now):
            changes.append(file_change("modified" if was.kind == now.kind else "retyped", path, was, now))
        elif now and has_content(now):
            added[path] = now
        elif was and has_content(was):
            deleted[path] = was
    for rename in find_renames(batch, deleted, added):
        change = file_change(
            "renamed", rename.new_path, deleted.pop(rename.old_path), added.pop(rename.new_path)
        )
        changes.append(replace(change, old_path=rename.old_path, similarity=rename.similarity))
    changes += [file_change("added", path, None, entry) for path, entry in added.items()]
    changes += [file_change("deleted", path, entry, None) for path, entry in deleted.items()]
    return sorted(changes, key=lambda change: change.path), sorted(not_compared, key=lambda note: note.path)


def with_line_counts(batch: Batch, change: FileChange) -> FileChange:
    if change.old_id == change.new_id:
        return replace(change, binary=False, added=0, removed=0)
    old, new = read_text(batch, change.old_id), read_text(batch, change.new_id)
    if old is None or new is None:
        return replace(change, binary=True, added=0, removed=0)
    added, removed = count_changes(old, new)
    return replace(change, binary=False, added=added, removed=removed)


def _mode(entry: Entry) -> str:
    mode = stat.S_IFREG | entry.mode if entry.kind == FILE else stat.S_IFLNK
    return f"{mode:o}"


def file_change(status: str, path: bytes, was: Entry | None, now: Entry | None) -> FileChange:
    return FileChange(
        path=path,
        status=status,
        old_path=path if was else None,
        old_mode=_mode(was) if was else None,
        new_mode=_mode(now) if now else None,
        old_id=was.oid if was else None,
        new_id=now.oid if now else None,
    )
