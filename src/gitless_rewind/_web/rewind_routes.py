"""The routes that preview a restore and apply it."""

from __future__ import annotations

from dataclasses import replace

from .._errors import InvalidInputError
from .._message import Message
from .._model.documents import as_json
from .._model.forks import ConversationForker
from .._model.plans import Plan
from .._model.restores import Restore
from .._paths import with_parents
from .._workspace import Workspace
from .attempts import SERVER_ID, Attempt, attempt_with
from .fields import Fields, field, paths_in


def preview(workspace: Workspace, fields: Fields) -> object:
    request = _request(workspace, fields)
    plan = workspace.preview(request)
    if not request.ids:
        return plan
    target = workspace.checkpoint(plan.checkpoint) if plan.checkpoint else None
    return as_json(plan) | {"target": target, "server": SERVER_ID}


def apply(workspace: Workspace, fields: Fields, fork_with: ConversationForker | None) -> object:
    attempt = attempt_with(ticket) if (ticket := field(fields, "ticket", str, "")) else Attempt()
    return attempt.run(lambda: _restore(workspace, fields, attempt, fork_with))


def progress(_: Workspace, fields: Fields) -> object:
    if not (ticket := field(fields, "ticket", str, "")):
        message = Message("field-missing", "`{field}` is missing.", field="ticket")
        raise InvalidInputError(message, "Give the one that the POST had.")
    attempt = attempt_with(ticket)
    if field(fields, "lost", bool, False):
        attempt.withdraw()
    return attempt.report() | {"server": SERVER_ID}


def _restore(
    workspace: Workspace, fields: Fields, attempt: Attempt, fork_with: ConversationForker | None
) -> Plan:
    request, digest = _request(workspace, fields), field(fields, "plan", str, "")
    # Ids say just as exactly what was previewed, and do not go stale when a path changes that was not chosen.
    if not digest and not (request.ids and request.hunks):
        raise InvalidInputError(
            Message("plan-digest-missing", "A rewind needs the digest of its preview."),
            "GET /api/rewind first, and send its `plan`.",
        )
    with Workspace(workspace.root, workspace.settings, attempt) as followed:
        done = followed.restore(request, plan=digest or None, fork_with=fork_with)
    return replace(done, warnings=(*done.warnings, *attempt.notices))


def _request(workspace: Workspace, fields: Fields) -> Restore:
    request = Restore(
        checkpoint=field(fields, "checkpoint", str, None),
        action=field(fields, "action", str, "restore"),
        paths=paths_in(fields, "path"),
        scope=field(fields, "scope", str, None),
        session=field(fields, "session", str, None),
        force=field(fields, "force", bool, False),
        skip_conflicts=field(fields, "skip_conflicts", bool, False),
        fork=field(fields, "fork", bool, False),
        files=field(fields, "files", bool, True),
        strict=field(fields, "strict", bool, False),
        skip_empty=field(fields, "skip_empty", bool, False),
        also=tuple(field(fields, "also", list[str], [])),
        partial=field(fields, "partial", bool, False),
        diff=field(fields, "diff", bool, False),
        hunks=tuple(field(fields, "hunk", list[str], [])),
        ids=field(fields, "ids", bool, False),
        reveal=field(fields, "reveal", bool, False),
        revive=field(fields, "revive", bool, False),
    )
    # `skip` lets a caller leave out a few paths of thousands. The chosen ones would not fit in a URL.
    if skipped := set(paths_in(fields, "skip")):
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
