"""Gemini CLI."""

from __future__ import annotations

import os
import re
import time
import uuid
from dataclasses import replace

from .._model import Conversation, ForkPoint
from .._system.files import read_file, write_new
from .base import Environ, HostEvent, Payload, Setup, text
from .command_hooks import CommandHookHost
from .forking import cannot_fork, check_point, json_lines

_ADDED_CONTEXT = re.compile(r"\A\s*<hook_context>.*?</hook_context>\s*", re.DOTALL)


class GeminiCli(CommandHookHost):
    name, program = "gemini-cli", "gemini"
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
        name, tool = text(payload, "hook_event_name", required=True), text(payload, "tool_name")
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
            event = replace(event, tool=tool, paths=(os.path.join(text(payload, "cwd"), path),) * bool(path))
            return [replace(event, kind="before" if name == "BeforeTool" else "after")]
        return [event]

    def fork(self, point: ForkPoint, environ: Environ) -> Conversation:
        """Gemini has no fork, and `--session-file` picks an id that cannot be known beforehand. So this copies."""
        check_point(point)
        path, length, new = (
            point.details.get("transcript", ""),
            point.details.get("length", ""),
            str(uuid.uuid4()),
        )
        data = read_file(path) or b""
        if not length.isdecimal() or len(data) <= int(length):
            raise cannot_fork(
                f"that turn is not in Gemini CLI's transcript, {path or 'which was not recorded'}"
            )
        kept = data[: int(length)]
        if (
            kept[-1:] not in (b"", b"\n")
            or text(next(iter(json_lines(data, path)), None), "sessionId") != point.turn.session
        ):
            raise cannot_fork(f"{path} has a format that rewind does not know")
        if b'"type":"gemini"' not in kept.replace(b'": "', b'":"'):
            return Conversation(new, ("gemini", "--session-id", new))
        name = f"session-{time.strftime('%Y-%m-%dT%H-%M', time.gmtime())}-{new[:8]}.jsonl"
        write_new(
            os.path.join(os.path.dirname(path), name), kept.replace(point.turn.session.encode(), new.encode())
        )
        return Conversation(new, ("gemini", "--resume", new))


HOST = GeminiCli()
