"""The reserve's files in a diff. They may be secrets, so they are only named, unless asked for by path."""

from __future__ import annotations

import os
from dataclasses import replace
from itertools import takewhile

from .._capture.scanner import Snapshot
from .._debug import suppress
from .._diff.files import file_change
from .._errors import DamagedStoreError
from .._message import Message
from .._model.checkpoints import PathNote
from .._model.diffs import Diff
from .._paths import is_within
from .._reserve.sighting import sight
from .._reserve.versions import Change, Page, Version, is_outside, looks_same
from .._sessions.records import Record
from .._state.entries import FILE, IN_RESERVE, Entry
from .._store.packing import BLOB
from .._system.files import full_path_of, read_file
from .._text import counted
from .._transactions.view import View

_MOST_NAMES = 5
Sides = tuple[Version | None, Version | None]


def with_reserve(
    view: View, diff: Diff, old: Record, new: Record | Snapshot, within: tuple[bytes, ...]
) -> Diff:
    if not view.reserve.is_on or not old.in_reserve or (isinstance(new, Record) and not new.in_reserve):
        return diff
    with suppress(DamagedStoreError):  # `status` tells of that
        return with_sides(
            view, diff, _differences(view, old, new), within, is_on_disk=isinstance(new, Snapshot)
        )
    return diff


def with_sides(
    view: View, diff: Diff, sides: dict[bytes, Sides], within: tuple[bytes, ...], *, is_on_disk: bool = False
) -> Diff:
    """`is_on_disk` says that the later sides are the files as they are now."""
    files, notes = list(diff.files), {note.path: note for note in diff.not_compared}
    covered = {change.path for change in files}
    for path, (before, after) in sides.items():
        if path in covered or (within and not is_within(path, within)):
            continue
        if path in within and (entries := _readable(view, path, before, after, is_on_disk)):
            notes.pop(path, None)
            if entries[0] != entries[1]:
                status = "modified" if before and after else "deleted" if before else "added"
                files.append(file_change(status, path, *entries))
        else:
            notes.setdefault(path, PathNote(path, IN_RESERVE))
    return replace(
        diff,
        files=tuple(sorted(files, key=lambda change: change.path)),
        not_compared=tuple(note for _, note in sorted(notes.items())),
    )


def tell_of_unshown(view: View, diff: Diff) -> None:
    """A patch has no place for them."""
    if paths := [note.path for note in diff.not_compared if note.reason == IN_RESERVE]:
        template = (
            "Also changed: {files} in the reserve, such as {paths}. Name one after `--` to see its lines."
        )
        files = counted(len(paths), "file")
        view.listener.notice(
            Message("reserve-files-differ", template, files=files, paths=paths[:_MOST_NAMES])
        )


def _differences(view: View, old: Record, new: Record | Snapshot) -> dict[bytes, Sides]:
    if isinstance(new, Record) and new.n < old.n:
        return {path: (after, before) for path, (before, after) in _differences(view, new, old).items()}
    reserve = view.reserve
    stored = reserve.pages.newest_first(reserve.batch(), reserve.inventory(view.log).tip)
    pages = takewhile(lambda page: page.time >= old.time, (one.page for one in stored))
    changes: list[Change] = []
    for page in reversed(list(pages)):
        if _is_after(page, old) and not (isinstance(new, Record) and _is_after(page, new)):
            changes += page.changes
    if isinstance(new, Snapshot):
        changes += sight(reserve, view.log, view.scanner, new).changes.values()
    sides: dict[bytes, Sides] = {}
    for change in changes:
        sides[change.path] = (sides.get(change.path, (change.before,))[0], change.after)
    return {path: pair for path, pair in sides.items() if not is_outside(path) and files_differ(*pair)}


def _is_after(page: Page, checkpoint: Record) -> bool:
    return page.time > checkpoint.time or (page.time == checkpoint.time and page.is_restore)


def files_differ(before: Version | None, after: Version | None) -> bool:
    if not any(version and version.kind == FILE for version in (before, after)):
        return False
    if before and after and before.oid and after.oid:
        return (before.oid, before.mode) != (after.oid, after.mode)
    return not looks_same(before, after)


def _readable(
    view: View, path: bytes, before: Version | None, after: Version | None, is_on_disk: bool
) -> tuple[Entry | None, Entry | None] | None:
    """Both sides, put where the view can read them. None if one has no copy."""
    entries: list[Entry | None] = []
    for version, from_disk in ((before, False), (after, is_on_disk)):
        data = _contents(view, path, version, from_disk) if version else None
        if version and data is None:
            return None
        entries.append(Entry(FILE, version.mode, view.batch.put(BLOB, data or b"")) if version else None)
    return entries[0], entries[1]


def _contents(view: View, path: bytes, version: Version, from_disk: bool) -> bytes | None:
    reserve = view.reserve
    if version.kind != FILE or version.size > reserve.settings.reserve_file_bytes:
        return None
    if from_disk:
        return read_file(os.fsdecode(full_path_of(reserve.root, path)))
    return reserve.batch().read(version.oid) if version.is_stored else None
