"""What a restore does to conversations: which one it archives, and which one it revives."""

from __future__ import annotations

from dataclasses import replace

from .._errors import NotFoundError
from .._log.log import Log
from .._message import Message
from .._model.restores import Restore
from .._queries.sessions import SEE_LIST, named_session
from .._sessions.records import RESCUE, Record, Session
from .._sessions.revivals import Revival, rescue_that_made, revival_by_reversing


def as_revert(log: Log, request: Restore) -> Restore:
    """`unfork` is the revert of whichever restore made the session."""
    fork = named_session(log, request.session or "")
    original, rescue = log.readable_session(fork.parent), rescue_that_made(log, fork)
    request = replace(request, action="revert", revive=True)
    if not rescue and not fork.without_files:
        message = Message("not-made-by-rewind", "No rewind made session {session}.", session=fork.id)
        raise NotFoundError(message, "Revert a rescue checkpoint from `rewind list --project`.")
    if rescue and revival_by_reversing(log, rescue):
        return replace(request, checkpoint=rescue.id)
    if rescue or not original or not original.archived:
        raise already_taken_back()
    return replace(request, checkpoint=fork.fork_point, files=False)


def already_taken_back() -> NotFoundError:
    message = Message("already-taken-back", "That rewind has been taken back already.")
    return NotFoundError(message, SEE_LIST)


def revival_for(log: Log, request: Restore, target: Record, session: Session | None) -> Revival | None:
    is_selection = bool(request.paths or request.hunks)
    if request.action not in ("revert", "redo") or (is_selection and not request.revive):
        return None
    if target.kind == RESCUE:
        return revival_by_reversing(log, target)
    original = log.readable_session(session.parent) if session and not request.files else None
    return Revival(original, session, None) if original and session else None
