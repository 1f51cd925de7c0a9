"""Codex."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from typing import Any

from .._debug import suppress
from .._errors import RewindError
from .._message import Message
from .._model.forks import Conversation, ForkPoint
from .._model.sessions import SessionInfo
from .._system.shell_paths import usual_dialect
from .base import Environ, HostEvent, Payload, Setup, agents_folder, paths_in, text, under_home, without_notes
from .command_hooks import CommandHookHost
from .forking import cannot_fork, host_process, host_refused, require_cut_before_turn
from .patches import patched_paths

_LONGEST_HEADER = 2**20
_LONGEST_EXIT_HOOK_SECONDS = 3


class Codex(CommandHookHost):
    name = program = "codex"
    windows_shell = "cmd-or-powershell"  # the session's own shell
    hook_events = (
        "UserPromptSubmit",
        "PreToolUse",
        "PermissionRequest",
        "PostToolUse",
        "Stop",
        "Interrupt",
        "SessionEnd",
    )
    after_install = (
        "Codex runs no hook until you approve it: start `codex`, and accept rewind's on its review screen."
    )

    def settings_file(self, setup: Setup) -> str:
        return os.path.join(
            os.path.join(setup.project, ".codex") if setup.project else setup.folder("CODEX_HOME", ".codex"),
            "hooks.json",
        )

    def timeout(self, event: str, seconds: int) -> int:
        return _LONGEST_EXIT_HOOK_SECONDS if event in ("Interrupt", "SessionEnd") else seconds

    def events(self, payload: Payload, environ: Environ) -> list[HostEvent]:
        name = text(payload, "hook_event_name", required=True)
        tool = text(payload, "tool_name")
        if (
            name not in self.hook_events
            or tool.startswith("collaboration")
            or tool in ("update_plan", "view_image")
        ):
            return []
        event = HostEvent(
            kind="end",
            folder=_starting_folder(payload, environ),
            cwd=text(payload, "cwd"),
            session=text(payload, "session_id", required=True),
            message_id="" if payload.get("agent_id") else text(payload, "turn_id"),
        )
        if name == "UserPromptSubmit":
            info = SessionInfo(parent=_forked_from(text(payload, "transcript_path")))
            prompt, is_typed = text(payload, "prompt"), not payload.get("agent_id")
            return [replace(event, kind="begin", prompt=prompt, is_typed=is_typed, info=info)]
        if name == "PermissionRequest" or "Tool" in name:
            memory = os.path.join(under_home(environ, "CODEX_HOME", ".codex"), "memories")
            return without_notes(_tool_event(event, name, payload), [memory])
        if name == "SessionEnd":
            return [replace(event, kind="close")]
        return [replace(event, is_interrupted=name == "Interrupt")]

    def fork(self, point: ForkPoint, environ: Environ) -> Conversation:
        require_cut_before_turn(point)
        request = {
            "threadId": point.session,
            "beforeTurnId": point.turn.message_id or "unknown",
            "excludeTurns": True,
        }
        answer = _ask(agents_folder(point), environ, "thread/fork", request)
        new = text(answer, "thread", "id")
        if not new:
            raise cannot_fork(Message("fork-no-new-session", "Codex named no new thread"))
        return Conversation(new, ("codex", "resume", new))

    def approval(self, setup: Setup) -> bool | None:
        folder = setup.project or setup.settings.home
        with suppress(RewindError, LookupError, TypeError):
            hooks = _ask(folder, setup.environ, "hooks/list", {"cwds": [folder]})["data"][0]["hooks"]
            ours = [hook for hook in hooks if self.is_ours(hook.get("command"))]
            return bool(ours) and all(hook["trustStatus"] == "trusted" for hook in ours)
        return None


def _starting_folder(payload: Payload, environ: Environ) -> str:
    cwd = text(payload, "cwd", required=True)
    if text(payload, "workspace_cwd"):
        return text(payload, "workspace_cwd")
    # A command's `cwd` is its own working folder. The hook's shell is still started in the session's.
    if text(payload, "tool_name") == "Bash":
        return environ.get("PWD") or cwd
    return cwd


def _tool_event(event: HostEvent, name: str, payload: Payload) -> HostEvent:
    tool = text(payload, "tool_name")
    command = text(payload, "tool_input", "command")
    event = replace(event, tool=tool, call=text(payload, "tool_use_id"))
    if tool == "Bash":  # its name for any shell
        event = replace(event, command=command, dialect=usual_dialect())
    elif tool == "apply_patch":
        # A patch sent through the shell ends the shell's call, whose own end is never reported.
        call = text(payload, "parent_tool_use_id") or event.call
        event = replace(event, call=call, paths=paths_in(event.cwd, *patched_paths(command)))
    if name == "PermissionRequest":
        return replace(event, kind="ask")
    return replace(event, kind="before" if name == "PreToolUse" else "after")


def _ask(folder: str, environ: Environ, method: str, params: dict[str, Any]) -> Any:
    """One call to Codex's app server."""
    hello = {
        "clientInfo": {"name": "gitless-rewind", "version": "1"},
        "capabilities": {"experimentalApi": True},
    }
    calls: list[list[dict[str, Any]]] = [
        [{"id": 1, "method": "initialize", "params": hello}],
        [{"method": "initialized"}, {"id": 2, "method": method, "params": params}],
    ]
    with host_process(["codex", "app-server"], folder, environ) as server:
        assert server.stdin and server.stdout
        for number, messages in enumerate(calls, 1):
            server.stdin.write("".join(json.dumps(message) + "\n" for message in messages).encode())
            server.stdin.flush()
            answers = (
                row
                for row in map(json.loads, server.stdout)
                if row.get("id") == number and "method" not in row
            )
            answer = next(answers, {"error": {"message": "it stopped"}})
            if "error" in answer:
                raise host_refused("Codex", text(answer, "error", "message"))
        server.communicate()  # it saves the fork as it leaves
        return answer["result"]


def _forked_from(transcript: str) -> str:
    """No payload names a fork's parent, but the first line of its transcript does."""
    with suppress(OSError, ValueError):
        if os.path.isfile(transcript):
            with open(transcript, "rb") as file:
                return text(json.loads(file.readline(_LONGEST_HEADER)), "payload", "forked_from_id")
    return ""


HOST = Codex()
