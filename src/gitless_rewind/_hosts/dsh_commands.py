"""/rewind and /diff, as text for dsh's chat."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from .._errors import ConflictError, InvalidInputError, NotFoundError, RewindError
from .._model import ConversationForker, Plan, Restore, as_json
from .._state.entries import explain
from .._text import counted, one_line, printable
from .._workspace import Workspace

NOT_RECORDED = "This message is from before recording began, or its snapshot failed, so it has no checkpoint."
_USAGE = "Use /rewind list, or /rewind <seq|messageId> [rewind|list-files|dry-run]."
_MOST_ROWS = 200


def run_command(
    workspace: Workspace, request: dict[str, Any], fork_with: ConversationForker
) -> dict[str, Any]:
    session, words = request["session"], request["input"].split()
    try:
        if request["name"] == "diff":
            return {"kind": "success", "text": _diff(workspace, session, words)}
        if [word.lower() for word in words] in ([], ["list"]):
            return {"kind": "success", "text": _list(workspace, session, request["messages"])}
        return _rewind(workspace, session, words, request["messages"], fork_with)
    except ConflictError as error:
        lines = [
            error.message,
            *_plan_rows(error.plan),
            "Use the message's rewind button to skip or overwrite them.",
        ]
        return {"kind": "error", "text": "\n".join(lines)}
    except RewindError as error:
        return {"kind": "error", "text": printable(str(error))}


def _recorded(workspace: Workspace, session: str) -> set[str | None]:
    with suppress(NotFoundError):
        return {
            row.message_id for row in workspace.timeline(session).records if row.kind == "turn" and row.tree
        }
    return set()


def _list(workspace: Workspace, session: str, messages: list[dict[str, Any]]) -> str:
    recorded = _recorded(workspace, session)
    rows = [
        f"seq {message['seq']}  turn {message['turn']}  "
        f"{'checkpoint' if message['id'] in recorded else 'no checkpoint' if message['opens'] else 'mid-turn'}  "
        f"{one_line(message['text'], 60)}"
        for message in messages
    ]
    return "\n".join(
        [f"{counted(len(rows), 'message')}. Rewind to one with /rewind SEQ.", *rows[-_MOST_ROWS:]]
    )


def _rewind(
    workspace: Workspace,
    session: str,
    words: list[str],
    messages: list[dict[str, Any]],
    fork_with: ConversationForker,
) -> dict[str, Any]:
    mode = words[1].lower() if len(words) > 1 else "rewind"
    if len(words) > 2 or mode not in ("rewind", "list-files", "dry-run"):
        raise InvalidInputError("That is not understood.", _USAGE)
    message = next((row for row in messages if words[0] in (str(row["seq"]), row["id"])), None)
    if not message:
        raise NotFoundError(
            f"{one_line(words[0])} is not one of your messages in this session.",
            "Give a seq from /rewind list, not a turn number.",
        )
    if not message["opens"]:
        opening = next(row["seq"] for row in messages if row["turn"] == message["turn"])
        raise InvalidInputError(
            "That message was sent in the middle of a turn, and does not open one.",
            f"Its turn opens at seq {opening}.",
        )
    if message["id"] not in _recorded(workspace, session):
        raise NotFoundError(NOT_RECORDED)
    wanted = Restore(checkpoint=f"msg:{message['id']}", session=session, fork=True)
    if mode == "rewind":
        plan = workspace.restore(wanted, fork_with=fork_with)
        heading = f"Rewound to before turn {message['turn']}. The new session is {plan.session}."
        return {"kind": "success", "text": "\n".join([heading, *_plan_rows(plan)]), "plan": as_json(plan)}
    plan = workspace.preview(wanted)
    heading = f"A rewind to before turn {message['turn']} would make {counted(len(plan.changes), 'change')}"
    heading += (
        "."
        if mode == "list-files"
        else f", then fork with this in the input box: {one_line(plan.prompt or '')}"
    )
    if plan.blocked:
        heading = f"A rewind to before turn {message['turn']} would stop at {counted(len(plan.conflicts), 'conflict')}."
    return {"kind": "success", "text": "\n".join([heading, *_plan_rows(plan)])}


def _plan_rows(plan: Plan) -> list[str]:
    rows = [f"conflict {printable(row.path)} ({row.reason})" for row in plan.conflicts]
    rows += [f"{row.action} {printable(row.path)}" for row in plan.changes]
    rows += [f"kept {printable(row.path)} ({explain(row.reason)})" for row in plan.kept]
    return [*map(printable, plan.warnings), *_cut(rows)]


def _diff(workspace: Workspace, session: str, words: list[str]) -> str:
    is_project, ends = "--project" in words, [word for word in words if word != "--project"]
    if len(ends) > 2:
        raise InvalidInputError("That is not understood.", "Use /diff [FROM [TO]], or /diff --project.")
    known = session if _recorded(workspace, session) else None
    timeline = workspace.timeline(known, project=is_project, limit=_MOST_ROWS)
    if is_project and not ends:
        rows = [
            f"branch {_short(row.session)}{f' from {_short(row.parent)}' if row.parent else ''}"
            f"{' (current)' * row.current}{' (archived)' * row.archived}{' (side branch)' * row.side}: "
            f"{one_line(row.title, 50)}"
            for row in timeline.branches
        ]
        rows += [
            f"{row.id}  {_short(row.session)}  {row.kind} {row.turn or ''}  {one_line(row.label, 50)}"
            for row in timeline.records
            if row.kind not in ("step", "end")
        ]
        return "\n".join(
            [
                f"{counted(len(timeline.branches), 'session')}. Compare two with /diff FROM TO.",
                *rows,
            ]
        )
    turns = [row.id for row in timeline.records if row.kind == "turn"]
    if not ends and not (known and turns):
        raise NotFoundError("This session has no recorded turn yet.", "Try /diff --project.")
    old, new = (*(ends or turns[-1:]), None)[:2]
    diff = workspace.diff(old or "", new, session=known, count_lines=True)
    rows = [
        f"{row.status} {printable(row.path)}  {'binary' if row.binary else f'+{row.added} -{row.removed}'}"
        for row in diff.files
    ]
    return "\n".join(
        [f"{diff.from_} to {diff.to or 'the workspace'}: {counted(len(rows), 'file')} changed.", *_cut(rows)]
    )


def _short(session: str) -> str:
    return one_line(session.removeprefix("session-")[:8])


def _cut(rows: list[str]) -> list[str]:
    return rows[:_MOST_ROWS] + [f"… and {len(rows) - _MOST_ROWS:,} more"] * (len(rows) > _MOST_ROWS)
