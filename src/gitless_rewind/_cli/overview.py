"""The list of commands in `rewind --help`."""

from __future__ import annotations

import re

import click

GROUPS = {
    "Every day": "list changes undo redo restore revert undelete commit snap status",
    "Look into the history": "diff show log blame bisect export ui",
    "Connect an agent": "install uninstall doctor run turn hook",
    "Upkeep": "gc fsck purge workspaces adopt push daemon",
    "For scripts and shells": "path git completion",
}


def write_groups(group: click.Group, context: click.Context, formatter: click.HelpFormatter) -> None:
    width = max(map(len, " ".join(GROUPS.values()).split()))
    for heading, names in GROUPS.items():
        commands = {name: group.get_command(context, name) for name in names.split()}
        with formatter.section(heading):
            formatter.write_dl(
                [
                    (name.ljust(width), command.short_help or "")
                    for name, command in commands.items()
                    if command
                ]
            )


def with_whole_summary(command: click.Command) -> click.Command:
    """The summary is the first sentence of the help. Left to itself, click cuts that to fit one line."""
    text = " ".join((command.help or "").split())
    command.short_help = command.short_help or re.split(r"(?<=\w\.) ", text)[0]
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            with_whole_summary(inner)
    return command
