"""The resident process's strict parser must agree with click wherever it answers at all."""

import io
import random

import click
import pytest

from gitless_rewind import _entry
from gitless_rewind._cli import declared, hook
from gitless_rewind._cli.app import App
from gitless_rewind._cli.main import rewind
from gitless_rewind._commands.parser import NotUnderstoodError, Parsed, all_syntaxes, parse

SYNTAXES = {syntax.name: syntax for syntax in all_syntaxes()}
VALUES = [
    "x",
    "",
    "-",
    "--",
    "7",
    "007",
    "-1",
    "٣",
    str(2**53),
    "a=b",
    "two words",
    "session",
    "Workspace",
    "--json",
]


@pytest.fixture
def parse_with_click(monkeypatch):
    commands = []
    monkeypatch.setattr(declared, "run_command", lambda _, command: commands.append(command))
    monkeypatch.setattr(hook, "run_hook", lambda command, _: commands.append(command))

    def parsed(arguments):
        app = App({}, "/", io.BytesIO(), io.BytesIO(), io.BytesIO())
        rewind.main(arguments, "rewind", standalone_mode=False, obj=app)
        return Parsed(commands.pop(), app.directory, app.wants_json)

    return parsed


def click_options(name):
    command = rewind
    for word in name.split():
        command = command.get_command(None, word)
    return [option for option in command.params if isinstance(option, click.Option)]


def test_it_knows_the_commands_that_the_client_hands_over():
    names = {name.split()[0] for name in SYNTAXES} | {"hook"}
    assert names == {*_entry._RECORDING, *_entry._RESTORING}
    turns = {f"turn {name}" for name in rewind.get_command(None, "turn").commands}
    assert turns == {name for name in SYNTAXES if name.startswith("turn ")}


@pytest.mark.parametrize("name", SYNTAXES)
def test_both_parsers_know_the_same_flags(parse_with_click, name):
    syntax = SYNTAXES[name]
    known = {"--json", *(spelling for option in syntax.options for spelling in option.names.split())}
    assert known == {spelling for option in click_options(name) for spelling in option.opts}
    start = [*name.split(), "latest"] if syntax.takes_checkpoint else name.split()
    for option in click_options(name):
        value = [] if option.is_flag else [getattr(option.type, "choices", ["7"])[0]]
        for spelling in option.opts:
            arguments = [*start, spelling, *value]
            assert parse(arguments) == parse_with_click(arguments)
            assert parse(arguments) != parse(start)


@pytest.mark.parametrize("name", SYNTAXES)
def test_random_arguments_give_equal_commands_or_are_declined(parse_with_click, name):
    chance = random.Random(name)
    flags = [spelling for option in click_options(name) for spelling in option.opts]
    accepted = 0
    for _ in range(1000):
        arguments = [*chance.choice([[], ["-C", "d"], ["--json", "-C", "-"]]), *name.split()]
        for _ in range(chance.randint(0, 4)):
            flag = chance.choice(flags)
            value = chance.choice(VALUES)
            arguments += chance.choice([[flag], [flag, value], [f"{flag}={value}"], [flag + value], [value]])
        try:
            parsed = parse(arguments)
        except NotUnderstoodError:
            continue
        accepted += 1
        assert parsed == parse_with_click(arguments), arguments
        if getattr(parsed.command, "message_file", None) == "-":
            assert _entry._has_message_on_stdin(arguments), arguments
    assert accepted > 100


def test_both_parsers_read_a_hook_alike(parse_with_click):
    for arguments in (["hook", "codex"], ["-C", "d", "hook", "codex", "more"]):
        assert parse(arguments) == parse_with_click(arguments)


@pytest.mark.parametrize(
    "arguments",
    ["", "list", "turn", "hook", "undo -ny", "undo --yes=1", "snap -m", "snap extra", "restore", "snap -h"],
)
def test_it_declines_what_it_does_not_know(arguments):
    with pytest.raises(NotUnderstoodError):
        parse(arguments.split())
