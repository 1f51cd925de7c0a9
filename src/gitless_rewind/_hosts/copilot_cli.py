"""GitHub Copilot CLI. Hooks that have Claude Code's event names get payloads much like Claude Code's."""

from __future__ import annotations

import json
import os
import zlib
from dataclasses import replace
from typing import Any

from .._model.forks import Conversation, ForkPoint
from .._system.shell_paths import usual_dialect
from .base import (
    Environ,
    HostEvent,
    Payload,
    Reply,
    Setup,
    agents_folder,
    paths_in,
    text,
    under_home,
    without_notes,
)
from .claude_code import ClaudeCode
from .command_hooks import CommandHookHost
from .copilot_transcript import background_shell, owner_of, prompt_event_id, still_running, transcript_of
from .forking import host_process, host_refused, not_in_transcript, require_cut_before_turn
from .markdown import code_block
from .patches import patched_paths

# How the prompts begin with which Copilot carries a turn on: after background work, and in autopilot.
_CONTINUATIONS = ("<system_notification>", "You have not yet marked the task as complete")


class CopilotCli(CommandHookHost):
    name = "copilot-cli"
    program = "copilot"
    # `PermissionRequest` comes for every tool. `Notification` comes only if the user is really asked.
    hook_events = (
        "UserPromptSubmit",
        "PreToolUse",
        "Notification",
        "PostToolUse",
        "PostToolUseFailure",
        "Stop",
        "SessionEnd",
    )
    # A subagent's own tools are reported one by one.
    passive_tools = (
        *ClaudeCode.passive_tools,
        "read_agent",
        "list_agents",
        "write_agent",
        "list_bash",
        "report_intent",
        "skill",
        "sql",
        "task_complete",
    )
    tool_matcher = ClaudeCode.tool_matcher
    allows_comments = True
    off_switch = (("disableAllHooks",), True)

    def settings_file(self, setup: Setup) -> str:
        if setup.project:  # the local file, since the command holds a path on this machine
            return os.path.join(setup.project, ".github", "copilot", "settings.local.json")
        return os.path.join(setup.folder("COPILOT_HOME", ".copilot"), "settings.json")

    def events(self, payload: Payload, environ: Environ) -> list[HostEvent]:
        if "notification_type" in payload:
            return _notification_events(payload, environ)
        name = text(payload, "hook_event_name", required=True)
        if name not in self.hook_events or text(payload, "tool_name") in self.passive_tools:
            return []
        cwd = text(payload, "cwd", required=True)
        event = HostEvent(kind="end", folder=cwd, cwd=cwd, session=text(payload, "session_id", required=True))
        parent = text(payload, "parent_agent_id")
        if "Tool" in name:
            tool = _tool_event(event, name, payload)
            if parent:
                tool = replace(tool, session=owner_of(_sessions(environ), parent))
            return without_notes(tool, [_sessions(environ)])
        if parent:  # a subagent's prompt, or its end
            return []
        if name == "UserPromptSubmit":
            # A turn has no id, but its time is in the transcript too.
            event = replace(event, prompt=text(payload, "prompt"), message_id=text(payload, "timestamp"))
            if event.prompt.startswith(_CONTINUATIONS):
                return [replace(event, kind="continue")]
            # A scheduled prompt begins with a label, so it is never taken for a command.
            return [replace(event, kind="begin", is_typed=True)]
        if name == "SessionEnd":  # an interrupted turn stays open until then
            return [replace(event, kind="close", is_late=True)]
        shells, has_subagents = still_running(transcript_of(_sessions(environ), event.session))
        return [replace(event, in_background=has_subagents, background_commands=shells)]

    def output(self, payload: Payload, reply: Reply) -> dict[str, Any]:
        # It also takes Claude Code's "block", but its terminal then shows each later prompt over the wrong answer.
        if reply.answer:
            return {"handled": True, "responseContent": code_block(reply.answer)}
        if reply.note:
            return {"additionalContext": reply.note}
        return {"type": "progress", "message": reply.notice}

    def fork(self, point: ForkPoint, environ: Environ) -> Conversation:
        require_cut_before_turn(point)
        transcript = transcript_of(_sessions(environ), point.turn.session)
        opening = prompt_event_id(transcript, point.turn.message_id or "")
        if not opening:
            raise not_in_transcript("Copilot CLI", transcript)
        request = {"sessionId": point.turn.session, "toEventId": opening}
        answer = _ask(agents_folder(point), environ, "sessions.fork", request)
        if not (new := text(answer, "result", "sessionId")):
            raise host_refused("Copilot CLI", text(answer, "error", "message") or str(answer))
        return Conversation(new, ("copilot", "--resume", new))


def _sessions(environ: Environ) -> str:
    """Each session has a folder in it, for its transcript and its plan."""
    return os.path.join(under_home(environ, "COPILOT_HOME", ".copilot"), "session-state")


def _notification_events(payload: Payload, environ: Environ) -> list[HostEvent]:
    """It has other field names than the rest, and names no tool."""
    if payload["notification_type"] != "permission_prompt":
        return []
    cwd = text(payload, "cwd", required=True)
    session = owner_of(_sessions(environ), text(payload, "sessionId", required=True))
    return [HostEvent(kind="ask", folder=cwd, cwd=cwd, session=session)]


def _tool_event(event: HostEvent, name: str, payload: Payload) -> HostEvent:
    tool, arguments = text(payload, "tool_name"), payload.get("tool_input")
    # A call has no id, and several may run at once. So each is known by its agent and its arguments.
    call = zlib.crc32(json.dumps([event.session, tool, arguments], sort_keys=True).encode())
    event = replace(event, kind="before" if name == "PreToolUse" else "after", tool=tool, call=f"{call:08x}")
    if tool in ("Write", "Edit"):
        named = patched_paths(arguments) if isinstance(arguments, str) else [text(arguments, "path")]
        return replace(event, paths=paths_in(event.cwd, *named))
    if tool != "Bash":  # its name for any shell
        return event
    return replace(
        event,
        command=text(arguments, "command"),
        dialect=usual_dialect(),
        background_command=background_shell(text(payload, "tool_result", "text_result_for_llm")),
    )


def _ask(folder: str, environ: Environ, method: str, params: dict[str, str]) -> Any:
    """One request to the server that Copilot's SDK talks to."""
    with host_process(["copilot", "--headless", "--stdio", "--no-auto-update"], folder, environ) as server:
        assert server.stdin and server.stdout
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
        server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        server.stdin.flush()
        while True:
            length = int(server.stdout.readline().partition(b":")[2])
            while server.stdout.readline().strip():  # further headers
                pass
            message = json.loads(server.stdout.read(length))
            if "method" not in message:
                return message


HOST = CopilotCli()
