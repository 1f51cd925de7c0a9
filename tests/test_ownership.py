"""Who owns a change after restores, stashes and events that went astray. test_model.py mixes these at random."""

import os
import random
import time

import pytest
from support import LINES, notes

from gitless_rewind import RefusedError, Restore


def preview(project, session="A", action="undo", **options):
    return project.ws.preview(Restore(action=action, session=session, **options))


def miss(send, *args, **options):
    """An event that comes too late to be recorded."""
    with pytest.raises(RefusedError):
        send(*args, deadline=time.time(), **options)


def origins(project, name):
    return [line.origin for line in project.ws.blame(name)]


def test_a_restore_and_its_redo_leave_no_name_behind(project):
    with project.turn("A"):
        project.write("f", "by A")
    for session in "BC":
        with project.turn(session):
            pass
    project.undo("A")
    project.undo("C", scope="workspace")
    project.redo("C")
    assert [row.by for row in preview(project, "B").left] == [("A",)]


def test_work_that_was_redone_after_anothers_restore_can_be_undone_again(project):
    project.write("f", LINES)
    with project.turn("B"):
        project.edit("f", "line 30", "by B")
    with project.turn("A"):
        project.edit("f", "line 10", "by A")
    project.undo("A")
    project.undo("B")
    project.redo("A")
    project.undo("A")
    assert project.read("f") == LINES


def test_a_sessions_restore_can_be_taken_back_after_anothers_revert_in_the_same_file(project):
    project.write("f", LINES)
    with project.turn("A") as first:
        pass
    with project.turn("B") as theirs:
        project.edit("f", "line 30", "by B")
    with project.turn("A"):
        project.edit("f", "line 10", "by A")
    with project.turn("A") as last:
        pass
    project.restore(first, "f", scope="session")
    project.restore(theirs, action="revert")
    assert project.read("f") == LINES
    project.restore(last, scope="session")
    assert project.read("f") == LINES.replace("line 10", "by A")


def test_stashed_work_that_a_restore_brings_back_in_part_is_the_sessions(project):
    project.write("f", "first")
    for text in ("one", "two"):
        with project.turn("A"):
            project.write("f", text)
    project.write("f", "first")
    project.undo("A", scope="workspace")
    assert project.read("f") == "one"
    project.undo("A")
    assert project.read("f") == "first"


def test_an_undo_never_brings_back_the_sessions_own_stashed_work(project):
    with project.turn("B"):
        project.write("f", "by B")
    with project.turn("A") as first:
        project.write("f", "by A")
    with project.turn("A"):
        project.remove("f")
    project.write("f", "by A")
    project.undo("B", scope="workspace")
    assert preview(project, action="restore", checkpoint=first.id).changes == ()


def test_a_second_stash_does_not_revive_what_was_undone_since_the_first(project):
    project.write("f", LINES)
    with project.turn("A") as first:
        pass
    project.edit("f", "line 30", "by hand")
    by_hand = project.read("f")
    with project.turn("A") as second:
        project.edit("f", "line 10", "by A")
        project.snap()
        project.write("f", LINES)
    project.write("f", by_hand.replace("line 10", "by A"))
    project.restore(first)
    project.write("f", LINES)
    project.redo("A")
    project.restore(first)
    project.restore(second)
    assert "by A" not in project.read("f")


@pytest.mark.parametrize("is_still_stashed", [True, False])
def test_undone_work_that_comes_back_is_the_sessions_only_if_a_stash_still_held_it(project, is_still_stashed):
    ours = LINES.replace("line 10", "by A")
    project.write("f", LINES)
    with project.turn("A") as first:
        project.write("f", ours)
    with project.turn("B"):
        project.write("f", LINES)
    if is_still_stashed:
        project.undo("B")
    else:
        project.write("f", ours)
    project.undo("A")
    assert project.read("f") == LINES
    with project.turn("B"):
        project.write("f", ours)
    assert project.ws.blame("f")[10].session == ("A" if is_still_stashed else "B")
    project.restore(first, action="revert")
    assert project.read("f") == (LINES if is_still_stashed else ours)


@pytest.mark.parametrize("is_new", [False, True])
def test_stashed_work_that_comes_back_partly_overwritten_is_a_conflict(project, is_new):
    ours = LINES.replace("line 10", "by A").replace("line 30", "also by A")
    if not is_new:
        project.write("f", LINES)
    with project.turn("A"):
        project.write("f", ours)
    project.remove("f") if is_new else project.write("f", LINES)
    project.snap()
    project.write("f", ours + "by hand\n" if is_new else ours.replace("also by A", "by hand"))
    assert notes(preview(project).conflicts) == {"f": "overlap"}


def test_a_conflict_has_line_numbers_where_the_session_wrote_over_the_users_lines(project):
    with project.turn("A") as first:
        project.write("f", "one\n")
    project.write("f", "by hand\n")
    with project.turn("A"):
        project.write("f", "two\nthree\n")
    [conflict] = preview(project, action="restore", checkpoint=first.id).conflicts
    assert (conflict.by_user, conflict.lines) == (True, ((1, 2),))


def test_a_conflict_with_a_deletion_is_in_the_lines_that_fill_it(project):
    project.write("f", LINES)
    with project.turn("A") as first:
        project.edit("f", "line 10\n", "one\n")
    project.edit("f", "one\n", "")
    with project.turn("A"):
        project.edit("f", "line 11\n", "two\nline 11\n")
    [conflict] = preview(project, action="restore", checkpoint=first.id).conflicts
    assert (conflict.by_user, conflict.lines) == (True, ((11, 11),))


def test_a_deletion_keeps_its_author_when_what_filled_it_is_undone(project):
    project.write("f", LINES)
    with project.turn("A"):
        project.edit("f", "line 10\n", "by A\n")
    project.edit("f", "by A\n", "")
    with project.turn("B"):
        project.edit("f", "line 11\n", "by B\nline 11\n")
    with project.turn("C"):
        project.edit("f", "line 30", "by C")
    project.undo("B")
    [conflict] = preview(project).conflicts
    assert (conflict.by, conflict.by_user, conflict.also_by) == ((), True, ("C",))


def test_a_silent_turn_is_a_suspect_where_the_other_is_in_doubt(project):
    project.ws.begin_turn("A")
    project.ws.begin_turn("B")
    project.write("f")
    project.ws.end_turn("B", late=True)
    assert notes(preview(project).conflicts) == {"f": "uncertain"}


def test_a_turn_without_steps_is_at_work_though_its_beginning_was_too_late(project):
    project.snap()
    miss(project.ws.begin_turn, "A", "go")
    project.write("f")
    project.snap()
    project.ws.end_turn("A")
    assert notes(preview(project).conflicts) == {"f": "uncertain"}


def test_a_turn_whose_beginning_was_missed_is_at_work_while_its_process_lives(project):
    project.snap()
    miss(project.ws.begin_turn, "A", "go", pid=os.getpid())
    with project.turn("B"):
        project.write("f")
    assert notes(preview(project, "B").conflicts) == {"f": "uncertain"}


def test_a_prompt_that_was_too_late_is_kept_though_the_clock_was_set_back(project, monkeypatch):
    with project.turn("A", "one"):
        pass
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() - 100)
    miss(project.ws.begin_turn, "A", "two", steps=True)
    project.ws.step("A")
    project.ws.end_turn("A")
    assert preview(project).label == "two"


def test_a_late_event_casts_no_doubt_on_earlier_turns_though_the_clock_was_set_back(project):
    with project.turn("A"):
        project.write("f")
    project.ws.begin_turn("A", "two")
    project.ws.end_turn("A", late=True, sent=time.time() - 100)
    assert origins(project, "f") == ["agent"]


@pytest.mark.parametrize("unheard", ["start", "end"])
def test_a_tool_with_no_recorded_start_is_at_work_through_others_checkpoints(project, unheard):
    with project.turn("A", steps=True):
        if unheard == "end":
            miss(project.ws.step, "A", call="1", steps=True)
        project.snap()
        project.write("f")
        project.snap()
        if unheard == "start":
            project.ws.step("A", call="1", after=True)
    assert notes(preview(project).conflicts) == {"f": "uncertain"}


def test_a_turn_whose_end_was_missed_had_not_fallen_silent(project):
    project.ws.begin_turn("A")
    with project.turn("B"):
        project.write("f")
    miss(project.ws.end_turn, "A")
    assert notes(preview(project, "B").conflicts) == {"f": "uncertain"}


def test_a_write_tool_that_never_reported_takes_nothing_from_a_session_at_work(project):
    project.ws.begin_turn("B", steps=True)
    project.ws.step("B", paths=["f"], only_paths=True)
    with project.turn("A"):
        project.write("f")
    assert notes(preview(project).conflicts) == {"f": "uncertain"}


def test_the_whole_workspace_as_a_late_checkpoint_has_it_is_not_done(project):
    project.snap()
    project.write("junk")
    project.ws.step("A", after=True, steps=True)
    project.write("junk", "by hand")
    project.ws.end_turn("A")
    assert not project.restore("1", scope="workspace").complete
    assert project.restore("1", force=True).complete and project.paths() == set()


@pytest.mark.parametrize("seed", range(4))
def test_any_walk_of_undo_and_redo_lands_on_the_right_turn(project, seed):
    chance, past, future = random.Random(seed), ["start"], []
    project.write("f", "start")
    for number in range(90):
        if len(past) + len(future) < 4 or chance.random() < 0.03:
            with project.turn("A"):
                project.write("f", str(number))
            past, future = [*past, str(number)], []
        elif future and (len(past) == 1 or chance.random() < 0.5):
            project.redo()
            past.append(future.pop())
        else:
            project.undo()
            future.append(past.pop())
        assert project.read("f") == past[-1]
