"""The chat's commands that change nothing."""

from __future__ import annotations

import os
from itertools import islice

from ..._hosts.typed import TypedCommand
from ..._model.checkpoints import Checkpoint
from ..._model.diffs import FileChange
from ..._model.restores import Restore
from ..._service.workspace import ServedWorkspace
from ..._state.entries import explain
from ..._text import counted, one_line, printable
from ..file_history import as_typed
from ..render import first_rows, note_row
from .wording import IN_A_TERMINAL, MOST_ROWS

_USUAL_TURNS = 10
_MOST_TURNS = 50
_MOST_PATCH_LINES = 40
_LONGEST_LINE = 160
_PATCH_NOISE = (b"diff --git ", b"index ", b"new file mode ", b"deleted file mode ")


def turns(workspace: ServedWorkspace, session: str, command: TypedCommand) -> list[str]:
    limit = int(command.flags["--limit"][-1]) if "--limit" in command.flags else _USUAL_TURNS
    timeline = workspace.timeline(session, limit=max(1, min(limit, _MOST_TURNS)), counts="quick")
    rows = [_turn_row(row) for row in timeline.records if row.kind in ("turn", "manual", "rescue")]
    heading = "The latest turns of this chat:" if timeline.more else "The turns of this chat:"
    advice = "Type `rewind changes N` to see one, or `rewind restore N` to go back to before it."
    return [heading, *first_rows(rows, None), advice]


def changes(workspace: ServedWorkspace, session: str, command: TypedCommand, paths: list[str]) -> list[str]:
    checkpoint, whole = command.checkpoint, "--all" in command.flags
    if not checkpoint and not whole:
        checkpoint = _turn_that_undo_takes(workspace, session)
    diff = workspace.changes(checkpoint, paths, session=session, whole=whole, count_lines=True)
    who = "This chat"
    if checkpoint and not whole:
        turn = workspace.checkpoint(checkpoint, session=session)
        who = f'Turn {turn.turn} ("{one_line(turn.label, 50)}")'
    rows = [_file_row(file) for file in diff.files] + [note_row(note) for note in diff.not_compared]
    if not rows:
        return [f"{who} changed no file."]
    lines = [f"{who} changed {counted(len(rows), 'file')}:", *first_rows(rows, MOST_ROWS, IN_A_TERMINAL)]
    if "--stat" not in command.flags and "--name-status" not in command.flags:
        patch = workspace.changes_patch(checkpoint, paths, session=session, whole=whole, binary=False)
        shown = list(
            islice((line for line in patch if not line.startswith(_PATCH_NOISE)), _MOST_PATCH_LINES + 1)
        )
        lines += [
            printable(line.rstrip(b"\n"), keep="\t")[:_LONGEST_LINE] for line in shown[:_MOST_PATCH_LINES]
        ]
        if len(shown) > _MOST_PATCH_LINES:
            lines.append("… Add `-- PATH` for one file. In a terminal, `rewind changes` shows all.")
    return lines


def deleted_files(workspace: ServedWorkspace, folder: str) -> list[str]:
    rows = []
    for row in workspace.deleted():
        ending = f" (no copy: {explain(row.reason)})" if row.reason else ""
        rows.append(printable(as_typed(workspace.root, os.path.realpath(folder), row.path)) + ending)
    if not rows:
        return ["No deleted file is recorded."]
    advice = "Type `rewind undelete PATH` to bring one back."
    return ["Deleted files, newest first:", *first_rows(rows, MOST_ROWS, IN_A_TERMINAL), advice]


def _turn_that_undo_takes(workspace: ServedWorkspace, session: str) -> str:
    return workspace.preview(Restore(action="undo", session=session, skip_empty=True)).checkpoint


def _turn_row(row: Checkpoint) -> str:
    time = row.time.astimezone().strftime("%H:%M")
    if row.kind == "rescue":
        return f"    {time}  ({one_line(row.label.removeprefix('before '), 50)})"
    if row.kind == "manual":
        return f"    {time}  (snapshot {row.id}) {one_line(row.label, 40)}".rstrip()
    size = ""
    if counts := row.counts:
        files = counts.files + counts.not_compared
        size = f"  [{counted(files, 'file')}, +{counts.added} -{counts.removed}]" if files else ""
    return f"{row.turn:>2}  {time}  {one_line(row.label, 50)}{size}"


def _file_row(file: FileChange) -> str:
    old = f"{printable(file.old_path)} => " if file.status == "renamed" and file.old_path else ""
    size = "binary" if file.binary else f"+{file.added} -{file.removed}"
    return f"{file.status:<8} {old}{printable(file.path)}  {size}"
