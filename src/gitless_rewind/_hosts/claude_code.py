"""Claude Code."""

from __future__ import annotations

import json
import os
import uuid
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from .._model import Conversation, ForkPoint, SessionInfo
from .._system.files import read_file, write_new
from .base import Environ, HostEvent, Payload, Setup, text
from .command_hooks import CommandHookHost
from .forking import cannot_fork, check_point, json_lines

_PATH_ARGUMENTS = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}
_LONGEST_PREFILL = 2000


class ClaudeCode(CommandHookHost):
    name, program = "claude-code", "claude"
    hook_events = (
        "UserPromptSubmit",
        "PreToolUse",
        "PermissionRequest",
        "PostToolUse",
        "PostToolUseFailure",
        "Stop",
        "StopFailure",
        "Interrupt",
        "SessionEnd",
    )
    # A subagent's own tools are reported one by one.
    passive_tools = (
        "Read",
        "Glob",
        "Grep",
        "WebFetch",
        "WebSearch",
        "Agent",
        "Task",
        "TodoWrite",
        "AskUserQuestion",
        "ExitPlanMode",
    )
    off_switch = (("disableAllHooks",), True)

    def settings_file(self, setup: Setup) -> str:
        if setup.project:  # the local file, since the command holds a path on this machine
            return os.path.join(setup.project, ".claude", "settings.local.json")
        return os.path.join(setup.folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json")

    def events(self, payload: Payload, environ: Environ) -> list[HostEvent]:
        name, tool = text(payload, "hook_event_name", required=True), text(payload, "tool_name")
        if name not in self.hook_events or tool in self.passive_tools:
            return []
        # `cwd` follows the agent's `cd`.
        folder = environ.get("CLAUDE_PROJECT_DIR") or text(payload, "cwd", required=True)
        turn = "" if payload.get("agent_id") else text(payload, "prompt_id")
        event = HostEvent(
            kind="end", folder=folder, session=text(payload, "session_id", required=True), message_id=turn
        )
        if name == "UserPromptSubmit":
            prompt, info = text(payload, "prompt"), SessionInfo(title=text(payload, "session_title"))
            event = replace(
                event,
                kind="begin",
                prompt=prompt,
                details={"transcript": text(payload, "transcript_path")},
                info=info,
            )
            return [replace(event, kind="continue") if prompt.startswith("<task-notification>") else event]
        if name == "PermissionRequest":
            return [replace(event, kind="ask", tool=tool)]
        if "Tool" in name:
            duration = payload.get("duration_ms")
            path = text(payload, "tool_input", _PATH_ARGUMENTS.get(tool, ""))
            event = replace(
                event,
                tool=tool,
                call=text(payload, "tool_use_id"),
                tool_seconds=duration / 1000 if isinstance(duration, int | float) else None,
                paths=(os.path.join(text(payload, "cwd"), path),) * bool(path),
            )
            return [replace(event, kind="before" if name == "PreToolUse" else "after")]
        if name == "SessionEnd":
            return [replace(event, kind="close", message_id="")]
        # A background shell's tool has already reported back.
        tasks = payload.get("background_tasks")
        is_busy = isinstance(tasks, list) and any(text(task, "type") != "shell" for task in tasks)
        return [replace(event, in_background=is_busy)]

    def fork(self, point: ForkPoint, environ: Environ) -> Conversation:
        """By the Agent SDK if it is installed. It is too large to require, so otherwise the transcript is copied."""
        check_point(point)
        path, new = point.details.get("transcript", ""), str(uuid.uuid4())
        entries = [
            row
            for row in json_lines(read_file(path) or b"", path)
            if text(row, "uuid") and not row.get("isSidechain")
        ]
        openings = (
            place
            for place, row in enumerate(entries)
            if row.get("type") == "user" and row.get("promptId") == point.turn.message_id
        )
        if (opening := next(openings, None)) is None or not point.turn.message_id:
            raise cannot_fork(
                f"that turn is not in Claude Code's transcript, {path or 'which was not recorded'}"
            )
        kept = _leading_to(text(entries[opening], "parentUuid"), entries[:opening], path)
        has_history = any(row.get("type") == "assistant" or row.get("isCompactSummary") for row in kept)
        if has_history and find_spec("claude_agent_sdk"):
            new = _fork_by_sdk(point, text(entries[opening], "parentUuid"))
        elif has_history:
            lines = "".join(
                json.dumps(row | {"sessionId": new}, separators=(",", ":")) + "\n" for row in kept
            )
            write_new(os.path.join(os.path.dirname(path), f"{new}.jsonl"), lines.encode())
        fits = (
            point.prompt.isprintable()
            and 0 < len(point.prompt) <= _LONGEST_PREFILL
            and not point.prompt.startswith("-")
        )
        return Conversation(
            new,
            (
                "claude",
                "--resume" if has_history else "--session-id",
                new,
                *("--prefill", point.prompt) * fits,
            ),
        )


def _fork_by_sdk(point: ForkPoint, last: str) -> str:
    try:
        fork_session = import_module("claude_agent_sdk").fork_session
        return str(
            fork_session(point.turn.session, directory=point.workspace, up_to_message_id=last).session_id
        )
    except (ImportError, AttributeError, OSError, ValueError) as error:
        raise cannot_fork(f"the Claude Agent SDK says: {error}") from error


def _leading_to(last: str, entries: list[dict[str, Any]], path: str) -> list[dict[str, Any]]:
    """Without the branches that Claude Code's own /rewind left behind."""
    by_id, chain = {row["uuid"]: row for row in entries}, {}
    while last:
        if last not in by_id or last in chain:
            raise cannot_fork(f"{path} has a format that rewind does not know")
        chain[last], last = by_id[last], text(by_id[last], "parentUuid")
    # Tools that ran side by side hang beside the chain.
    groups = {text(row, "promptId") or text(row, "message", "id") for row in chain.values()} - {""}
    return [
        row
        for row in entries
        if row["uuid"] in chain or (text(row, "promptId") or text(row, "message", "id")) in groups
    ]


HOST = ClaudeCode()
