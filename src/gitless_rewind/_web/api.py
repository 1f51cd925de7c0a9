"""The API's routes, apart from any server: the web page and the dsh bundle both serve these."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._errors import (
    AmbiguousError,
    ConflictError,
    InvalidInputError,
    NotFoundError,
    RewindError,
    StalePlanError,
    StorageError,
)
from .._message import Message
from .._model.documents import as_json
from .._model.forks import ConversationForker
from .._workspace import Workspace
from . import review_routes, rewind_routes
from .fields import Fields, count, field, from_body, from_query

LARGEST_BODY = 2**20
_STATUSES = {
    InvalidInputError: 400,
    AmbiguousError: 400,
    NotFoundError: 404,
    ConflictError: 409,
    StalePlanError: 409,
    StorageError: 500,
    RewindError: 409,
}


class Api:
    def __init__(
        self, open_workspace: Callable[[], Workspace], fork_with: ConversationForker | None = None
    ) -> None:
        self._open_workspace = open_workspace
        self._fork_with = fork_with

    def answer(self, method: str, route: str, query: str, body: bytes = b"") -> tuple[int, Any]:
        """The HTTP status and the JSON document."""
        reads = {
            "timeline": _timeline,
            "version": _version,
            "sizes": review_routes.sizes,
            "summary": review_routes.summary,
            "file-diff": review_routes.file_diff,
            "colours": review_routes.colours,
            "image": review_routes.image,
            "log": review_routes.log,
            "deleted": review_routes.deleted,
            "rewind": rewind_routes.preview,
            "rewind-progress": rewind_routes.progress,
        }
        if route not in reads:
            message = Message("unknown-route", "There is no such route.")
            return 404, refusal(NotFoundError(message, f"The routes are: {', '.join(reads)}."))
        if method != "GET" and (method, route) != ("POST", "rewind"):
            message = Message("method-not-allowed", "{route} does not take that method.", route=route)
            return 405, refusal(InvalidInputError(message, "Use GET, or POST for rewind."))
        try:
            with self._open_workspace() as workspace:
                if method == "GET":
                    result = reads[route](workspace, from_query(query))
                else:
                    result = rewind_routes.apply(workspace, from_body(body), self._fork_with)
            return 200, as_json(result)
        except RewindError as error:
            status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
            plan = as_json(error.plan) if isinstance(error, ConflictError) else {}
            return status, plan | refusal(error)


def refusal(error: RewindError) -> Fields:
    return {"error": as_json(error)}


def _timeline(workspace: Workspace, fields: Fields) -> object:
    scope = field(fields, "scope", str, "session")
    limit = count(fields, "limit") or None
    if scope not in ("session", "project"):
        raise InvalidInputError(
            Message("unknown-timeline-scope", "The scope is session or project."), "Correct the request."
        )
    version = workspace.version()
    found = workspace.timeline(
        field(fields, "session", str, None),
        project=scope == "project",
        limit=limit,
        search=field(fields, "q", str, ""),
        counts="quick" if count(fields, "counts") else None,
    )
    return as_json(found) | {"workspace": workspace.root, "version": version}


def _version(workspace: Workspace, _: Fields) -> object:
    return {"version": workspace.version()}
