"""The chat's lists: of turns, and of deleted files."""

from __future__ import annotations

import os

from ..._hosts.typed import TypedCommand
from ..._model.checkpoints import Checkpoint
from ..._service import session_facts
from ..._service.workspace import ServedWorkspace
from ..._state.entries import explain
from ..._text import counted, one_line, printable
from ..file_history import as_typed
from ..render import first_rows
from .wording import IN_A_TERMINAL, MOST_ROWS

_USUAL_TURNS = 10
_MOST_TURNS = 50


def turns(workspace: ServedWorkspace, session: str, command: TypedCommand) -> list[str]:
    limit = int(command.flags["--limit"][-1]) if "--limit" in command.flags else _USUAL_TURNS
    timeline = workspace.timeline(session, limit=max(1, min(limit, _MOST_TURNS)), counts="quick")
    done = session_facts.finished_restores(
        workspace, [row.id for row in timeline.records if row.kind == "rescue"]
    )
    rows = [_turn_row(row, done) for row in timeline.records if row.kind in ("turn", "manual", "rescue")]
    heading = "The latest turns of this chat:" if timeline.more else "The turns of this chat:"
    advice = "Type `rewind changes N` to see one, or `rewind restore N` to go back to before it."
    return [heading, *first_rows(rows, None), advice]


def deleted_files(workspace: ServedWorkspace, folder: str) -> list[str]:
    rows = []
    for row in workspace.deleted():
        ending = f" (no copy: {explain(row.reason)})" if row.reason else ""
        rows.append(printable(as_typed(workspace.root, os.path.realpath(folder), row.path)) + ending)
    if not rows:
        return ["No deleted file is recorded."]
    advice = "Type `rewind undelete PATH` to bring one back."
    return ["Deleted files, newest first:", *first_rows(rows, MOST_ROWS, IN_A_TERMINAL), advice]


def _turn_row(row: Checkpoint, finished_restores: set[str]) -> str:
    time = row.time.astimezone().strftime("%H:%M")
    if row.kind == "rescue":
        what = one_line(row.label.removeprefix("before "), 50)
        if row.id in finished_restores:
            return f"    {time}  ({what})"
        return f"    {time}  ({what}: no restore took place)"
    if row.kind == "manual":
        return f"    {time}  (snapshot {row.id}) {one_line(row.label, 40)}".rstrip()
    size = ""
    if counts := row.counts:
        files = counts.files + counts.not_compared
        size = f"  [{counted(files, 'file')}, +{counts.added} -{counts.removed}]" if files else ""
        if counts.other_workspaces:
            size += "  [also in another folder]"
    return f"{row.turn:>2}  {time}  {one_line(row.label, 50)}{size}"
