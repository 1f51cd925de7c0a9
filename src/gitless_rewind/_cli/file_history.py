"""Commands that start from a file, where the turn is not known."""

from __future__ import annotations

import click

from .._commands.file_history import UNDELETE, log_lines
from .._text import printable
from .app import App
from .declared import click_command
from .diffs import page
from .options import json_option

undelete = click_command(UNDELETE)


@click.command()
@click.argument("path", type=click.Path(readable=False))
@click.option("-n", "--limit", type=click.IntRange(1), help="Only the newest so many.")
@json_option
@click.pass_obj
def log(app: App, path: str, limit: int | None) -> None:
    """List each change of a file: who made it, when and why.

    The newest comes first. PATH may be deleted, or a folder.
    """
    entries = app.workspace.log(app.path(path))[:limit]
    unchanged = f"No change of {printable(path)} is recorded."
    app.emit(
        {"path": path, "changes": entries},
        lambda: page(app, log_lines(app, entries)) if entries else app.say(unchanged),
    )
