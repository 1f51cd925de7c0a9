"""Gemini CLI."""

from __future__ import annotations

import os
import re
import time
import uuid
from dataclasses import replace

from .._model import Conversation, ForkPoint
from .._system.files import read_file, write_new
from .base import Environ, HostEvent, Payload, Setup, paths_in, text
from .command_hooks import CommandHookHost
from .forking import json_lines, not_in_transcript, require_cut_before_turn, unknown_format

_ADDED_CONTEXT = re.compile(r"\A\s*<hook_context>.*?</hook_context>\s*", re.DOTALL)


class GeminiCli(CommandHookHost):
    name = "gemini-cli"
    program = "gemini"
    hook_events = ("BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd")
    # A subagent's own tools are reported one by one.
    passive_tools = (
        "read_file",
        "read_many_files",
        "list_directory",
        "glob",
        "grep_search",
        "web_fetch",
        "google_web_search",
        "invoke_agent",
        "ask_user",
    )
    allows_comments = True
    off_switch = (("hooksConfig", "enabled"), False)

    def settings_file(self, setup: Setup) -> str:
        return os.path.join(setup.project or setup.folder("GEMINI_CLI_HOME"), ".gemini", "settings.json")

    def timeout(self, event: str, seconds: int) -> int:
        return seconds * 1000

    def events(self, payload: Payload, environ: Environ) -> list[HostEvent]:
        name = text(payload, "hook_event_name", required=True)
        tool = text(payload, "tool_name")
        if name not in self.hook_events or tool in self.passive_tools:
            return []
        folder = environ.get("GEMINI_PROJECT_DIR") or text(payload, "cwd", required=True)
        event = HostEvent(
            kind="close" if name == "SessionEnd" else "end",
            is_late=name == "SessionEnd",  # an interrupted turn stays open until then
            folder=folder,
            session=text(payload, "session_id", required=True),
        )
        if name == "BeforeAgent":
            # A turn has no id. The prompt is not in the transcript yet, so its length now is where to cut.
            path = text(payload, "transcript_path")
            details = {
                "transcript": path,
                "length": str(os.path.getsize(path) if os.path.isfile(path) else 0),
            }
            return [
                replace(
                    event,
                    kind="begin",
                    prompt=_ADDED_CONTEXT.sub("", text(payload, "prompt")),
                    details=details,
                )
            ]
        if "Tool" in name:
            path = text(payload, "tool_input", "file_path") if tool in ("write_file", "replace") else ""
            event = replace(event, tool=tool, paths=paths_in(text(payload, "cwd"), path))
            return [replace(event, kind="before" if name == "BeforeTool" else "after")]
        return [event]

    def fork(self, point: ForkPoint, environ: Environ) -> Conversation:
        """Gemini has no fork, and `--session-file` picks an id that cannot be known beforehand. So this copies."""
        require_cut_before_turn(point)
        path = point.details.get("transcript", "")
        length = point.details.get("length", "")
        data = read_file(path) or b""
        if not length.isdecimal() or len(data) <= int(length):
            raise not_in_transcript("Gemini CLI", path)
        kept = data[: int(length)]
        if kept and not kept.endswith(b"\n"):
            raise unknown_format(path)
        rows = json_lines(data, path)
        if not rows or text(rows[0], "sessionId") != point.turn.session:
            raise unknown_format(path)
        new = str(uuid.uuid4())
        # With no answer from the model before the cut, there is nothing to resume.
        if b'"type":"gemini"' not in kept.replace(b'": "', b'":"'):
            return Conversation(new, ("gemini", "--session-id", new))
        name = f"session-{time.strftime('%Y-%m-%dT%H-%M', time.gmtime())}-{new[:8]}.jsonl"
        write_new(
            os.path.join(os.path.dirname(path), name), kept.replace(point.turn.session.encode(), new.encode())
        )
        return Conversation(new, ("gemini", "--resume", new))


HOST = GeminiCli()
