"""Sessions by host and title, and snapshots by label."""

import pytest
from support import LINES

from gitless_rewind import AmbiguousError, NotFoundError, SessionInfo, SessionName
from gitless_rewind._hosts.base import NAMES
from gitless_rewind._queries.sessions import HOST_NAMES


def works(project, session, prompt, host="", **info):
    with project.turn(session, prompt, info=SessionInfo(host=host, **info)):
        project.write(session, prompt)


def with_worktree(project):
    project.git("init", "-q")
    project.git("-c", "user.name=a", "-c", "user.email=a@b", "commit", "-q", "--allow-empty", "-m", "first")
    other = project.tmp / "other"
    project.git("worktree", "add", "-q", str(other))
    return other


def titles(project):
    return [branch.title for branch in project.ws.timeline(project=True).branches]


@pytest.fixture
def three(project):
    works(project, "s1", "Add a cache", "claude-code")
    works(project, "s2", "add a cache for job-12", "claude-code")
    works(project, "parser", "run the codex parser on s1", "opencode")
    return project


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("s1", "s1"),
        ("claude-code", "s2"),
        ("opencode", "parser"),
        ("add  a CACHE", "s1"),
        ("job-12", "s2"),
        ("codex pars", "parser"),
        ("codex", None),
        ("run", None),
        ("job-1", None),
        ("x", None),
        (" ", None),
        ("c.*e", None),
    ],
)
def test_a_session_is_found_by_id_then_host_then_title(three, name, expected):
    if expected:
        assert three.ws.find_session(name).id == expected
    else:
        with pytest.raises(NotFoundError, match="has no session"):
            three.ws.find_session(name)


def test_every_hosts_name_is_kept_from_titles():
    assert set(HOST_NAMES) == set(NAMES)


def test_a_part_of_several_titles_lists_them_and_changes_nothing(three):
    with pytest.raises(AmbiguousError) as raised:
        three.ws.find_session("cache")
    assert raised.value.choices == ("s2", "s1")
    error = three.json("undo", "--yes", "--session", "cache", exits=1)["error"]
    assert (error["code"], error["params"]["sessions"]) == ("ambiguous-title", ["s2", "s1"])
    assert 's1 "Add a cache" (claude-code)' in error["message"]
    assert three.paths() == {"s1", "s2", "parser"}
    assert 'the changes of "add a cache for job-12" (claude-code)' in three.out(
        "undo", "-y", "--session", "job-12"
    )
    assert three.paths() == {"s1", "parser"}


def test_recording_and_the_variable_take_only_ids(three):
    assert three.json("snap", "--session", "opencode")["session"] == "opencode"
    assert three.json("turn", "begin", "--session", "job-12")["session"] == "job-12"
    three.cli("run", "--session", "claude-code", "--", "true")
    assert three.ws.find_session("claude-code") == SessionName("claude-code", "true")
    three.env["REWIND_SESSION"] = "codex parser"
    assert "has no session" in three.error("undo", "--yes")


def test_an_id_in_another_worktree_wins_over_a_title_here(three):
    other = with_worktree(three)
    three.cli("run", "--session", "job-12", "-m", "far away", "--", "touch", "far", cwd=other)
    assert three.ws.find_session("job-12").title == "far away"
    assert three.ws.find_session("far aw").id == "job-12"


def test_messages_name_a_session_by_title_and_host(project):
    project.write("f", LINES)
    for session, host, old, new in [("s1", "codex", "line 2\n", "one\n"), ("s2", "dsh", "one", "two")]:
        with project.turn(session, f"\x1b[2J{new}", info=SessionInfo(host=host)):
            project.edit("f", old, new)
    assert 'changed by session "\\x1b[2Jtwo" (dsh)' in project.out(
        "undo", "-n", "--session", "codex", exits=4
    )
    plan = project.json("undo", "-n", "--session", "codex", exits=4)
    assert [(row["id"], row["host"]) for row in plan["sessions"]] == [("s1", "codex"), ("s2", "dsh")]
    error = project.json("redo", "--session", "dsh", exits=1)["error"]
    assert error["params"]["session"] == "s2"
    assert error["message"].startswith('Session "\\x1b[2Jtwo" (dsh) has no restore')


def test_no_fork_has_its_parents_title(project):
    works(project, "A", "try it")
    first = project.restore("1", session="A", fork=True).session
    works(project, first, "again", title="try it")  # a host copies the title, and sends it with each event
    works(project, first, "more", title="try it")
    project.restore("2", session=first, fork=True)
    works(project, "by-host", "try it", parent="A", inherited_turns=0)
    works(project, "renamed", "x", parent="A", title="my way")
    assert sorted(titles(project)) == ["fork 2: try it", "fork 3: try it", "fork: try it", "my way", "try it"]
    assert project.ws.find_session("fork: try").id == first


def test_a_snapshot_is_named_by_its_label(project):
    project.write("f", "old\n")
    project.snap("works")
    project.write("f", "good\n")
    good, odd = project.snap("works"), project.snap("wip: a parser\n")
    with project.turn("A", "only a prompt") as turn:
        project.write("f", "bad\n")
    assert project.ws.checkpoint("works").id == good.id
    assert project.json("show", "wip: a parser")["id"] == odd.id
    assert project.out("show", "wip: a parser:f") == "good\n"
    assert "-good\n+bad\n" in project.out("diff", "works")
    assert project.json("show", "only a prompt", exits=1)["error"]["code"] == "bad-address"
    like_prefix = project.snap(turn.id[:3])
    project.snap(turn.id), project.snap("1")
    assert project.ws.checkpoint(turn.id[:3]).id == like_prefix.id
    assert project.ws.checkpoint(turn.id).id == project.ws.checkpoint("1").id == turn.id
    project.cli("restore", "wip: a parser", "--yes")
    assert project.read("f") == "good\n"


def test_an_empty_diff_points_to_changes(three):
    for flags in ([], ["--stat"]):
        done = three.cli("diff", *flags)
        assert (done.stdout, b"rewind changes" in done.stderr) == (b"", True)
    assert three.cli("diff", "--json").stderr == three.cli("diff", "1").stderr == b""


def test_two_attempts_are_compared_as_their_last_turns_left_them(project):
    project.write("f", "start\n")
    with project.turn("A", "first way", info=SessionInfo(host="codex")) as turn:
        project.write("f", "one\n")
    project.undo()
    project.snap("after the undo", session="A")
    like_prefix = turn.id[:4]
    with project.turn(like_prefix, "second way"):
        project.write("f", "two\n")
    project.write("f", "by hand\n")
    assert "-one\n+two\n" in project.out("diff", "codex", "second")
    assert "-two\n+one\n" in project.out("diff", like_prefix, "session:A")
    assert b"".join(project.ws.patch("A")).endswith(b"-one\n+by hand\n")
    assert [row["added"] for row in project.json("diff", "A", "second way")["files"]] == [1]
    assert project.json("diff", "A", "way", exits=1)["error"]["code"] == "ambiguous-title"
    assert project.json("diff", "A", "neither", exits=1)["error"]["code"] == "bad-address"


def test_attempts_in_two_worktrees_are_compared(project):
    other = with_worktree(project)
    project.cli("run", "--session", "here", "--", "sh", "-c", "mkdir d; echo one > d/f")
    project.cli("run", "--session", "away", "--", "sh", "-c", "mkdir d; echo two > d/f", cwd=other)
    far = project.json("snap", "-m", "far label", cwd=other)["id"]
    assert "-one\n+two\n" in project.out("diff", "here", "away")
    assert "-two\n+one\n" in project.out("diff", "away")
    assert [(row.path, row.added) for row in project.ws.diff("away", "here", count_lines=True).files] == [
        (b"d/f", 1)
    ]
    assert project.ws.checkpoint("far label").id == far
