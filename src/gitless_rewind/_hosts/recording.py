"""Turning a host's events into checkpoints."""

from __future__ import annotations

import os
from dataclasses import replace

from .._debug import suppress
from .._errors import NotFoundError
from .._workspace import Workspace
from .base import HostEvent


def record(workspace: Workspace, host: str, event: HostEvent, sent: float) -> None:
    """`sent` is when the host called the hook."""
    # Past the deadline the agent is already at work, so a snapshot "before" it would be a false one.
    deadline = sent + workspace.settings.hook_timeout
    session = event.session
    message_id = event.message_id
    info = replace(event.info, host=host)
    if event.kind == "describe":
        workspace.describe_session(session, info)
    elif event.kind in ("begin", "continue"):
        workspace.begin_turn(
            session,
            event.prompt,
            message_id=message_id,
            steps=True,
            number=event.number,
            pid=event.pid,
            details=event.details,
            info=info,
            deadline=deadline,
            continues=event.kind == "continue",
        )
    elif event.kind in ("before", "after"):
        is_after = event.kind == "after"
        workspace.step(
            session,
            event.paths,
            tool=event.tool,
            after=is_after,
            call=event.call,
            message_id=message_id,
            steps=True,
            info=info,
            deadline=None if is_after else deadline,
            sent=sent,
            late=event.is_late,
            only_paths=bool(event.paths),
            ran_since=None if event.tool_seconds is None else sent - event.tool_seconds,
        )
    elif event.kind == "ask":
        if session in workspace.open_turns():
            workspace.await_approval(session, event.tool)
    elif event.kind == "end" or session in workspace.open_turns():
        with suppress(NotFoundError):  # the hooks were installed in the middle of this turn
            workspace.end_turn(
                session,
                message_id=message_id,
                in_background=event.in_background,
                info=info,
                late=event.is_late,
                sent=sent,
                interrupted=event.is_interrupted,
            )


def seen_path(ledger: str, host: str) -> str:
    """Its mtime is when the host's hook last ran."""
    return os.path.join(ledger, f"last-hook-{host}")


def note_seen(ledger: str, host: str) -> None:
    with suppress(OSError):
        os.makedirs(ledger, 0o700, exist_ok=True)
        with open(seen_path(ledger, host), "ab"):
            os.utime(seen_path(ledger, host))
