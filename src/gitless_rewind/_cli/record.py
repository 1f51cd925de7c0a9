"""Commands that take checkpoints. The options and the work of `snap` and `turn` are in `_commands/record.py`."""

from __future__ import annotations

import os
import shlex

import click

from .._commands.record import BEGIN, END, SNAP, STEP, warn_of_skipped
from .._commands.restore import RUNNING_SESSION
from .._errors import RewindError
from .._message import Message
from .._system import processes
from .._text import one_line
from .app import App
from .declared import click_command
from .options import json_option

_NOT_RUNNABLE = 126  # these two exit statuses are a shell's
_NOT_FOUND = 127

snap = click_command(SNAP)


@click.group(commands=[click_command(BEGIN), click_command(STEP), click_command(END)])
def turn() -> None:
    """Record an agent's turn. Hosts and scripts call these."""


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option("--session", metavar="ID", help="The session; by default REWIND_SESSION, else `run`.")
@click.option("-m", "--message", default="", help="A label; by default the command.")
@json_option
@click.pass_obj
def run(app: App, command: tuple[str, ...], session: str | None, message: str) -> int:
    """Run any command as one turn, with its terminal, signals and exit status passed on."""
    app.finds = "folder"
    workspace = app.workspace
    name = app.session_id(session) or "run"
    if workspace.is_running(name):
        if name == app.environ.get("REWIND_SESSION"):  # inside another `run`, whose turn this is part of
            return processes.exit_like(_run_command(app, command, name))
        name += f"-{os.getpid()}"  # commands that run side by side must not end each other's turns
    text = shlex.join(command)
    first = workspace.begin_turn(
        name, message or text, pid=os.getpid(), command=text, cwd=app.here, environ=app.environ
    )
    warn_of_skipped(app, first)
    status = _run_command(app, command, name)
    try:
        last = workspace.end_turn(name)
    except RewindError as error:
        app.report(error)
    else:
        app.start_gc_if_due()
        app.emit({"begin": first, "end": last, "status": status}, lambda: None)
    app.stdout.flush()
    return processes.exit_like(status)


def _run_command(app: App, command: tuple[str, ...], session: str) -> int:
    app.end_progress()
    try:
        output = app.stderr if app.wants_json else None
        environ = {**app.environ, "REWIND_SESSION": session, RUNNING_SESSION: session}
        return processes.run_in_front(command, environ, app.here, output)
    except OSError as error:
        template = "Could not run {program}: {cause}."
        app.notice(Message("cannot-run", template, program=one_line(command[0]), cause=error.strerror))
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
