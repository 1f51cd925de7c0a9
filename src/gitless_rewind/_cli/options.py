"""The options that commands share, and tab completion."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from .._commands.syntax import SESSION
from .._debug import suppress
from .._errors import RewindError
from .._text import one_line
from .._workspace import Workspace

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Callback = TypeVar("Callback", bound=Callable[..., Any])


def json_option(command: Callback) -> Callback:
    def remember(context: click.Context, _: click.Parameter, value: bool) -> None:
        if value and context.obj:
            context.obj.wants_json = True

    text = "Print one JSON document."
    option = click.option(
        "--json", is_flag=True, expose_value=False, is_eager=True, callback=remember, help=text
    )
    return option(command)


def session_option(command: Callback) -> Callback:
    option = click.option(
        SESSION.names, metavar=SESSION.metavar, help=SESSION.help, shell_complete=complete_session
    )
    return option(command)


def complete_checkpoint(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem

    rows = [("latest", "the newest checkpoint")]
    with suppress(RewindError):
        records = _completing(context).timeline(project=True, limit=50).records
        rows += [
            (row.id, one_line(row.label, 50)) for row in reversed(records) if row.kind not in ("step", "end")
        ]
    return [CompletionItem(value, help=label) for value, label in rows if value.startswith(typed)]


def complete_session(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    with suppress(RewindError):
        ids = (branch.session for branch in _completing(context).timeline(project=True, limit=50).branches)
        # A shell would act on anything else in an id.
        return [
            name
            for name in ids
            if name.startswith(typed) and name.replace("-", "").replace("_", "").isalnum()
        ]
    return []


def _completing(context: click.Context) -> Workspace:
    directory = context.find_root().params.get("directory")
    return Workspace(directory) if directory else Workspace.containing(".")


PATHS = "paths"


class PathsAfterDashes(click.Command):
    """Puts the words after `--` into `context.meta[PATHS]`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        options = args[:cut]
        paths = args[cut + 1 :]
        if len(paths) > 1 and paths[-1] == "--json":  # a script may put it last, whatever comes before
            options.append(paths.pop())
        ctx.meta[PATHS] = paths
        return super().parse_args(ctx, options)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PATH...]"]


stat_option = click.option("--stat", is_flag=True, help="Lines added and removed in each file.")
name_status_option = click.option(
    "--name-status", is_flag=True, help="Only each file's name and what happened to it."
)
