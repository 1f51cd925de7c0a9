"""The command that turns a session's work into a commit."""

from __future__ import annotations

from pathlib import Path

import click

from .._commands.render import change_row, print_notes, print_rows
from .._commit.results import Commit
from .._text import counted, one_line, printable
from .app import App
from .options import complete_checkpoint, json_option, session_option


@click.command()
@click.argument("checkpoint", required=False, shell_complete=complete_checkpoint)
@click.option("--branch", required=True, metavar="NAME", help="The new branch.")
@click.option("-m", "--message", metavar="TEXT", help="The commit's message; by default the prompts.")
@session_option
@json_option
@click.pass_obj
def commit(app: App, checkpoint: str | None, branch: str, message: str | None, session: str | None) -> None:
    """Commit a session's work on a new branch.

    With CHECKPOINT, only that turn's. The commit goes on top of HEAD, and holds no one else's lines and no
    ignored file. HEAD, the index and your files stay as they are.
    """
    app.finds = "turn"
    made = app.workspace.commit(branch, checkpoint, message=message, session=app.session(session))
    app.emit(made, lambda: _print(app, made))


def _print(app: App, made: Commit) -> None:
    subject = one_line(made.message.partition("\n")[0])
    app.say(f"Committed {made.commit[:10]} on the new branch {printable(made.branch)}: {subject}")
    if not Path(app.workspace.root).is_relative_to(made.repository):
        app.say(f"It is on top of the HEAD of {printable(made.repository)}, where the session worked.")
    print_rows(app.say, [change_row(change) for change in made.changes])
    print_notes(app.say, "Left out:", made.left_out)
    for warning in made.warnings:
        app.notice(warning)
    app.say(f"{counted(len(made.changes), 'file')} changed. HEAD, the index and your files are as they were.")
