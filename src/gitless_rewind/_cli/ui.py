"""The command that serves the web page."""

from __future__ import annotations

import socket
import threading
import webbrowser

import click

from .._debug import suppress
from .._errors import RefusedError
from .._hosts.base import host_forker
from .._message import Message
from .._web.api import Api
from .._web.server import Site
from .._workspace import Workspace
from .app import App
from .options import json_option


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any that is free.")
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@json_option
@click.pass_obj
def ui(app: App, port: int, no_open: bool) -> None:
    """Show the timeline as a web page, on this machine only."""
    root = app.workspace.root
    settings = app.settings
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise RefusedError(
            Message("port-unusable", "Port {port} cannot be used: {cause}.", port=port, cause=error.strerror),
            "Choose another, or leave out --port.",
        ) from None
    with listener, suppress(KeyboardInterrupt):
        site = Site(
            Api(lambda: Workspace(root, settings), host_forker(app.environ)), listener.getsockname()[1]
        )
        app.emit({"address": site.address}, lambda: app.say(site.address))
        app.stdout.flush()
        app.tell("Anyone who has this address can read and restore the workspace. Ctrl-C stops the server.")
        if not no_open:
            threading.Thread(
                target=webbrowser.open, args=(site.address_for_one_visit(),), daemon=True
            ).start()
        site.serve(listener)
