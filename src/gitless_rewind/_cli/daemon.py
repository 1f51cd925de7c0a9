"""Commands for the resident process."""

from __future__ import annotations

from typing import Any

import click

from .._daemon import control
from .._text import counted, printable
from .app import App
from .options import json_option


@click.group()
def daemon() -> None:
    """Control the resident process, which makes a turn cost only what it changed."""


@daemon.command()
@json_option
@click.pass_obj
def start(app: App) -> None:
    """Start it, unless it is running. Hooks do this by themselves."""
    control.start(app.settings.ledger, app.background_environ, app.workspace.root)
    _report(app)


@daemon.command()
@json_option
@click.pass_obj
def stop(app: App) -> None:
    """Stop it."""
    was_running = control.stop(app.settings.ledger)
    app.emit(
        {"state": "stopped", "was_running": was_running},
        lambda: app.say("Stopped." if was_running else "It was not running."),
    )


@daemon.command()
@json_option
@click.pass_obj
def status(app: App) -> None:
    """Show whether it is running, and how it follows each workspace."""
    _report(app)


def summary(facts: dict[str, Any]) -> str:
    if not facts["pid"]:
        return "not running, so each snapshot scans."
    advice = " Run `rewind daemon start`." if facts["state"] in ("hung", "outdated") else ""
    return f"{facts['state']} (pid {facts['pid']}).{advice}"


def how_it_follows(row: dict[str, Any]) -> str:
    mode = f"watching {counted(row['watches'], 'folder')}" if row["mode"] == "watching" else "scanning"
    return mode + (f": {printable(row['reason'])}" if row["reason"] else "")


def _report(app: App) -> None:
    facts = control.describe(app.settings.ledger)
    rows = [f"  {printable(row['workspace'])}: {how_it_follows(row)}" for row in facts["workspaces"]]
    app.emit(facts, lambda: app.say("\n".join([f"The resident process is {summary(facts)}", *rows])))
