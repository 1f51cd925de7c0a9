"""blame and bisect."""

import pytest


def origins(project, path):
    return [(line.text.decode().strip(), line.prompt or line.origin) for line in project.ws.blame(path)]


def test_blame_follows_lines_through_renames_and_restores(project):
    project.write("old", "was there\n")
    with project.turn("A", "first"):
        project.write("old", "was there\nby A\n")
    project.write("old", "by hand\nwas there\nby A\n")
    with project.turn("B", "second"):
        (project.root / "old").rename(project.root / "new")
        project.edit("new", "by A\n", "by A\nby B\n")
    with project.turn("B", "third"):
        project.edit("new", "by A\n", "")
    project.undo("B")
    expected = [("by hand", "no-agent"), ("was there", "before"), ("by A", "first"), ("by B", "second")]
    assert origins(project, "new") == expected
    assert "A turn 1: first" in project.out("blame", "new").splitlines()[2]


def test_blame_refuses_what_has_no_lines(project):
    project.write("image", "\0")
    assert "binary" in project.error("blame", "image")
    assert "no file" in project.error("blame", "missing")


@pytest.mark.parametrize("culprit", [1, 4, 9])
def test_bisect_finds_the_first_bad_turn_in_a_scratch_copy(project, culprit):
    for number in range(1, 10):
        with project.turn("A", f"turn {number}"):
            project.write("broken" if number == culprit else f"file{number}")
    before = project.state()
    found = project.out("bisect", "--json", "--", "sh", "-c", "touch litter; test ! -e broken")
    assert f'"label": "turn {culprit}"' in found
    assert project.state() == before


def test_bisect_tells_a_break_between_turns_and_a_check_younger_than_the_first_turn(project):
    for number in range(1, 9):
        if number == 7:
            project.write("broken")
        with project.turn("A"):
            project.write("check" if number == 3 else f"file{number}")
    assert "already fails at the start of turn 7" in project.out(
        "bisect", "sh", "-c", "test -e check -a ! -e broken"
    )


def test_bisect_can_bring_ignored_files_along(project):
    project.write("node_modules/tool")
    with project.turn("A"):
        project.write("broken")
    check = ["sh", "-c", "test -e node_modules/tool -a ! -e broken"]
    assert "--copy" in project.out("bisect", *check, exits=1)
    assert "first fails after turn 1" in project.out("bisect", "--copy", "node_modules", *check)


def test_bisect_tells_overlapping_turns_apart(project):
    with project.turn("A", "breaks it", steps=True), project.turn("B", "innocent"):
        project.ws.step("A", ["broken"], tool="write")
        project.write("broken")
        project.ws.step("A", tool="write", after=True)
        project.write("by-B")
    assert "breaks it" in project.out("bisect", "test", "!", "-e", "broken")


def test_bisect_never_reaches_the_workspace_through_a_link(project):
    (project.root / "link").symlink_to(project.write("data", "precious"))
    with project.turn("A"):
        project.write("broken")
    project.cli("bisect", "sh", "-c", "echo test > link; test ! -e broken")
    assert project.read("data") == "precious"
