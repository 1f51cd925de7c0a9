"""`rewind changes` in a chat: a turn's files and the start of its patch, in every workspace that it worked in."""

from __future__ import annotations

import os
from itertools import islice

from ..._hosts.recording import Open
from ..._hosts.typed import TypedCommand
from ..._locate import inside
from ..._model.diffs import FileChange
from ..._model.restores import Restore
from ..._service import session_facts
from ..._service.workspace import ServedWorkspace
from ..._text import counted, one_line, printable
from ..render import first_rows, note_row
from .wording import IN_A_TERMINAL, MOST_ROWS

_MOST_PATCH_LINES = 40
_LONGEST_LINE = 160
_PATCH_NOISE = (b"diff --git ", b"index ", b"new file mode ", b"deleted file mode ")


def changes(open_: Open, home: str, session: str, command: TypedCommand) -> list[str]:
    """The command's paths must be absolute."""
    checkpoint, who = command.checkpoint, "This chat"
    with open_(home) as workspace:
        places = workspace.whereabouts(session).other_places
        if "--all" not in command.flags:
            undo = Restore(action="undo", session=session, skip_empty=True)
            turn = workspace.checkpoint(checkpoint or workspace.preview(undo).checkpoint, session=session)
            checkpoint, who = turn.id, f'Turn {turn.turn} ("{one_line(turn.label, 50)}")'
            places = session_facts.other_places_of_turn(workspace, turn.id)
    roots, lines = [home, *filter(os.path.isdir, places)], []
    for root in roots:
        paths = [path for path in command.paths if _root_of(path, roots) == root]
        if command.paths and not paths:
            continue
        with open_(root) as workspace:
            rows, patch = _changes_in(
                workspace, session, command._replace(checkpoint=checkpoint, paths=paths)
            )
        if rows:
            where = "" if root == home else f" in {printable(root)}"
            lines.append(f"{who} changed {counted(len(rows), 'file')}{where}:")
            lines += first_rows(rows, MOST_ROWS, IN_A_TERMINAL) + patch
    if command.paths:
        return lines or [f"{who} did not change {printable(', '.join(command.paths))}."]
    return lines or [f"{who} changed no file."]


def _root_of(path: str, roots: list[str]) -> str:
    return max((root for root in roots if inside(root, path) is not None), key=len, default=roots[0])


def _changes_in(
    workspace: ServedWorkspace, session: str, command: TypedCommand
) -> tuple[list[str], list[str]]:
    """A row for each file, and the lines of the patch."""
    checkpoint, paths, whole = command.checkpoint, command.paths, "--all" in command.flags
    diff = workspace.changes(checkpoint, paths, session=session, whole=whole, count_lines=True)
    rows = [_file_row(file) for file in diff.files] + [note_row(note) for note in diff.not_compared]
    if not diff.files or "--stat" in command.flags or "--name-status" in command.flags:
        return rows, []
    patch = workspace.changes_patch(checkpoint, paths, session=session, whole=whole, binary=False)
    start = list(islice((line for line in patch if not line.startswith(_PATCH_NOISE)), _MOST_PATCH_LINES + 1))
    lines = [printable(line.rstrip(b"\n"), keep="\t")[:_LONGEST_LINE] for line in start[:_MOST_PATCH_LINES]]
    if len(start) > _MOST_PATCH_LINES:
        lines.append("… Add `-- PATH` for one file. In a terminal, `rewind changes` shows all.")
    return rows, lines


def _file_row(file: FileChange) -> str:
    old = f"{printable(file.old_path)} => " if file.status == "renamed" and file.old_path else ""
    size = "binary" if file.binary else f"+{file.added} -{file.removed}"
    return f"{file.status:<8} {old}{printable(file.path)}  {size}"
