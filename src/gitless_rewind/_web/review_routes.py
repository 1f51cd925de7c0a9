"""The routes that show changes: of a turn, a restore or a range, and of one file."""

from __future__ import annotations

import base64
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from .._debug import suppress
from .._errors import InvalidInputError, NotFoundError, RewindError
from .._message import Message
from .._model.diffs import FileChange
from .._model.documents import as_json
from .._service.reviewing import WORKSPACE, Overview, Sides, Subject, in_place, overview, with_file
from .._workspace import Workspace
from .fields import Fields, count, field, paths_in
from .images import image_type

T = TypeVar("T")
_MOST_COUNTED_FILES = 10_000
_MOST_COUNTED_FOR_A_ROW = 1000
_MOST_ROWS = 100
_NAMED_IN_A_ROW = 3


def summary(workspace: Workspace, fields: Fields) -> object:
    with in_place(workspace, field(fields, "place", str, None)) as there:
        diff, root, outline = overview(there, _subject(fields), _MOST_COUNTED_FILES)
    listed = replace(diff, files=(), not_compared=()) if field(fields, "totals", bool, False) else diff
    answer = as_json(listed) | {"totals": _totals(diff.files), "workspace": root}
    if outline:
        answer |= {
            "record": outline.record,
            "prompt": outline.prompt,
            "places": outline.places,
            "steps": outline.steps,
            "meanwhile": outline.meanwhile,
        }
    else:
        answer["ends"] = [workspace.checkpoint(end) for end in (diff.from_, diff.to) if end]
    return answer


def sizes(workspace: Workspace, fields: Fields) -> object:
    """What each of some turns and restores changed, in a few words. One that cannot be read is left out."""
    rows = field(fields, "row", list[str], [])
    if len(rows) > _MOST_ROWS:
        message = Message("field-out-of-range", "`{field}` is out of range.", field="row")
        raise InvalidInputError(message, f"Ask for at most {_MOST_ROWS} at a time.")
    found = {}
    for row in rows:
        with suppress(RewindError):
            found[row] = _size(_in_each_place(workspace, Subject(of=row)))
    return {"sizes": found}


def file_diff(workspace: Workspace, fields: Fields) -> object:
    def read(sides: Sides) -> object:
        old, new = _side(sides, "old"), _side(sides, "new")
        return as_json(sides.page(count(fields, "offset"))) | {"old": old, "new": new}

    return _with_file(workspace, fields, read)


def colours(workspace: Workspace, fields: Fields) -> object:
    from .colours import coloured

    def read(sides: Sides) -> object:
        page = sides.page(count(fields, "offset"))
        if not page.lines:
            return {"lines": []}
        return {"lines": coloured(page, sides.read(page.file.old_id), sides.read(page.file.new_id))}

    return _with_file(workspace, fields, read)


def image(workspace: Workspace, fields: Fields) -> object:
    """The front end sends these bytes, with `IMAGE_HEADERS`."""
    name = "old" if field(fields, "side", str, "new") == "old" else "new"

    def read(sides: Sides) -> object:
        if not (media_type := _side(sides, name)["image"]):
            message = Message("not-an-image", "{path} is no image on that side.", path=sides.change.path)
            raise NotFoundError(message, "See `old` and `new` in /api/file-diff.")
        data = sides.read(sides.change.old_id if name == "old" else sides.change.new_id)
        return {"media_type": media_type, "base64": base64.b64encode(data).decode()}

    return _with_file(workspace, fields, read)


def log(workspace: Workspace, fields: Fields) -> object:
    with in_place(workspace, field(fields, "place", str, None)) as there:
        return {"changes": there.log(_one_path(fields))}


def deleted(workspace: Workspace, _: Fields) -> object:
    return {"deleted": workspace.deleted()}


def _subject(fields: Fields) -> Subject:
    new = field(fields, "to", str, None)
    subject = Subject(
        of=field(fields, "of", str, None),
        step=field(fields, "step", str, None),
        meanwhile=field(fields, "meanwhile", bool, False),
        up_to=field(fields, "up_to", str, None),
        old=field(fields, "from", str, None),
        new=None if new == WORKSPACE else new,
        session=field(fields, "session", str, None),
    )
    if not (subject.of or subject.up_to or subject.old):
        raise InvalidInputError(
            Message("field-missing", "`{field}` is missing.", field="from"),
            "Give a checkpoint. Leave `to` out to compare with the workspace.",
        )
    return subject


def _one_path(fields: Fields) -> bytes:
    paths = paths_in(fields, "path")
    if len(paths) != 1:
        raise InvalidInputError(
            Message("one-path-needed", "This route needs one path."), "Take it from /api/summary."
        )
    return paths[0]


def _with_file(workspace: Workspace, fields: Fields, use: Callable[[Sides], T]) -> T:
    subject, path = _subject(fields), _one_path(fields)
    old_path = next(iter(paths_in(fields, "old_path")), None)
    with in_place(workspace, field(fields, "place", str, None)) as there:
        return with_file(there, subject, path, old_path, use)


def _side(sides: Sides, name: str) -> Fields:
    file = sides.change
    if name == "old":
        path, mode, size = file.old_path, file.old_mode, sides.size(file.old_id)
    else:
        path, mode, size = file.path, file.new_mode, sides.size(file.new_id)
    return {"size": size, "image": image_type(path, mode, size)}


def _totals(files: tuple[FileChange, ...]) -> Fields:
    added, removed = sum(file.added or 0 for file in files), sum(file.removed or 0 for file in files)
    return {"files": len(files), "added": added, "removed": removed}


def _in_each_place(workspace: Workspace, subject: Subject) -> list[Overview]:
    """A turn may also have worked in other worktrees of the project."""
    found = [overview(workspace, subject, _MOST_COUNTED_FOR_A_ROW)]
    for place in found[0].outline.places if found[0].outline else ():
        with suppress(RewindError), in_place(workspace, place) as there:
            found.append(overview(there, subject, _MOST_COUNTED_FOR_A_ROW))
    return list({one.root: one for one in found}.values())


def _size(overviews: list[Overview]) -> Fields:
    files = tuple(file for one in overviews for file in one.diff.files)
    notes = [note for one in overviews for note in one.diff.not_compared]
    meanwhile = [other for one in overviews if one.outline for other in one.outline.meanwhile]
    unshown = [note.path for note in notes if note.reason != "uncertain"]
    names: list[Fields] = [{"path": file.path, "status": file.status} for file in files[:_NAMED_IN_A_ROW]]
    names += [{"path": path, "status": None} for path in unshown[:_NAMED_IN_A_ROW]]
    return _totals(files) | {
        "first": names[:_NAMED_IN_A_ROW],
        "not_shown": len(unshown),
        "uncertain": len(notes) - len(unshown),
        "meanwhile": sum(not other.mixed for other in meanwhile),
    }
