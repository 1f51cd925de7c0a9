"""The command that serves the web page."""

from __future__ import annotations

import os
import socket
import threading
import webbrowser
import zlib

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

# Below the ports that systems hand out by themselves, and above those that browsers refuse.
_OWN_PORTS = range(20_000, 30_000)
_TRIED_PORTS = 5


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="By default, the workspace's own. 0 takes any.")
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@json_option
@click.pass_obj
def ui(app: App, port: int | None, no_open: bool) -> None:
    """Show the timeline as a web page, on this machine only."""
    root = app.workspace.root
    settings = app.settings
    listener = _listen_on_own_port(app.workspace.store) if port is None else _listen(port)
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


def _listen_on_own_port(store: str) -> socket.socket:
    """The same one each time, so that the address of a view outlasts the server."""
    first = zlib.crc32(os.fsencode(store))
    for number in range(first, first + _TRIED_PORTS):
        with suppress(RefusedError):
            return _listen(_OWN_PORTS[number % len(_OWN_PORTS)])
    return _listen(0)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise RefusedError(
            Message("port-unusable", "Port {port} cannot be used: {cause}.", port=port, cause=error.strerror),
            "Choose another, or leave out --port.",
        ) from None
