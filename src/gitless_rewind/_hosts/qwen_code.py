"""Qwen Code."""

from __future__ import annotations

import glob
import json
import os
import re
import uuid
from dataclasses import replace

from .._debug import suppress
from .._model.forks import Conversation, ForkPoint
from .._system.files import read_file, write_new
from .._system.places import home_folder
from .._system.shell_paths import usual_dialect
from .base import Environ, HostEvent, Payload, Setup, paths_in, text, without_notes
from .command_hooks import CommandHookHost
from .forking import json_lines, not_in_transcript, require_cut_before_turn, unknown_format

_PATH_ARGUMENTS = {"write_file": "file_path", "edit": "file_path", "notebook_edit": "notebook_path"}
_SHELL_TOOLS = ("run_shell_command", "monitor")
_NOTE_FOLDERS = ("plans", "projects", "memories", "tmp")
_REMINDERS = re.compile(r"\A(\s*<system-reminder>.*?</system-reminder>)+\s*", re.DOTALL)
_ESCAPED = re.compile(r"""\\([ \t()[\]{};|*?$`'"#&<>!~,])""")
_BACKGROUND_ID = re.compile(r"(?:\ABackground shell started\.\nid: |promoted to background as )(bg_\w+)")
_LEAST_MILLISECONDS = 1000
"""A time limit of this much or more is read as milliseconds."""


class QwenCode(CommandHookHost):
    name = "qwen-code"
    program = "qwen"
    names_windows_shell = True
    # It reports a tool only once that is approved, so the wait for approval needs no event.
    hook_events = (
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "Stop",
        "StopFailure",
        "SessionEnd",
    )
    # A subagent's own tools are reported one by one.
    passive_tools = (
        "read_file",
        "list_directory",
        "glob",
        "grep_search",
        "web_fetch",
        "web_search",
        "todo_write",
        "tool_search",
        "agent",
        "ask_user_question",
    )
    tool_matcher = f"^(?!(?:{'|'.join(passive_tools)})$)"
    allows_comments = True
    off_switch = (("disableAllHooks",), True)

    def settings_file(self, setup: Setup) -> str:
        folder = os.path.join(setup.project, ".qwen") if setup.project else _own_folder(setup.environ)
        return os.path.join(folder, "settings.json")

    def timeout(self, event: str, seconds: int) -> int:
        return seconds if seconds < _LEAST_MILLISECONDS else seconds * 1000

    def events(self, payload: Payload, environ: Environ) -> list[HostEvent]:
        name = text(payload, "hook_event_name", required=True)
        if name not in self.hook_events or text(payload, "tool_name") in self.passive_tools:
            return []
        event = HostEvent(
            kind="end",
            folder=environ.get("QWEN_PROJECT_DIR") or text(payload, "cwd", required=True),
            cwd=text(payload, "cwd"),
            session=text(payload, "session_id", required=True),
        )
        if name == "UserPromptSubmit":
            return _prompt_events(event, payload)
        if "Tool" in name:
            homes = {_own_folder(environ), _runtime_folder(environ)}
            notes = [os.path.join(home, folder) for home in homes for folder in _NOTE_FOLDERS]
            return without_notes(_tool_event(event, name, payload), notes)
        if name == "SessionEnd":  # an interrupted turn stays open until then
            return [replace(event, kind="close", is_late=True)]
        tasks = payload.get("background_tasks")
        has_subagents = isinstance(tasks, list) and any(text(task, "status") == "running" for task in tasks)
        running = _still_running(_runtime_folder(environ), event.session)
        return [replace(event, in_background=has_subagents, background_commands=running)]

    def fork(self, point: ForkPoint, environ: Environ) -> Conversation:
        """`--fork-session` takes every turn. It does that by copying the transcript, so this copies a part."""
        require_cut_before_turn(point)
        path, sent = point.details.get("transcript", ""), point.details.get("time", "")
        rows = json_lines(read_file(path) or b"", path)
        # A prompt has no id there. It is written just after its hook has run.
        prompts = [place for place, row in enumerate(rows) if text(row, "type") == "user"]
        opening = next((place for place in prompts if text(rows[place], "timestamp") >= sent), None)
        if opening is None or not sent:
            raise not_in_transcript("Qwen Code", path)
        if text(rows[opening], "sessionId") != point.turn.session:
            raise unknown_format(path)
        new = str(uuid.uuid4())
        if opening == prompts[0]:
            return Conversation(new, ("qwen", "--session-id", new))
        lines = [json.dumps(row | {"sessionId": new}, separators=(",", ":")) + "\n" for row in rows[:opening]]
        write_new(os.path.join(os.path.dirname(path), f"{new}.jsonl"), "".join(lines).encode())
        return Conversation(new, ("qwen", "--resume", new))


def _own_folder(environ: Environ) -> str:
    return _expanded(environ.get("QWEN_HOME") or "~/.qwen", environ)


def _runtime_folder(environ: Environ) -> str:
    return _expanded(environ.get("QWEN_RUNTIME_DIR", ""), environ) or _own_folder(environ)


def _expanded(path: str, environ: Environ) -> str:
    return home_folder(environ) + path[1:] if re.match(r"~($|[/\\])", path) else path


def _prompt_events(event: HostEvent, payload: Payload) -> list[HostEvent]:
    """The hook also runs after each tool, with the turn's id and mostly no text.

    Only `submitted_prompt` is sure to be the user's. Without it, as in Vim mode, a new id still begins a turn.
    """
    typed = text(payload, "submitted_prompt")
    whole = _REMINDERS.sub("", text(payload, "prompt"))
    prompt = typed if typed and "[Pasted Content " not in typed else whole
    if not prompt or payload.get("agent_id"):
        return []
    details = {"transcript": text(payload, "transcript_path"), "time": text(payload, "timestamp")}
    event = replace(event, kind="begin", prompt=prompt, is_typed=bool(typed), takes_note=True)
    return [replace(event, message_id=text(payload, "prompt_id"), details=details)]


def _tool_event(event: HostEvent, name: str, payload: Payload) -> HostEvent:
    tool = text(payload, "tool_name")
    event = replace(event, kind="before" if name == "PreToolUse" else "after")
    event = replace(event, tool=tool, call=text(payload, "tool_use_id"))
    if tool not in _SHELL_TOOLS:
        given = text(payload, "tool_input", _PATH_ARGUMENTS.get(tool, ""))
        meant = _ESCAPED.sub(r"\1", given.strip())  # it takes `a\ b` for `a b`
        return replace(event, paths=paths_in(event.cwd, *dict.fromkeys([given, meant])))
    folder = text(payload, "tool_input", "directory")
    started = _BACKGROUND_ID.search(text(payload, "tool_response", "llmContent"))
    return replace(
        event,
        cwd=os.path.join(event.cwd, folder) if folder else event.cwd,
        command=text(payload, "tool_input", "command"),
        dialect=usual_dialect(),
        background_command=started[1] if started else "",
    )


def _still_running(runtime: str, session: str) -> tuple[str, ...]:
    """No event tells of a command's end, but each has a status file."""
    pattern = os.path.join(glob.escape(runtime), "tmp", "*", "background-shells", glob.escape(session))
    running = []
    for path in glob.glob(os.path.join(pattern, "*.status")):
        with suppress(OSError, ValueError):
            status = json.loads(read_file(path) or b"")
            if text(status, "status") == "running":
                running.append(text(status, "id"))
    return tuple(sorted(running))


HOST = QwenCode()
