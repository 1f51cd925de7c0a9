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
from typing import Any, BinaryIO
from urllib.parse import parse_qs

from .._debug import debug, suppress
from .._errors import NotFoundError, RefusedError, RewindError
from .._failures import logged_failures
from .._message import Message
from .._model.documents import as_json
from .._model.forks import Conversation, ConversationForker, ForkPoint
from .._places import workspace_for_agent
from .._service.workspace import ServedWorkspace
from .._settings import Settings
from .._web.api import Api, refusal
from .._workspace import Workspace
from .base import Environ, host_forker
from .dsh import lineage_events
from .dsh_commands import NOT_RECORDED, run_command
from .recording import Recording

_SECONDS_TO_FORK = 60
_RECENT_SECONDS = 86400


class Bridge:
    def __init__(self, environ: Environ, output: BinaryIO) -> None:
        self._environ = environ
        self._output = output
        self._sending = threading.Lock()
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
            debug("a request from dsh failed: %r", error)
            status = 500
            document = refusal(RewindError(_whole_message(error)))
        self._send({"id": request["id"], "status": status, "document": document})

    def _handle(self, request: dict[str, Any]) -> tuple[int, Any]:
        settings = Settings.load(self._environ)
        started_in = request["folder"]
        folder = workspace_for_agent(started_in, settings)
        route = request["route"]
        fork_with = self._forker(request["id"], settings)
        for event in lineage_events(started_in, request.get("lineage", [])):
            Recording(lambda root: ServedWorkspace(root, settings), settings, "dsh", event, 0).record()
        with ServedWorkspace(folder, settings) as workspace:
            if request.get("open"):
                workspace.note_unarchived(request["open"])
            idle = request.get("idle")
            if idle and workspace.is_running(
                idle
            ):  # dsh has finished this turn, but its end never reached us
                with suppress(RewindError):
                    workspace.end_turn(idle, late=True)
            if route == "sync":
                return 200, {}
            if route == "command":
                return 200, run_command(workspace, request, fork_with)
        api = Api(lambda: Workspace(folder, settings), fork_with)
        query = request["query"]
        status, document = api.answer(request["method"], route, query, request["body"].encode())
        if route == "timeline" and status == 404:  # a session that has no recorded turn yet
            return api.answer("GET", route, _for_whole_project(query))
        if route == "rewind" and request["method"] == "GET":
            if status == 200:
                _add_warning(document, _newest_failure(folder, settings, document["checkpoint"]))
            elif status == 404 and _was_never_recorded(query, document["error"]):
                hint = _newest_failure(folder, settings, None) or ""
                document = refusal(NotFoundError(NOT_RECORDED, hint))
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
                    Message(
                        "dsh-fork-failed",
                        "dsh could not fork the conversation: {cause}.",
                        cause=answer["error"],
                    ),
                    "The files were put back.",
                )
            return Conversation(answer["forked"])

        return fork

    def _send(self, message: dict[str, Any]) -> None:
        with self._sending:
            self._output.write(json.dumps(message).encode() + b"\n")
            self._output.flush()


def _whole_message(error: Exception) -> Message:
    """With the hint in it, since dsh shows only the message of a failed request."""
    if not isinstance(error, RewindError):
        return Message("unexpected-error", "{cause}", cause=repr(error), type=type(error).__name__)
    return Message(error.code, "{text}", **{**error.params, "text": str(error)})


def _for_whole_project(query: str) -> str:
    pairs = [pair for pair in query.split("&") if not pair.startswith("session=")]
    return "&".join([*pairs, "scope=project"])


def _was_never_recorded(query: str, error: dict[str, Any]) -> bool:
    """Whether a checkpoint that was not found is that of a chat message which never had one."""
    checkpoint = "".join(parse_qs(query).get("checkpoint", []))
    return checkpoint.startswith("msg:") and error["code"] != "checkpoint-pruned"


def _add_warning(plan: dict[str, Any], warning: Message | None) -> None:
    if warning:
        plan["warnings"].append(warning)
        plan["warning_codes"].append({"code": warning.code, "params": as_json(warning.params)})


def _newest_failure(folder: str, settings: Settings, checkpoint: str | None) -> Message | None:
    """As a warning, if there was one since the checkpoint or, without a checkpoint, lately."""
    with Workspace(folder, settings) as workspace:
        if checkpoint:
            since = workspace.checkpoint(checkpoint).time.timestamp() - settings.hook_timeout
        else:
            since = time.time() - _RECENT_SECONDS
        for failure in logged_failures(settings.ledger):
            if failure.time > since and failure.concerns(workspace.root):
                return Message("snapshot-failed", "A snapshot failed: {cause}", cause=failure.message)
    return None
