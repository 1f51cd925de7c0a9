"""opencode 1 and 2. Its plugin, `opencode_plugin.js`, passes on each handler's arguments."""

from __future__ import annotations

import base64
import json
import os
import re
import secrets
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .._message import Message
from .._model.forks import Conversation, ForkPoint
from .._system.places import home_folder
from .._system.shell_paths import usual_dialect
from .base import (
    Environ,
    FileEdit,
    Host,
    HostEvent,
    Payload,
    Reply,
    Setup,
    agents_folder,
    text,
    under_home,
    without_notes,
)
from .files import left_alone, own_file
from .forking import cannot_fork, host_process, host_refused, require_cut_before_turn
from .patches import patched_paths
from .typed import command_in

_PLUGIN = Path(__file__).with_name("opencode_plugin.js")
_CHAT_COMMAND = re.compile(r"(?<!terminal, )`rewind (?=undo|redo|yes|list|changes|restore|undelete)")
_ENDS = ("session.idle", "experimental.idle", "session.execution.interrupted", "session.execution.failed")


class Opencode(Host):
    name = program = "opencode"

    def edits(self, setup: Setup, *, install: bool) -> list[FileEdit]:
        if setup.project:
            return [_plugin_edit(os.path.join(setup.project, ".opencode"), setup, install)]
        usual = os.path.join(setup.folder("XDG_CONFIG_HOME", ".config"), "opencode")
        chosen = setup.environ.get("OPENCODE_CONFIG_DIR") or usual
        edits = [_plugin_edit(chosen, setup, install)]
        # opencode 2 loads only the chosen folder. opencode 1 loads both, so a copy in the other is kept up to date.
        if os.path.realpath(chosen) != os.path.realpath(usual):
            other = _plugin_edit(usual, setup, install)
            if other.old is not None:
                edits.append(other)
        return edits

    def events(self, payload: Payload, environ: Environ) -> list[HostEvent]:
        name = text(payload, "event", required=True)
        given = payload.get("payload")
        own = (
            text(given, "sessionID")
            or text(given, "input", "sessionID")
            or text(given, "event", "properties", "sessionID")
        )
        session = text(payload, "owner") or own  # a subagent's work counts as its owner's
        folder = text(payload, "directory", required=True)
        if not isinstance(given, dict) or not own:
            return []
        event = HostEvent(kind="end", folder=folder, cwd=folder, session=session)
        if name.endswith(("execute.before", "execute.after")):
            return without_notes(_tool_event(event, name, given, environ), _plan_folders(environ))
        if session != own:  # a subagent's prompt, or its end
            return []
        if name in ("chat.message", "prompt", "command"):
            return _prompt_events(event, name, given, is_mid_turn=bool(payload.get("isMidTurn")))
        if name not in _ENDS:
            return []
        return [_with_tasks(replace(event, is_interrupted=bool(given.get("isInterrupted"))), given)]

    def output(self, payload: Payload, reply: Reply) -> dict[str, Any] | None:
        """opencode 2 shows an error for a prompt that is held back, so its user is pointed to `/rewind`."""
        if text(payload, "event") != "session.idle":  # the one event in which version 1 shows anything
            reply = reply._replace(answer=_with_slashes(reply.answer), notice=_with_slashes(reply.notice))
        return super().output(payload, reply)

    def fork(self, point: ForkPoint, environ: Environ) -> Conversation:
        """A fork's messages get new ids, so the cut is made in the session that the turn was taken in."""
        require_cut_before_turn(point)
        fork = _fork_version_2 if point.details.get("line") == "2" else _fork_version_1
        new = fork(point, f"/session/{quote(point.turn.session, safe='')}", environ)
        return Conversation(new, ("opencode", "--session", new))


def _plugin_edit(folder: str, setup: Setup, install: bool) -> FileEdit:
    settings = json.dumps(
        {"program": setup.program, "timeout": round((setup.settings.hook_timeout + 2) * 1000)}
    )
    plugin = _PLUGIN.read_bytes().replace(b"SETTINGS = {}", f"SETTINGS = {settings}".encode())
    edit = own_file(os.path.join(folder, "plugins", "gitless-rewind.js"), plugin if install else None)
    first_sentence = plugin.partition(b".")[0]
    if edit.old and not edit.old.startswith(first_sentence):
        cause = Message("not-written-by-rewind", "rewind did not write it")
        raise left_alone(edit.path, cause, "Move it aside, then run this again.")
    return edit


def _plan_folders(environ: Environ) -> list[str]:
    """Of opencode 1 and 2."""
    data = under_home(environ, "XDG_DATA_HOME", ".local", "share")
    return [os.path.join(data, "opencode", "plans"), os.path.join(home_folder(environ), ".opencode", "plan")]


def _prompt_events(
    event: HostEvent, name: str, given: dict[str, Any], *, is_mid_turn: bool
) -> list[HostEvent]:
    """`name` is "command" for opencode 2's `/rewind`, which never begins a turn."""
    parts = given.get("output", {}).get("parts", [given.get("prompt")])
    prompt = "\n".join(
        text(part, "text") for part in parts if text(part, "text") and not part.get("synthetic")
    )
    is_version_1 = name == "chat.message"
    event = replace(
        event,
        kind="begin",
        prompt=f"rewind {prompt}" if name == "command" else prompt,
        is_typed=not is_version_1,  # version 1 cannot keep a prompt from the model
        takes_note=True,
        message_id=text(given, "messageID") or text(given, "output", "message", "id"),
        details={"line": "1" if is_version_1 else "2"},
    )
    if command_in(event):
        # With the id of the turn that is running, a restore is refused.
        return [replace(event, message_id=text(given, "runningTurn") or event.message_id)]
    if name == "command":
        return []
    return [replace(event, kind="continue") if is_mid_turn else event]


def _with_slashes(message: str) -> str:
    """Names and the lines of files, which are indented or marked, stay as they are."""
    return "\n".join(
        line if line.startswith((" ", "+", "-")) else _CHAT_COMMAND.sub("`/rewind ", line)
        for line in message.split("\n")
    )


def _with_tasks(end: HostEvent, given: dict[str, Any]) -> HostEvent:
    """Add what goes on in the background, which only opencode 2 has."""
    tasks = given.get("background")
    if not isinstance(tasks, list):
        return end
    shells = [text(task, "shellID") for task in tasks if text(task, "kind") == "shell"]
    # A shell does not hold the turn open: its tool's end has already been reported.
    return replace(end, in_background=len(tasks) > len(shells), background_commands=tuple(shells))


def _tool_event(event: HostEvent, name: str, given: dict[str, Any], environ: Environ) -> HostEvent:
    is_version_1 = name.startswith("tool.")

    def located(path: str) -> str:
        if not is_version_1 and re.match(r"~($|[/\\])", path):  # version 1 takes `~` for a folder's name
            return home_folder(environ) + path[1:]
        return os.path.join(event.folder, path)

    if is_version_1:
        call = given["input"]
        arguments = given.get("output", {}).get("args") or call.get("args")
    else:
        call = given
        arguments = given.get("input")
    tool = text(call, "tool")
    if tool in ("bash", "shell"):
        workdir = text(arguments, "workdir")
        event = replace(
            event,
            cwd=located(workdir) if workdir else event.folder,
            command=text(arguments, "command"),
            dialect=usual_dialect(),
            background_command=text(given, "backgroundShell"),
        )
    if tool in ("write", "edit"):
        paths = [text(arguments, "filePath") or text(arguments, "path")]
    else:
        paths = patched_paths(text(arguments, "patchText"))
    return replace(
        event,
        kind="before" if name.endswith("before") else "after",
        tool=tool,
        call=text(call, "callID") or text(call, "id"),
        paths=tuple(located(path) for path in paths if path),
    )


def _announced_address(output: Iterable[bytes]) -> str:
    for line in output:
        if found := re.search(rb"http://127\.0\.0\.1:\d+", line):
            return found[0].decode()
    raise cannot_fork(Message("fork-server-not-started", "`opencode serve` did not start"))


def _fork_version_1(point: ForkPoint, route: str, environ: Environ) -> str:
    import urllib.request

    password = secrets.token_urlsafe()
    environ = {**environ, "OPENCODE_SERVER_USERNAME": "rewind", "OPENCODE_SERVER_PASSWORD": password}
    headers = {
        "content-type": "application/json",
        "authorization": "Basic " + base64.b64encode(f"rewind:{password}".encode()).decode(),
    }
    with host_process(
        ["opencode", "serve", "--hostname", "127.0.0.1", "--port", "0"], agents_folder(point), environ
    ) as server:
        assert server.stdout
        address = _announced_address(server.stdout)

        def call(path: str, body: object = None) -> Any:
            request = urllib.request.Request(
                address + route + path, json.dumps(body).encode() if body else None, headers
            )
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=60
            ) as response:
                return json.load(response)

        # Given an id that it does not know, it would silently copy everything.
        if point.turn.message_id not in [message["info"]["id"] for message in call("/message")]:
            raise cannot_fork(Message("fork-turn-not-in-session", "that turn is not in opencode's session"))
        return str(call("/fork", {"messageID": point.turn.message_id})["id"])


def _fork_version_2(point: ForkPoint, route: str, environ: Environ) -> str:
    words = [
        "opencode",
        "api",
        "--standalone",
        "post",
        f"/api{route}/fork",
        "-d",
        json.dumps({"before": point.turn.message_id or "unknown"}),
    ]
    with host_process(words, agents_folder(point), environ) as process:
        answer = json.loads(process.communicate()[0])
    if not text(answer, "data", "id"):
        raise host_refused("opencode", text(answer, "message") or str(answer))
    return text(answer, "data", "id")


HOST = Opencode()
