"""`changes`, a plan as a patch, and reversing a part of it."""

import os
import random
import shutil

import pytest
from shell_agent import codes, does, preview, sh, tool
from support import LINES, Terminal, notes

from gitless_rewind import ConflictError, InvalidInputError, NotFoundError


def signed(patch, sign="+"):
    lines = patch.splitlines()
    return [line[1:] for line in lines if line.startswith(sign) and not line.startswith(sign * 3)]


def hunks_of(plan):
    return {os.fsdecode(change.path): list(change.hunks) for change in plan.changes}


def all_ids(plan):
    return list(
        dict.fromkeys(
            part.id for change in plan.changes for hunk in change.hunks for part in hunk.parts or [hunk]
        )
    )


@pytest.fixture
def edited(project):
    """Session A has changed lines 5, 20 and 22 of `f`, and 35."""
    project.write("f", LINES)
    with project.turn("A", "four edits"):
        for number in (5, 20, 22, 35):
            project.edit("f", f"line {number}\n", f"line {number} A\n")
    return project


def marked(project):
    return [int(line.split()[1]) for line in project.read("f").splitlines() if " A" in line]


def test_a_turns_changes_stay_as_they_were_and_the_sessions_follow_the_files(edited):
    edited.edit("f", "line 10\n", "line 10 mine\n")
    with edited.turn("A", "second"):
        edited.edit("f", "line 30\n", "line 30 A\n")
    assert signed(edited.out("changes")) == ["line 30 A"]
    edited.undo()
    assert signed(edited.out("changes", "2")) == ["line 30 A"]
    assert len(signed(edited.out("changes"))) == len(signed(edited.out("changes", "--all"))) == 4
    edited.edit("f", "line 5 A", "line 5 rewritten")
    assert "line 5 A" in signed(edited.out("changes", "--all"))
    assert edited.json("changes", "--all")["files"][0]["added"] == 4
    assert edited.out("changes", "--name-status", "--", "f") == "M\tf\n"


def test_what_cannot_be_shown_is_named(project):
    project.write(".gitignore", ".env\n")
    project.write(".env", "KEY=old\n")
    project.write("f", "one\n")
    with project.turn("A", steps=True):
        with tool(project):
            sh(project, "echo two > f; echo KEY=new > .env")
        project.write("f", "mine\n")
        with tool(project):
            project.write("f", "three\n")
        with project.turn("B"), tool(project):
            project.write("whose")
    found = project.ws.changes(session="A")
    assert (found.files, notes(found.not_compared)) == (
        (),
        {".env": "in-reserve", "f": "tangled", "whose": "uncertain"},
    )
    done = project.cli("changes", "--session", "A")
    assert (done.stdout, done.stderr.count(b"Also changed")) == (b"", 3)
    assert signed(project.out("changes", "--session", "A", "--", ".env")) == ["KEY=new"]


def test_a_running_turn_and_a_silent_one_show_their_work(project):
    project.ws.begin_turn("A", "first", steps=True)
    with tool(project):
        project.write("one")
    assert [change.path for change in project.ws.changes().files] == [b"one"]
    does(project, "mv one two")
    assert [change.path for change in project.ws.changes("1").files] == [b"one"]
    assert [change.status for change in project.ws.changes().files] == ["renamed"]


@pytest.mark.parametrize("form", [(), ("--stat",), ("--name-status",)])
def test_no_work_is_said_in_words(edited, form):
    edited.undo()
    assert b"changed no file" in edited.cli("changes", "--all", *form).stderr


def test_a_revert_does_not_call_the_sessions_later_turn_someone_elses(edited):
    with edited.turn("A"):
        edited.edit("f", "line 12\n", "later\n")
    assert "Changed again since" in edited.out("revert", "1", "--dry-run")


def test_changes_needs_a_turn(project):
    assert "No turn is recorded" in project.error("changes")
    with pytest.raises(InvalidInputError):
        project.ws.changes(project.snap().id)


@pytest.mark.needs("permission bits")
def test_the_plan_as_a_patch_is_one_that_git_applies(edited):
    with edited.turn("A"):
        sh(edited, "mkdir new; echo x > new/file; chmod +x f")
    done = edited.cli("restore", "1", "--dry-run", "--diff")
    assert b"Restore" in done.stderr
    edited.git("apply", stdin=done.stdout)
    assert (edited.read("f"), edited.paths(), os.access(edited.root / "f", os.X_OK)) == (LINES, {"f"}, False)
    assert "hunks" not in edited.json("status")["drift"][0]


def test_a_hunk_is_reversed_once_and_the_rest_stays_the_sessions(edited):
    first, middle, last = hunks_of(preview(edited, diff=True))["f"]
    plan = edited.undo(hunks=(middle.parts[0].id,))
    assert (marked(edited), codes(plan.warnings)) == ([5, 22, 35], ["only-chosen-hunks"])
    with pytest.raises(NotFoundError):
        edited.undo(hunks=(middle.parts[0].id,))
    edited.cli("undo", "--yes", "--hunk", last.id.upper())
    assert [line.number for line in edited.ws.blame("f") if line.session == "A"] == [6, 23]
    assert signed(edited.out("changes", "--all")) == ["line 5 A", "line 22 A"]
    edited.redo()
    assert marked(edited) == [5, 22, 35]
    edited.edit("f", "line 12\n", "mine\n")
    assert edited.undo().complete
    assert edited.read("f") == LINES.replace("line 12\n", "mine\n")
    edited.redo()
    assert marked(edited) == [5, 22, 35]
    edited.undo(hunks=(first.id,))
    assert marked(edited) == [22, 35]


def test_equal_hunks_among_equal_lines_are_not_reversed_twice(project):
    block = "same\n" * 10
    project.write("f", block * 3)
    with project.turn("A"):
        project.write("f", f"{block}new\n{block}new\n{block}")
    first, _ = hunks_of(preview(project, diff=True))["f"]
    project.undo(hunks=(first.id,))
    with pytest.raises(NotFoundError):
        project.undo(hunks=(first.id,))
    assert project.read("f") == f"{block}{block}new\n{block}"
    project.undo()
    assert project.read("f") == block * 3


def test_choosing_every_hunk_moves_on_to_the_turn_before(edited):
    does(edited, "echo x > g")
    edited.undo(hunks=tuple(all_ids(preview(edited, diff=True))))
    assert preview(edited).label == "four edits"


def test_folders_come_with_their_first_file_and_go_with_their_last(project):
    sh(project, "mkdir -p old/deep; echo 1 > old/deep/a; echo 2 > old/deep/b; echo 3 > swap")
    sh(project, "echo '*.key' > .gitignore; echo s > my.key")
    before = project.state()
    does(
        project,
        "rm -r old swap my.key; mkdir -p new/deep swap; echo > new/deep/a; echo > new/deep/b; echo > swap/in",
    )
    hunks = hunks_of(preview(project, diff=True))
    assert hunks["my.key"][0].patch == b""

    def undo(path):
        project.undo(hunks=(hunks[path][0].id,))
        return project.paths()

    assert {"old/deep/a", "new/deep/a"} <= undo("old/deep/a") and "old/deep/b" not in project.paths()
    assert "new/deep" in undo("new/deep/a")
    assert "new" not in undo("new/deep/b")
    assert "swap/in" not in undo("swap")
    assert "my.key" in undo("my.key")
    project.undo()
    assert project.state() == before


def test_partial_reverses_what_overlaps_no_ones_and_says_what_is_left(edited):
    edited.edit("f", "line 35 A\n", "line 35 A mine\n")
    with pytest.raises(ConflictError) as refusal:
        edited.undo()
    assert "--partial" in refusal.value.hint
    assert "Partly done" in edited.out("undo", "--partial", "--yes")
    assert marked(edited) == [35]
    again = edited.undo(partial=True)
    assert (again.changes, again.complete) == ((), False)
    edited.edit("f", " mine", "")
    assert edited.restore("1").complete
    assert edited.read("f") == LINES


def test_p_needs_a_terminal(edited):
    assert "--hunk" in edited.error("undo", "-p")


@pytest.mark.full
def test_p_goes_through_the_hunks_with_gits_keys(edited):
    does(edited, "printf 'x\\033[2Jy\\n' > g; echo h > h")
    with Terminal(edited, "rewind restore 1 -p") as terminal:
        for expected, key in [
            ("(1/3) Restore this hunk [y,n,q,a,d,?]?", "?"),
            ("s - split", "n"),
            ("(2/3) Restore this hunk [y,n,q,a,d,s,?]?", "s"),
            ("(2/4)", "y"),
            ("(3/4)", "d"),
            ("delete g", "y"),
            ("delete h", "q"),
        ]:
            terminal.expect(expected)
            terminal.press(key, "Enter")
        screen = terminal.expect("Done: 2 changes", "exit=0")
    assert "[2J" in screen
    assert (marked(edited), edited.paths()) == ([5, 22, 35], {"f", "h"})


@pytest.mark.full
def test_the_picker_shows_a_turns_own_work_and_can_choose_among_it(project):
    with project.turn("A", "make two files", steps=True):
        with tool(project, "touch them"):
            sh(project, "echo keep > a; echo drop > b")
        project.write("mine", "by hand\n")
    with Terminal(project, "rewind") as terminal:
        terminal.expect("make two files", "$ touch them", "+keep", "+drop", without=["by hand"])
        terminal.press("Enter")
        terminal.expect("p choose files and hunks")
        terminal.press("p")
        for shown, key in (("-keep", "n"), ("-drop", "y")):
            terminal.expect(shown)
            terminal.press(key, "Enter")
        terminal.expect("exit=0")
    assert project.paths() == {"a", "mine"}


def random_edit(project, chance, who):
    name = chance.choice(["a", "b", "dir/c", "dir/deep/d"])
    path, roll = project.root / name, chance.random()
    if not path.exists():
        project.write(name, "".join(f"{name} {who} {chance.random()}\n" for _ in range(60)))
    elif roll < 0.08:
        path.unlink()
    elif roll < 0.15:
        path.chmod(path.stat().st_mode ^ 0o111)
    else:
        lines = project.read(name).splitlines(keepends=True)
        for _ in range(chance.randint(1, 3) if who == "A" else 1):
            at = chance.randrange(len(lines) + 1)
            lines[at : at + chance.randint(0, 2)] = [
                f"{who} {chance.random()}\n" for _ in range(chance.randint(0, 2))
            ]
        project.write(name, "".join(lines))


def random_day(project, chance):
    for name in ("a", "b", "dir/c"):
        project.write(name, "".join(f"{name} {number}\n" for number in range(80)))
    for who in ["A", *chance.choices(["A", "A", "B", "user"], k=4), "A"]:
        if who == "user":
            random_edit(project, chance, who)
            continue
        with project.turn(who, str(chance.random())):
            for _ in range(chance.randint(1, 3) if who == "A" else 1):
                random_edit(project, chance, who)


def files(project, top=None):
    return {path: row for path, row in project.state(top).items() if row[1] is not None}


@pytest.mark.parametrize("seed", range(60))
def test_all_changes_reversed_by_git_give_what_restoring_gives(project, seed):
    random_day(project, random.Random(seed))
    conflicts = {
        os.fsdecode(row.path)
        for row in preview(project, action="restore", checkpoint="1", session="A").conflicts
    }
    copy = shutil.copytree(project.root, project.tmp / "copy")
    if patch := b"".join(project.ws.changes_patch(session="A", whole=True)):
        project.git("apply", "--reverse", *(f"--exclude={path}" for path in conflicts), stdin=patch, cwd=copy)
    project.restore("1", session="A", skip_conflicts=True)
    assert files(project, copy) == files(project)


@pytest.mark.parametrize("seed", range(60))
def test_any_hunks_and_then_the_rest_equal_the_whole(project, seed):
    chance = random.Random(seed)
    random_day(project, chance)
    action, checkpoint = chance.choice([("undo", None), ("restore", "1"), ("revert", "1")])
    request = {"action": action, "session": "A", "partial": chance.random() < 0.5}
    request["skip_conflicts"] = not request["partial"]
    with project.saved() as put_back:
        whole = project.restore(checkpoint, **request)
        expected = project.state()
        put_back()
    for _ in range(3):
        ids = all_ids(preview(project, checkpoint=checkpoint, diff=True, **request))
        if len(ids) > 1:
            before = project.state()
            plan = project.restore(
                checkpoint, hunks=tuple(chance.sample(ids, chance.randint(1, len(ids) - 1))), **request
            )
            assert project.state() != before
            if project.state() == expected and "only-chosen-hunks" not in codes(plan.warnings):
                return  # a folder took the rest along
            if chance.random() < 0.3:
                project.redo("A")
                assert project.state() == before
    rest = project.restore(checkpoint, **request)
    assert (project.state(), rest.complete) == (expected, whole.complete)


def test_a_forced_hunk_names_its_conflict_and_is_not_the_sessions_work(edited):
    edited.edit("f", "line 35 A\n", "line 35 mine\n")
    *_, last = hunks_of(preview(edited, diff=True, force=True))["f"]
    plan = edited.undo(hunks=(last.id,), force=True)
    assert [(row.path, row.by_user) for row in plan.conflicts] == [(b"f", True)]
    assert signed(edited.out("changes", "--all")) == ["line 5 A", "line 20 A", "line 22 A"]
    assert edited.undo().complete
    assert edited.read("f") == LINES


def test_hunks_do_not_hide_that_git_cannot_go_back(project):
    sh(project, "git init -qb main; echo 1 > a; git add a; git commit -qm first")
    does(project, "echo 2 > a; echo 2 > b; git commit -qam second")
    sh(project, "git commit -q --allow-empty -m mine")
    options = {"hunks": (hunks_of(preview(project, diff=True))["b"][0].id,), "also": ("git",)}
    with pytest.raises(ConflictError):
        project.undo(**options)
    plan = project.undo(**options, skip_conflicts=True)
    assert ([row.reason for row in plan.conflicts], plan.complete) == (["moved-on"], False)


def test_after_hunks_and_a_fork_the_named_command_takes_the_rest(edited):
    does(edited, "echo x > g; echo x > h")
    plan = edited.undo(hunks=(hunks_of(preview(edited, diff=True))["g"][0].id,), fork=True)
    edited.cli(*plan.warnings[-1].split("`")[1].split()[1:], "--yes")
    assert (edited.paths(), marked(edited)) == ({"f"}, [5, 20, 22, 35])


def test_partial_does_not_say_that_it_overwrites(edited):
    edited.edit("f", "line 35 A\n", "line 35 mine\n")
    for flag in ("--dry-run", "--yes"):
        assert "Conflicts (what overlaps is left alone)" in edited.out("undo", "--partial", flag)


def test_the_redo_of_an_undelete_is_not_called_the_sessions_work(edited):
    does(edited, "rm f")
    edited.cli("undelete", "f", "--yes")
    assert "(before undelete): what that restore changed;" in edited.out("redo", "--dry-run")


@pytest.mark.full
def test_p_says_how_to_choose_in_a_file_with_a_conflict(edited):
    edited.edit("f", "line 35 A\n", "line 35 mine\n")
    with Terminal(edited, "rewind undo -p") as terminal:
        terminal.expect("Add --partial", "Nothing was changed")


@pytest.mark.parametrize("action, is_whole", [("revert", True), ("revert", False), ("restore", False)])
def test_an_undo_warns_that_it_puts_back_what_was_taken_out_of_an_earlier_turn(edited, action, is_whole):
    does(edited, "echo x > g")
    first, *_ = hunks_of(preview(edited, action=action, checkpoint="1", diff=True))["f"]
    edited.restore("1", action=action, hunks=() if is_whole else (first.id,))
    assert not preview(edited, action="restore", checkpoint="1").warnings
    assert not preview(edited, action="revert", checkpoint="2").warnings
    assert codes(edited.undo().warnings) == ["earlier-work-comes-back"]
    assert marked(edited) == [5, 20, 22, 35]
