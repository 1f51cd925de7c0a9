"""The routes that preview a restore and apply it."""

from __future__ import annotations

from dataclasses import replace

from .._errors import InvalidInputError
from .._message import Message
from .._model import ConversationForker, Restore
from .._paths import with_parents
from .._workspace import Workspace
from .fields import Fields, field, paths_in


def apply(workspace: Workspace, fields: Fields, fork_with: ConversationForker | None) -> object:
    if not (digest := field(fields, "plan", str, "")):
        raise InvalidInputError(
            Message("plan-digest-missing", "A rewind needs the digest of its preview."),
            "GET /api/rewind first, and send its `plan`.",
        )
    return workspace.restore(_request(workspace, fields), plan=digest, fork_with=fork_with)


def preview(workspace: Workspace, fields: Fields) -> object:
    return workspace.preview(_request(workspace, fields))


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
    )
    # `skip` lets the page leave out a few paths of thousands. The chosen ones would not fit in a URL.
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
