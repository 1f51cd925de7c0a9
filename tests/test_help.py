"""What `--help` lists."""

import click
import pytest
from surface.commands import command_rows

from gitless_rewind._cli.main import rewind


def test_every_command_is_in_one_group_and_the_daily_ones_come_first(project):
    context = click.Context(rewind)
    public = [name for name in rewind.list_commands(context) if not rewind.get_command(context, name).hidden]
    listed = [row.split()[0] for row in command_rows(project.out("--help"))]
    assert sorted(listed) == sorted(public)
    assert listed[:3] == ["list", "changes", "undo"]


@pytest.mark.parametrize("words", [[], ["turn"], ["daemon"]])
def test_no_summary_is_cut_short(project, words):
    project.env["COLUMNS"] = "50"
    rows = command_rows(project.out(*words, "--help"))
    assert rows
    assert [row for row in rows if row.endswith("...") or len(row.split()) < 3] == []
