"""Gemini CLI."""

from __future__ import annotations

import glob
import os
import re
import time
import uuid
from collections import deque
from dataclasses import replace
from pathlib import Path

from .._debug import suppress
from .._model.forks import Conversation, ForkPoint
from .._system.files import read_file, write_new
from .._system.processes import process_token
from .._system.shell_paths import usual_dialect
from .base import Environ, HostEvent, Payload, Setup, paths_in, text, under_home, without_notes
from .command_hooks import CommandHookHost
from .forking import json_lines, not_in_transcript, require_cut_before_turn, unknown_format

_ADDED_CONTEXT = re.compile(r"\A\s*<hook_context>.*?</hook_context>\s*", re.DOTALL)
_BACKGROUND_PIDS = re.compile(
    r"(?:Background PIDs: |moved to background \(PID: |running in background\. PID: )(\d{1,9}(?:, \d{1,9})*)"
)
_MOST_FOLDERS_SEARCHED = 1000
"""Gemini searches 50, but does not count those that it ignores."""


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
    tool_matcher = f"^(?!(?:{'|'.join(passive_tools)})$)"
    blocking_decision = "deny"
    hook_name = "rewind"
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
            cwd=text(payload, "cwd"),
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
                    is_typed=True,
                    details=details,
                )
            ]
        if "Tool" in name:
            home = os.path.join(under_home(environ, "GEMINI_CLI_HOME"), ".gemini")
            notes = [os.path.join(home, "tmp"), os.path.join(home, "GEMINI.md")]
            return without_notes(_tool_event(event, name, payload), notes)
        if name == "AfterAgent":
            return [replace(event, background_commands=_still_running(text(payload, "transcript_path")))]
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


def _tool_event(event: HostEvent, name: str, payload: Payload) -> HostEvent:
    tool = text(payload, "tool_name")
    event = replace(event, kind="before" if name == "BeforeTool" else "after", tool=tool)
    if tool in ("write_file", "replace"):
        return replace(event, paths=_possible_paths(event.cwd, payload))
    if tool != "run_shell_command":
        return event
    folder = text(payload, "tool_input", "dir_path")
    # Gemini's own words come after the command's output.
    started = _BACKGROUND_PIDS.findall(text(payload, "tool_response", "llmContent"))
    return replace(
        event,
        cwd=os.path.join(event.cwd, folder) if folder else event.cwd,
        command=text(payload, "tool_input", "command"),
        dialect=usual_dialect(),
        background_command=started[-1] if started else "",
    )


def _possible_paths(cwd: str, payload: Payload) -> tuple[str, ...]:
    """Gemini corrects a path that does not exist, but only after the hook. So this names all that it may mean."""
    given = text(payload, "tool_input", "file_path")
    paths = [given]
    if not os.path.exists(os.path.join(cwd, given)):
        meant = re.sub(r"^@[/\\]*", "", given)
        paths.append(meant)
        if text(payload, "tool_input", "old_string") and not os.path.isabs(meant):
            paths += _files_ending_in(meant, cwd)
    # Afterwards it tells which it was. If that is none of these, the plan says that there is no copy.
    paths.append(text(payload, "tool_response", "returnDisplay", "filePath"))
    return tuple(dict.fromkeys(paths_in(cwd, *paths)))


def _files_ending_in(ending: str, top: str) -> list[str]:
    """Nearest first, as Gemini searches."""
    ending = os.path.normpath(ending)
    name = os.path.basename(ending)
    found = []
    waiting = deque([top])
    for _ in range(_MOST_FOLDERS_SEARCHED):
        if not waiting:
            break
        with suppress(OSError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if entry.name not in (".git", "node_modules"):
                        waiting.append(entry.path)
                elif entry.name == name and entry.path.endswith(ending):
                    found.append(entry.path)
    return sorted(found)


def _still_running(transcript: str) -> tuple[str, ...] | None:
    """Gemini reports no command's end. But a command's id here is its process ids, which the transcript has."""
    if not os.path.isfile(transcript):
        return None
    commands = set()
    with suppress(OSError):
        # Subagents have transcripts of their own, in a folder beside it.
        subagents = Path(transcript).parent.glob(f"{glob.escape(Path(transcript).stem[-8:])}*/*.jsonl")
        for path in (Path(transcript), *subagents):
            with open(path, encoding="utf-8", errors="replace") as lines:
                for line in lines:
                    if "PID" in line:
                        commands.update(_BACKGROUND_PIDS.findall(line))
        return tuple(sorted(filter(_has_live_process, commands)))
    return None


def _has_live_process(command: str) -> bool:
    return any(process_token(int(pid)) for pid in command.split(", "))


HOST = GeminiCli()
