"""The command that hosts call."""

from __future__ import annotations

import click

from .._commands.hook import HookCommand
from .._daemon import control
from .._debug import suppress
from .._hosts.waiting import WORKER
from .app import App
from .declared import run_command


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="HOST", nargs=-1, type=click.UNPROCESSED)
@click.pass_obj
def hook(app: App, words: tuple[str, ...]) -> None:
    """Record the event that a host sends on stdin. Prints nothing, and always exits with 0."""
    command = HookCommand(words[0] if words else "")
    if WORKER not in app.environ:
        run_command(app, command)
    elif root := command.record(app):
        _let_agent_go_on(app)
        if app.settings.daemon:
            control.start(app.settings.ledger, app.background_environ, root)
        with app.opened(root) as workspace:
            workspace.start_gc_if_due(app.background_environ)


def _let_agent_go_on(app: App) -> None:
    """The process that started this worker waits for its first byte, or for its end."""
    app.say()
    with suppress(OSError):
        app.stdout.flush()


@click.command(hidden=True)
@click.pass_obj
def bridge(app: App) -> None:
    """Serve the dsh bundle on stdin and stdout."""
    from .._hosts.dsh_bridge import Bridge

    Bridge(app.environ, app.stdout).serve(app.stdin)
