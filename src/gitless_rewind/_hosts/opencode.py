"""opencode, both lines. Its plugin, `opencode_plugin.js`, passes on each handler's arguments."""

from __future__ import annotations

import base64
import json
import os
import re
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .._errors import RefusedError
from .._model import Conversation, ForkPoint
from .base import Environ, FileEdit, Host, HostEvent, Payload, Setup, text
from .files import own_file
from .forking import cannot_fork, check_point, host_process
from .patches import patched_paths

_PLUGIN = Path(__file__).with_name("opencode_plugin.js")


class Opencode(Host):
    name = program = "opencode"

    def edits(self, setup: Setup, *, install: bool) -> list[FileEdit]:
        folder = (
            os.path.join(setup.project, ".opencode")
            if setup.project
            else os.path.join(setup.folder("XDG_CONFIG_HOME", ".config"), "opencode")
        )
        settings = json.dumps(
            {"program": setup.program, "timeout": round((setup.settings.hook_timeout + 2) * 1000)}
        )
        plugin = _PLUGIN.read_bytes().replace(b"SETTINGS = {}", f"SETTINGS = {settings}".encode())
        edit = own_file(os.path.join(folder, "plugins", "gitless-rewind.js"), plugin if install else None)
        if edit.old and not edit.old.startswith(plugin.partition(b".")[0]):
            raise RefusedError(
                f"{edit.path} was left alone: rewind did not write it.", "Move it aside, then run this again."
            )
        return [edit]

    def events(self, payload: Payload, environ: Environ) -> list[HostEvent]:
        name, given = text(payload, "event", required=True), payload.get("payload")
        own = (
            text(given, "sessionID")
            or text(given, "input", "sessionID")
            or text(given, "event", "properties", "sessionID")
        )
        session, folder = text(payload, "owner") or own, text(payload, "directory", required=True)
        if not isinstance(given, dict) or not own:
            return []
        event = HostEvent(
            kind="end", folder=folder, session=session, in_background=bool(given.get("background"))
        )
        if name.endswith(("execute.before", "execute.after")):
            is_first_line = name.startswith("tool.")
            call = given["input"] if is_first_line else given
            arguments = (
                (given.get("output", {}).get("args") or call.get("args"))
                if is_first_line
                else given.get("input")
            )
            paths = (
                [text(arguments, "filePath") or text(arguments, "path")]
                if text(call, "tool") in ("write", "edit")
                else patched_paths(text(arguments, "patchText"))
            )
            event = replace(
                event,
                tool=text(call, "tool"),
                call=text(call, "callID") or text(call, "id"),
                paths=tuple(os.path.join(folder, path) for path in paths if path),
            )
            return [replace(event, kind="before" if name.endswith("before") else "after")]
        if session != own:  # a subagent's prompt, or its end
            return []
        if name in ("chat.message", "prompt"):
            parts = given.get("output", {}).get("parts", [given.get("prompt")])
            prompt = "\n".join(
                text(part, "text") for part in parts if text(part, "text") and not part.get("synthetic")
            )
            event = replace(
                event,
                prompt=prompt,
                message_id=text(given, "messageID") or text(given, "output", "message", "id"),
                details={"line": "2" if name == "prompt" else "1"},
            )
            return [replace(event, kind="continue" if payload.get("isMidTurn") else "begin")]
        return [event] if name in ("session.idle", "experimental.idle") else []

    def fork(self, point: ForkPoint, environ: Environ) -> Conversation:
        """A fork's messages get new ids, so the cut is made in the session that the turn was taken in."""
        check_point(point)
        fork = _fork_second_line if point.details.get("line") == "2" else _fork_first_line
        new = fork(point, f"/session/{quote(point.turn.session, safe='')}", environ)
        return Conversation(new, ("opencode", "--session", new))


def _fork_first_line(point: ForkPoint, route: str, environ: Environ) -> str:
    import urllib.request

    password = secrets.token_urlsafe()
    environ = {**environ, "OPENCODE_SERVER_USERNAME": "rewind", "OPENCODE_SERVER_PASSWORD": password}
    headers = {
        "content-type": "application/json",
        "authorization": "Basic " + base64.b64encode(f"rewind:{password}".encode()).decode(),
    }
    with host_process(
        ["opencode", "serve", "--hostname", "127.0.0.1", "--port", "0"], point.workspace, environ
    ) as server:
        addresses = (
            found[0].decode()
            for line in server.stdout or ()
            if (found := re.search(rb"http://127\.0\.0\.1:\d+", line))
        )
        if not (address := next(addresses, None)):
            raise cannot_fork("`opencode serve` did not start")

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
            raise cannot_fork("that turn is not in opencode's session")
        return str(call("/fork", {"messageID": point.turn.message_id})["id"])


def _fork_second_line(point: ForkPoint, route: str, environ: Environ) -> str:
    words = [
        "opencode",
        "api",
        "--standalone",
        "post",
        f"/api{route}/fork",
        "-d",
        json.dumps({"before": point.turn.message_id or "unknown"}),
    ]
    with host_process(words, point.workspace, environ) as process:
        answer = json.loads(process.communicate()[0])
    if not text(answer, "data", "id"):
        raise cannot_fork(f"opencode says: {text(answer, 'message') or answer}")
    return text(answer, "data", "id")


HOST = Opencode()
