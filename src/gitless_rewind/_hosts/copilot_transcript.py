"""What Copilot CLI's hooks leave out, and its transcripts tell. Each is `events.jsonl` in a session's folder."""

from __future__ import annotations

import glob
import json
import os
import re
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from .._debug import suppress
from .base import text

# Copilot's own words come after the command's output.
_GOES_ON = re.compile(
    r"<command (?:started in (?:detached )?background with shellId: ([^\n>]+)>"
    r"|with shellId: ([^\n>]+?) (?:is still running|moved to background)[^\n]*>)\s*\Z"
)
_HAS_ENDED = re.compile(r"<(?:shellId: ([^\n>]+?) completed[^\n>]*|command with id: ([^\n>]+) stopped)>\s*\Z")
_MOST_SESSIONS_SEARCHED = 16
_SECONDS_FOR_TRANSCRIPT = 3
"""Copilot writes its transcript with a delay, so a quick subagent's hook can come first."""


def transcript_of(sessions: str, session: str) -> str:
    return os.path.join(sessions, session, "events.jsonl")


def background_shell(result: str) -> str:
    """The id of the shell that goes on running after a tool with this result, if one does."""
    return _shell_id(_GOES_ON, result)


def still_running(transcript: str) -> tuple[tuple[str, ...], bool]:
    """The shells that run in the background, and whether a subagent does."""
    shells: set[str] = set()
    subagents: set[str] = set()
    for row in _rows(transcript, b"shellId", b"command with id", b'"subagent.', b'"session.resume"'):
        kind = text(row, "type")
        if kind == "session.resume":  # a new process, which counts its shells from 0 again
            shells, subagents = set(), set()
        elif kind == "tool.execution_complete":
            result = text(row, "data", "result", "content")
            shells = (shells | {background_shell(result)}) - {_shell_id(_HAS_ENDED, result), ""}
        elif kind == "system.notification" and text(row, "data", "kind", "type").endswith("completed"):
            shells.discard(text(row, "data", "kind", "shellId"))
        elif kind == "subagent.started":
            subagents.add(text(row, "agentId"))
        elif kind in ("subagent.completed", "subagent.failed"):
            subagents.discard(text(row, "agentId"))
    return tuple(sorted(shells)), bool(subagents)


def owner_of(sessions: str, agent: str) -> str:
    """The session that the user talks to: `agent` itself or, if that is a subagent, the one in which it runs."""
    if os.path.isdir(os.path.join(sessions, agent)):
        return agent
    transcripts = glob.glob(transcript_of(glob.escape(sessions), "*"))
    deadline = time.monotonic() + _SECONDS_FOR_TRANSCRIPT
    while transcripts and time.monotonic() < deadline:
        if path := _transcript_naming(agent, transcripts):
            return os.path.basename(os.path.dirname(path))
        time.sleep(0.05)
    return agent


def _transcript_naming(agent: str, transcripts: list[str]) -> str | None:
    with suppress(OSError):
        for path in sorted(transcripts, key=os.path.getmtime, reverse=True)[:_MOST_SESSIONS_SEARCHED]:
            if any(text(row, "agentId") == agent for row in _rows(path, agent.encode())):
                return path
    return None


def prompt_event_id(transcript: str, sent: str) -> str:
    """The id of the first event of the prompt whose hook had the timestamp `sent`. Empty if there is none."""
    with suppress(ValueError):
        milliseconds = round(datetime.fromisoformat(sent).timestamp() * 1000)
        for row in _rows(transcript, b"%d" % milliseconds):
            if (text(row, "type"), text(row, "data", "hookType")) == ("hook.start", "userPromptSubmitted"):
                return text(row, "id")
    return ""


def _shell_id(pattern: re.Pattern[str], result: str) -> str:
    found = pattern.search(result)
    return (found[1] or found[2]) if found else ""


def _rows(transcript: str, *marks: bytes) -> Iterator[Any]:
    """Only those that hold one of `marks`, since a transcript may be large."""
    with suppress(OSError), open(transcript, "rb") as lines:
        for line in lines:
            if any(mark in line for mark in marks):
                with suppress(ValueError):  # the last may still be being written
                    yield json.loads(line)
