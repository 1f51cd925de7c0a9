"""The `rewind` group, and running it in this process."""

from __future__ import annotations

import io
import os
import sys
import time
from importlib import import_module
from typing import BinaryIO, TextIO

import click

from .. import __version__
from .._commands.caller import ERROR, USAGE
from .._debug import suppress
from .app import App
from .options import json_option
from .overview import with_whole_summary, write_groups

# Each command's module is loaded only when that command runs.
_MODULES = {
    "record": "snap turn run",
    "browse": "list show status diff export",
    "review": "changes",
    "commit": "commit",
    "restore": "restore undo redo revert",
    "file_history": "log undelete",
    "investigate": "blame bisect",
    "upkeep": "gc fsck purge workspaces adopt push",
    "install": "install uninstall",
    "doctor": "doctor",
    "hook": "hook bridge",
    "ui": "ui",
    "daemon": "daemon",
    "plumbing": "path git completion",
}
_COMMANDS = {name: module for module, names in _MODULES.items() for name in names.split()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        found = vars(import_module(f"{__package__}.{_COMMANDS[cmd_name]}")).values()
        commands = (value for value in found if isinstance(value, click.Command) and value.name == cmd_name)
        return with_whole_summary(next(commands))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_groups(self, ctx, formatter)


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "-C",
    "directory",
    metavar="DIR",
    type=click.Path(readable=False),
    help="The workspace; by default the nearest known one at or above this folder, else this folder.",
)
@json_option
@click.version_option(__version__, message="%(prog)s %(version)s")
@click.pass_context
def rewind(context: click.Context, directory: str | None) -> None:
    """The undo button for AI coding agents. With no command, on a terminal, pick a turn to go back to."""
    app: App = context.obj
    app.directory = directory
    if context.invoked_subcommand:
        return
    if not app.is_interactive or not app.stdout.isatty():
        raise click.UsageError("Give a command. The picker needs a terminal.")
    from .picker import pick

    context.exit(pick(app))


def run(app: App, arguments: list[str]) -> int:
    """Run one command, and give its exit status. Errors of usage are left to the caller."""

    def command() -> int:
        status = rewind.main(arguments, "rewind", standalone_mode=False, obj=app, windows_expand_args=False)
        return int(status or 0)

    try:
        return app.exit_status_of(command)
    finally:
        app.end_progress()


def run_in_terminal(
    arguments: list[str], stdin: bytes | None, token: str, started: float, deadline: float | None
) -> int:
    """`stdin` is input that was already read. `deadline` is set where a resident process failed to finish."""
    cwd = ""
    with suppress(OSError):
        cwd = os.getcwd()
    with open(os.devnull, "r+b") as null:
        environ = dict(os.environ)
        if deadline is not None:  # it may have hung with the store locked
            environ["REWIND_LOCK_TIMEOUT"] = f"{max(deadline - time.time() - 0.5, 0.05):.2f}"
        app = App(
            environ,
            cwd,
            _bytes_of(sys.stdin, null) if stdin is None else io.BytesIO(stdin),
            _bytes_of(sys.stdout, null),
            _bytes_of(sys.stderr, null),
            token=token,
            started=started,
        )
        try:
            return run(app, arguments)
        except click.ClickException as error:
            error.show()
            return USAGE
        except click.Abort:
            app.tell("rewind: Stopped.")
            return 130
        except BrokenPipeError:
            os.dup2(null.fileno(), sys.stdout.fileno())
            return ERROR


def _bytes_of(stream: TextIO | None, null: BinaryIO) -> BinaryIO:
    """Python gives None for a stream that was closed when it started."""
    return stream.buffer if stream else null
