"""Serving the dsh bundle: one JSON object on each line, both ways.

The first line says that the program works.
A request has an `id`, and so has its answer. In between, a restore may ask dsh to `fork`, and waits for `forked`.
"""

from __future__ import annotations

import json
import queue
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, BinaryIO
from urllib.parse import parse_qs

from .._errors import RefusedError, RewindError
from .._failures import logged_failures
from .._model import Conversation, ConversationForker, ForkPoint
from .._settings import Settings
from .._web.api import Api, refusal
from .._workspace import Workspace
from .base import Environ, host_forker
from .dsh import lineage_events
from .dsh_commands import NOT_RECORDED, run_command
from .recording import record

_SECONDS_TO_FORK = 60
_RECENT_SECONDS = 86400


class Bridge:
    def __init__(self, environ: Environ, output: BinaryIO) -> None:
        self._environ, self._output, self._sending = environ, output, threading.Lock()
        self._forks: dict[int, queue.Queue[dict[str, Any]]] = {}

    def serve(self, lines: Iterable[bytes]) -> None:
        self._send({"ready": True})
        for line in lines:
            message = json.loads(line)
            if "forked" not in message:
                threading.Thread(target=self._answer, args=(message,)).start()
            elif waiting := self._forks.get(message["id"]):
                waiting.put(message)
        for waiting in list(self._forks.values()):
            waiting.put({"forked": None, "error": "dsh has stopped"})

    def _answer(self, request: dict[str, Any]) -> None:
        try:
            status, document = self._handle(request)
        except Exception as error:  # dsh is waiting for an answer, whatever went wrong
            status, document = 500, refusal(str(error) if isinstance(error, RewindError) else repr(error))
        self._send({"id": request["id"], "status": status, "document": document})

    def _handle(self, request: dict[str, Any]) -> tuple[int, Any]:
        settings, folder, route = Settings.load(self._environ), request["folder"], request["route"]
        fork_with = self._forker(request["id"], settings)
        with Workspace(folder, settings) as workspace:
            for event in lineage_events(folder, request.get("lineage", [])):
                record(workspace, "dsh", event, 0)
            if (idle := request.get("idle")) and workspace.is_running(idle):  # the turn's end was lost
                with suppress(RewindError):
                    workspace.end_turn(idle, late=True)
            if route == "sync":
                return 200, {}
            if route == "command":
                return 200, run_command(workspace, request, fork_with)
        api, query = Api(lambda: Workspace(folder, settings), fork_with), request["query"]
        status, document = api.answer(request["method"], route, query, request["body"].encode())
        if (route, status) == ("timeline", 404):  # a session that has no recorded turn yet
            status, document = api.answer(
                "GET",
                route,
                "&".join(pair for pair in query.split("&") if not pair.startswith("session="))
                + "&scope=project",
            )
        if (route, request["method"]) == ("rewind", "GET"):
            failures = _newest_failure(folder, settings, document["checkpoint"] if status == 200 else None)
            is_message = "".join(parse_qs(query).get("checkpoint", [])).startswith("msg:")
            if status == 200:
                document["warnings"] += failures
            elif status == 404 and is_message and "pruned" not in document["error"]["message"]:
                document = refusal(NOT_RECORDED, " ".join(failures))
        return status, document

    def _forker(self, number: int, settings: Settings) -> ConversationForker:
        def fork(point: ForkPoint) -> Conversation | None:
            if point.host != "dsh":
                return host_forker(self._environ)(point)
            waiting = self._forks[number] = queue.Queue()
            self._send(
                {
                    "id": number,
                    "fork": {
                        "session": point.session,
                        "messageId": point.turn.message_id,
                        "keepsTurn": point.keeps_turn,
                        "archives": settings.archive_original,
                    },
                }
            )
            try:
                answer = waiting.get(timeout=_SECONDS_TO_FORK)
            except queue.Empty:
                answer = {"forked": None, "error": "it did not answer"}
            finally:
                del self._forks[number]
            if not answer["forked"]:
                raise RefusedError(
                    f"dsh could not fork the conversation: {answer['error']}.", "The files were put back."
                )
            return Conversation(answer["forked"])

        return fork

    def _send(self, message: dict[str, Any]) -> None:
        with self._sending:
            self._output.write(json.dumps(message).encode() + b"\n")
            self._output.flush()


def _newest_failure(folder: str, settings: Settings, checkpoint: str | None) -> list[str]:
    """As a warning, if there was one since the checkpoint or, without a checkpoint, lately."""
    with Workspace(folder, settings) as workspace:
        since = (
            workspace.checkpoint(checkpoint).time.timestamp() - settings.hook_timeout
            if checkpoint
            else time.time() - _RECENT_SECONDS
        )
        recent = (row for row in logged_failures(settings.ledger) if row.time > since)
        return [
            f"A snapshot failed: {row.message}" for row in recent if row.workspace in ("", workspace.root)
        ][:1]
