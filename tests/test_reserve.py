"""Ignored files, large files and files outside the project come back, and nobody else's are taken."""

import contextlib
import os
import random
import sqlite3
import subprocess
import sys

import pytest
from abilities import WINDOWS
from shell_agent import codes, does, ledger_holds, preview, reserve_git, reserve_of, sh, tool
from support import notes, wait_for

from gitless_rewind import ConflictError, InvalidInputError, Restore, StalePlanError
from gitless_rewind._reserve import copying, survey
from gitless_rewind._system import holding

LARGE = 300_000


@pytest.fixture
def project(project):
    project.set(max_file_bytes=100_000, reserve_file_bytes=200_000)
    project.write(".gitignore", ".env\n*.cfg\nruns/\n*.log\nbuild/\n__pycache__/\n")
    project.write(".env", "KEY=first", 0o600)
    return project


def mtimes(project, *names):
    return [(project.root / name).lstat().st_mtime_ns for name in names]


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf .env runs only big.bin",
        "echo > .env; echo > runs/a/best.pt; : > big.bin; ln -sfn b runs/latest",
        "rm .gitignore .env",
        ": > .gitignore; echo later > .env",
        "rm -r runs/a; echo file > runs/a; chmod 644 .env",
        "mv runs/a/best.pt .env",
    ],
)
def test_undo_and_redo_go_back_and_forth(project, command):
    project.write("runs/a/best.pt", "weights")
    project.write("only/local.cfg")
    project.write("big.bin", os.urandom(150_000))
    (project.root / "runs/latest").symlink_to("a")
    (project.root / "runs/empty").mkdir(0o700)
    before, written = project.state(), mtimes(project, ".env", "big.bin", "runs/a/best.pt")
    does(project, command, unseen=True)
    after = project.state()
    for _ in range(2):
        assert project.undo().complete
        assert (project.state(), mtimes(project, ".env", "big.bin", "runs/a/best.pt")) == (before, written)
        assert project.redo().complete
        assert project.state() == after
    project.undo()
    again = project.restore("1")
    assert (again.changes, again.complete, project.state()) == ((), True, before)
    reserve_git(project, "fsck", "--strict")
    assert project.ws.fsck().problems == ()


def test_a_file_that_a_write_tool_then_names_goes_all_the_way_back(project):
    does(project, "echo second > .env", unseen=True)
    with project.turn("A", steps=True), tool(project, paths=[".env"]):
        project.write(".env", "third")
    assert project.restore("1").complete
    assert project.read(".env") == "KEY=first"
    assert b"KEY=first" not in project.stored("cat-file", "--batch-all-objects", "--batch")
    assert project.restore("1").changes == ()


def test_someone_elses_change_is_listed_blocks_nothing_and_needs_force(project):
    does(project, "echo agent > .env; echo agent > app.py")
    project.write(".env", "mine")
    said = project.out("undo", "--yes")
    assert (project.read(".env"), "app.py" in project.paths()) == ("mine", False)
    assert "Partly done" in said and "--force" in said and ".env" in said
    assert project.restore("1", force=True).complete
    assert project.read(".env") == "KEY=first"
    project.redo()
    assert project.read(".env") == "mine"


def test_other_peoples_ignored_files_are_left_alone(project):
    project.write("theirs.cfg")
    project.write("mine.cfg")
    does(project, "rm .env; echo new > new.cfg")
    does(project, "rm theirs.cfg", session="B")
    project.remove("mine.cfg")
    plan = project.undo("A")
    assert (notes(plan.changes), plan.complete) == ({".env": "create"}, True)
    assert project.paths() == {".gitignore", ".env", "new.cfg"}
    project.restore("1", session="A", scope="workspace")
    assert project.paths() == {".gitignore", ".env", "new.cfg", "theirs.cfg", "mine.cfg"}


def test_a_file_that_the_user_saved_during_the_turn_comes_back_as_saved(project):
    with project.turn("A", steps=True):
        project.write(".env", "saved")
        with tool(project):
            project.remove(".env")
    project.undo()
    assert project.read(".env") == "saved"


def test_two_agents_at_once_make_it_uncertain(project):
    with project.turn("B", steps=True), tool(project, session="B"):
        does(project, "rm .env", unseen=True)
    plan = preview(project, session="A")
    assert (plan.changes, plan.complete, codes(plan.warnings)) == ((), False, ["uncovered-uncertain"])
    project.undo("A", force=True)
    assert project.read(".env") == "KEY=first"


def test_a_tool_that_never_reported_back_is_seen_by_the_plan(project):
    content = project.write("big.bin", os.urandom(LARGE)).read_bytes()
    project.ws.begin_turn("A", "clean", steps=True)
    project.ws.step("A", tool="Bash", command="rm .env big.bin")
    sh(project, "rm .env big.bin")
    project.undo(force=True)
    assert (project.read(".env"), (project.root / "big.bin").read_bytes()) == ("KEY=first", content)


def test_a_manual_checkpoint_leaves_them_alone_unless_they_are_named(project):
    checkpoint = project.snap()
    project.write(".env", "changed")
    plan = project.restore(checkpoint)
    assert (project.read(".env"), "name-to-restore" in codes(plan.warnings)) == ("changed", True)
    project.restore(checkpoint, ".env")
    assert project.read(".env") == "KEY=first"


def test_the_whole_folder_comes_back_with_its_ignored_files(project):
    project.write("src/app.py")
    before = project.state()
    does(project, f"cd ..; rm -rf {project.root.name}")
    assert project.undo().complete
    assert project.state() == before


def test_a_folder_that_the_session_made_stays_for_an_ignored_file_that_comes_back(project):
    does(project, "mkdir new; echo x > new/code.py")
    project.write("new/local.cfg", "mine")
    does(project, "rm new/local.cfg")
    project.restore("1")
    assert project.paths() == {".gitignore", ".env", "new", "new/local.cfg"}


def test_a_missing_parent_is_made_and_a_file_in_its_place_is_named(project):
    project.write("one/a.cfg")
    project.write("two/a.cfg")
    does(project, "rm one/a.cfg two/a.cfg")
    sh(project, "rmdir one two; echo mine > two")
    plan = project.undo()
    assert (project.read("one/a.cfg"), project.read("two")) == ("x\n", "mine\n")
    assert (notes(plan.unrestorable), plan.complete) == ({"two/a.cfg": "blocked"}, False)


def test_a_plan_is_stale_once_an_ignored_file_has_changed(project):
    does(project, "echo agent > .env")
    digest = preview(project, force=True).plan
    project.write(".env", "mine")
    with pytest.raises(StalePlanError):
        project.ws.restore(Restore(action="undo", force=True), plan=digest)


@pytest.mark.parametrize(
    ("name", "reason", "complete"),
    [
        ("runs/deep/er/huge.bin", "too-large-to-copy", False),
        ("runs/deep/train.log", "made-by-tools", False),
        ("server.log", "made-by-tools", False),
        ("runs/deep/x.pyc", "cache", True),
    ],
)
def test_what_was_destroyed_with_no_copy_is_named_at_any_depth(project, name, reason, complete):
    project.write(name, os.urandom(LARGE))
    does(project, f"rm {name}", unseen=True)
    plan = project.undo()
    assert (notes(plan.unrestorable), plan.complete) == ({name: reason}, complete)


def test_a_large_file_overwritten_by_a_script_is_named_before_and_after(project):
    project.write("runs/huge.bin", os.urandom(LARGE))
    assert "runs/huge.bin" in project.out("status")
    does(project, "echo > runs/huge.bin", unseen=True)
    plan = project.undo()
    assert (notes(plan.unrestorable), plan.complete) == ({"runs/huge.bin": "too-large-to-copy"}, False)


def test_the_budget_goes_to_the_smallest_files_and_doctor_names_the_rest(project):
    project.set(reserve_bytes=30_000)
    for size in (10, 20, 15):
        project.write(f"runs/{size}", os.urandom(size * 1000))
    project.snap()
    assert "runs/20" in project.out("status")
    assert "runs/20" in project.out("doctor", exits=1) + project.error("doctor", exits=1)
    does(project, "rm -r runs", unseen=True)
    assert notes(project.undo().unrestorable) == {"runs/20": "over-budget"}
    assert {"runs/10", "runs/15"} <= project.paths()


def test_a_folder_with_too_many_files_is_named_and_held_when_a_command_names_it(project, monkeypatch):
    monkeypatch.setattr(survey, "MOST_PATHS", 5)
    for number in range(8):
        project.write(f"runs/{number}", str(number))
    before = project.state()
    does(project, "rm -r runs")
    assert (project.undo().complete, project.state()) == (True, before)
    does(project, "rm -r runs", unseen=True)
    assert notes(project.undo().unrestorable) == {"runs": "too-many-to-copy"}


def test_the_built_in_list_gives_way_to_rewindignore(project):
    project.write(".rewindignore", "!runs/build/\nruns/private\n")
    project.write("runs/build/result", "kept-on-request")
    project.write("runs/private", "never-copied")
    project.write("build/out", "made-again")
    does(project, "rm -r runs build")
    assert [ledger_holds(project, text) for text in (b"kept-on-request", b"never-copied", b"made-again")] == [
        True,
        False,
        False,
    ]


def test_with_the_reserve_off_nothing_is_copied_and_a_gap_is_a_doubt(project):
    project.set(reserve_bytes=0)
    does(project, "true")
    assert not reserve_of(project).exists() and not ledger_holds(project, b"KEY=first")
    project.set(reserve_bytes=10**6)
    with project.turn("A", steps=True):
        project.set(reserve_bytes=0)
        project.write(".env", "mine")
        with tool(project):
            pass
        project.set(reserve_bytes=10**6)
    plan = project.undo()
    assert (project.read(".env"), plan.complete) == ("mine", False)


@pytest.mark.parametrize(
    "command", ["rm big.bin", "echo > big.bin", "mv big.bin moved.bin", "cp .env big.bin"]
)
@pytest.mark.parametrize("can_link", [True, False])
def test_a_file_of_any_size_is_held(project, monkeypatch, command, can_link):
    if not can_link:
        monkeypatch.setattr(holding, "hard_link", lambda *_: False)
    content = project.write("big.bin", os.urandom(9_000_000)).read_bytes()
    does(project, command)
    after = project.state()
    project.undo()
    assert (project.root / "big.bin").read_bytes() == content
    project.redo()
    assert project.state() == after


def test_a_held_file_that_survives_is_let_go_and_one_that_was_written_to_is_not_trusted(project):
    big = project.write("big.bin", os.urandom(LARGE))
    does(project, "false && rm big.bin || true")
    assert (big.stat().st_nlink, list(reserve_of(project).glob("h*/*"))) == (1, [])
    does(project, "mv big.bin moved.bin")
    sh(project, "echo more >> moved.bin")
    plan = project.undo()
    assert ("big.bin" in notes(plan.unrestorable), plan.complete) == (True, False)


def test_run_and_turn_step_hold_too(project):
    content = project.write("big.bin", os.urandom(LARGE)).read_bytes()
    partial = {"exits": 3}  # the store cannot save the file
    project.cli("run", "--", "sh", "-c", "rm big.bin")
    project.cli("undo", "--yes")
    project.cli("turn", "begin", "--session", "A", "--steps", **partial)
    project.cli("turn", "step", "--session", "A", "--command", "rm *.bin", **partial)
    project.remove("big.bin")
    project.cli("turn", "step", "--session", "A", "--after")
    project.cli("turn", "end", "--session", "A")
    project.cli("undo", "--yes", "--session", "A")
    assert (project.root / "big.bin").read_bytes() == content
    with pytest.raises(InvalidInputError):
        project.ws.step("A", command="rm x", shell="fish")


def test_a_folder_outside_comes_back_only_on_request_with_its_repository(project):
    notes_folder = project.home / "notes"
    sh(project, "mkdir -p ~/notes/a; cd ~/notes; echo 1 > a/one; git init -q; git add .; git commit -qm one")
    before = project.state(notes_folder)
    does(project, "rm -rf ~/notes")
    plan = project.undo()
    assert ([offer.kind for offer in plan.offers], plan.complete, notes_folder.exists()) == (
        ["outside"],
        False,
        False,
    )
    assert project.restore("1", also=("outside",)).complete
    assert project.state(notes_folder) == before
    project.git("fsck", "--strict", cwd=notes_folder)
    project.redo()
    assert not notes_folder.exists()


def test_outside_a_write_tools_new_file_goes_and_a_later_edit_stays(project):
    new, old = project.home / "new", project.write(project.home / "old", "old")
    with project.turn("A", steps=True):
        for path in (new, old):
            with tool(project, paths=[path]):
                path.write_text("agent")
        with tool(project, paths=[project.home / "refused"]):
            pass
    old.write_text("mine, later")
    plan = project.undo(also=("outside",))
    assert (new.exists(), old.read_text(), plan.complete, plan.unrestorable) == (
        False,
        "mine, later",
        False,
        (),
    )


@pytest.mark.needs("links")
def test_a_link_in_place_of_an_outside_folder_is_not_followed(project):
    project.write(project.home / "docs/a", "mine")
    does(project, "rm ~/docs/a")
    sh(project, "rmdir ~/docs; mkdir ~/other; ln -s other ~/docs")
    plan = project.undo(also=("outside",))
    assert (list((project.home / "other").iterdir()), plan.complete) == ([], False)


def test_a_turns_own_scratch_file_is_no_offer(project):
    project.env["TMPDIR"] = str(project.tmp / "scratch")
    os.mkdir(project.env["TMPDIR"])
    does(
        project, "sleep 0.05; echo 1 > $TMPDIR/out", "echo 2 > $TMPDIR/out; rm $TMPDIR/out; echo > /dev/null"
    )
    assert preview(project).complete


def test_a_background_commands_deletion_is_offered(project):
    project.write("state.cfg")
    with project.turn("A", steps=True):
        project.ws.step("A", tool="Bash")
        project.ws.step("A", tool="Bash", after=True, background="job")
        sh(project, "rm .env; echo tick > state.cfg")
    assert [(offer.kind, offer.paths) for offer in preview(project).offers] == [("background", (b".env",))]
    project.undo(also=("background",))
    assert project.read(".env") == "KEY=first"


def test_a_dev_server_fills_neither_the_disk_nor_the_plan(project):
    def tick():
        project.write("runs/state", os.urandom(50_000))

    tick()
    with project.turn("A", steps=True):
        for _ in range(12):
            tick()
            with tool(project):
                tick()
                project.write("app.py")
    tick()
    plan = project.undo()
    assert (notes(plan.changes), plan.left, plan.complete) == ({"app.py": "delete"}, (), True)
    assert codes(plan.warnings) == ["restless-files"]
    assert sum(pack.stat().st_size for pack in reserve_of(project).rglob("*.pack")) < 7 * 50_000


def test_copying_that_does_not_fit_goes_on_in_the_background(project, monkeypatch):
    project.write("runs/model", "late-copy")
    with monkeypatch.context() as patch:
        patch.setattr(copying, "time", type("Late", (), {"monotonic": lambda: float("inf")}))
        project.ws.begin_turn("A", "go", steps=True)
    assert "not copied yet" in project.out("status")
    project.cli("turn", "step", "--session", "A")
    wait_for(lambda: "not copied yet" not in project.out("status"))
    project.remove("runs")
    project.ws.step("A", after=True)
    project.ws.end_turn("A")
    assert (project.undo().complete, project.read("runs/model")) == (True, "late-copy")


def test_a_diff_names_an_ignored_file_and_shows_it_only_by_path(project):
    does(project, "echo KEY=second > .env")
    done = project.cli("diff", "1")
    assert (done.stdout, b".env" in done.stderr) == (b"", True)
    assert notes(project.ws.diff("1").not_compared) == {".env": "in-reserve"}
    assert b"KEY" not in project.cli("diff", "1", "--", ".").stdout
    for words in (("1",), ("1", "latest")):
        shown = project.out("diff", *words, "--", ".env")
        assert "-KEY=first" in shown and "+KEY=second" in shown


def make_database(path, mode):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(f"pragma journal_mode={mode}")
        database.execute("create table notes (body)")
        database.executemany("insert into notes values (?)", [(number,) for number in range(50)])


def rows(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        assert database.execute("pragma integrity_check").fetchone() == ("ok",)
        return database.execute("select count(*) from notes").fetchone()[0]


def in_database(statement, then="os._exit(0)"):
    """By default it ends as in a crash, which leaves the log behind."""
    script = f"import os, sqlite3; db = sqlite3.connect('app.db'); db.executescript('{statement}'); {then}"
    return [sys.executable, "-c", script]


def empties_database(project, then="os._exit(0)"):
    with project.turn("A", steps=True), tool(project):
        subprocess.run(in_database("delete from notes", then), cwd=project.root, check=True)


@pytest.mark.parametrize("ignored", ["", "app.db*", "*-wal\n*-shm"])
def test_a_database_goes_back_with_its_log(project, ignored):
    project.write(".gitignore", ignored)
    make_database(project.root / "app.db", "wal")
    empties_database(project)
    with project.saved() as put_back:
        assert rows(project.root / "app.db") == 0
        put_back()
    assert project.undo().complete
    assert rows(project.root / "app.db") == 50


@pytest.mark.parametrize("ignored", ["", "app.db*", "*-wal\n*-shm"])
def test_a_database_that_someone_has_written_since_goes_back_whole_or_not_at_all(project, ignored):
    project.write(".gitignore", ignored)
    make_database(project.root / "app.db", "wal")
    empties_database(project, "db.close()")
    subprocess.run(in_database("insert into notes values (1)"), cwd=project.root, check=True)
    before = project.state()
    assert not project.undo(skip_conflicts=True).complete
    assert project.state() == before
    project.restore("1", "app.db", force=True)
    assert rows(project.root / "app.db") == 50


@pytest.mark.parametrize("ignored", ["", "app.db*"])
def test_a_database_in_use_is_a_conflict_that_names_its_program(project, ignored):
    project.write(".gitignore", ignored)
    make_database(project.root / "app.db", "delete")
    empties_database(project, "db.close()")
    command = in_database("select 1 from notes", "print(flush=True); input()")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=project.root, **pipes) as app:
        app.stdout.readline()
        with pytest.raises(ConflictError) as refusal:
            project.undo(force=True)
        [conflict] = refusal.value.plan.conflicts
        assert conflict.reason == "in-use"
        assert conflict.programs[0].startswith("another program" if WINDOWS else "python")
    project.undo()
    assert rows(project.root / "app.db") == 50


def write_at_random(project, chance, name):
    """A big file crosses the size limit both ways."""
    project.write(name, chance.randbytes(chance.choice([150_000, 20] if "big" in name else [20])))


def change_at_random(project, chance, name):
    if chance.random() < 0.5:
        write_at_random(project, chance, name)
    else:
        sh(project, f"rm -rf {chance.choice([name, name.split('/')[0]])}")


def files(project):
    return {path: row for path, row in project.state().items() if row[1] is not None}


@pytest.mark.parametrize("seed", range(40))
def test_random_days_with_ignored_files_unwind_turn_by_turn(project, seed):
    """Only files that were there before a turn are compared, since a new ignored file is never deleted."""
    chance = random.Random(seed)
    names = [".env", "a.cfg", "src/b.cfg", "src/code.py", "runs/x", "runs/deep/y", "big.bin", "src/big.bin"]

    for name in names:
        write_at_random(project, chance, name)
    befores = []
    for turn in range(4):
        befores.append(files(project))
        with project.turn("A", str(turn), steps=True):
            for _ in range(chance.randint(1, 3)):
                with tool(project):
                    for name in chance.sample(names, 2):
                        change_at_random(project, chance, name)
        if chance.random() < 0.3:
            project.ws.gc()
    for before in reversed(befores):
        now = files(project)
        plan = project.undo()
        assert (plan.unrestorable, plan.left, plan.conflicts) == ((), (), ())
        assert before.items() <= files(project).items()
        if chance.random() < 0.5:
            project.redo()
            assert files(project) == now
            project.undo()
            assert before.items() <= files(project).items()


@pytest.mark.parametrize("command", ["echo dist > .gitignore", "rm .gitignore", ""])
def test_a_push_names_the_ignored_files_that_it_carries(project, command):
    remote = project.tmp / "remote"
    project.git("init", "-q", "--bare", remote)
    project.write("big.bin", bytes(150_000))
    does(project, "echo second > .env; echo small > big.bin")
    assert project.cli("push", remote).stderr == b""
    if command:
        does(project, command)
        project.undo()
    else:
        with project.turn("A", steps=True), tool(project, paths=[".env", "code.py"]):
            project.write("code.py")
    assert b"second\n" in project.stored("cat-file", "--batch-all-objects", "--batch")
    assert project.cli("push", remote).stderr.splitlines()[1:-1] == [b"  .env"]
    project.cli("purge", ".env", "--yes")
    assert project.cli("push", remote).stderr == b""


def test_no_wider_scope_is_advised_for_a_file_that_needs_force(project):
    does(project, "echo agent > .env")
    project.write(".env", "mine")
    text = project.out("undo", "--dry-run")
    assert "--force" in text
    assert "--scope workspace" not in text


def test_a_file_whose_place_is_taken_is_not_called_lost(project):
    does(project, "rm .env; mkdir .env; echo x > .env/inner")
    text = project.out("undo", "--yes")
    assert "no copy" not in text
    (project.root / ".env").rename(project.tmp / "aside")
    project.cli(*text.partition("move aside what is in the way: `rewind ")[2].strip("`\n").split(), "--yes")
    assert project.read(".env") == "KEY=first"


def test_what_a_command_removes_in_a_build_folder_is_named(project):
    project.write(".rewindignore", "private\n")
    for name in ("notes", "deep/model", "private", "stays", "again", "__pycache__/a.pyc"):
        project.write(f"build/{name}")
    command = "cd build; rm -r notes deep private again new __pycache__; touch again; true || rm stays"
    does(project, "touch -t 203701010000 build/new", command)
    plan = project.undo()
    assert [note.path for note in plan.unrestorable] == [b"build/deep", b"build/notes"]
    assert not plan.complete


def test_what_a_manual_checkpoint_leaves_alone_is_not_called_lost(project):
    project.write("runs/a/best.pt")
    project.write("train.log")
    checkpoint = project.snap()
    sh(project, "rm -r .env runs train.log")
    text = project.out("restore", checkpoint.id, "--yes")
    assert "no copy" not in text
    assert f"`rewind restore {checkpoint.id} -- PATH`" in text
    project.cli("restore", checkpoint.id, "--yes", "--", ".env", "runs")
    assert (project.read(".env"), project.read("runs/a/best.pt")) == ("KEY=first", "x\n")
