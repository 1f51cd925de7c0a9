"""`undelete`, and the changes of a file as text."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._model.history import DeletedPath, LogEntry
from .._model.restores import Restore
from .._state.entries import explain
from .._text import one_line, printable
from .caller import DONE, Caller, UsageError
from .render import local_time
from .restore import RestoreCommand
from .syntax import Option, Syntax

_INDENT = " " * 4


@dataclass(frozen=True)
class UndeleteCommand:
    paths: tuple[str, ...]
    dry_run: bool
    yes: bool
    plan: str | None

    def run(self, caller: Caller) -> int:
        if self.paths:
            request = Restore(action="undelete")
            return RestoreCommand(request, self.paths, self.dry_run, self.yes, self.plan).run(caller)
        if self.yes or self.plan:
            raise UsageError("Name what to bring back. `.` is all that was deleted in this folder.")
        deleted = caller.workspace.deleted()
        caller.emit({"deleted": deleted}, lambda: caller.say("\n".join(_deleted_lines(caller, deleted))))
        return DONE


def log_lines(caller: Caller, entries: Sequence[LogEntry]) -> Iterator[str]:
    for entry in entries:
        notes = [f"before: {entry.before}"] if entry.before and entry.action != "create" else []
        notes += ["in the reserve"] if entry.in_reserve else []
        ending = f"  ({'; '.join(notes)})" if notes else ""
        yield f"{_when(entry)}  {entry.action:<7} {printable(entry.path)}{ending}"
        yield from (_INDENT + line for line in _cause(caller, entry))


def _deleted_lines(caller: Caller, deleted: Sequence[DeletedPath]) -> Iterator[str]:
    """Paths that went together stand under one heading."""
    heading: list[str] = []
    here = os.path.realpath(caller.here)
    for row in deleted:
        who, *commands = _cause(caller, row.deletion)
        lines = [f"{_when(row.deletion)}  {who}", *(_INDENT + command for command in commands)]
        if lines != heading:
            heading = lines
            yield from heading
        ending = f"  (no copy: {explain(row.reason)})" if row.reason else ""
        yield _INDENT + printable(as_typed(caller.workspace.root, here, row.path)) + ending
    yield "Bring one back with `rewind undelete PATH`." if deleted else "No deleted file is recorded."


def as_typed(root: str, here: str, path: bytes) -> bytes:
    """From the current folder, so that it can be pasted into the next command."""
    if here == root:
        return path
    relative = os.path.relpath(os.path.join(root, os.fsdecode(path)), here).replace(os.sep, "/")
    return os.fsencode(relative) + (b"/" if path.endswith(b"/") else b"")


def _when(entry: LogEntry) -> str:
    return local_time(entry.time) if entry.time else "not yet recorded   "


def _cause(caller: Caller, entry: LogEntry) -> list[str]:
    sessions = [caller.session_name(session) for session in entry.by]
    if entry.origin == "no-agent":
        return ["by you, or another program"]
    if entry.origin == "uncertain":
        return [f"uncertain: perhaps by {' or '.join(sessions)}"]
    if entry.origin == "restore":
        return [f"by a restore (rescue checkpoint {entry.checkpoint}, {one_line(entry.prompt or '')})"]
    who = f"by {sessions[0]}, turn {entry.turn} ({entry.checkpoint}): {one_line(entry.prompt or '')}"
    if entry.commands:
        return [who, *(f"$ {one_line(command, 200)}" for command in entry.commands)]
    return [who, *(f"tool: {one_line(tool)}" for tool in entry.tools)]


UNDELETE = Syntax(
    "undelete",
    "List deleted files, or bring some back.\n\n"
    "PATHS come back in their last version, whoever deleted them. Nothing is overwritten. `redo` reverses it.",
    UndeleteCommand,
    (
        Option("-n --dry-run", "Show the plan and change nothing."),
        Option("-y --yes", "Do not ask."),
        Option("--plan", "Only if the plan is still the one with this digest.", "text", "DIGEST"),
    ),
    takes_paths=True,
)
