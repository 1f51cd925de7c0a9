"""A tool is reported before the user approves it. What they save meanwhile is not its work."""

import time

import pytest
from support import notes


def ask(project, *paths):
    project.ws.begin_turn("A", "go", steps=True)
    project.ws.step("A", paths, tool="tool", call="1", only_paths=bool(paths))
    project.ws.await_approval("A", "tool")


def finish(project, **options):
    project.ws.step("A", call="1", after=True, **options)
    project.ws.end_turn("A")


def preview(project):
    plan = project.json("undo", "--dry-run", "--skip-conflicts")
    return tuple({row["path"] for row in plan[key]} for key in ("changes", "conflicts"))


def test_a_write_tool_owns_only_what_it_named(project):
    ask(project, "new/named")
    project.write("by-hand")
    project.write("new/named")
    finish(project)
    assert preview(project) == ({"new/named"}, set())


def test_a_write_tool_that_wrote_under_another_name_is_not_taken_at_its_word(project):
    ask(project, "readme.md")
    project.write("docs/README.md")
    finish(project)
    assert preview(project) == ({"docs/README.md"}, set())


@pytest.mark.parametrize(("paths", "uncertain"), [((), {"named", "other"}), (("named",), {"named"})])
def test_a_tool_that_was_never_approved_owns_nothing_for_certain(project, paths, uncertain):
    ask(project, *paths)
    project.write("named")
    project.write("other")
    project.ws.end_turn("A")
    assert preview(project) == (set(), uncertain)


def test_what_changed_before_an_approved_command_ran_stays_also_after_gc(project):
    for name in ("edited", "both", "kept/deleted", "folder/moved"):
        project.write(name, "old")
    ask(project)
    time.sleep(0.1)
    for name in ("edited", "both", "added/file"):
        project.write(name, "by hand")
    project.remove("kept/deleted")
    time.sleep(0.1)
    approved = time.time()
    time.sleep(0.1)
    project.write("both", "by the command")
    (project.root / "folder").rename(project.root / "renamed")
    finish(project, ran_since=approved + 2)
    project.ws.gc()
    assert set(notes(project.undo().changes)) == {"both", "folder/moved", "renamed/moved"}
    assert project.paths() == {"edited", "both", "added", "added/file", "kept", "folder", "folder/moved"}


def test_a_command_that_never_waited_owns_everything_however_late_its_report(project):
    project.ws.begin_turn("A", "go", steps=True)
    project.ws.step("A", call="1")
    time.sleep(0.1)
    project.write("f")
    finish(project, ran_since=time.time() + 60)
    assert preview(project) == ({"f"}, set())
