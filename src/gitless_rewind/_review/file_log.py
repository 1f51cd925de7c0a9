"""Each change of some paths, with who made it: `log`, and the list of `undelete`."""

from __future__ import annotations

import os
from datetime import UTC, datetime

from .._errors import NotFoundError
from .._message import Message
from .._model.history import DeletedPath, LogEntry
from .._restore.deleted import deletions, without_implied_folders
from .._restore.lifetimes import Lifetimes
from .._sessions.path_history import PathChange
from .._sessions.records import Record, Work
from .._state.entries import has_content, is_folder, is_unknown
from .._transactions.view import View


def file_log(view: View, path: bytes) -> tuple[LogEntry, ...]:
    """Newest first. For a folder, the changes of all files in it."""
    lifetimes = Lifetimes(view, view.look(may_be_gone=True), [path])
    if not lifetimes.of_path and not os.path.lexists(os.path.join(view.reserve.root, path)):
        message = Message("path-never-seen", "Neither the history nor the workspace has {path}.", path=path)
        raise NotFoundError(message, "Paths are literal. `rewind undelete` lists what was deleted.")
    rows = [
        (name, change, action)
        for name, history in sorted(lifetimes.of_path.items())
        for change in history
        if (action := _action(change))
    ]
    rows.sort(key=lambda row: (row[1].interval.place, bool(row[1].restoration)), reverse=True)
    describer = _Describer(view)
    return tuple(
        describer.entry(name, change, action, in_reserve=lifetimes.is_in_reserve(name, change))
        for name, change, action in rows
    )


def deleted_paths(view: View) -> tuple[DeletedPath, ...]:
    found, _ = deletions(view, view.look(may_be_gone=True), [b""])
    describer, rows = _Describer(view), []
    for one in without_implied_folders(found):
        path = one.path + b"/" if one.is_folder else one.path
        entry = describer.entry(path, one.change, "delete", in_reserve=one.in_reserve)
        rows.append(DeletedPath(path, entry, one.reason or None))
    return tuple(rows)


def _action(change: PathChange) -> str:
    """Empty where no file is concerned."""
    before, after = (None if is_folder(side) else side for side in (change.before, change.after))
    if not before or not after:
        return "delete" if before else "create" if after else ""
    if is_unknown(after):
        return "left-out" if has_content(before) else ""
    if is_unknown(before):
        return "taken-in"
    return "mode" if (before.kind, before.oid) == (after.kind, after.oid) else "modify"


class _Describer:
    def __init__(self, view: View) -> None:
        self._log = view.log
        self._found: dict[str, Record | None] = {}

    def entry(self, path: bytes, change: PathChange, action: str, *, in_reserve: bool) -> LogEntry:
        log, works = self._log, change.owner.works
        closing = next(log.records(change.interval.place), None)
        origin = _origin(change)
        turn = self._find(works[0].start, change) if origin == "agent" else None
        if origin == "agent" and not turn:  # it was pruned, or is a neighbouring workspace's
            origin = "uncertain"
        cause = change.restoration.rescue if change.restoration else turn
        steps = [step for work in works if turn and (step := self._step(work, change, closing))]
        return LogEntry(
            path=path,
            action=action,
            time=datetime.fromtimestamp(closing.time, UTC) if closing else None,
            origin=origin,
            by=tuple(dict.fromkeys(log.name_of(work.session) for work in works)),
            turn=turn.turn if turn else None,
            checkpoint=cause.id if cause else None,
            prompt=cause.label if cause else None,
            tools=tuple(dict.fromkeys(step.tool for step in steps if step.tool)),
            commands=tuple(dict.fromkeys(step.command for step in steps if step.command)),
            before=self._checkpoint_before(change),
            in_reserve=in_reserve,
            after=closing.id if closing and not change.restoration else None,
        )

    def _step(self, work: Work, change: PathChange, closing: Record | None) -> Record | None:
        """A step of the tool that was at work. A turn need not report its tools, but may report some."""
        if work.tool and (start := self._find(work.tool, change)):
            return start
        return closing if closing and closing.start == work.start and closing.finishes else None

    def _checkpoint_before(self, change: PathChange) -> str | None:
        if change.restoration:
            return change.restoration.rescue.id
        earlier = self._log.newest_before(change.interval.place)
        record = next((one for one in earlier if one.tree and not one.transient), None)
        return record.id if record and record.state == change.interval.before else None

    def _find(self, checkpoint: str, change: PathChange) -> Record | None:
        """Looks back from the change, so that it costs the turn's length and not the log's."""
        if checkpoint and checkpoint not in self._found:
            earlier = self._log.newest_before(change.interval.place + 1)
            self._found[checkpoint] = next((one for one in earlier if one.id == checkpoint), None)
        return self._found.get(checkpoint)


def _origin(change: PathChange) -> str:
    owner = change.owner
    if change.restoration:
        return "restore"
    if not owner.works:
        return "no-agent"
    return "agent" if owner.is_certain and not owner.in_background else "uncertain"
