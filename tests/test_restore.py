"""Restoring a workspace: what is spared, refused and rolled back."""

import os

import pytest
from support import AS_PLAIN_USER, notes

from gitless_rewind import (
    ConflictError,
    DamagedStoreError,
    Listener,
    NotFoundError,
    RefusedError,
    Settings,
    StalePlanError,
    Workspace,
)


@pytest.mark.needs("permission bits")
def test_the_plan_names_each_change(project):
    for name in ("edited", "gone/inner", "mode"):
        project.write(name)
    (project.root / "empty").mkdir()
    checkpoint = project.snap()
    project.write("edited", "new")
    project.write("added/file")
    project.remove("gone")
    project.remove("empty")
    (project.root / "mode").chmod(0o600)
    wrecked, plan = project.state(), project.ws.preview(checkpoint.id)
    expected = {
        "edited": "modify",
        "added/file": "delete",
        "gone/inner": "create",
        "empty/": "create",
        "mode": "mode",
    }
    assert notes(plan.changes) == expected
    assert (project.state(), len(project.ws.timeline().records)) == (wrecked, 1)
    assert notes(project.ws.restore(checkpoint.id, plan=plan.plan).changes) == expected


@pytest.mark.needs("punctuation in names")
def test_paths_are_literal_and_limit_the_restore(project):
    for name in ("*", "a", "dir/one", "dir/two", "dirt"):
        project.write(name, "old")
    checkpoint = project.snap()
    for name in ("*", "a", "dirt"):
        project.write(name, "new")
    project.remove("dir")
    assert notes(project.restore(checkpoint, "*", "dir/one").changes) == {"*": "modify", "dir/one": "create"}
    with pytest.raises(NotFoundError, match="literal"):
        project.restore(checkpoint, "d*")


def test_a_file_that_is_ignored_or_too_large_now_is_rescued_before_it_is_overwritten(project):
    project.set(max_file_bytes=100)
    project.write("data/a", "old")
    project.write("grown", "old")
    before, checkpoint = project.state(), project.snap()
    project.write(".gitignore", "data/\n")
    project.write("data/a", "new")
    project.write("grown", "x" * 500)
    wrecked = project.state()
    project.restore(checkpoint)
    assert project.state() == before
    project.redo()
    assert project.state() == wrecked


def test_a_folder_stays_for_the_ignored_files_in_it(project):
    project.write(".gitignore", "*.db\n")
    checkpoint = project.snap()
    project.write("new/code.py")
    project.write("new/only-copy.db")
    assert notes(project.restore(checkpoint).kept) == {"new/only-copy.db": "ignored"}
    assert project.paths() == {".gitignore", "new", "new/only-copy.db"}


def test_a_new_file_that_the_checkpoints_rules_would_have_ignored_stays(project):
    project.write(".gitignore", "*.db\n")
    checkpoint = project.snap()
    project.remove(".gitignore")
    project.write("new.db")
    assert notes(project.restore(checkpoint).kept) == {"new.db": "ignored"}


def test_a_deleted_file_with_no_copy_is_reported(project):
    project.write(".gitignore", ".env\n")
    project.write(".env")
    checkpoint = project.snap()
    project.remove(".env")
    assert notes(project.restore(checkpoint).unrestorable) == {".env": "ignored"}


@pytest.mark.parametrize("obstacle", [pytest.param("pipe", marks=pytest.mark.needs("FIFOs")), "repository"])
def test_not_even_force_removes_what_cannot_be_saved(project, obstacle):
    project.write("thing", "a file")
    project.write("other", "old")
    checkpoint = project.snap()
    project.remove("thing")
    project.write("other", "new")
    os.mkfifo(project.root / "thing") if obstacle == "pipe" else project.git("init", "-q", "thing")
    with pytest.raises(ConflictError) as raised:
        project.restore(checkpoint, force=True)
    assert [(row.path, row.can_force) for row in raised.value.plan.conflicts] == [(b"thing", False)]
    project.restore(checkpoint, skip_conflicts=True)
    assert project.read("other") == "old"
    assert (project.root / "thing").is_fifo() or (project.root / "thing/.git/HEAD").exists()


@pytest.mark.needs("hard links")
def test_a_hard_link_from_outside_keeps_its_bytes(project):
    path = project.write("f", "old")
    checkpoint = project.snap()
    path.write_text("new")
    os.link(path, project.tmp / "outside")
    project.restore(checkpoint)
    assert (project.read("f"), (project.tmp / "outside").read_text()) == ("old", "new")


@pytest.mark.needs("permission bits")
def test_read_only_folders_are_restored_and_stay_read_only(project):
    folder = project.write("locked/f", "old", 0o444).parent
    folder.chmod(0o555)
    before, checkpoint = project.state(), project.snap()
    folder.chmod(0o755)
    project.remove("locked/f")
    project.write("locked/sub/g").parent.chmod(0o500)
    folder.chmod(0o555)
    project.cli("restore", checkpoint.id, "--yes", prefix=AS_PLAIN_USER)
    assert project.state() == before


def test_a_corrupt_object_stops_the_restore_before_any_write(project):
    project.write("a", "old a")
    project.write("b", "old b")
    checkpoint = project.snap()
    project.write("a", "new")
    project.write("b", "new")
    wrong = project.object_file(f"{checkpoint.tree}:a").read_bytes()
    path = project.object_file(f"{checkpoint.tree}:b")
    path.unlink()
    path.write_bytes(wrong)
    with pytest.raises(DamagedStoreError, match="copy of b"):
        project.restore(checkpoint)
    assert (project.read("a"), project.read("b")) == ("new", "new")


def test_the_rescue_does_not_rely_on_a_corrupt_copy(project):
    project.write("f", "old")
    first = project.snap()
    project.write("f", "precious")
    path = project.object_file(f"{project.snap().tree}:f")
    path.unlink()
    path.write_bytes(b"garbage")
    project.restore(first)
    project.redo()
    assert project.read("f") == "precious"


class Meddler(Listener):
    """Acts once, part of the way through applying a restore."""

    def __init__(self, act, share):
        self.act, self.share = act, share

    def progress(self, stage, done, total):
        if stage == "Restoring" and done >= total * self.share and self.act:
            act, self.act = self.act, None
            act()


def wrecked_project(project):
    for name in ("a", "m/inner", "z"):
        project.write(name, "old")
    checkpoint = project.snap()
    for name in ("a", "m/inner", "z", "extra"):
        project.write(name, "new")
    return checkpoint


def test_a_file_saved_during_the_restore_survives_and_the_rest_rolls_back(project):
    checkpoint = wrecked_project(project)
    expected = project.state() | {"z": (project.state()["z"][0], b"saved just now")}
    meddler = Meddler(lambda: project.write("z", "saved just now"), 0.55)
    with pytest.raises(StalePlanError, match="z changed"):
        Workspace(project.root, Settings.load(project.env), meddler).restore(checkpoint.id)
    assert project.state() == expected


@pytest.mark.needs("links")
def test_a_folder_swapped_for_a_link_during_the_restore_is_not_followed(project):
    checkpoint, outside = wrecked_project(project), project.tmp / "outside"

    def swap():
        (project.root / "m").rename(outside)
        (project.root / "m").symlink_to(outside)

    with pytest.raises(StalePlanError):
        Workspace(project.root, Settings.load(project.env), Meddler(swap, 0.3)).restore(checkpoint.id)
    assert (outside / "inner").read_text() == "new"


@pytest.mark.needs("fork")
def test_after_a_kill_the_next_writer_rolls_back_and_spares_later_work(project):
    checkpoint = wrecked_project(project)
    wrecked = project.state()
    if not (pid := os.fork()):
        Workspace(project.root, Settings.load(project.env), Meddler(lambda: os._exit(0), 0.68)).restore(
            checkpoint.id
        )
        os._exit(1)
    assert os.waitpid(pid, 0)[1] == 0
    assert (project.read("a"), project.read("m/inner"), project.read("z")) == ("old", "old", "new")
    assert "interrupted" in project.out("status")
    project.write("a", "written days later")
    assert "rolled back" in project.cli("snap").stderr.decode()
    assert project.state() == wrecked | {"a": (wrecked["a"][0], b"written days later")}
    assert "rolled back" in project.out("status")


def test_the_preview_warns_of_another_branch_and_not_of_the_users_commits(project):
    project.git("init", "-qb", "main")
    project.git("commit", "-qm", "one", "--allow-empty")
    checkpoint = project.snap()
    project.git("commit", "-qm", "two", "--allow-empty")
    assert project.ws.preview(checkpoint.id).warnings == ()
    project.git("checkout", "-qb", "idea")
    assert project.ws.preview(checkpoint.id).warnings == (
        "This checkpoint was taken on main, and you are now on idea.",
    )
    project.snap()
    assert len(project.ws.preview(checkpoint.id).warnings) == 1


def test_with_the_reserve_off_the_preview_warns_when_git_head_has_moved(project):
    project.set(reserve_bytes=0)
    project.git("init", "-q")
    project.git("commit", "-qm", "one", "--allow-empty")
    checkpoint = project.snap()
    assert project.ws.preview(checkpoint.id).warnings == ()
    project.git("commit", "-qm", "two", "--allow-empty")
    assert "HEAD has moved" in project.ws.preview(checkpoint.id).warnings[0]


def test_a_restore_works_when_the_workspace_has_grown_past_its_limits(project):
    project.set(max_files=2)
    checkpoint = project.snap()
    for name in "abc":
        project.write(name)
    project.restore(checkpoint)
    assert project.paths() == set()


def test_export_never_writes_into_a_folder_with_files(project):
    project.write("f")
    with pytest.raises(RefusedError, match="not an empty folder"):
        project.ws.export(project.snap().id, project.root)
