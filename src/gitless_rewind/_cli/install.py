"""Commands that connect rewind to hosts."""

from __future__ import annotations

import difflib
import os
import re
import sys
import sysconfig

import click

from .._daemon import control
from .._errors import NotFoundError, RefusedError
from .._hosts import NAMES
from .._hosts.base import FileEdit, Setup, host_named
from .._hosts.command_hooks import CommandHookHost
from .._hosts.doctor import is_any_installed
from .._hosts.files import apply_edit
from .._message import Message
from .._system.programs import find_program
from .._text import printable
from .app import App
from .options import Callback, json_option


def _options(command: Callback) -> Callback:
    command = click.option("--project", is_flag=True, help="For this workspace only, not for the user.")(
        command
    )
    command = click.option("-n", "--dry-run", is_flag=True, help="Show the changes, and make none.")(command)
    return json_option(command)


@click.command()
@click.argument("host", type=click.Choice(NAMES, case_sensitive=False), required=False)
@_options
@click.pass_obj
def install(app: App, host: str | None, project: bool, dry_run: bool) -> None:
    """Have a host record its turns. With no HOST, offers those that are on PATH."""
    _change(app, [host] if host else _offer(app, project), project, dry_run, install=True)


@click.command()
@click.argument("host", type=click.Choice(NAMES, case_sensitive=False))
@_options
@click.pass_obj
def uninstall(app: App, host: str, project: bool, dry_run: bool) -> None:
    """Take rewind out of a host's settings. The history stays."""
    _change(app, [host], project, dry_run, install=False)


def setup_for(app: App, project: bool) -> Setup:
    """Hosts get the program's full path, since theirs is often not the user's PATH."""
    app.finds = "folder"
    program = find_program(
        "rewind",
        os.pathsep.join(
            [os.path.dirname(sys.argv[0]), sysconfig.get_path("scripts"), app.environ.get("PATH", "")]
        ),
    )
    if not program:
        raise NotFoundError(
            Message("program-not-found", "The rewind program itself was not found."),
            "Install the package with pip or pipx.",
        )
    return Setup(app.settings, app.environ, os.path.abspath(program), app.workspace.root if project else None)


def _offer(app: App, project: bool) -> list[str]:
    found = [
        name
        for name in NAMES
        if find_program(host_named(name).program, app.environ.get("PATH"))
        and (host_named(name).has_project_settings or not project)
    ]
    if not found:
        raise NotFoundError(
            Message("no-host-found", "No host was found on PATH."),
            f"Name one: rewind install {'|'.join(NAMES)}",
        )
    if not app.is_interactive:
        raise RefusedError(
            Message(
                "no-terminal-to-choose-host",
                "Found {hosts}, but there is no terminal to ask on.",
                hosts=found,
            ),
            f"Name one: rewind install {found[0]}",
        )
    return [name for name in found if app.confirm(f"Install for {name}?", default=True)]


def _change(app: App, names: list[str], project: bool, dry_run: bool, *, install: bool) -> None:
    setup = setup_for(app, project)
    results = []
    for host in map(host_named, names):
        edits = [edit for edit in host.edits(setup, install=install) if edit.old != edit.new]
        if not dry_run:
            for edit in edits:
                apply_edit(edit)
        next_step = host.after_install if install else ""
        results.append({"host": host.name, "changed": [edit.path for edit in edits], "next": next_step})
        if not app.wants_json:
            _print_edits(app, edits)
            outcome = _outcome(has_edits=bool(edits), dry_run=dry_run, install=install)
            app.say(f"{host.name}: rewind {outcome}. {next_step}".rstrip())
            if install and not dry_run and isinstance(host, CommandHookHost):
                app.say("To take a turn back, type `rewind undo` in its chat.")
    was_last = not install and not dry_run and not is_any_installed(setup_for(app, project=True))
    if was_last:
        control.stop(app.settings.ledger)
    app.emit({"hosts": results}, lambda: _say_what_is_left(app) if was_last else None)


def _say_what_is_left(app: App) -> None:
    app.say("No other host has rewind, for you or for this project. The resident process is stopped.")
    if os.path.isdir(app.settings.ledger):
        app.say(f"The history stays, with its copies of ignored files, in {printable(app.settings.ledger)}")
        app.say("Delete that folder to delete all of it. `rewind workspaces` lists it by project.")


def _outcome(*, has_edits: bool, dry_run: bool, install: bool) -> str:
    if not has_edits:
        return "was already installed" if install else "was not installed"
    if dry_run:
        return "would change as shown"
    return "is installed" if install else "is uninstalled"


def _values(text: str) -> list[str]:
    """The quoted texts that are no object's key, nor a part of our own hook."""
    found = re.findall(r'("(?:[^"\\\n]|\\.)*")(\s*:)?', text)
    return [value for value, colon in found if not colon and not re.search(r'^"command"$|rewind|^"\^', value)]


def _print_edits(app: App, edits: list[FileEdit]) -> None:
    if own := [edit.path for edit in edits if edit.is_ours]:
        verb = "Removes" if all(edit.new is None for edit in edits if edit.is_ours) else "Writes"
        app.say(f"{verb} {printable(os.path.commonpath(own))}")
    for edit in (edit for edit in edits if not edit.is_ours):
        old, new = ((data or b"").decode("utf-8-sig") for data in (edit.old, edit.new))
        # The user's values may be secrets. Show no context lines, and mask the values on lines that change.
        for value in set(_values(old)) & set(_values(new)):
            old = old.replace(value, "<unchanged>")
            new = new.replace(value, "<unchanged>")
        for line in difflib.unified_diff(
            old.splitlines(), new.splitlines(), edit.path, edit.path, n=0, lineterm=""
        ):
            app.say(app.styled(printable(line, keep="\t"), fg={"+": "green", "-": "red"}.get(line[0])))
