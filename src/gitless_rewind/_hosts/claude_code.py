"""Claude Code."""

from __future__ import annotations

import glob
import json
import os
import uuid
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from .._debug import suppress
from .._model.forks import Conversation, ForkPoint
from .._model.sessions import SessionInfo
from .._system.files import read_file, write_new
from .base import Environ, HostEvent, Payload, Reply, Setup, paths_in, text, under_home, without_notes
from .command_hooks import CommandHookHost
from .forking import host_refused, json_lines, not_in_transcript, require_cut_before_turn, unknown_format
from .typed import parse_command

_PATH_ARGUMENTS = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}
_SHELL_TOOLS = ("Bash", "PowerShell")
_NOTE_FOLDERS = ("plans", "projects", "agent-memory")
_LONGEST_PREFILL = 2000


class ClaudeCode(CommandHookHost):
    name = "claude-code"
    program = "claude"
    windows_shell = "bash-or-powershell"  # Git Bash, where there is one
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
    # Any name but Glob, Grep and Read, the most frequent of those. It is spelled out because Codex, which imports
    # these settings, rejects a look-ahead.
    tool_matcher = (
        "^(.{1,3}|.{5,}|[^GR]...|G[^lr]..|Gl[^o].|Glo[^b]|Gr[^e].|Gre[^p]|R[^e]..|Re[^a].|Rea[^d])$"
    )
    off_switch = (("disableAllHooks",), True)

    def settings_file(self, setup: Setup) -> str:
        if setup.project:  # the local file, since the command holds a path on this machine
            return os.path.join(setup.project, ".claude", "settings.local.json")
        return os.path.join(setup.folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json")

    def events(self, payload: Payload, environ: Environ) -> list[HostEvent]:
        name = text(payload, "hook_event_name", required=True)
        if name not in self.hook_events or text(payload, "tool_name") in self.passive_tools:
            return []
        event = HostEvent(
            kind="end",
            folder=environ.get("CLAUDE_PROJECT_DIR") or text(payload, "cwd", required=True),
            cwd=text(payload, "cwd"),
            session=text(payload, "session_id", required=True),
            message_id="" if payload.get("agent_id") else text(payload, "prompt_id"),
        )
        if name == "UserPromptSubmit":
            return [_prompt_event(event, payload)]
        if name == "PermissionRequest" or "Tool" in name:
            home = under_home(environ, "CLAUDE_CONFIG_DIR", ".claude")
            notes = [os.path.join(home, folder) for folder in _NOTE_FOLDERS]
            return without_notes(_tool_event(event, name, payload), notes)
        if name == "SessionEnd":
            return [replace(event, kind="close", message_id="")]
        return [_with_tasks(replace(event, is_interrupted=name == "Interrupt"), payload)]

    def output(self, payload: Payload, reply: Reply) -> dict[str, Any] | None:
        output = super().output(payload, reply)
        if output and reply.answer:
            # A prompt that is only blocked goes back into the editor, and the next would be typed after it.
            output |= {"continue": False, "stopReason": reply.answer}
        return output

    def fork(self, point: ForkPoint, environ: Environ) -> Conversation:
        """By the Agent SDK if it is installed. It is too large to require, so otherwise the transcript is copied."""
        require_cut_before_turn(point)
        path = _transcript_now(point.details.get("transcript", ""))
        rows = json_lines(read_file(path) or b"", path)
        entries = [row for row in rows if text(row, "uuid") and not row.get("isSidechain")]
        opening = _place_of_prompt(entries, point.turn.message_id, path)
        last_kept = text(entries[opening], "parentUuid")
        kept = _leading_to(last_kept, entries[:opening], path)
        has_history = any(row.get("type") == "assistant" or row.get("isCompactSummary") for row in kept)
        if not has_history:
            new = str(uuid.uuid4())
        elif find_spec("claude_agent_sdk"):
            new = _fork_by_sdk(point, last_kept)
        else:
            new = _fork_by_copy(kept, os.path.dirname(path))
        command = ["claude", "--resume" if has_history else "--session-id", new]
        if _can_prefill(point.prompt):
            command += ["--prefill", point.prompt]
        return Conversation(new, tuple(command))


def _prompt_event(event: HostEvent, payload: Payload) -> HostEvent:
    prompt = text(payload, "prompt")
    return replace(
        event,
        kind="continue" if prompt.startswith("<task-notification>") else "begin",
        prompt=prompt,
        is_typed=not payload.get("agent_id") and not _is_scheduled_command(prompt, payload),
        details={"transcript": text(payload, "transcript_path")},
        info=SessionInfo(title=text(payload, "session_title")),
    )


def _is_scheduled_command(prompt: str, payload: Payload) -> bool:
    """The model can schedule a prompt, which then looks like a typed one. Only its tool call tells."""
    if not parse_command(prompt):
        return False
    with suppress(OSError), open(text(payload, "transcript_path"), "rb") as transcript:
        for line in transcript:
            if (
                b'"tool_use"' in line
                and b"rewind" in line.lower()
                and prompt.strip() in _prompts_of_tools(line)
            ):
                return True
    return False


def _prompts_of_tools(line: bytes) -> list[str]:
    with suppress(ValueError, LookupError, TypeError):
        return [text(block, "input", "prompt").strip() for block in json.loads(line)["message"]["content"]]
    return []


def _tool_event(event: HostEvent, name: str, payload: Payload) -> HostEvent:
    tool = text(payload, "tool_name")
    duration = payload.get("duration_ms")
    event = replace(
        event,
        tool=tool,
        call=text(payload, "tool_use_id"),
        paths=paths_in(event.cwd, text(payload, "tool_input", _PATH_ARGUMENTS.get(tool, ""))),
        command=text(payload, "tool_input", "command") if tool in _SHELL_TOOLS else "",
        dialect="powershell" if tool == "PowerShell" else "posix",
    )
    if name == "PermissionRequest":
        return replace(event, kind="ask")
    if name == "PreToolUse":
        return replace(event, kind="before")
    return replace(
        event,
        kind="after",
        tool_seconds=duration / 1000 if isinstance(duration, int | float) else None,
        background_command=text(payload, "tool_response", "backgroundTaskId"),
    )


def _with_tasks(end: HostEvent, payload: Payload) -> HostEvent:
    """Add what goes on in the background."""
    tasks = payload.get("background_tasks")
    if not isinstance(tasks, list):
        return end
    shells = [text(task, "id") for task in tasks if text(task, "type") == "shell"]
    # A shell does not hold the turn open: its tool's end has already been reported.
    return replace(end, in_background=len(tasks) > len(shells), background_commands=tuple(shells))


def _transcript_now(recorded: str) -> str:
    """When the agent moves, as into a worktree, its transcript moves to that folder's own."""
    if not recorded or os.path.exists(recorded):
        return recorded
    folder, name = os.path.split(recorded)
    moved = glob.glob(os.path.join(glob.escape(os.path.dirname(folder)), "*", glob.escape(name)))
    return max(moved, key=os.path.getmtime, default=recorded)


def _place_of_prompt(entries: list[dict[str, Any]], message_id: str | None, path: str) -> int:
    if message_id:
        for place, row in enumerate(entries):
            if row.get("type") == "user" and row.get("promptId") == message_id:
                return place
    raise not_in_transcript("Claude Code", path)


def _can_prefill(prompt: str) -> bool:
    """Whether the prompt is safe as one word of a command that is printed."""
    return prompt.isprintable() and 0 < len(prompt) <= _LONGEST_PREFILL and not prompt.startswith("-")


def _fork_by_copy(entries: list[dict[str, Any]], folder: str) -> str:
    new = str(uuid.uuid4())
    lines = [json.dumps(row | {"sessionId": new}, separators=(",", ":")) + "\n" for row in entries]
    write_new(os.path.join(folder, f"{new}.jsonl"), "".join(lines).encode())
    return new


def _fork_by_sdk(point: ForkPoint, last: str) -> str:
    try:
        fork_session = import_module("claude_agent_sdk").fork_session
        return str(fork_session(point.turn.session, up_to_message_id=last).session_id)
    except (ImportError, AttributeError, OSError, ValueError) as error:
        raise host_refused("the Claude Agent SDK", str(error)) from error


def _leading_to(last: str, entries: list[dict[str, Any]], path: str) -> list[dict[str, Any]]:
    """The conversation up to the entry `last`, without the branches that Claude Code's own /rewind left."""
    by_id = {row["uuid"]: row for row in entries}
    chain = {}
    while last:
        if last not in by_id or last in chain:
            raise unknown_format(path)
        chain[last] = by_id[last]
        last = text(by_id[last], "parentUuid")
    # Of tools that ran in parallel, only one is on the chain of parents. The others share its group.
    groups = {_group_of(row) for row in chain.values()} - {""}
    return [row for row in entries if row["uuid"] in chain or _group_of(row) in groups]


def _group_of(entry: dict[str, Any]) -> str:
    return text(entry, "promptId") or text(entry, "message", "id")


HOST = ClaudeCode()
