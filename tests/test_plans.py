"""A plan accounts for everything, and "Done" means done."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import LINES, REWIND, Terminal, notes

from gitless_rewind import ConflictError, Restore


def preview(project, **options):
    return project.ws.preview(Restore(action="undo", **options))


def codes(plan):
    return [warning.code for warning in plan.warnings]


def last_line(project, *args):
    return project.out(*args, "--yes").splitlines()[-1]


def test_a_conflict_names_the_lines_their_authors_and_whom_force_would_hit(project):
    project.write("f", LINES)
    with project.turn("A"):
        project.edit("f", "line 10\n", "by A\n")
    project.edit("f", "by A", "by hand")
    project.edit("f", "line 0\n", "")
    with project.turn("B"):
        project.edit("f", "line 30", "by B")
    [conflict] = preview(project, session="A").conflicts
    assert (conflict.by, conflict.by_user, conflict.lines, conflict.also_by) == (
        (),
        True,
        ((10, 10),),
        ("B",),
    )
    said = project.out("undo", "--session", "A", "--yes", exits=4)
    assert (
        "the same lines (10) were changed by you, or another program; --force also takes changes by session B"
        in said
    )


def test_what_others_changed_is_listed_and_does_not_make_it_incomplete(project):
    project.write("gone")
    project.write("f", LINES)
    with project.turn("A"):
        project.edit("f", "line 2", "by A")
    project.remove("gone")
    with project.turn("B"):
        project.edit("f", "line 30", "by B")
        project.write("new/file")
    plan = preview(project, session="A")
    assert [(row.path, row.reason, row.by, row.by_user) for row in plan.left] == [
        (b"f", "modified", ("B",), False),
        (b"gone", "deleted", (), True),
        (b"new/file", "added", ("B",), False),
    ]
    assert plan.complete and "--scope workspace" in project.out("undo", "-n", "--session", "A")


@pytest.mark.parametrize("finish", ["as told", "undo --force f", "undo --force"])
def test_skipped_conflicts_are_partly_done_and_can_be_finished(project, finish):
    with project.turn("A"):
        project.write("f", "by A")
        project.write("clean")
    project.write("f", "by hand")
    project.cli("undo", "--yes", "--skip-conflicts", "--strict", exits=4)
    assert project.paths() == {"f", "clean"}
    said = last_line(project, "undo", "--skip-conflicts")
    assert said.startswith("Partly done")
    command = said.split("`")[-2].removeprefix("rewind ") if finish == "as told" else finish
    assert last_line(project, *command.split()).startswith("Done")
    assert project.paths() == set()


def test_a_path_goes_on_to_the_turn_before_once_the_last_is_wholly_undone(project):
    for text in ("one", "two"):
        with project.turn("A"):
            project.write("f", text)
    project.undo()
    assert notes(project.restore(None, "f", action="undo").changes) == {"f": "delete"}
    assert "rewind restore 2" in project.error("undo", "2", "--yes")


@pytest.mark.parametrize(
    ("name", "size", "complete"),
    [(".env", 1, False), ("model.bin", 2000, False), ("__pycache__/x", 1, True), ("covered", 1, True)],
)
@pytest.mark.parametrize("act", ["delete", "overwrite"])
def test_what_was_destroyed_with_no_copy_makes_it_incomplete(project, name, size, complete, act):
    project.set(max_file_bytes=1000, reserve_bytes=0)
    project.write(".gitignore", ".env\n")
    project.write(name, "a" * size)
    with project.turn("A"):
        time.sleep(0.05)  # file times come from a coarser clock
        if act == "delete":
            project.remove(name.split("/")[0])
        else:
            project.write(name, "b" * size)
    assert preview(project).complete is complete


def test_an_empty_turn_is_not_called_done_and_can_be_passed_over(project):
    with project.turn("A"):
        project.write("f")
    for _ in range(2):
        with project.turn("A", "a question"):
            pass
    said = project.out("undo", "--yes")
    assert "--skip-empty" in said and "Done" not in said
    assert notes(project.undo(skip_empty=True).changes) == {"f": "delete"}
    project.redo()
    assert notes(project.undo(skip_empty=True).changes) == {"f": "delete"}
    assert "changed a file" in project.error("undo", "--yes", "--skip-empty")


def test_an_agent_that_undoes_leaves_out_its_running_turn_which_can_be_undone_later(project):
    for name in ("one", "two"):
        project.cli("run", "touch", name)
    project.cli("run", "sh", "-c", f"touch own; {REWIND} undo --yes; ls > between; {REWIND} undo --yes")
    assert (project.paths(), project.read("between")) == ({"own", "between"}, "between\none\nown\n")
    project.undo()
    assert project.paths() == {"one", "two"}


def test_a_write_tools_temporary_files_neither_come_back_nor_stay(project):
    project.ws.begin_turn("A", steps=True)
    project.ws.step("A", ["f"], call="write", only_paths=True)
    project.write(".f.4121.9f1c77ab-0e.tmpdir/f")
    project.ws.step("A", call="shell")
    caught = project.ws.step("A", call="other")
    project.remove(".f.4121.9f1c77ab-0e.tmpdir")
    project.write("f")
    for call in ("other", "shell", "write"):
        project.ws.step("A", call=call, after=True)
    project.ws.step("A", ["g"], call="killed", only_paths=True)
    project.write("g.tmp.4121.1766750000")
    project.ws.end_turn("A")
    for scope in ("session", "workspace"):
        project.restore(caught, scope=scope)
        assert project.paths() == set()
        project.redo()
    assert project.undo().complete and project.paths() == set()


@pytest.mark.parametrize("shift", [-3600, 0])
def test_a_clock_that_is_set_back_claims_nothing_of_the_users(project, monkeypatch, shift):
    project.ws.begin_turn("A", steps=True)
    project.ws.step("A", call="1")
    project.ws.await_approval("A")
    time.sleep(0.05)
    project.write("by-hand")
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + shift)
    project.ws.step("A", call="1", after=True, ran_since=time.time() + 2.1)
    plan = preview(project)
    assert (plan.changes, notes(plan.conflicts)) == ((), {"by-hand": "uncertain"} if shift else {})


def test_the_order_of_turns_does_not_rest_on_the_clock(project, monkeypatch):
    real = time.time
    for name, shift in (("one", 0), ("two", -3600), ("three", -7200)):
        monkeypatch.setattr(time, "time", lambda shift=shift: real() + shift)
        with project.turn("A", name):
            project.write(name)
    assert [project.undo().label for _ in range(3)] == ["three", "two", "one"]


def test_an_event_over_the_limit_leaves_its_work_uncertain_and_claims_nothing_later(project):
    def hook(event, **fields):
        payload = {"session_id": "S", "cwd": str(project.root), "hook_event_name": event, **fields}
        project.cli("hook", "claude-code", stdin=json.dumps(payload).encode())

    hook("UserPromptSubmit", prompt="go")
    hook("PreToolUse", tool_name="Bash", tool_use_id="1")
    project.write("by-shell")
    hook("PostToolUse", tool_name="Bash", tool_response={"stdout": '"cwd": "/"' * 6_000_000}, tool_use_id="1")
    project.write("by-hand")
    hook("Stop")
    plan = preview(project)
    assert (plan.changes, notes(plan.conflicts), notes(plan.left)) == (
        (),
        {"by-shell": "uncertain"},
        {"by-hand": "added"},
    )


def test_a_late_first_checkpoint_keeps_the_good_turn_and_offers_the_junk(project):
    with project.turn("A", message_id="1", steps=True):
        project.ws.step("A")
        project.write("good")
        project.ws.step("A", after=True)
    project.write("junk")
    project.ws.step("A", after=True, message_id="2", steps=True)
    with pytest.raises(ConflictError) as raised:
        project.undo()
    assert codes(raised.value.plan) == ["late-checkpoint"]
    project.undo(force=True)
    assert project.paths() == {"good"}


def test_a_plan_warns_of_a_replaced_folder(project):
    first = project.snap()
    assert project.ws.preview(first.id).warnings == ()
    project.root.rename(project.tmp / "elsewhere")
    project.write("thesis.tex")
    assert codes(project.ws.preview(first.id)) == ["folder-replaced"]


def test_a_plan_warns_of_what_git_will_no_longer_ignore_and_of_stale_packages(project):
    project.git("init", "-q")
    for name, text in {".gitignore": "old\nnode_modules\n", "old": "", "app/package-lock.json": "1"}.items():
        project.write(name, text)
    with project.turn("A"):
        project.write(".gitignore", "old\nnode_modules\ntoken\nout/\n")
        for name in ("app/token", "out/x", "app/node_modules/x", "app/package-lock.json"):
            project.write(name)
    warnings = {warning.code: warning.params["paths"] for warning in project.undo().warnings}
    assert warnings == {
        "no-longer-ignored": [b"app/token", b"out"],
        "packages-not-restored": [b"app/package-lock.json"],
    }
    assert (
        project.git("ls-files", "-o", "--exclude-standard", "app/token", "out", "old")
        == b"app/token\nout/x\n"
    )


def test_the_debug_log_says_why_a_path_has_its_owner(project):
    with project.turn("A", steps=True):
        project.write("by-hand")
        project.ws.step("A")
        project.write("unsure")
    project.set(log=project.tmp / "debug.log")
    project.cli("undo", "-n", exits=4)
    said = (project.tmp / "debug.log").read_text()
    assert "b'by-hand' changed at record 1, while no session" in said and "uncertain (end-unreported)" in said


@pytest.mark.parametrize("method", ["read", "patch"])
def test_a_half_read_stream_holds_up_no_other_thread(project, method):
    project.write("f", os.urandom(3_000_000))
    workspace = project.ws
    first = workspace.snap()
    project.remove("f")
    stream = workspace.read(first.id, "f") if method == "read" else workspace.patch(first.id)
    start = next(stream)
    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(workspace.snap).result(timeout=120)
            assert len(start + pool.submit(b"".join, stream).result(timeout=120)) >= 3_000_000
        finally:
            stream.close()


@pytest.mark.full
def test_a_terminal_pages_a_long_plan_with_its_deletions_first_and_offers_to_skip_an_empty_turn(project):
    for number in range(80):
        project.write(f"lib/{number}.py")
    with project.turn("A", "tidy up"):
        for number in range(80):
            project.write(f"lib/{number}.py", "changed")
        project.write("zz-notes.md")
    with project.turn("A", "explain it"):
        pass
    with Terminal(project, "PAGER=more rewind undo") as terminal:
        terminal.expect('Go back over "tidy up" instead?')
        terminal.press("Enter")
        assert "delete  zz-notes.md" in terminal.expect("More")
        terminal.press("q")
        terminal.expect("This deletes 1 path. Go ahead?")
        terminal.press("y", "Enter")
        terminal.expect("Done: 81 changes")
