"""The `rewind` group, and running it in this process."""

from __future__ import annotations

from importlib import import_module

import click

from .. import __version__
from .._commands.caller import USAGE
from .app import App
from .options import json_option
from .overview import with_whole_summary, write_groups
from .plain import Run, with_caller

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


def run_in_terminal(this_run: Run) -> int:
    def explaining_mistakes(app: App) -> int:
        try:
            return run(app, this_run.arguments)
        except click.ClickException as error:
            error.show()
            return USAGE
        except click.Abort:
            raise KeyboardInterrupt from None

    return with_caller(App, this_run, explaining_mistakes)
