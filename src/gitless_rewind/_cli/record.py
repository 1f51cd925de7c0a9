"""Commands that take checkpoints."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable

import click

from .._errors import InvalidInputError, RewindError
from .._model import Checkpoint, SessionInfo
from .._state.entries import TOO_LARGE
from .._system import processes
from .._text import one_line
from .app import DONE, INCOMPLETE, App, json_option, session_option
from .render import print_notes, size_of

_LARGEST_MESSAGE_BYTES = 16 * 2**20
_NOT_FOUND, _NOT_RUNNABLE = 127, 126

_message_file = click.option(
    "-F", "--message-file", metavar="FILE", help="Read the text from a file; - is stdin."
)
_message_id = click.option("--message-id", default="", metavar="ID", help="The host's id for the prompt.")


@click.command()
@click.option("-m", "--message", default="", help="A label.")
@_message_file
@click.option("--strict", is_flag=True, help="Store nothing if anything would be skipped.")
@session_option
@json_option
@click.pass_obj
def snap(app: App, message: str, message_file: str | None, strict: bool, session: str | None) -> int:
    """Take a checkpoint of the workspace."""
    label = _message(app, message, message_file)
    return _recorded(app, lambda: app.workspace.snap(label, session=app.session(session), strict=strict))


@click.group()
def turn() -> None:
    """Record an agent's turn. Hosts and scripts call these."""


@turn.command()
@session_option
@click.option("-m", "--message", default="", metavar="PROMPT", help="The prompt.")
@_message_file
@click.option("--seq", type=click.IntRange(0, 2**53 - 1), help="The prompt's place in the host's log.")
@_message_id
@click.option(
    "--steps", is_flag=True, help="Every tool will be reported, before and after, with `turn step`."
)
@click.option("--title", default="", help="The session's title; by default its first prompt.")
@click.option(
    "--parent", default="", metavar="ID", help="The session that the host forked this new one from."
)
@json_option
@click.pass_obj
def begin(
    app: App,
    session: str | None,
    message: str,
    message_file: str | None,
    seq: int | None,
    message_id: str,
    steps: bool,
    title: str,
    parent: str,
) -> int:
    """Take the checkpoint before a turn."""
    name, prompt, info = (
        _required(app, session),
        _message(app, message, message_file),
        SessionInfo(title=title, parent=parent),
    )
    return _recorded(
        app,
        lambda: app.workspace.begin_turn(
            name, prompt, seq=seq, message_id=message_id, steps=steps, info=info
        ),
    )


@turn.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@session_option
@click.option("--after", is_flag=True, help="The tool has finished.")
@click.option("--tool", default="", metavar="NAME", help="The tool's name.")
@click.option("--call", default="", metavar="ID", help="Pairs the two steps of tools that run side by side.")
@_message_id
@json_option
@click.pass_obj
def step(
    app: App, paths: tuple[str, ...], session: str | None, after: bool, tool: str, call: str, message_id: str
) -> int:
    """Take a checkpoint before a tool runs, or after. PATHS are the files that it says it will write."""
    name, places = _required(app, session), [app.path(path) for path in paths]
    return _recorded(
        app,
        lambda: app.workspace.step(name, places, tool=tool, after=after, call=call, message_id=message_id),
    )


@turn.command()
@session_option
@_message_id
@json_option
@click.pass_obj
def end(app: App, session: str | None, message_id: str) -> int:
    """Take the checkpoint after a turn."""
    name = _required(app, session)
    return _recorded(app, lambda: app.workspace.end_turn(name, message_id=message_id))


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option("--session", metavar="ID", help="The session; by default REWIND_SESSION, else `run`.")
@click.option("-m", "--message", default="", help="A label; by default the command.")
@json_option
@click.pass_obj
def run(app: App, command: tuple[str, ...], session: str | None, message: str) -> int:
    """Run any command as one turn, with its terminal, signals and exit status passed on."""
    workspace, name = app.workspace, app.session(session) or "run"
    if workspace.is_running(name):
        if name == app.environ.get("REWIND_SESSION"):  # inside another `run`, whose turn this is part of
            return processes.exit_like(_run_command(app, command, name))
        name += f"-{os.getpid()}"  # commands that run side by side must not end each other's turns
    first = workspace.begin_turn(name, message or shlex.join(command), pid=os.getpid())
    _warn_of_skipped(app, first)
    status = _run_command(app, command, name)
    try:
        last = workspace.end_turn(name)
    except RewindError as error:
        app.report(error)
    else:
        app.tidy_later()
        app.emit({"begin": first, "end": last, "status": status}, lambda: None)
    app.stdout.flush()
    return processes.exit_like(status)


def _run_command(app: App, command: tuple[str, ...], session: str) -> int:
    app.end_progress()
    try:
        output = app.stderr if app.wants_json else None
        return processes.run_in_front(command, {**app.environ, "REWIND_SESSION": session}, app.here, output)
    except OSError as error:
        app.notice(f"Could not run {one_line(command[0])}: {error.strerror}.")
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE


def _recorded(app: App, take: Callable[[], Checkpoint]) -> int:
    try:
        checkpoint = take()
    except RewindError as error:
        app.remember_failure(error)
        raise
    app.emit(checkpoint, lambda: app.say(f"Checkpoint {checkpoint.id}: {size_of(checkpoint)}"))
    _warn_of_skipped(app, checkpoint)
    app.tidy_later()
    return INCOMPLETE if checkpoint.condition == "partial" else DONE


def _warn_of_skipped(app: App, checkpoint: Checkpoint) -> None:
    print_notes(app.tell, "Not saved:", checkpoint.skipped)
    if any(note.reason == TOO_LARGE for note in checkpoint.skipped):
        app.tell(
            "Raise max_file_bytes (REWIND_MAX_FILE_BYTES) to save large files, or list them in .rewindignore."
        )


def _required(app: App, session: str | None) -> str:
    if name := app.session(session):
        return name
    raise click.UsageError("Name the session with --session, or in REWIND_SESSION.")


def _message(app: App, message: str, file: str | None) -> str:
    if file is None:
        return message
    if message:
        raise click.UsageError("Give -m or -F, not both.")
    if file == "-":
        data = app.stdin.read(_LARGEST_MESSAGE_BYTES + 1)
    else:
        with open(app.path(file), "rb") as opened:
            data = opened.read(_LARGEST_MESSAGE_BYTES + 1)
    if len(data) > _LARGEST_MESSAGE_BYTES:
        raise InvalidInputError("The message is larger than 16 MiB.", "Shorten it.")
    return data.decode("utf-8-sig", "backslashreplace")
