"""The API's routes, apart from any server: the web page and the dsh bundle both serve these."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs

import msgspec

from .._debug import suppress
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
from .._model import ConversationForker, Restore, as_json
from .._paths import with_parents
from .._workspace import Workspace

LARGEST_BODY = 2**20
_MOST_COUNTED_FILES = 10_000
_LISTS = ("path", "skip", "also")
_STATUSES = {
    InvalidInputError: 400,
    AmbiguousError: 400,
    NotFoundError: 404,
    ConflictError: 409,
    StalePlanError: 409,
    StorageError: 500,
    RewindError: 409,
}

Fields = dict[str, Any]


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
            "rewind": _preview,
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
                    result = reads[route](workspace, _query(query))
                else:
                    result = self._rewind(workspace, _body(body))
            return 200, as_json(result)
        except RewindError as error:
            status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
            plan = as_json(error.plan) if isinstance(error, ConflictError) else {}
            return status, plan | refusal(error)

    def _rewind(self, workspace: Workspace, fields: Fields) -> object:
        if not (digest := _field(fields, "plan", str, "")):
            raise InvalidInputError(
                Message("plan-digest-missing", "A rewind needs the digest of its preview."),
                "GET /api/rewind first, and send its `plan`.",
            )
        return workspace.restore(_request(workspace, fields), plan=digest, fork_with=self._fork_with)


def refusal(error: RewindError) -> Fields:
    return {"error": as_json(error)}


def _timeline(workspace: Workspace, fields: Fields) -> object:
    scope = _field(fields, "scope", str, "session")
    limit = _count(fields, "limit") or None
    if scope not in ("session", "project"):
        raise InvalidInputError(
            Message("unknown-timeline-scope", "The scope is session or project."), "Correct the request."
        )
    version = workspace.version()
    found = workspace.timeline(
        _field(fields, "session", str, None),
        project=scope == "project",
        limit=limit,
        search=_field(fields, "q", str, ""),
        counts="quick" if _count(fields, "counts") else None,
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
    listed = replace(diff, files=(), not_compared=()) if _field(fields, "totals", bool, False) else diff
    return as_json(listed) | {"totals": {"files": len(diff.files), **totals}}


def _file_diff(workspace: Workspace, fields: Fields) -> object:
    old, new, session = _ends(fields)
    paths = _paths(fields, "path")
    if len(paths) != 1:
        raise InvalidInputError(
            Message("one-path-needed", "file-diff needs one path."), "Take it from /api/summary."
        )
    old_path = next(iter(_paths(fields, "old_path")), None)
    return workspace.file_diff(
        old, new, paths[0], old_path=old_path, offset=_count(fields, "offset"), session=session
    )


def _preview(workspace: Workspace, fields: Fields) -> object:
    return workspace.preview(_request(workspace, fields))


def _request(workspace: Workspace, fields: Fields) -> Restore:
    request = Restore(
        checkpoint=_field(fields, "checkpoint", str, None),
        action=_field(fields, "action", str, "restore"),
        paths=_paths(fields, "path"),
        scope=_field(fields, "scope", str, None),
        session=_field(fields, "session", str, None),
        force=_field(fields, "force", bool, False),
        skip_conflicts=_field(fields, "skip_conflicts", bool, False),
        fork=_field(fields, "fork", bool, False),
        files=_field(fields, "files", bool, True),
        strict=_field(fields, "strict", bool, False),
        skip_empty=_field(fields, "skip_empty", bool, False),
        also=tuple(_field(fields, "also", list[str], [])),
    )
    # `skip` lets the page leave out a few paths of thousands. The chosen ones would not fit in a URL.
    if skipped := set(_paths(fields, "skip")):
        plan = workspace.preview(request)
        paths = {change.path for change in plan.changes} | {conflict.path for conflict in plan.conflicts}
        # Choosing a folder chooses all that is in it, so the folders above a skipped path are left out too.
        above = with_parents(path.rstrip(b"/") for path in skipped)
        chosen = [path for path in paths if path.rstrip(b"/") not in above]
        if not chosen:
            raise InvalidInputError(
                Message("every-path-skipped", "Every path is skipped."), "Choose at least one."
            )
        request = replace(request, paths=tuple(sorted(chosen)))
    return request


def _ends(fields: Fields) -> tuple[str, str | None, str | None]:
    if not (old := _field(fields, "from", str, "")):
        raise InvalidInputError(
            Message("field-missing", "`{field}` is missing.", field="from"),
            "Give a checkpoint. Leave `to` out to compare with the workspace.",
        )
    new = _field(fields, "to", str, None)
    return old, None if new == "workspace" else new, _field(fields, "session", str, None)


def _query(query: str) -> Fields:
    values = parse_qs(query, errors="surrogateescape")
    return {name: found if name in _LISTS else found[-1] for name, found in values.items()}


def _body(body: bytes) -> Fields:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(
            Message("body-not-json", "The body is not JSON: {cause}.", cause=str(error)),
            "Send one JSON object.",
        ) from None
    if not isinstance(fields, dict):
        raise InvalidInputError(
            Message("body-not-object", "The body is not a JSON object."), "Send one JSON object."
        )
    return fields


def _field(fields: Fields, name: str, kind: type, default: object) -> Any:
    if fields.get(name) is None:
        return default
    if type(fields[name]) is kind:
        return fields[name]
    try:
        return msgspec.convert(fields[name], kind, strict=False)
    except (msgspec.ValidationError, UnicodeError):
        raise InvalidInputError(
            Message("field-wrong-type", "`{field}` is not of type {type}.", field=name, type=kind.__name__),
            "Correct the request.",
        ) from None


def _count(fields: Fields, name: str) -> int:
    number: int = _field(fields, name, int, 0)
    if not 0 <= number < 2**31:
        raise InvalidInputError(
            Message("field-out-of-range", "`{field}` is out of range.", field=name), "Give 0 or more."
        )
    return number


def _paths(fields: Fields, name: str) -> tuple[bytes, ...]:
    found = fields.get(name) or []
    if isinstance(found, str):
        found = [found]
    if isinstance(found, list) and all(isinstance(path, str) for path in found):
        with suppress(UnicodeError):
            return tuple(path.encode("utf-8", "surrogateescape") for path in found)
    message = Message("field-not-paths", "`{field}` is not a list of paths.", field=name)
    raise InvalidInputError(message, "Take them from the preview.")
