"""The size of each turn, in `list`."""

from support import LINES

from gitless_rewind._review import counts


def sizes(timeline):
    turns = [row.counts for row in timeline.records if row.kind == "turn"]
    return [one and (one.files, one.added, one.removed, one.not_compared) for one in turns]


def test_a_turns_counts_are_those_of_changes(project):
    project.write("f", LINES)
    project.write(".gitignore", ".env\n")
    project.write(".env", "secret\n")
    with project.turn("A", "edit", steps=True):
        project.ws.step("A", tool="sh")
        project.edit("f", "line 2\n", "two\nlines\n")
        project.write("binary", b"\0")
        project.ws.step("A", tool="sh", after=True)
        project.edit("f", "line 30\n", "by hand\n")
    with project.turn("A", "only reads"):
        pass
    with project.turn("A", "tidy"):
        (project.root / "f").rename(project.root / "g")
        project.remove(".env")
    project.undo()
    project.ws.begin_turn("A", "still running")
    project.write("new", "a\nb\nc\n")
    project.ws.step("A")
    expected = [(2, 2, 1, 0), (0, 0, 0, 0), (1, 0, 0, 1), (1, 3, 0, 0)]
    assert sizes(project.ws.timeline(counts="quick")) == expected
    for turn, (files, added, _, unshown) in enumerate(expected, 1):
        diff = project.ws.changes(str(turn), count_lines=True)
        shown = (len(diff.files), sum(one.added for one in diff.files), len(diff.not_compared))
        assert shown == (files, added, unshown)
    listed = project.out("list")
    assert all(text in listed for text in ("2 files +2 -1", "no changes", "1 file +0 -0, 1 not compared"))
    assert project.json("list")["records"][0]["counts"]["added"] == 2
    assert sizes(project.ws.timeline()) == [None] * 4


def test_a_large_turn_is_counted_only_on_request(project):
    for name, text in [("before", "x\n"), ("large", ("x" * 1023 + "\n") * 9000), ("after", "x\n")]:
        with project.turn():
            project.write(name, text)
    assert sizes(project.ws.timeline(counts="quick")) == [(1, 1, 0, 0), None, (1, 1, 0, 0)]
    assert "1 turn not counted (?). --count-all" in project.out("list")
    listed = project.out("list", "--count-all")
    assert ("1 file +9000 -0" in listed, "?" in listed) == (True, False)


def test_the_effort_goes_to_the_newest_turns(project, monkeypatch):
    monkeypatch.setattr(counts, "_MOST_IN_ALL", 4)
    for number in range(4):
        with project.turn("AB"[number % 2], str(number)):
            project.write(str(number))
    assert sizes(project.ws.timeline(project=True, counts="quick")) == [
        None,
        None,
        (1, 1, 0, 0),
        (1, 1, 0, 0),
    ]
    assert None not in sizes(project.ws.timeline(project=True, counts="all"))


def test_a_lost_file_costs_one_turn_its_counts(project):
    for name in ("one", "two"):
        with project.turn(prompt=name):
            project.write(name, name)
    blob = project.ws.changes("1").files[0].new_id
    project.loosen()
    project.object_file(blob).unlink()
    assert sizes(project.ws.timeline(counts="quick")) == [None, (1, 1, 0, 0)]
