"""Reading what the page shows: the files that a turn, a restore or a range changed, and each one's two sides."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from .._diff.files import with_line_counts
from .._diff.pages import file_diff, not_in_diff
from .._errors import NotFoundError
from .._locate import required_inside
from .._message import Message
from .._model.diffs import Diff, FileChange, FileDiff
from .._places import others_in_project
from .._project import access
from .._project.comparing import compared, find_end
from .._queries.addresses import find_checkpoint
from .._review.moments import changes_up_to
from .._review.outline import Outline, outline, part_of_row
from .._store.batch import Batch
from .._transactions.view import View
from .._workspace import Workspace

T = TypeVar("T")
WORKSPACE = "workspace"


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What a diff is of. One of `of`, `up_to` and `old` is set."""

    of: str | None = None
    """A turn, for its own work; or a rescue, for what its restore did."""
    step: str | None = None
    meanwhile: bool = False
    """In a turn: what others changed, in place of its own work."""
    up_to: str | None = None
    """What a checkpoint was the first to show, or with `workspace` what none has yet."""
    old: str | None = None
    new: str | None = None
    session: str | None = None


class Overview(NamedTuple):
    diff: Diff
    root: str
    """Of the workspace that has it."""
    outline: Outline | None = None


class Sides(NamedTuple):
    """A changed file. Its contents can be read only during the call that is given this."""

    change: FileChange
    batch: Batch

    def size(self, oid: str | None) -> int | None:
        return self.batch.size(oid) if oid else None

    def read(self, oid: str | None) -> bytes:
        return self.batch.read(oid) if oid else b""

    def page(self, offset: int) -> FileDiff:
        return file_diff(self.batch, self.change, offset)


@contextmanager
def in_place(workspace: Workspace, place: str | None) -> Iterator[Workspace]:
    """The workspace itself, or another of its project."""
    if not place or place == workspace.root:
        yield workspace
        return
    if place not in others_in_project(workspace.root, workspace.settings):
        message = Message("not-in-project", "{folder} is no workspace of this project.", folder=place)
        raise NotFoundError(message, "Run `rewind ui` there.")
    with closing(Workspace(place, workspace.settings)) as other:
        yield other


def overview(workspace: Workspace, subject: Subject, most_counted: int) -> Overview:
    """Lines are counted unless there are more files than `most_counted`."""

    def counted(batch: Batch, diff: Diff) -> Diff:
        if len(diff.files) > most_counted:
            return diff
        return replace(diff, files=tuple(with_line_counts(batch, change) for change in diff.files))

    def read(view: View) -> Overview:
        if subject.of:
            found = outline(view, subject.of, subject.session, subject.step)
            return Overview(counted(view.batch, found.diff), view.store.root, found)
        with _whole_states(workspace, view, subject, ()) as (batch, diff):
            return Overview(counted(batch, diff), view.store.root)

    return access.read_anywhere(workspace._engine, read)


def with_file(
    workspace: Workspace, subject: Subject, path: bytes, old_path: bytes | None, use: Callable[[Sides], T]
) -> T:
    """A renamed file also needs its `old_path`."""
    paths = tuple(required_inside(workspace.root, name) for name in (path, old_path or path))

    def use_first(batch: Batch, files: tuple[FileChange, ...]) -> T:
        for change in files:
            if change.path == paths[0]:
                return use(Sides(change, batch))
        raise not_in_diff(paths[0])

    def read(view: View) -> T:
        if subject.of:
            files = part_of_row(
                view, subject.of, subject.session, paths, step=subject.step, meanwhile=subject.meanwhile
            )
            return use_first(view.batch, files)
        with _whole_states(workspace, view, subject, paths) as (batch, diff):
            return use_first(batch, diff.files)

    return access.read_anywhere(workspace._engine, read)


@contextmanager
def _whole_states(
    workspace: Workspace, view: View, subject: Subject, paths: tuple[bytes, ...]
) -> Iterator[tuple[Batch, Diff]]:
    """A diff that has everyone's changes."""
    engine, session = workspace._engine, subject.session
    if subject.up_to:
        record = None if subject.up_to == WORKSPACE else find_checkpoint(view.log, subject.up_to, session)
        yield view.batch, changes_up_to(view, record, paths)
        return
    old = find_end(engine, subject.old or "latest", session)
    new = find_end(engine, subject.new, session) if subject.new else None
    with compared(engine, view, old, new, paths) as found:
        yield found
