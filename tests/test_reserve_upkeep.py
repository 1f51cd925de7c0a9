"""gc, purge, fsck, adopt and push, with a reserve."""

import os
import shutil
import time

import pytest
from shell_agent import codes, does, ledger_holds, preview, reserve_git, reserve_of, tool
from support import Project, notes

from gitless_rewind import list_stores, remove_orphan


@pytest.fixture
def project(project):
    project.set(max_file_bytes=100_000, reserve_file_bytes=200_000)
    project.write(".gitignore", ".env\nruns/\n")
    project.write(".env", "first-secret")
    project.write("runs/big", b"held-secret" + os.urandom(300_000))
    return project


def days_later(monkeypatch, days):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + days * 86_400)


def packed_bytes(project):
    return sum(pack.stat().st_size for pack in reserve_of(project).rglob("*.pack"))


def test_copies_of_what_is_gone_expire_and_the_plan_says_so(project, monkeypatch):
    project.write("runs/stays", "still-on-disk")
    does(project, "rm .env runs/big")
    days_later(monkeypatch, 13)
    project.ws.gc()
    assert preview(project).complete
    days_later(monkeypatch, 2)
    project.ws.gc()
    held = [ledger_holds(project, text) for text in (b"first-secret", b"held-secret", b"still-on-disk")]
    assert held == [False, False, True]
    plan = preview(project)
    assert (notes(plan.unrestorable), plan.complete) == ({".env": "expired", "runs/big": "expired"}, False)
    reserve_git(project, "fsck", "--strict")


def test_past_the_budget_versions_from_the_middle_of_a_turn_go_first(project):
    project.set(reserve_bytes=200_000)
    first = project.write("runs/model", os.urandom(50_000)).read_bytes()
    with project.turn("A", steps=True):
        for _ in range(10):
            with tool(project):
                project.write("runs/model", os.urandom(50_000))
    assert packed_bytes(project) > 500_000
    assert project.ws.gc().bytes_freed > 300_000
    assert project.undo().complete
    assert (project.root / "runs/model").read_bytes() == first


def test_pruned_turns_take_their_copies_along(project):
    for number in range(4):
        does(project, f"echo secret-{number} > .env")
    project.set(safe_days=0)
    project.ws.gc(keep=1)
    assert not ledger_holds(project, b"first-secret")
    project.undo()
    assert project.read(".env") == "secret-2\n"


def test_a_reserve_that_was_turned_off_goes_after_its_days(project, monkeypatch):
    project.snap()
    project.set(reserve_bytes=0)
    project.ws.gc()
    assert ledger_holds(project, b"first-secret")
    days_later(monkeypatch, 15)
    project.ws.gc()
    assert not reserve_of(project).exists()


def test_purge_erases_copies_and_held_files_and_keeps_them_out(project):
    project.write("runs/other", "kept")
    does(project, "printf %s-secret second > .env; rm runs/big runs/other")
    project.undo()
    project.ws.begin_turn("A", "again", steps=True)
    project.ws.step("A", tool="Bash", command="rm runs/big")
    assert project.ws.purge([".env", "runs/big"]).unmatched == ()
    does(project, "rm -r .env runs")
    assert not any(
        ledger_holds(project, text) for text in (b"first-secret", b"second-secret", b"held-secret")
    )
    project.undo()
    assert (project.read("runs/other"), project.ws.fsck().problems) == ("kept", ())


def test_a_push_and_an_export_carry_none_of_it(project):
    does(project, "echo changed > .env; echo mine > ~/profile", "rm ~/profile")
    project.git("init", "-q", "--bare", project.tmp / "remote.git")
    project.ws.push(project.tmp / "remote.git")
    assert b"secret" not in project.git(
        "-C", project.tmp / "remote.git", "cat-file", "--batch-all-objects", "--batch"
    )
    project.ws.export("1", project.tmp / "out")
    assert set(project.state(project.tmp / "out")) == {".gitignore"}
    other = Project(project.tmp, "other")
    other.ws.adopt(project.tmp / "remote.git")
    other.undo(also=("all",), force=True)
    other.close()
    assert not (project.home / "profile").exists()


@pytest.mark.parametrize("has_own_history", [False, True])
def test_a_moved_folder_takes_its_reserve_but_nothing_from_outside(project, has_own_history):
    before = project.state()
    project.write(project.home / "profile")
    project.write(project.home / "rc")
    does(project, "rm .env runs/big ~/profile; echo agent > ~/rc")
    old, old_reserve = project.root, reserve_of(project)
    project.root = old.rename(project.tmp / "moved")
    if has_own_history:
        project.snap()
    project.ws.adopt(old)
    plan = project.undo("A", also=("all",), force=True)
    assert [note.path for note in plan.unrestorable] == [
        bytes(project.home / name) for name in ("profile", "rc")
    ]
    assert (plan.complete, (project.home / "rc").read_text()) == (False, "agent\n")
    assert (project.state(), old_reserve.exists(), (project.home / "profile").exists()) == (
        before,
        False,
        False,
    )
    assert project.ws.fsck().problems == ()


def test_workspaces_counts_it_and_removes_it(project):
    does(project, "rm runs/big")
    folder, settings = reserve_of(project), project.ws.settings
    project.close()
    shutil.rmtree(project.root)
    [summary] = list_stores(settings)
    assert summary.bytes > 300_000
    remove_orphan(summary, settings)
    assert not folder.exists()


@pytest.mark.parametrize("lost", ["files.git/refs/heads/reserve", "cache"])
def test_a_lost_branch_or_cache_loses_nothing(project, lost):
    before = project.state()
    does(project, "rm .env runs/big")
    (reserve_of(project) / lost).write_bytes(b"")
    if lost != "cache":
        assert "reserve-not-read" in codes(preview(project).warnings)
        assert "reserve-not-collected" in codes(project.ws.gc().notices)
        assert project.ws.fsck(repair=True).lost == ()
    assert (project.undo().complete, project.state()) == (True, before)


def test_a_damaged_reserve_stops_no_checkpoint_and_is_never_called_done(project):
    does(project, "echo second > .env; echo x > app.py")
    for pack in reserve_of(project).rglob("*.pack"):
        pack.chmod(0o600)
        pack.write_bytes(pack.read_bytes()[:40])
    does(project, "echo y > app.py")
    assert not preview(project, action="restore", checkpoint="1").complete
    assert {problem.kind for problem in project.ws.fsck().problems} == {"reserve"}
    assert project.ws.fsck(repair=True).lost
    assert project.ws.fsck().problems == ()
    plan = project.restore("1")
    assert ("app.py" in project.paths(), plan.complete) == (False, False)
    does(project, "rm .env")
    assert (project.undo().complete, project.read(".env")) == (True, "second\n")


def test_a_deleted_reserve_is_made_again_and_its_loss_shows(project):
    with project.turn("A"):
        time.sleep(0.05)  # file times come from a coarser clock
        project.write(".env", "second")
    shutil.rmtree(reserve_of(project))
    assert not project.undo().complete
    does(project, "rm .env")
    assert (project.undo().complete, project.read(".env")) == (True, "second")


def test_stock_git_may_repack_it(project):
    does(project, "echo second > .env")
    reserve_git(project, "gc", "-q", "--prune=now")
    project.ws.gc()
    project.undo()
    assert project.read(".env") == "first-secret"
