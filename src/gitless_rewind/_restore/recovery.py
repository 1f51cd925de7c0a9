"""Rolling back a restore that failed, or whose process was killed."""

from __future__ import annotations

import os
import stat
import time
from contextlib import suppress
from functools import partial

from .._sessions.records import RESCUE, Record, Session
from .._paths import split, with_parents
from .._state.entries import Entry, has_content, is_folder
from .._state.view import Difference
from .._text import counted
from .._transactions.view import View
from .apply import NEW_FOLDER_MODE, Applier, is_disk_fault, staging_prefix
from .guard import Guard, is_same


def workspace_guard(transaction: View) -> Guard:
    store = transaction.store
    return Guard(os.fsencode(store.root), store.settings.ledger, store.objects.algorithm)


def recover(transaction: View) -> None:
    """Days may have passed, so what is there now is saved first."""
    log = transaction.log
    rescue = log.find(log.head.journal)
    if not rescue or not rescue.restored:
        log.head.journal = ""
        transaction.commit()
        return
    transaction.check_workspace()
    with workspace_guard(transaction) as guard:
        steps = _journal_steps(transaction, rescue)
        _remove_staged_files(guard, rescue, steps)
    snapshot = transaction.scan(store=True, forced=frozenset(step.path for step in steps), has_limits=False)
    session = log.session(rescue.session) or Session(rescue.session, rescue.session)
    record = transaction.draft(session, RESCUE, snapshot, "before rolling back an interrupted restore")
    record.transient = True
    transaction.add(record, session)
    transaction.commit()
    left = _undo_steps(transaction, rescue, steps, record)
    text = (
        f"An interrupted restore was rolled back. Checkpoint {record.id} holds the files as they were found."
    )
    if left:
        text += f" {counted(left, 'path')} changed since, or could not be written, and stayed as found."
    log.head.notice, log.head.notice_time = text, time.time()
    _close(transaction, rescue)
    transaction.listener.notice(text)


def roll_back(transaction: View, rescue: Record) -> None:
    _undo_steps(transaction, rescue, _journal_steps(transaction, rescue), None)
    _close(transaction, rescue)


def _journal_steps(transaction: View, rescue: Record) -> list[Difference]:
    steps = list(transaction.states.differences(rescue.state, rescue.outcome))
    # A read-only folder above a step may have been left writable.
    for path in with_parents(split(step.path)[0] for step in steps) - {b"", *(step.path for step in steps)}:
        entry = transaction.states.entry(rescue.state, path)
        if entry and entry.mode & stat.S_IRWXU != stat.S_IRWXU:
            steps.append(Difference(path, entry, entry))
    return steps


def _remove_staged_files(guard: Guard, rescue: Record, steps: list[Difference]) -> None:
    for path in sorted(with_parents(split(step.path)[0] for step in steps)):
        with suppress(OSError):
            if guard.has_folder(path):
                folder = guard.folder(path)
                for name in os.listdir(folder.path):
                    if name.startswith(staging_prefix(rescue.id)):
                        folder.remove_file(name)


def _undo_steps(
    transaction: View, rescue: Record, steps: list[Difference], saved: Record | None
) -> int:
    """Gives the number of paths that had to be left as they are."""
    back, left = [], 0
    with workspace_guard(transaction) as guard:
        for path, before, after in steps:
            try:
                found = guard.observe(path)
            except OSError as error:
                if is_disk_fault(error):
                    raise
                left += 1
                continue
            if is_same(found, before):
                continue
            is_saved = (
                not saved
                or not has_content(found)
                or is_same(found, transaction.states.entry(saved.state, path))
            )
            is_readable = not before or not before.oid or transaction.store.objects.is_sound(before.oid)
            if _was_left_by_restore(found, before, after) and is_saved and is_readable:
                back.append(Difference(path, found, before))
            else:
                left += 1
        progress = partial(transaction.listener.progress, "Rolling back")
        applier = Applier(guard, transaction.batch, back, rescue.id + "-back", progress, is_lenient=True)
        # Staged files were removed from these, and an earlier rollback may have been killed before its flush.
        applier.run(also_flush=_touched_folders(steps))
    return left + len(applier.passed_over & {step.path for step in back})


def _touched_folders(steps: list[Difference]) -> set[bytes]:
    parents = {split(step.path)[0] for step in steps}
    return parents | {step.path for step in steps if is_folder(step.before)}


def _was_left_by_restore(found: Entry | None, before: Entry | None, after: Entry | None) -> bool:
    if found and is_folder(found):
        modes = [entry.mode for entry in (before, after) if entry and is_folder(entry)]
        halfway = [NEW_FOLDER_MODE, NEW_FOLDER_MODE | stat.S_ISGID, *(mode | stat.S_IRWXU for mode in modes)]
        return bool(modes) and found.mode in modes + halfway
    if not found:
        return not after or is_folder(before) != is_folder(after)
    return is_same(found, after)


def _close(transaction: View, rescue: Record) -> None:
    rescue.restored = None
    transaction.log.put(rescue)
    transaction.log.head.journal = ""
    transaction.commit()
