"""A program written for any release keeps working: the public surface may grow, and nothing else."""

import json

import pytest
from support import FIXTURES
from surface import answers, breaks, commands, library

RELEASES = {path.name: json.loads(path.read_text()) for path in FIXTURES.glob("surface-*.json")}


@pytest.mark.parametrize(
    "part",
    [
        pytest.param(library, id="library"),
        pytest.param(commands, id="commands", marks=pytest.mark.full),
        pytest.param(answers, id="answers", marks=pytest.mark.full),
    ],
)
def test_nothing_that_was_released_is_gone_or_changed(tmp_path, part):
    current = part.describe(tmp_path)
    name = part.__name__.removeprefix("surface.")
    assert "surface-9d983cb.json" in RELEASES
    found = [f"{file}: {text}" for file, saved in RELEASES.items() for text in breaks(saved[name], current)]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (lambda a, b=1, c=2, *, d=3, e=4: None, None),
        (lambda a=0, b=1, d=3: None, None),
        (lambda a, b=1: None, "no longer takes d by name"),
        (lambda a, b=2, *, d=3: None, "no longer defaults b to 1"),
        (lambda a, c=2, b=1, *, d=3: None, "no longer takes b in position 2"),
        (lambda a, *, b=1, d=3: None, "no longer takes b in position 2"),
        (lambda a, b=1, *, d=3, e: None, "now requires e"),
    ],
)
def test_a_signature_may_only_grow(changed, expected):
    released = library.signature_facts(lambda a, b=1, *, d=3: None)
    assert_break(released, library.signature_facts(changed), expected)


HELP = """Usage: rewind undo [OPTIONS] FIRST [PATHS]...

Options:
  -y, --yes          Do not ask.
  --scope [one|all]  Whose changes, in words that
                     fill two lines.
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("FIRST", "[RENAMED]", None),
        ("one|all", "one|all|more", None),
        ("-y, --yes", "--yes", "no longer takes -y alone"),
        ("--yes  ", "--yes N", "no longer takes --yes alone"),
        ("one|all", "one|every", "no longer takes --scope all"),
        ("two lines.", "two lines.  [required]", "now requires --scope"),
        ("[PATHS]...", "PATHS...", "now requires argument 2"),
        ("[PATHS]...", "[PATH]", "no longer takes any number of arguments from 2 on"),
    ],
)
def test_a_command_may_only_grow(old, new, expected):
    assert_break(commands.help_facts(HELP), commands.help_facts(HELP.replace(old, new)), expected)


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ({"rows": [{"id": "b", "turn": 1, "new": 1}]}, None),
        ({"rows": [{"id": "a"}]}, "no longer gives .rows[].turn"),
        ({"rows": [{"id": 1, "turn": None}]}, "no longer gives .rows[].id as text"),
    ],
)
def test_an_answer_may_only_grow(changed, expected):
    released = answers.key_facts({"rows": [{"id": "a", "turn": None}]})
    assert_break(released, answers.key_facts(changed), expected)


def test_a_subject_may_come_but_not_go():
    assert breaks({"old": []}, {"new": ["requires x"]}) == ["old is gone"]


def assert_break(released, current, expected):
    found = breaks({"it": released}, {"it": current})
    if expected:
        assert f"it {expected}" in found
    else:
        assert found == []
