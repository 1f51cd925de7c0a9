"""Volumes that fold case, refuse names or have no links. Each test runs where its temporary folder is on one."""

import hashlib
import os
import shutil

import pytest
from support import Project, notes

from gitless_rewind import ConflictError, Listener, Restore, Settings, StorageError, Workspace
from gitless_rewind._restore.apply import Applier
from gitless_rewind._restore.guard import Guard
from gitless_rewind._state.entries import FILE, FOLDER, LINK, Entry
from gitless_rewind._state.view import Difference
from gitless_rewind._store.packing import BLOB, object_id
from gitless_rewind._system import spelling

needs = pytest.mark.needs


def workspace(project, name):
    return Workspace(project.tmp / name, Settings.load(project.env))


def store_of(project, name):
    with workspace(project, name) as one:
        return os.path.basename(one.store)


def rename_store(project, path):
    """As if the store had been named after `path`."""
    store = project.store
    project.close()
    name = hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
    store.rename(store.with_name(name + ".git"))


@needs("exact case")
@pytest.mark.parametrize("once_folded", [False, True])
def test_folders_that_differ_in_case_have_a_history_each(tmp_path, monkeypatch, once_folded):
    monkeypatch.setattr(spelling, "ONCE_FOLDED_ALL", once_folded)
    upper, lower = Project(tmp_path, "App"), Project(tmp_path, "app")
    for project in (upper, lower):
        project.write("f", project.root.name)
        project.snap()
        assert len(project.ws.timeline().records) == 1
        project.close()
    shutil.rmtree(upper.root)
    assert store_of(upper, "App") != store_of(upper, "app")


@needs("exact case")
def test_a_store_that_was_named_after_a_folded_path_stays_with_its_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(spelling, "ONCE_FOLDED_ALL", True)
    upper, lower = Project(tmp_path, "App"), Project(tmp_path, "app")
    checkpoint = upper.snap()
    rename_store(upper, str(upper.root).casefold())
    other = lower.snap()
    for project, only in ((upper, checkpoint), (lower, other)):
        assert [record.id for record in project.ws.timeline().records] == [only.id]
        project.close()


@needs("folded case")
def test_each_spelling_of_a_workspace_has_the_same_history_even_when_it_is_gone(tmp_path):
    project = Project(tmp_path, "App")
    project.write("f")
    checkpoint = project.snap()
    assert store_of(project, "App") == store_of(project, "APP") == store_of(project, "app")
    project.write("f", "new")
    assert notes(project.restore(checkpoint, tmp_path / "APP/f").changes) == {"f": "modify"}
    shutil.rmtree(project.root)
    project.restore(checkpoint)
    assert project.paths() == {"f"}
    project.close()


@needs("folded case")
def test_a_store_that_was_named_after_the_exact_path_still_opens(tmp_path):
    project = Project(tmp_path, "App")
    checkpoint = project.snap()
    rename_store(project, project.root)
    assert [record.id for record in project.ws.timeline().records] == [checkpoint.id]
    project.close()


@needs("folded case")
def test_a_tool_may_name_a_file_in_another_case(project):
    project.write(".gitignore", "*.ini\n")
    project.write("src/local.ini", "old")
    with project.turn():
        project.ws.step("A", ["SRC/Local.ini"], call="1", tool="Edit")
        assert "src/local.ini" in project.names()


def turn_that_respells(project):
    project.write(".gitignore", "__pycache__/\n")
    for name in ("Readme", "Src/a", "Src/Lib/b"):
        project.write(name, name)
    before = project.state()
    with project.turn():
        for old, new in (("Readme", "README"), ("Src/Lib", "Src/lib"), ("Src", "src")):
            (project.root / old).rename(project.root / "between")
            (project.root / "between").rename(project.root / new)
        project.write("src/a", "edited")
    return before


def test_a_change_of_case_is_undone_and_redone(project):
    before = turn_that_respells(project)
    after = project.state()
    assert project.undo().complete
    assert project.state() == before
    project.redo()
    assert project.state() == after


@needs("folded case")
def test_what_stays_in_a_folder_goes_with_it_to_its_old_spelling(project):
    before = set(turn_that_respells(project))
    project.write("src/lib/__pycache__/b.pyc")
    project.write("src/mine/notes", "the user's")
    after = project.state()
    project.undo()
    stayed = {"Src/Lib/__pycache__", "Src/Lib/__pycache__/b.pyc", "Src/mine", "Src/mine/notes"}
    assert project.paths() == before | stayed
    assert (project.read("Src/a"), project.read("Src/mine/notes")) == ("Src/a", "the user's")
    project.redo()
    assert project.state() == after


@needs("folded case")
def test_a_file_that_stays_keeps_its_name_from_another_spelling(project):
    turn_that_respells(project)
    project.write("README", "the user's")
    project.write("src/a", "the user's too")
    with pytest.raises(ConflictError) as raised:
        project.undo()
    conflicts = notes(raised.value.plan.conflicts)
    assert (conflicts["Readme"], conflicts["Src/a"]) == ("name-taken", "name-taken")
    project.undo(skip_conflicts=True)
    assert (project.read("README"), project.read("Src/a")) == ("the user's", "the user's too")


class Stopper(Listener):
    def __init__(self, step):
        self.step = step

    def progress(self, stage, done, total):
        if stage == "Restoring" and done == self.step:
            raise KeyboardInterrupt


@needs("folded case")
@pytest.mark.parametrize("has_ignored_file", [False, True])
def test_a_change_of_case_rolls_back_from_every_step(project, has_ignored_file):
    turn_that_respells(project)
    if has_ignored_file:
        project.write("src/lib/__pycache__/b.pyc")
    after, edits = project.state(), 10
    # Nothing has changed yet in the first quarter, and nothing more changes in the last.
    for step in range(edits, 3 * edits + 1):
        stopped = Workspace(project.root, Settings.load(project.env), Stopper(step))
        with stopped, pytest.raises(KeyboardInterrupt):
            stopped.restore(Restore(action="undo"))
        assert project.state() == after, step


class Same:
    """Gives the same contents for every id."""

    def read(self, oid):
        return b"x"

    def stream(self, oid):
        yield b"x"


@pytest.mark.parametrize(
    ("kind", "names", "code"),
    [
        pytest.param(FILE, [b"A", b"a"], "names-clash", marks=needs("folded case")),
        pytest.param(FOLDER, [b"A", b"a"], "names-clash", marks=needs("folded case")),
        pytest.param(FILE, [b"why?"], "name-not-held", marks=needs("a volume that refuses names")),
        pytest.param(FOLDER, [b"why?"], "name-not-held", marks=needs("a volume that refuses names")),
        pytest.param(LINK, [b"link"], "link-not-made", marks=needs("no links")),
        (FILE, [b"n" * 300], "name-not-held"),
    ],
)
def test_what_another_disk_recorded_and_this_one_refuses_is_told_by_its_cause(project, kind, names, code):
    entry = Entry(kind, 0o755, "" if kind == FOLDER else object_id("sha1", BLOB, b"x"))
    edits = [Difference(name, None, entry) for name in names]
    guard = Guard(os.fsencode(project.root), str(project.home), "sha1", edited=names)
    with guard, pytest.raises(StorageError) as raised:
        Applier(guard, Same(), edits, "test", lambda *_: None).run()
    assert (raised.value.code, raised.value.params["path"]) == (code, names[-1])
    assert project.paths() <= {"A"}
