"""/rewind and /diff, as text for dsh's chat."""

from __future__ import annotations

from collections import Counter
from typing import Any

from .._debug import suppress
from .._errors import AmbiguousError, ConflictError, InvalidInputError, NotFoundError, RewindError
from .._message import Message
from .._model.diffs import FileChange
from .._model.documents import as_json
from .._model.forks import ConversationForker
from .._model.plans import Plan
from .._model.restores import Restore
from .._model.timelines import Branch, Timeline
from .._state.entries import explain
from .._text import counted, one_line, printable
from .._workspace import Workspace

NOT_RECORDED = Message(
    "not-recorded",
    "This message is from before recording began, or its snapshot failed, so it has no checkpoint.",
)
_NOT_UNDERSTOOD = Message("chat-command-not-understood", "That is not understood.")
_USAGE = "Use /rewind list, /rewind undo, or /rewind <turn:N|seq:N|messageId> [rewind|list-files|dry-run]."
_WAY_BACK = 'To take it back, press "Undo this rewind" above, or send /rewind undo.'
_MOST_ROWS = 200


def run_command(
    workspace: Workspace, request: dict[str, Any], fork_with: ConversationForker
) -> dict[str, Any]:
    session = request["session"]
    words = request["input"].split()
    is_undo = [word.lower() for word in words] == ["undo"]
    try:
        if request["name"] == "diff":
            return {"kind": "success", "text": _diff(workspace, session, words)}
        if [word.lower() for word in words] in ([], ["list"]):
            return {"kind": "success", "text": _list(workspace, session, request["messages"])}
        if is_undo:
            return _undo(workspace, session)
        return _rewind(workspace, session, words, request["messages"], fork_with)
    except ConflictError as error:
        button = '"Undo this rewind"' if is_undo else "the message's rewind button"
        lines = [error.message, *_plan_rows(error.plan), f"Use {button} to skip or overwrite them."]
        return {"kind": "error", "text": "\n".join(lines), "error": as_json(error)}
    except RewindError as error:
        return {"kind": "error", "text": printable(str(error)), "error": as_json(error)}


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
        f"{_state_of(message, recorded)}  "
        f"{one_line(message['text'], 60)}"
        for message in messages
    ]
    return "\n".join(
        [
            f"{counted(len(rows), 'message')}. Rewind to one with /rewind turn:N or /rewind seq:N.",
            *rows[-_MOST_ROWS:],
        ]
    )


def _state_of(message: dict[str, Any], recorded: set[str | None]) -> str:
    if message["id"] in recorded:
        return "checkpoint"
    return "no checkpoint" if message["opens"] else "mid-turn"


def _rewind(
    workspace: Workspace,
    session: str,
    words: list[str],
    messages: list[dict[str, Any]],
    fork_with: ConversationForker,
) -> dict[str, Any]:
    mode = words[1].lower() if len(words) > 1 else "rewind"
    if len(words) > 2 or mode not in ("rewind", "list-files", "dry-run"):
        raise InvalidInputError(_NOT_UNDERSTOOD, _USAGE)
    message = _message_named(words[0], messages)
    if not message["opens"]:
        opening = next(row["seq"] for row in messages if row["turn"] == message["turn"])
        raise InvalidInputError(
            Message(
                "message-mid-turn",
                "That message was sent in the middle of a turn, and does not open one.",
                opening=opening,
            ),
            f"Its turn opens at seq {opening}.",
        )
    if message["id"] not in _recorded(workspace, session):
        raise NotFoundError(NOT_RECORDED)
    wanted = Restore(checkpoint=f"msg:{message['id']}", session=session, fork=True)
    if mode == "rewind":
        plan = workspace.restore(wanted, fork_with=fork_with)
        outcome = "Rewound" if plan.complete else "Partly rewound"
        heading = f"{outcome} to before turn {message['turn']}."
        original = "The original conversation is archived. " if plan.archived else ""
        return _done(plan, heading, f"The new session is {plan.session}.", original + _WAY_BACK)
    plan = workspace.preview(wanted)
    heading = f"A rewind to before turn {message['turn']} would "
    changes = counted(len(plan.changes), "change")
    if plan.blocked:
        heading += f"stop at {counted(len(plan.conflicts), 'conflict')}."
    elif mode == "list-files":
        heading += f"make {changes}."
    else:
        heading += f"make {changes}, then fork with this in the input box: {one_line(plan.prompt or '')}"
    return {"kind": "success", "text": "\n".join([heading, *_plan_rows(plan)])}


def _message_named(word: str, messages: list[dict[str, Any]]) -> dict[str, Any]:
    """A bare number is a seq, but is never taken for one while it is also another message's turn."""
    kind, _, number = word.lower().rpartition(":")
    number = number.lstrip("0")
    by_seq = next((row for row in messages if str(row["seq"]) == number), None)
    by_turn = next((row for row in messages if str(row["turn"]) == number), None)
    if not kind and by_seq and by_turn and by_seq is not by_turn:
        template = "{number} is both a turn and the seq of a message in turn {turn}, so nothing was changed."
        raise AmbiguousError(
            Message("seq-or-turn", template, number=int(number), turn=by_seq["turn"]),
            f"Send /rewind turn:{number} for '{one_line(by_turn['text'], 40)}', "
            f"or /rewind seq:{number} for '{one_line(by_seq['text'], 40)}'.",
            (f"turn:{number}", f"seq:{number}"),
        )
    by_id = next((row for row in messages if row["id"] == word), None)
    if found := by_id or {"": by_seq, "seq": by_seq, "turn": by_turn}.get(kind):
        return found
    raise NotFoundError(
        Message("unknown-chat-message", "{given} is not one of your messages in this session.", given=word),
        f"For turn {number}, send /rewind turn:{number}." if by_turn else "See /rewind list.",
    )


def _undo(workspace: Workspace, session: str) -> dict[str, Any]:
    plan = workspace.restore(Restore(action="unfork", session=session))
    heading = "The rewind is undone." if plan.complete else "The rewind is partly undone."
    return _done(plan, heading, f"The conversation goes on in {plan.revived}.", "")


def _done(plan: Plan, heading: str, where_to: str, advice: str) -> dict[str, Any]:
    """`text` stays in the chat that is left, and `report` goes to the one that opens."""
    rows = _plan_rows(plan)
    return {
        "kind": "success",
        "text": "\n".join([f"{heading} {where_to}", *rows]),
        "report": "\n".join([f"{heading} {advice}".rstrip(), *rows]),
        "plan": as_json(plan),
    }


def _plan_rows(plan: Plan) -> list[str]:
    rows = [f"conflict {printable(row.path)} ({row.reason})" for row in plan.conflicts]
    rows += [
        f"gone, with no copy: {printable(row.path)} ({explain(row.reason)})" for row in plan.unrestorable
    ]
    rows += [f"kept {printable(row.path)} ({explain(row.reason)})" for row in plan.kept]
    rows += [f"left {printable(row.path)} ({row.reason} by someone else)" for row in plan.left]
    offers = [
        f"{printable(offer.description)} To reverse that too: rewind restore {plan.checkpoint} --also {offer.kind}"
        for offer in plan.offers
    ]
    changes = [f"{row.action} {printable(row.path)}" for row in plan.changes]
    # What was not reversed goes first, where a long list of changes cannot hide it.
    return [*map(printable, plan.warnings), *offers, *_cut(rows), *_cut(changes)]


def _diff(workspace: Workspace, session: str, words: list[str]) -> str:
    is_project = "--project" in words
    ends = [word for word in words if word != "--project"]
    if len(ends) > 2:
        raise InvalidInputError(_NOT_UNDERSTOOD, "Use /diff [FROM [TO]], or /diff --project.")
    known = session if _recorded(workspace, session) else None
    timeline = workspace.timeline(known, project=is_project or bool(ends), limit=_MOST_ROWS)
    if is_project and not ends:
        return _project_overview(timeline)
    if not ends:
        turns = [row.id for row in timeline.records if row.kind == "turn"]
        if not known or not turns:
            message = Message("no-recorded-turn", "This session has no recorded turn yet.")
            raise NotFoundError(message, "Try /diff --project.")
        ends = [turns[-1]]
    else:
        sessions = {short: f"session:{whole}" for whole, short in _short_ids(timeline).items()}
        ends = [sessions.get(end, end) for end in ends]
    new = ends[1] if len(ends) == 2 else None
    diff = workspace.diff(ends[0], new, session=known, count_lines=True)
    rows = [_file_row(file) for file in diff.files]
    heading = f"{diff.from_} to {diff.to or 'the workspace'}: {counted(len(rows), 'file')} changed."
    return "\n".join([heading, *_cut(rows)])


def _file_row(file: FileChange) -> str:
    size = "binary" if file.binary else f"+{file.added} -{file.removed}"
    old_name = f"{printable(file.old_path)} to " if file.old_path else ""
    return f"{file.status} {old_name}{printable(file.path)}  {size}"


def _project_overview(timeline: Timeline) -> str:
    rows = [
        f"{counted(len(timeline.branches), 'session')}. Compare two sessions or checkpoints with /diff FROM TO."
    ]
    short = _short_ids(timeline)
    rows += [_branch_row(branch, short) for branch in timeline.branches]
    rows += [
        f"{row.id}  {short.get(row.session, '')}  {row.kind} {row.turn or ''}  {one_line(row.label, 50)}"
        for row in timeline.records
        if row.kind not in ("step", "end")
    ]
    return "\n".join(rows)


def _branch_row(branch: Branch, short: dict[str, str]) -> str:
    row = f"branch {short[branch.session]}"
    if branch.parent:
        row += f" from {short.get(branch.parent) or one_line(branch.parent)}"
    if branch.current:
        row += " (current)"
    if branch.archived:
        row += " (archived)"
    if branch.side:
        row += " (side branch)"
    return f"{row}: {one_line(branch.title, 50)}"


def _short_ids(timeline: Timeline) -> dict[str, str]:
    """By each session's id. An id stays whole if it is short already, or starts like another."""
    starts = {branch.session: branch.session.removeprefix("session-")[:8] for branch in timeline.branches}
    uses = Counter(starts.values())
    return {
        session: one_line(start if uses[start] == 1 and len(start) == 8 else session)
        for session, start in starts.items()
    }


def _cut(rows: list[str]) -> list[str]:
    if len(rows) <= _MOST_ROWS:
        return rows
    return [*rows[:_MOST_ROWS], f"… and {len(rows) - _MOST_ROWS:,} more"]
