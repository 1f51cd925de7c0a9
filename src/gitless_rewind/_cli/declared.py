"""Click commands, made from the declarations in `_commands`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from .._commands.caller import UsageError
from .._commands.syntax import LARGEST_NUMBER, SESSION, SESSION_ID, Command, Option, Syntax
from .app import App
from .options import complete_checkpoint, complete_session, json_option


def click_command(syntax: Syntax) -> click.Command:
    @click.pass_obj
    def callback(app: App, /, **values: object) -> int:
        return run_command(app, syntax.build(**values))

    parameters: list[Callable[[Any], Any]] = []
    if syntax.takes_checkpoint:
        parameters.append(click.argument("checkpoint", shell_complete=complete_checkpoint))
    if syntax.takes_paths:
        parameters.append(click.argument("paths", nargs=-1, type=click.Path(readable=False)))
    parameters += [_click_option(option) for option in syntax.options]
    parameters.append(json_option)
    for add_parameter in reversed(parameters):  # as decorators are applied: from the bottom up
        callback = add_parameter(callback)
    return click.command(syntax.name.split()[-1], help=syntax.help)(callback)


def run_command(app: App, command: Command) -> int:
    try:
        return command.run(app)
    except UsageError as error:
        raise click.UsageError(str(error)) from None


def _click_option(option: Option) -> Callable[[Any], Any]:
    details: dict[str, Any] = {"help": option.help, "metavar": option.metavar}
    if option in (SESSION, SESSION_ID):
        details["shell_complete"] = complete_session
    if option.kind == "flag":
        details["is_flag"] = True
    elif option.kind == "texts":
        details["multiple"] = True
    elif option.kind == "number":
        details["type"] = click.IntRange(0, LARGEST_NUMBER)
    elif option.kind in ("choice", "choices"):
        details["type"] = click.Choice(option.choices, case_sensitive=False)
        details["multiple"] = option.kind == "choices"
    if option.default is not None:
        details["default"] = option.default
    return click.option(*option.names.split(), **details)
