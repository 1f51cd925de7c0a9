"""The command that hosts call."""

from __future__ import annotations

import click

from .._commands.hook import HookCommand
from .app import App
from .worker import run_hook


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="HOST", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--reply", is_flag=True, help="Answer commands typed in the chat, and print notes for the host."
)
@click.pass_obj
def hook(app: App, words: tuple[str, ...], reply: bool) -> None:
    """Record the event that a host sends on stdin. It always exits with 0."""
    run_hook(HookCommand(words[0] if words else "", reply), app)


@click.command(hidden=True)
@click.pass_obj
def bridge(app: App) -> None:
    """Serve the dsh bundle on stdin and stdout."""
    from .._hosts.dsh_bridge import Bridge

    Bridge(app.environ, app.stdout).serve(app.stdin)
