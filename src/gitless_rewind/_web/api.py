"""The API's routes, apart from any server: the web page and the dsh bundle both serve these."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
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
from .._model import ConversationForker, as_json
from .._workspace import Workspace
from . import rewind_routes
from .fields import Fields, count, field, from_body, from_query, paths_in

LARGEST_BODY = 2**20
_MOST_COUNTED_FILES = 10_000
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
            "summary": _summary,
            "file-diff": _file_diff,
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


def _summary(workspace: Workspace, fields: Fields) -> object:
    old, new, session = _ends(fields)
    diff = workspace.diff(old, new, session=session)
    if len(diff.files) <= _MOST_COUNTED_FILES:
        diff = workspace.diff(old, new, session=session, count_lines=True)
    totals = {name: sum(getattr(file, name) or 0 for file in diff.files) for name in ("added", "removed")}
    listed = replace(diff, files=(), not_compared=()) if field(fields, "totals", bool, False) else diff
    return as_json(listed) | {"totals": {"files": len(diff.files), **totals}}


def _file_diff(workspace: Workspace, fields: Fields) -> object:
    old, new, session = _ends(fields)
    paths = paths_in(fields, "path")
    if len(paths) != 1:
        raise InvalidInputError(
            Message("one-path-needed", "file-diff needs one path."), "Take it from /api/summary."
        )
    old_path = next(iter(paths_in(fields, "old_path")), None)
    return workspace.file_diff(
        old, new, paths[0], old_path=old_path, offset=count(fields, "offset"), session=session
    )


def _ends(fields: Fields) -> tuple[str, str | None, str | None]:
    if not (old := field(fields, "from", str, "")):
        raise InvalidInputError(
            Message("field-missing", "`{field}` is missing.", field="from"),
            "Give a checkpoint. Leave `to` out to compare with the workspace.",
        )
    new = field(fields, "to", str, None)
    return old, None if new == "workspace" else new, field(fields, "session", str, None)
