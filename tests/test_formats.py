"""Histories that each format's own release wrote, by fixtures/make_histories.py, get today's answers."""

import shutil
import tarfile

import pytest
from support import FIXTURES, notes

from gitless_rewind import Restore


@pytest.fixture(params=[1, 2], ids=["format-1", "format-2"])
def load(project, request):
    def unpack(story):
        with tarfile.open(FIXTURES / f"histories-format-{request.param}.tar.gz") as archive:
            members = [member for member in archive if member.name.startswith(f"{story}/")]
            archive.extractall(project.tmp, members, filter="tar")
        shutil.copytree(project.tmp / story / "files", project.root, dirs_exist_ok=True)
        shutil.copytree(project.tmp / story / "store.git", project.store)

    return unpack


@pytest.mark.parametrize(
    ("story", "changes", "conflicts"),
    [
        ("redo_of_a_snapshot", {"by-A"}, {}),
        ("force_and_redo", set(), {"f": "overlap"}),
        ("stash", {"by-A"}, {}),
        ("build_beside_tools", {"built-1", "built-2"}, {}),
        ("refused_tool", set(), {"by-hand": "uncertain"}),
        ("late_turn", set(), {"junk": "uncertain"}),
    ],
)
@pytest.mark.needs("permission bits")
def test_the_plan_is_right_before_and_after_a_write_and_gc(project, load, story, changes, conflicts):
    load(story)
    for _ in range(2):
        plan = project.ws.preview(Restore(action="undo", session="A"))
        assert (set(notes(plan.changes)), notes(plan.conflicts)) == (changes, conflicts)
        project.snap()
        project.ws.gc()
    assert project.ws.fsck().problems == ()


def test_two_forks_are_both_redone(project, load):
    load("two_forks")
    project.redo()
    project.redo()
    assert project.paths() == {"one", "two"}


@pytest.mark.needs("permission bits")
def test_the_original_owns_its_work_after_its_fork_was_taken_back(project, load):
    load("fork_taken_back")
    assert notes(project.restore("2", session="A").changes) == {"two": "delete"}
