"""Rolling back a restore that failed, or whose process was killed."""

from __future__ import annotations

import os
import stat
import time
from contextlib import closing
from functools import partial

import msgspec

from .._debug import debug, suppress
from .._errors import DamagedStoreError, StalePlanError
from .._log.log import Log, log_root
from .._message import Message
from .._paths import split, with_parents
from .._sessions import checkpoints
from .._sessions.records import RESCUE, Record, Session
from .._state.entries import Entry, has_content, is_folder, is_unknown
from .._state.view import Difference
from .._store.batch import Batch
from .._store.store import Store
from .._system.files import NEW_FOLDER_MODE, is_disk_fault
from .._text import counted
from .._transactions.view import View
from .._transactions.write import Write
from .apply import staging_prefix
from .guard import Guard, is_same
from .reserve_journal import journal_changes
from .sites import Site, sites


def recover(write: Write) -> None:
    """Days may have passed, so what is there now is saved first."""
    log = write.log
    rescue = log.find(log.head.journal)
    if rescue and rescue.restored:
        write.places_to_recover = [*rescue.restored.places, rescue.restored.home]
    if not rescue or not rescue.restored or _was_done_elsewhere(write, rescue):
        log.head.journal = ""
        write.commit()
        if rescue:
            finish_in_git(write, rescue)
        return
    write.check_workspace()
    edits = _journal_edits(write, rescue)
    try:
        uncovered = journal_changes(write, rescue)
    except DamagedStoreError as error:  # or it would block every snapshot
        write.listener.notice(error.message)
        uncovered = []
    places = sites(write, edits, uncovered)
    for site in places:
        with suppress(FileNotFoundError, NotADirectoryError, StalePlanError), site.guard() as guard:
            _remove_staged_files(guard, rescue, site.edits)
    saved = _save_as_found(write, rescue, edits)
    notice = _rollback_notice(saved, _reverse_all(write, rescue, places, saved))
    log.head.notice = str(notice)
    log.head.notice_time = time.time()
    _close(write, rescue)
    write.listener.notice(notice)


def roll_back(write: Write, rescue: Record) -> None:
    places = sites(write, _journal_edits(write, rescue), journal_changes(write, rescue))
    _reverse_all(write, rescue, places, None)
    _close(write, rescue)


def finish_in_git(write: Write, rescue: Record) -> None:
    if rescue.restored and rescue.restored.with_git:
        try:
            write.reserve.keeper(write.log).finish(rescue.id)
        except OSError as error:
            debug("left to the next writer: %r", error)
            write.leave_unsealed()


def _was_done_elsewhere(view: View, rescue: Record) -> bool:
    """For a restore in several workspaces, the log of the session's own one says whether it was done."""
    if not rescue.restored or not rescue.restored.home:
        return False
    home = Store(view.store.settings, os.fsdecode(rescue.restored.home))
    with closing(home.objects):
        home.refresh()
        log = Log(Batch(home.objects), log_root(home.refs))
        twin = log.find(rescue.id)
        return twin is not None and twin.restored is not None and log.head.journal != rescue.id


def _save_as_found(write: Write, rescue: Record, edits: list[Difference]) -> Record:
    seen = write.observe(write.snapshot(forced=frozenset(edit.path for edit in edits), has_limits=False))
    session = write.log.session(rescue.session) or Session(rescue.session, rescue.session)
    record = checkpoints.draft(write.log, session, RESCUE, seen, "before rolling back an interrupted restore")
    record.transient = True
    checkpoints.add(write.log, record, session, seen.time)
    write.commit()
    return record


def _rollback_notice(saved: Record, left: int) -> Message:
    template = (
        "An interrupted restore was rolled back. Checkpoint {checkpoint} holds the files as they were found."
    )
    if left:
        template += " {paths} changed since, or could not be written, and stayed as found."
    return Message("rolled-back", template, checkpoint=saved.id, paths=counted(left, "path"), count=left)


def _journal_edits(view: View, rescue: Record) -> list[Difference]:
    differences = view.states.differences(rescue.state, rescue.outcome)
    edits = [edit for edit in differences if not is_unknown(edit.before)]  # the reserve has the others
    # A read-only folder above an edit may have been left writable.
    for path in with_parents(split(edit.path)[0] for edit in edits) - {b"", *(edit.path for edit in edits)}:
        entry = view.states.entry(rescue.state, path)
        if entry and entry.mode & stat.S_IRWXU != stat.S_IRWXU:
            edits.append(Difference(path, entry, entry))
    return edits


def _remove_staged_files(guard: Guard, rescue: Record, edits: list[Difference]) -> None:
    for path in sorted(with_parents(split(edit.path)[0] for edit in edits)):
        with suppress(OSError):
            if guard.has_folder(path):
                folder = guard.folder(path)
                for name in os.listdir(folder.path):
                    if name.startswith(staging_prefix(rescue.id)):
                        folder.remove_file(name)


def _reverse_all(write: Write, rescue: Record, places: list[Site], saved: Record | None) -> int:
    """Gives the number of paths that had to be left as they are."""
    if rescue.restored and rescue.restored.with_git:
        keeper = write.reserve.keeper(write.log)
        keeper.roll_back(rescue.id)
        # Under a key of its own, or the next checkpoint would take the rollback for a session's work.
        keeper.record(rescue.id + "-", [b""], write.store.settings.reserve_bytes, time.monotonic())
    workspace, *outside = places
    left = 0
    for site in outside:
        try:
            left += _reverse_edits(write, rescue, site, None)
        except (FileNotFoundError, NotADirectoryError, PermissionError, StalePlanError):
            left += len(site.edits)  # its folder has gone since
    return left + _reverse_edits(write, rescue, workspace, saved)


def _reverse_edits(write: Write, rescue: Record, site: Site, saved: Record | None) -> int:
    edits, back, left = site.edits, [], 0
    with site.guard() as guard:
        for edit in edits:
            try:
                found = guard.observe(edit.path)
            except OSError as error:
                if is_disk_fault(error):
                    raise
                debug("not rolled back: %r", error)
                left += 1
                continue
            if is_same(found, edit.before):
                continue
            if _can_go_back(write, site, edit, found, None if edit.path in site.uncovered else saved):
                back.append(Difference(edit.path, found, edit.before))
            else:
                left += 1
        progress = partial(write.listener.progress, "Rolling back")
        applier = site.applier(guard, back, rescue.id + "-back", progress, is_lenient=True)
        # Staged files were removed from these, and an earlier rollback may have been killed before its flush.
        applier.run(also_flush=_touched_folders(edits))
    return left + len(applier.passed_over & {edit.path for edit in back})


def _can_go_back(view: View, site: Site, edit: Difference, found: Entry | None, saved: Record | None) -> bool:
    if saved and has_content(found) and not is_same(found, view.states.entry(saved.state, edit.path)):
        return False  # there is no copy of it
    if edit.before and edit.before.oid and not site.is_sound(edit.before.oid):
        return False
    return _was_left_by_restore(found, edit.before, edit.after)


def _touched_folders(edits: list[Difference]) -> set[bytes]:
    parents = {split(edit.path)[0] for edit in edits}
    return parents | {edit.path for edit in edits if is_folder(edit.before)}


def _was_left_by_restore(found: Entry | None, before: Entry | None, after: Entry | None) -> bool:
    if not found:
        return not after or is_folder(before) != is_folder(after)
    if not is_folder(found):
        return is_same(found, after)
    modes = [entry.mode for entry in (before, after) if entry and is_folder(entry)]
    halfway = [NEW_FOLDER_MODE, NEW_FOLDER_MODE | stat.S_ISGID, *(mode | stat.S_IRWXU for mode in modes)]
    return bool(modes) and found.mode in modes + halfway


def _close(write: Write, rescue: Record) -> None:
    opened = msgspec.structs.replace(rescue)
    rescue.restored = None
    write.log.put(rescue)
    write.log.head.journal = ""
    write.commit()
    finish_in_git(write, opened)
