"""One row of a timeline, opened: a turn with its steps and with what others did meanwhile, or a restore."""

from __future__ import annotations

import os
from dataclasses import dataclass
from datetime import UTC, datetime

from .._diff.files import file_changes
from .._errors import InvalidInputError, NotFoundError
from .._message import Message
from .._model.checkpoints import Checkpoint
from .._model.diffs import Diff, FileChange
from .._queries.addresses import find_checkpoint
from .._queries.presenter import Presenter
from .._sessions.records import RESCUE, TURN, Record
from .._sessions.visits import home_of, places_of
from .._transactions.view import View
from .changes import diff_of_work
from .meanwhile import OtherChange, changed_meanwhile
from .moments import restore_changes
from .steps import ToolRun, tool_runs
from .work import OwnWork, turn_work_so_far

_NAMED_FILES = 3


@dataclass(frozen=True, kw_only=True)
class Step:
    id: str
    """The checkpoint before the tool."""
    end: str | None
    tool: str
    command: str
    time: datetime
    files: int
    paths: tuple[bytes, ...]
    """The first few that it changed."""


@dataclass(frozen=True, kw_only=True)
class Meanwhile:
    """A file that someone else changed while the turn ran."""

    file: FileChange
    by: tuple[str, ...]
    by_user: bool
    by_restore: bool
    in_background: bool
    mixed: bool
    """Some of it is, or may be, the turn's after all."""


@dataclass(frozen=True, kw_only=True)
class Outline:
    diff: Diff
    record: Checkpoint
    prompt: str
    places: tuple[str, ...]
    """The other workspaces that it worked in."""
    steps: tuple[Step, ...] = ()
    meanwhile: tuple[Meanwhile, ...] = ()


def outline(view: View, checkpoint: str, session: str | None, step: str | None) -> Outline:
    """With `step`, the diff is that tool's alone."""
    record = _row(view, checkpoint, session)
    shown, prompt = Presenter(view.log).checkpoint(record), view.log.prompt_of(record)
    places = tuple(os.fsdecode(place) for place in (home_of(record), *places_of(record)) if place)
    if record.kind == RESCUE:
        return Outline(diff=restore_changes(view, record, ()), record=shown, prompt=prompt, places=places)
    work = _work(view, record, ())
    runs = tool_runs(view.log, work)
    return Outline(
        diff=_diff_of_step(view, runs, step) if step else diff_of_work(view, work, ()),
        record=shown,
        prompt=prompt,
        places=places,
        steps=tuple(_step(view, run) for run in runs),
        meanwhile=() if step else _meanwhile(view, work, ()),
    )


def part_of_row(
    view: View,
    checkpoint: str,
    session: str | None,
    paths: tuple[bytes, ...],
    *,
    step: str | None,
    meanwhile: bool,
) -> tuple[FileChange, ...]:
    """Some of an outline's files. It costs less, and has the contents of a file in the reserve that is named."""
    record = _row(view, checkpoint, session)
    if record.kind == RESCUE:
        return restore_changes(view, record, paths).files
    work = _work(view, record, paths)
    if step:
        return _diff_of_step(view, tool_runs(view.log, work), step).files
    if meanwhile:
        return tuple(one.file for one in _meanwhile(view, work, paths))
    return diff_of_work(view, work, paths).files


def _row(view: View, checkpoint: str, session: str | None) -> Record:
    record = find_checkpoint(view.log, checkpoint, session)
    if record.kind not in (TURN, RESCUE):
        template = "{checkpoint} begins neither a turn nor a restore."
        message = Message("not-a-turn-or-restore", template, checkpoint=record.id)
        raise InvalidInputError(message, "Compare it with another checkpoint, by `from` and `to`.")
    return record


def _work(view: View, turn: Record, paths: tuple[bytes, ...]) -> OwnWork:
    return turn_work_so_far(view, Presenter(view.log).lineage(turn.session), turn, paths)


def _diff_of_step(view: View, runs: list[ToolRun], step: str) -> Diff:
    for run in runs:
        if run.start.id == step:
            files, notes = file_changes(view.batch, run.differences)
            return Diff(step, run.end.id if run.end else None, tuple(files), tuple(notes))
    message = Message("no-such-step", "This turn has no step {step}.", step=step)
    raise NotFoundError(message, "Choose one of the turn's steps.")


def _step(view: View, run: ToolRun) -> Step:
    start, (files, _) = run.start, file_changes(view.batch, run.differences)
    return Step(
        id=start.id,
        end=run.end.id if run.end else None,
        tool=start.tool or (run.end.tool if run.end else ""),
        command=start.command or (run.end.command if run.end else ""),
        time=datetime.fromtimestamp(start.time, UTC),
        files=len(files),
        paths=tuple(file.path for file in files[:_NAMED_FILES]),
    )


def _meanwhile(view: View, work: OwnWork, paths: tuple[bytes, ...]) -> tuple[Meanwhile, ...]:
    # Each by itself: one person's deletion and another's new file are no rename.
    return tuple(
        _described(view, file, other)
        for other in changed_meanwhile(view, work, paths)
        for file in file_changes(view.batch, [other.difference])[0]
    )


def _described(view: View, file: FileChange, other: OtherChange) -> Meanwhile:
    owners = [change.owner for change in other.changes if not change.restoration]
    sessions = (work.session for owner in owners if not owner.in_background for work in owner.works)
    return Meanwhile(
        file=file,
        by=tuple(dict.fromkeys(map(view.log.name_of, sessions))),
        by_user=any(not owner.works for owner in owners),
        by_restore=len(owners) < len(other.changes),
        in_background=any(owner.in_background for owner in owners),
        mixed=other.is_mixed,
    )
