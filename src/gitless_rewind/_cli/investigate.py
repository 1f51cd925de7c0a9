"""Commands that search the history by prompt."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator

import click

from .._commands.caller import DONE, ERROR
from .._errors import InvalidInputError
from .._locate import required_inside
from .._message import Message
from .._model.checkpoints import Checkpoint
from .._model.history import Bisection, BlameLine
from .._service.scratch import copy_into_scratch
from .._system.programs import startable
from .._text import one_line, printable
from .app import App
from .diffs import page
from .graph import short_session
from .options import json_option

_ORIGINS = {"before": "before recording", "no-agent": "no agent", "uncertain": "uncertain"}
_CANNOT_TELL = 125  # as in git bisect


@click.command()
@click.argument("path", type=click.Path(readable=False))
@json_option
@click.pass_obj
def blame(app: App, path: str) -> None:
    """Show the turn and prompt behind each line of a file."""
    lines = app.workspace.blame(app.path(path))
    app.emit({"path": path, "lines": lines}, lambda: page(app, _blame_rows(app, lines)))


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option(
    "--session", metavar="ID", help="Only this session's turns; by default REWIND_SESSION, else all."
)
@click.option(
    "--copy",
    "extras",
    multiple=True,
    metavar="PATH",
    help="Also copy this ignored path, such as node_modules.",
)
@json_option
@click.pass_obj
def bisect(app: App, command: tuple[str, ...], session: str | None, extras: tuple[str, ...]) -> int:
    """Find the first turn after which COMMAND fails. It runs in scratch copies; exit status 125 skips one."""
    root = app.workspace.root
    inner = os.fsdecode(required_inside(root, app.here))
    copied = [os.fsdecode(required_inside(root, app.path(path))) for path in extras]

    def check(folder: str, turn: Checkpoint, is_after: bool) -> bool | None:
        copy_into_scratch(root, copied, folder)
        app.tell(f"Trying {'after' if is_after else 'before'} {_turn_name(app, turn)}")
        cwd = os.path.join(folder, inner)
        if not os.path.isdir(cwd):
            return None
        try:
            environ = {**app.environ, "PWD": cwd}
            status = subprocess.call(
                startable(command, environ, cwd),
                cwd=cwd,
                env=environ,
                stdin=subprocess.DEVNULL,
                stdout=app.stderr,
            )
        except OSError as error:
            if os.path.dirname(command[0]) and not os.path.isabs(command[0]):
                return None  # a script of the project's, which this turn does not have yet
            raise InvalidInputError(
                Message(
                    "cannot-run",
                    "Could not run {program}: {cause}.",
                    program=command[0],
                    cause=error.strerror,
                ),
                "Check the command.",
            ) from None
        return None if status == _CANNOT_TELL else status == 0

    found = app.workspace.bisect(check, session=app.session(session))
    app.emit(found, lambda: app.say(_verdict(app, found)))
    return DONE if found.turn else ERROR


def _verdict(app: App, found: Bisection) -> str:
    if not found.turn:
        if found.verdict == "never-fails":
            return "The command passes after the last turn, so no turn broke it."
        return (
            "The command fails even before the first turn. If it needs ignored files, add them with --copy."
        )
    if found.verdict == "between-turns":
        return f"No turn broke it: it already fails at the start of {_turn_name(app, found.turn)}"
    return f"It first fails after {_turn_name(app, found.turn)}\nReverse that turn with: rewind revert {found.turn.id}"


def _turn_name(app: App, turn: Checkpoint) -> str:
    return f"turn {turn.turn} of {app.session_name(turn.session)} ({turn.id}): {one_line(turn.label)}"


def _blame_rows(app: App, lines: tuple[BlameLine, ...]) -> Iterator[str]:
    def source(line: BlameLine) -> str:
        if line.origin != "agent":
            return f"({_ORIGINS[line.origin]})"
        return f"{line.checkpoint} {short_session(line.session or '')} turn {line.turn}: " + one_line(
            line.prompt or "", 30
        )

    width = max((len(source(line)) for line in lines), default=0)
    for line in lines:
        origin = app.styled(f"{source(line):<{width}}", fg="cyan" if line.origin == "agent" else None)
        yield f"{origin} {line.number:4} " + printable(line.text.rstrip(b"\r\n"), keep="\t")
