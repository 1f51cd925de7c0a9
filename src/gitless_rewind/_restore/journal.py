"""Saving all that a restore will touch, before it touches anything."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from .._errors import DamagedStoreError, StalePlanError
from .._message import Message
from .._recording.reserving import Reserving
from .._sessions import checkpoints
from .._sessions.records import FOLDER_GONE, MANUAL, RESCUE, TURN, WORKSPACE, Record, Restored
from .._state.entries import State
from .._state.view import Difference
from .._transactions.write import Write
from .intent import Intent
from .planner import Draft
from .reserve_journal import write_reserve_journal


class Links(NamedTuple):
    """What ties together the journals of a restore in several workspaces."""

    checkpoint: str = ""
    home: bytes = b""
    places: tuple[bytes, ...] = ()


def open_journal(write: Write, draft: Draft, links: Links, *, some_paths: bool) -> Record:
    """Commit a rescue checkpoint that holds the states before and after. Their difference is the journal."""
    intent, edits = draft.intent, draft.edits
    _keep_only_merges(write, edits)
    was_gone = write.is_folder_gone()
    os.makedirs(write.store.root, exist_ok=True)
    forced = frozenset(edit.path for edit in edits)
    snapshot = write.snapshot(forced=forced, has_limits=False, look_again=was_gone or not edits)
    _check_unchanged(write, snapshot.state, edits)
    reserving = Reserving(write)
    if draft.seen:
        reserving.look(draft.seen)
    rescue = checkpoints.draft(write.log, intent.session, RESCUE, write.observe(snapshot), _label(intent))
    rescue.id = links.checkpoint or rescue.id
    if was_gone:
        rescue.folder_id = FOLDER_GONE
    outcome = write.states.edit(snapshot.state, {edit.path: edit.after for edit in edits})
    request = intent.request
    rescue.restored = Restored(
        request.action,
        intent.target.id,
        intent.scope,
        outcome.tree,
        outcome.meta,
        by_hand=intent.target.kind == MANUAL and not request.session and intent.scope == WORKSPACE,
        forced=request.force and bool(draft.plan.conflicts),
        running_turn=intent.claim.running_turn,
        some_paths=some_paths,
        with_background=intent.claim.with_background,
        places=list(links.places),
        home=links.home,
        partial=sorted(draft.partial),
    )
    checkpoints.add(write.log, rescue, intent.session, time.time())
    reserving.record([rescue], time.monotonic() + write.store.settings.hook_timeout / 2)
    write_reserve_journal(write, draft, rescue)
    write.log.head.journal = rescue.id
    write.commit()
    return rescue


def _keep_only_merges(write: Write, edits: list[Difference]) -> None:
    """Drop what planning made, and check that all that will be written reads back."""
    batch = write.batch
    needed = {edit.after.oid: edit.path for edit in edits if edit.after and edit.after.oid}
    batch.unsaved = {oid: value for oid, value in batch.unsaved.items() if oid in needed}
    batch.in_workspace = {}
    rescued = {
        edit.before.oid for edit in edits if edit.before
    }  # a file that moves may not be stored until then
    for number, (oid, path) in enumerate(needed.items()):
        write.listener.progress("Checking", number, len(needed))
        if oid not in batch.unsaved and oid not in rescued and not batch.objects.is_sound(oid):
            template = "The stored copy of {path} is missing or corrupt, so nothing was changed."
            raise DamagedStoreError(Message("copy-damaged", template, path=path))


def _check_unchanged(write: Write, now: State, edits: list[Difference]) -> None:
    if changed := [edit.path for edit in edits if write.states.entry(now, edit.path) != edit.before]:
        write.scanner.distrust(changed)
        write.scanner.save()
        message = Message(
            "changed-just-now", "{path} changed just now, so nothing was restored.", path=changed[0]
        )
        raise StalePlanError(message, "Try again.")


def _label(intent: Intent) -> str:
    action, target = intent.request.action, intent.target
    if action in ("redo", "undelete"):
        return f"before {action}"
    what = f"turn {target.turn}" if target.kind == TURN else target.id
    return f"before restore to {what}" if action == "restore" else f"before {action} of {what}"
