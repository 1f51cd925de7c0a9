"""The reserve's part of a journal: a page with both sides of each uncovered edit, and git's own plan."""

from __future__ import annotations

import os

from msgspec.structs import replace

from .._capture.reading import Job, read_files
from .._errors import DamagedStoreError, StalePlanError, StorageError
from .._message import Message
from .._recording.reserving import NO_DEADLINE
from .._reserve.pages import damaged
from .._reserve.updating import Update
from .._reserve.versions import Change, Version, is_outside, looks_same, version_on_disk
from .._sessions.records import Record
from .._state.entries import FILE
from .._store.batch import Batch
from .._transactions.view import View
from .._transactions.write import Write
from .planner import Draft


def write_reserve_journal(write: Write, draft: Draft, rescue: Record) -> None:
    """Before the rescue is committed. What it writes counts for nothing without that."""
    assert rescue.restored is not None
    reserve = write.reserve
    if (draft.uncovered or draft.git) and not rescue.in_reserve:
        message = Message("reserve-not-written", "The reserve could not be written, so nothing was changed.")
        raise StorageError(message, "`rewind status` shows why.")
    if draft.uncovered:
        with Update(reserve, write.log, reserve.inventory(write.log), NO_DEADLINE) as update:
            changes = [
                _saved(write, update.batch, change, f"{rescue.id}/{number}")
                for number, change in enumerate(draft.uncovered)
            ]
            update.add_restore_page(rescue, changes)
        rescue.restored.with_reserve = True
    if draft.git:
        reserve.keeper(write.log).prepare(rescue.id, draft.git)
        rescue.restored.with_git = True


def journal_changes(view: View, rescue: Record) -> list[Change]:
    if not rescue.restored or not rescue.restored.with_reserve:
        return []
    pages = view.reserve.pages
    for stored in pages.newest_first(view.reserve.batch(), pages.tip()):
        if stored.page.is_restore and stored.page.checkpoint == rescue.id:
            return stored.page.changes
    raise damaged("the page of an interrupted restore is missing")


def _saved(write: Write, batch: Batch, change: Change, name: str) -> Change:
    """With a copy of what is there now, once it is sure that the new version reads back."""
    path, before, after = change.path, change.before, change.after
    if after and after.is_stored and not batch.objects.is_sound(after.oid):
        template = "The stored copy of {path} is missing or corrupt, so nothing was changed."
        raise DamagedStoreError(Message("copy-damaged", template, path=path))
    if before and before.kind == FILE:
        before = _with_copy(write, batch, path, before, name)
    if not looks_same(before, version_on_disk(write.reserve.root, path)):
        raise _changed(path)
    return replace(change, before=before)


def _with_copy(write: Write, batch: Batch, path: bytes, version: Version, name: str) -> Version:
    reserve = write.reserve
    if version.size > reserve.settings.reserve_file_bytes:
        return reserve.holds.keep_for_good(name, path, version)
    folder, local = os.path.split(path) if is_outside(path) else (reserve.root, path)
    job = Job(local, version.size, is_forced=True, is_likely_known=True)
    [outcome] = read_files(folder, [job], batch, store=True, limit=version.size, progress=lambda *_: None)
    if not outcome.oid or version.oid not in ("", outcome.oid):
        raise _changed(path)
    return replace(version, oid=outcome.oid)


def _changed(path: bytes) -> StalePlanError:
    message = Message("changed-just-now", "{path} changed just now, so nothing was restored.", path=path)
    return StalePlanError(message, "Try again.")
