"""Who owns a change, and what reversing it does."""

import os
import time

import pytest
from abilities import WINDOWS
from support import LINES, notes

from gitless_rewind import AmbiguousError, ConflictError, NotFoundError, RefusedError, Restore


def conflicts(project, session="A"):
    before = project.state()
    with pytest.raises(ConflictError) as raised:
        project.undo(session)
    assert project.state() == before
    return [(row.path.decode(), row.reason, *row.by) for row in raised.value.plan.conflicts]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_merge_keeps_others_lines_modes_and_line_ends(project, ending):
    text = LINES.replace("\n", ending)
    project.write("f", text)
    with project.turn("A"):
        project.edit("f", "line 2", "by A")
    project.edit("f", "line 30", "by hand")
    (project.root / "f").chmod(0o755)
    assert "some lines of f (modified by you" in project.out("undo", "--dry-run")
    assert notes(project.undo().changes) == {"f": "merge"}
    mode = "0o100666" if WINDOWS else "0o100755"
    assert project.state()["f"] == (mode, text.replace("line 30", "by hand").encode())


def test_a_file_saved_with_other_line_ends_still_merges(project):
    project.write("f", LINES)
    with project.turn("A"):
        project.edit("f", "line 2", "by A")
    project.write("f", project.read("f").replace("\n", "\r\n"))
    project.undo()
    assert project.read("f") == LINES.replace("\n", "\r\n")


def test_conflicts_name_their_cause_and_who_else_was_there(project):
    for name, data in {"text": LINES, "image": "\0a", "gone": LINES}.items():
        project.write(name, data)
    with project.turn("A"):
        project.edit("text", "line 2", "by A")
        project.edit("gone", "line 2", "by A")
        project.write("image", "\0b")
        project.write("clean")
    with project.turn("B"):
        project.edit("text", "by A", "by B")
        project.write("image", "\0c")
    project.remove("gone")
    assert conflicts(project) == [("gone", "deleted"), ("image", "binary", "B"), ("text", "overlap", "B")]
    assert notes(project.undo("A", skip_conflicts=True).changes) == {"clean": "delete"}


def test_a_shell_change_while_two_sessions_work_is_uncertain(project):
    project.ws.begin_turn("A")
    with project.turn("B"):
        project.write("whose")
    project.ws.end_turn("A")
    assert conflicts(project) == [("whose", "uncertain", "B")]
    project.undo("A", force=True)
    assert project.paths() == set()


def test_two_sessions_may_name_files_in_one_new_folder(project):
    with project.turn("A", steps=True), project.turn("B", steps=True):
        for session in "AB":
            project.ws.step(session, [f"new/{session}"], tool="write")
        for session in "AB":
            project.write(f"new/{session}")
        for session in "AB":
            project.ws.step(session, tool="write", after=True)
    project.undo("A")
    assert project.paths() == {"new", "new/B"}
    project.undo("B")
    assert project.paths() == set()


def test_what_follows_a_turn_that_never_ended_is_uncertain_but_not_in_anothers_turn(project):
    project.ws.begin_turn("A")
    project.write("sure")
    project.ws.step("A", tool="shell", after=True)
    project.write("unsure")
    with project.turn("B"):
        project.write("by-B")
    assert conflicts(project) == [("unsure", "uncertain")]
    assert notes(project.undo("B").changes) == {"by-B": "delete"}
    assert notes(project.undo("A", skip_conflicts=True).changes) == {"sure": "delete"}


@pytest.mark.parametrize("ids", [{"message_id": "m1"}, {"seq": 0}])
def test_repeated_events_never_replace_a_turns_start(project, ids):
    first = project.ws.begin_turn("A", "go", **ids)
    project.write("f")
    assert project.ws.begin_turn("A", "typed mid-turn", **ids) == first
    last = project.ws.end_turn("A")
    project.write("by-hand")
    assert project.ws.end_turn("A") == last
    project.undo()
    assert project.paths() == {"by-hand"}


def test_events_that_come_out_of_order_land_in_the_right_turn(project):
    project.ws.begin_turn("A", "one", message_id="m1")
    project.ws.step("A", ["f"], tool="write", message_id="m2")
    project.write("f")
    second = project.ws.begin_turn("A", "two", message_id="m2")
    project.ws.end_turn("A", message_id="m1")
    project.write("g")
    project.ws.end_turn("A", message_id="m2")
    assert (second.turn, second.label, second.files) == (2, "two", 0)
    project.undo()
    assert project.paths() == set()


def test_background_work_after_the_end_belongs_to_its_turn(project):
    project.ws.begin_turn("A", steps=True)
    project.ws.step("A", tool="shell", call="1")
    project.ws.end_turn("A", in_background=True)
    project.write("late")
    project.ws.step("A", call="1", after=True)
    project.write("by-hand")
    project.ws.step("A", tool="shell", call="2")
    project.write("later")
    project.ws.step("A", call="2", after=True)
    assert project.ws.status().running == ()
    project.undo()
    assert project.paths() == {"by-hand"}


def test_a_tool_whose_start_went_unreported_is_uncertain(project):
    with project.turn("A", steps=True):
        project.write("f")
        project.ws.step("A", tool="shell", after=True)
    assert conflicts(project) == [("f", "uncertain")]


def test_ignored_files_are_undone_only_where_a_tool_named_them(project):
    project.write(".gitignore", "out/\n")
    project.write("out/old", "real")
    with project.turn("A"):
        project.ws.step("A", ["out/old", project.root / "out/new/made", "/elsewhere"], tool="write")
        for name in ("out/old", "out/new/made", "out/by-shell"):
            project.write(name, "by A")
    wrecked = project.state()
    assert notes(project.undo().kept) == {"out/by-shell": "ignored"}
    assert (project.paths(), project.read("out/old")) == (
        {".gitignore", "out", "out/old", "out/by-shell"},
        "real",
    )
    project.redo()
    assert project.state() == wrecked


def test_a_tool_that_names_a_link_protects_what_it_points_to(project):
    project.write(".gitignore", "real.env\n")
    project.write("real.env", "real")
    (project.root / "link").symlink_to("real.env")
    with project.turn("A"):
        project.ws.step("A", ["link"], tool="write")
        project.write("link", "wrong")
    project.undo()
    assert project.read("real.env") == "real"


def test_work_by_hand_after_an_undo_does_not_block_the_next(project):
    project.write("f", LINES)
    with project.turn("A"):
        project.write("first")
    with project.turn("A"):
        project.edit("f", "line 2", "by A")
    project.undo()
    project.edit("f", "line 2", "by hand")
    assert notes(project.undo().changes) == {"first": "delete"}
    with pytest.raises(NotFoundError, match="no turn left"):
        project.undo()


def test_undo_skips_the_turns_that_were_undone_and_a_new_turn_clears_redo(project):
    for name in ("one", "two"):
        with project.turn("A"):
            project.write(name)
    project.undo()
    with project.turn("A"):
        project.write("three")
    with pytest.raises(NotFoundError, match="no restore to redo"):
        project.redo()
    assert [set(notes(project.undo().changes)) for _ in range(2)] == [{"three"}, {"one"}]


def test_a_folder_that_someone_else_removed_comes_back_for_a_file(project):
    project.write("d/agents")
    project.write("d/users")
    with project.turn("A"):
        project.remove("d/agents")
    project.remove("d")
    project.undo()
    assert project.paths() == {"d", "d/agents"}


def test_sessions_that_cannot_be_told_apart_must_be_named(project):
    for session in "AB":
        with project.turn(session):
            project.write(session)
    for address in (None, "1", "latest"):
        with pytest.raises(AmbiguousError, match="--session") as raised:
            project.restore(address, action="restore" if address else "undo")
        assert raised.value.choices == ("B", "A")


def test_a_running_turn_refuses_its_own_restore_and_warns_others(project):
    with project.turn("B"):
        pass
    project.ws.begin_turn("A", pid=os.getpid())
    with pytest.raises(RefusedError, match="middle of a turn"):
        project.undo("A")
    assert "Session A" in project.ws.preview(Restore(action="undo", session="B")).warnings[0]


def test_a_turn_from_before_recording_says_so(project):
    with project.turn("A", number=4, seq=90):
        pass
    for address in ("3", "seq:12"):
        with pytest.raises(NotFoundError, match="before recording began"):
            project.restore(address)


def test_a_repeated_step_after_a_tool_does_not_claim_a_hand_edit(project):
    project.write("f", LINES)
    with project.turn("A", steps=True):
        project.ws.step("A", ["f"], tool="write")
        project.edit("f", "line 2", "by A")
        project.ws.step("A", ["f"], tool="write", after=True)
        project.edit("f", "line 30", "by hand")
        project.ws.step("A", ["f"], tool="write", after=True)
    assert conflicts(project) == [("f", "uncertain")]


def test_a_tool_that_never_reports_back_does_not_claim_the_rest_of_the_turn(project):
    with project.turn("A", steps=True):
        project.ws.step("A", tool="refused", call="1")
        project.ws.step("A", tool="shell", call="2")
        project.write("by-shell")
        project.ws.step("A", call="2", after=True)
        project.write("by-hand")
    assert conflicts(project) == [("by-hand", "uncertain")]


def test_a_change_that_was_undone_and_made_again_is_the_second_makers(project):
    with project.turn("A") as first:
        project.write("f")
    project.undo("A")
    with project.turn("B"):
        project.write("f")
    assert project.restore(first, action="revert").changes == project.restore(first).changes == ()
    assert project.ws.blame("f")[0].session == "B"


def test_a_repair_from_a_manual_checkpoint_is_the_users_own(project):
    project.write("notes", "good")
    with project.turn("A"):
        manual = project.snap()
    project.write("notes", "oops")
    with project.turn("A"):
        project.write("by-A")
    project.restore(manual, "notes")
    assert notes(project.undo().changes) == {"by-A": "delete"}


def test_a_session_is_never_guessed_from_a_prefix(project):
    with project.turn("worker-12"):
        project.write("f")
    with pytest.raises(NotFoundError):
        project.undo("worker-1")
    assert project.undo("worker-…").session == "worker-12"


def test_a_file_with_no_unique_line_still_merges(project):
    def with_edits(*numbers):
        return "".join("edit\n" if number in numbers else "abcd"[number % 4] + "\n" for number in range(200))

    project.write("f", with_edits())
    with project.turn("A"):
        project.write("f", with_edits(2, 198))
    project.write("f", with_edits(2, 100, 198))
    project.undo()
    assert project.read("f") == with_edits(100)


def test_a_file_that_the_session_only_had_ignored_is_kept(project):
    project.write("notes.md", "old")
    with project.turn("A"):
        project.write(".gitignore", "*.md\n")
    project.write("notes.md", "by hand")
    plan = project.undo()
    assert (notes(plan.changes), notes(plan.kept)) == ({".gitignore": "delete"}, {"notes.md": "ignored"})


def test_a_background_tool_may_outlast_the_next_prompt(project):
    first = project.ws.begin_turn("A", steps=True)
    project.ws.step("A", tool="shell", call="1")
    project.ws.end_turn("A", in_background=True)
    project.write("early")
    with project.turn("A", steps=True):
        project.write("late")
        project.ws.step("A", call="1", after=True)
    assert set(notes(project.restore(first).changes)) == {"early", "late"}


def test_a_session_is_named_by_the_start_of_a_long_id_or_by_its_hosts_shell_and_redo_is_told_which(project):
    first, second = "38e954f2-4249-4d61-8142-6b89bf35a4e6", "22a59c5e-3e2a-47cc-a245-256a0cf708e4"
    for session in ("job-12", first, second):
        with project.turn(session):
            project.write(session)
    assert "no session" in project.error("undo", "--yes", "--session", "job-1")
    assert "`rewind redo` reverses" in project.out("undo", "--yes", "--session", "38e9")
    project.env["CLAUDE_CODE_SESSION_ID"] = second
    said = project.out("undo", "--yes")
    assert f"`rewind redo --session {second}`" in said and project.paths() == {"job-12"}


def test_with_the_reserve_off_the_preview_names_an_ignored_file_that_has_changed(project):
    project.set(reserve_bytes=0)
    project.write(".gitignore", ".env*\n")
    for name in (".env", ".env.old"):
        project.write(name)
    with project.turn("A"):
        time.sleep(0.05)
        project.write(".env", "overwritten")
    assert [text.split(": ")[1].split()[0] for text in project.undo().warnings] == [".env."]


def test_a_turn_that_passed_a_limit_can_be_undone_while_its_host_lives(project):
    project.set(max_files=3)
    project.ws.begin_turn("A", pid=os.getpid())
    for name in "abcdef":
        project.write(name)
    with pytest.raises(RefusedError, match="max_files"):
        project.ws.end_turn("A")
    project.undo(force=True)
    assert project.paths() == set()
