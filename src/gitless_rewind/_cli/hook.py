"""The command that hosts call."""

from __future__ import annotations

import json
from contextlib import suppress

import click

from .._daemon import control
from .._errors import InvalidInputError, RewindError
from .._failures import log_failure
from .._hosts.base import host_named
from .._hosts.recording import note_seen, record
from .._hosts.waiting import WORKER
from .app import App


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="HOST", nargs=-1, type=click.UNPROCESSED)
@click.pass_obj
def hook(app: App, words: tuple[str, ...]) -> None:
    """Record the event that a host sends on stdin. Prints nothing, and always exits with 0."""
    name, root = "".join(words[:1]), ""
    try:
        host = host_named(name)
        note_seen(app.settings.ledger, name)
        for event in host.events(_payload(app), app.environ):
            app.directory = app.directory or event.folder
            root = app.workspace.root
            record(app.workspace, name, event, app.started)
    except Exception as error:  # whatever it is, the agent must go on
        log_failure(
            app.settings.ledger,
            root,
            f"hook {name}",
            str(error) if isinstance(error, RewindError) else repr(error),
        )
        return
    if WORKER in app.environ:
        app.say()  # lets the agent go on
        with suppress(OSError):
            app.stdout.flush()
        if root and app.settings.daemon:
            control.start(app.settings.ledger, app.environ, root)
    if root:
        app.tidy_later()


@click.command(hidden=True)
@click.pass_obj
def bridge(app: App) -> None:
    """Serve the dsh bundle on stdin and stdout."""
    from .._hosts.dsh_bridge import Bridge

    Bridge(app.environ, app.stdout).serve(app.stdin)


def _payload(app: App) -> dict[str, object]:
    try:
        payload = json.loads(app.stdin.read())
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise InvalidInputError(
            "The hook's input is not a JSON object of at most 64 MiB.", "Run `rewind doctor`."
        )
    return payload
