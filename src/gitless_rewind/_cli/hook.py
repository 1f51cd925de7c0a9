"""The command that hosts call."""

from __future__ import annotations

from functools import partial

import click

from .._commands.hook import HookCommand
from .._daemon import control
from .._debug import suppress
from .._hosts.waiting import WORKER, is_waiter_gone
from .app import App
from .declared import run_command


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="HOST", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--reply", is_flag=True, help="Answer commands typed in the chat, and print notes for the host."
)
@click.pass_obj
def hook(app: App, words: tuple[str, ...], reply: bool) -> None:
    """Record the event that a host sends on stdin. It always exits with 0."""
    command = HookCommand(words[0] if words else "", reply)
    if WORKER not in app.environ:
        run_command(app, command)
        return
    app.is_gone = partial(is_waiter_gone, app.environ[WORKER])
    root, output = command.handle(app)
    with suppress(OSError):  # the process that started this worker waits for one line
        app.say(output)
        app.stdout.flush()
    if root:
        if app.settings.daemon:
            control.start(app.settings.ledger, app.background_environ, root)
        with app.opened(root) as workspace:
            workspace.start_gc_if_due(app.background_environ)


@click.command(hidden=True)
@click.pass_obj
def bridge(app: App) -> None:
    """Serve the dsh bundle on stdin and stdout."""
    from .._hosts.dsh_bridge import Bridge

    Bridge(app.environ, app.stdout).serve(app.stdin)
