"""Forks, lineage and the timeline."""

import pytest
from support import notes

from gitless_rewind import Conversation, InvalidInputError, NotFoundError, Restore, SessionInfo


@pytest.fixture
def turns(project):
    made = []
    for number, name in enumerate(("one", "two", "three")):
        with project.turn(
            "A", f"add {name}", message_id=name, seq=number * 10, details={"at": name}
        ) as checkpoint:
            project.write(name)
        made.append(checkpoint)
    return made


def labels(timeline):
    return [record.label for record in timeline.records if record.kind == "turn"]


def test_a_fork_holds_the_turns_before_it_and_archives_the_original(project, turns):
    plan = project.restore(turns[1], fork=True)
    assert (plan.prompt, project.paths()) == ("add two", {"one"})
    with project.turn(plan.session, "add another") as new:
        pass
    timeline = project.ws.timeline()
    assert (new.turn, new.branch, labels(timeline)) == (2, "A", ["add one", "add another"])
    assert [(row.session, row.archived, row.current) for row in timeline.branches] == [
        ("A", True, False),
        (plan.session, False, True),
    ]
    assert project.stored("rev-parse", f"{new.ref}^").decode().strip() == turns[1].commit
    graph = project.stored("log", "--graph", "--all", "--format=%s").decode()
    assert "before: add another" in graph and "|/" in graph


def test_the_original_stays_live_if_asked(project, turns):
    project.set(archive_original="false")
    project.restore(turns[0], fork=True)
    assert [row.archived for row in project.ws.timeline(project=True).branches] == [False, False]


@pytest.mark.parametrize("goes_on_in", ["original", "fork"])
def test_redo_in_the_fork_brings_back_the_files_and_the_original(project, turns, goes_on_in):
    fork = project.restore(turns[1], fork=True).session
    project.redo()
    assert project.paths() == {"one", "two", "three"}
    if goes_on_in == "fork":
        assert set(notes(project.undo(fork).changes)) == {"two", "three"}
    else:
        assert [(plan.session, *notes(plan.changes)) for plan in (project.undo(), project.undo())] == [
            ("A", "three"),
            ("A", "two"),
        ]


@pytest.mark.parametrize("names_last_fork", [False, True])
def test_restores_in_a_row_are_redone_in_a_row_across_forks(project, turns, names_last_fork):
    project.undo()
    project.undo(fork=True)
    last = project.undo(fork=True).session
    for names in ({"one"}, {"one", "two"}, {"one", "two", "three"}):
        project.redo(last if names_last_fork else None)
        assert project.paths() == names
    assert project.undo().session == "A"


def test_a_fork_without_files_owns_what_was_left_on_disk(project, turns):
    plan = project.restore(turns[2], fork=True, files=False)
    assert (plan.rescue, project.paths()) == (None, {"one", "two", "three"})
    assert set(notes(project.undo().changes)) == {"two", "three"}


def test_addresses_never_reach_a_dropped_turn_or_a_siblings(project, turns):
    first = project.restore(turns[1], fork=True).session
    with project.turn(first, message_id="siblings") as siblings:
        pass
    second = project.restore(turns[1], session="A", fork=True).session
    for address in ("3", "seq:10", "msg:three", "msg:siblings", siblings.id, turns[2].id):
        with pytest.raises(NotFoundError, match="belongs to session"):
            project.restore(address, session=second)
    assert project.ws.checkpoint("msg:one", session=second) == turns[0]


def test_an_archived_session_gives_way_to_its_fork(project, turns):
    child = project.restore(turns[2], fork=True).session
    with project.turn(child):
        project.write("by-child")
    assert project.restore(turns[0]).session == child
    assert project.paths() == set()


def test_the_host_is_told_where_to_cut_and_names_the_fork(project, turns):
    seen = []

    def fork(point):
        seen.append(
            (point.session, point.turn.message_id, point.keeps_turn, dict(point.details), project.paths())
        )
        return Conversation("from-host", ("host", "open"))

    plan = project.ws.restore(Restore(checkpoint="2", fork=True), fork_with=fork)
    assert seen == [("A", "two", False, {"at": "two"}, {"one"})]
    assert (plan.session, plan.open_command) == ("from-host", ("host", "open"))


def test_a_failed_fork_rolls_the_files_back(project, turns):
    def fail(point):
        raise RuntimeError("the host is down")

    before = project.state()
    with pytest.raises(RuntimeError):
        project.ws.restore(Restore(checkpoint="1", fork=True), fork_with=fail)
    assert project.state() == before
    assert [(row.session, row.archived) for row in project.ws.timeline(project=True).branches] == [
        ("A", False)
    ]
    assert set(notes(project.undo().changes)) == {"three"}


def test_a_fork_that_the_host_made_inherits_its_turns(project, turns):
    with project.turn("B", "in the fork", info=SessionInfo(parent="A", inherited_turns=1)) as own:
        project.write("by-B")
    with project.turn("A"):
        project.write("by-A-later")
    assert (own.turn, labels(project.ws.timeline("B"))) == (2, ["add one", "in the fork"])
    project.restore("1", session="B")
    assert project.paths() == {"by-A-later"}


def test_only_a_turn_can_be_forked(project):
    with pytest.raises(InvalidInputError, match="between turns"):
        project.restore(project.snap(), fork=True)


def test_a_missing_parent_or_label_degrades_one_row(project, turns):
    project.ws.step("orphan", tool="shell", info=SessionInfo(parent="never seen"))
    timeline = project.ws.timeline("A", project=True)
    assert [(row.kind, row.from_, row.to) for row in timeline.markers] == [
        ("root-missing", "never seen", "orphan")
    ]
    assert [(row.title, row.side) for row in timeline.branches] == [("add one", False), ("orphan", True)]
    assert timeline.records[-1].label == "shell"


def test_a_damaged_checkpoint_degrades_one_row(project, turns):
    project.object_file(turns[1].tree).unlink()
    rows = [row.condition for row in project.ws.timeline().records if row.kind == "turn"]
    assert rows == ["whole", "damaged", "whole"]


def test_the_current_session_wins_a_tie_between_prefixes(project):
    made = {session: [project.snap(session=session) for _ in range(17)] for session in "A"}
    while True:
        own = project.snap(session=f"B{len(made)}")
        made[own.session] = [own]
        if any(other.id[0] == own.id[0] for other in made["A"]):
            break
    assert project.ws.checkpoint(own.id[0].upper(), session=own.session) == own


def test_reading_writes_nothing(project, turns):
    project.write("unsaved")
    before = project.state(project.store)
    for command in (
        "list --project",
        "status",
        "diff 1",
        "show 1",
        "undo --dry-run",
        "blame one",
        "bisect true",
    ):
        project.cli(*command.split(), exits=int(command.startswith("bisect")))
    assert project.state(project.store) == before


def test_the_graph_draws_forks_and_side_branches(project, turns):
    with project.turn("other", "elsewhere"):
        pass
    child = project.ws.restore(
        Restore(checkpoint=turns[1].id, fork=True), fork_with=lambda _: Conversation("child")
    ).session
    with project.turn(child, "again"):
        pass
    lines = project.out("list", "--project").splitlines()
    assert lines[:3] == [
        "A  add one  (archived)",
        "child  fork: add one  (current, fork of A)",
        "other  elsewhere  (side branch)",
    ]
    lanes = ["".join(mark for mark in line[:6] if not mark.isalpha()).rstrip() for line in lines[4:]]
    assert lanes == ["●", "├─╮", "● │", "● │", "│ │ ●", "↺ │", "  ●"]


def test_redo_after_a_fork_that_keeps_the_original_needs_no_session(project):
    project.set(archive_original=0)
    with project.turn("A"):
        project.write("f")
    project.cli("undo", "--fork", "--yes")
    project.cli("redo", "--yes")
    assert project.paths() == {"f"}
