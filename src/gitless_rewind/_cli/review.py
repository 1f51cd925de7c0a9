"""`changes`: one session's own work."""

from __future__ import annotations

import click

from .._commands.render import print_notes
from . import diffs
from .app import App
from .options import (
    PATHS,
    PathsAfterDashes,
    complete_checkpoint,
    json_option,
    name_status_option,
    session_option,
    stat_option,
)


@click.command(cls=PathsAfterDashes)
@click.argument("checkpoint", required=False, shell_complete=complete_checkpoint)
@click.option("--all", "whole", is_flag=True, help="All of the session's work that still stands.")
@stat_option
@name_status_option
@session_option
@json_option
@click.pass_context
def changes(
    context: click.Context,
    checkpoint: str | None,
    whole: bool,
    stat: bool,
    name_status: bool,
    session: str | None,
) -> None:
    """Show what a turn changed, with no one else's lines. By default it is the turn that `undo` would take."""
    if stat and name_status:
        raise click.UsageError("Give --stat or --name-status, not both.")
    app: App = context.obj
    if not checkpoint:
        app.finds = "turn"
    workspace, session = app.workspace, app.session(session)
    paths = [app.path(path) for path in context.meta[PATHS]]
    if app.wants_json or stat or name_status:
        found = workspace.changes(
            checkpoint, paths, session=session, whole=whole, count_lines=not name_status
        )
        app.emit(found, lambda: diffs.page(app, diffs.stat(app, found) if stat else diffs.name_status(found)))
        if not app.wants_json:
            print_notes(app.tell, "Changed, but not compared:", found.not_compared)
            if not found.files and not found.not_compared:
                app.tell("The session changed no file here.")
    else:
        is_exact = not app.stdout.isatty()
        app.show_patch(
            workspace.changes_patch(checkpoint, paths, session=session, whole=whole, binary=is_exact)
        )
