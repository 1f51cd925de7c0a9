"""A kill, a full disk and a power cut at every point of what the reserve does."""

import os
import shutil

import pytest
from power_cut import Recording, lay_out
from shell_agent import does, ledger_holds, reserve_git, sh
from support import in_child
from test_faults import CRASHED, FEWEST_POINTS, FINISHED, with_fault

pytestmark = pytest.mark.full
COMMAND = "rm -r big.bin runs ~/profile; echo changed > .env; echo changed > code.py"


class Day:
    """A turn destroys an ignored file, an ignored folder, a large file and a file outside the project."""

    def __init__(self, project):
        self.project = project
        project.set(max_file_bytes=70_000, reserve_file_bytes=80_000)
        files = {".gitignore": ".env\nruns/\n*.key\n", ".env": "first", "runs/a/b": "b", "code.py": "first"}
        for name, data in (files | {"api.key": "marker-7f3a", "big.bin": os.urandom(90_000)}).items():
            project.write(name, data)
        project.write(project.home / "profile", "mine")
        self.whole = self.state()

    def state(self):
        return self.project.state(), self.project.state(self.project.home)

    def step(self, **options):
        self.project.ws.step("A", tool="Bash", call="1", environ=self.project.env, **options)

    def undo(self, **options):
        return self.project.undo("A", also=("outside",), **options)

    def assert_comes_back(self, outside=True, **options):
        self.undo(**options)
        assert self.state() == self.whole if outside else self.state()[0] == self.whole[0]
        assert self.project.ws.fsck().problems == ()
        reserve_git(self.project, "fsck", "--strict")


def before_tool(day):
    project = day.project
    project.ws.begin_turn("A", "go", steps=True)

    def check(_):
        project.ws.end_turn("A")
        assert (project.root / "big.bin").stat().st_nlink == 1
        does(project, COMMAND)
        day.assert_comes_back()

    return lambda: day.step(command=COMMAND), check


def after_tool(day):
    project = day.project
    project.ws.begin_turn("A", "go", steps=True)
    day.step(command=COMMAND)
    sh(project, COMMAND)

    def check(_):
        project.ws.end_turn("A")
        day.assert_comes_back(force=True)

    return lambda: day.step(after=True), check


def restore(day):
    does(day.project, COMMAND)
    destroyed = day.state()

    def check(is_done):
        day.project.snap()
        assert day.state() in ([day.whole] if is_done else [day.whole, destroyed])
        if day.state() == day.whole:
            day.project.redo("A")
            assert day.state() == destroyed
        day.assert_comes_back()

    return day.undo, check


def redo(day):
    does(day.project, COMMAND)
    destroyed = day.state()
    day.undo()

    def check(is_done):
        day.project.snap()
        assert day.state() in ([destroyed] if is_done else [day.whole, destroyed])
        if day.state() == day.whole:
            day.project.redo("A")
        day.assert_comes_back()

    return lambda: day.project.redo("A"), check


def gc(day):
    day.project.set(safe_days=0)
    does(day.project, "echo second > .env")
    day.whole = day.state()
    does(day.project, COMMAND)
    return lambda: day.project.ws.gc(keep=1), lambda _: day.assert_comes_back()


def purge(day):
    project = day.project
    does(project, COMMAND)

    def check(is_done):
        if not is_done:
            project.ws.purge(["api.key"])
        assert not ledger_holds(project, b"marker-7f3a")
        day.assert_comes_back()

    return lambda: project.ws.purge(["api.key"]), check


def adopt(day):
    project = day.project
    does(project, COMMAND)
    old, old_store = project.root, project.store
    project.root = old.rename(project.tmp / "moved")

    def check(_):
        if old_store.exists():
            project.ws.adopt(old)
        day.assert_comes_back(outside=False)

    return lambda: project.ws.adopt(old), check


OPERATIONS = [before_tool, after_tool, restore, redo, gc, purge, adopt]


@pytest.mark.parametrize(
    ("prepare", "fault"),
    [(prepare, "kill") for prepare in OPERATIONS]
    + [(prepare, "full") for prepare in (before_tool, after_tool, restore, gc)]
    + [(prepare, "stays-full") for prepare in (after_tool, restore)],
)
def test_a_fault_at_any_point_loses_nothing(project, tmp_path_factory, monkeypatch, prepare, fault):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    operation, check = prepare(Day(project))
    saved = shutil.copytree(project.tmp, tmp_path_factory.mktemp("saved") / "all", symlinks=True)
    for point in range(1, 1000):
        project.close()
        shutil.rmtree(project.tmp)
        shutil.copytree(saved, project.tmp, symlinks=True)
        pid = in_child(lambda point=point: with_fault(operation, fault, point))
        outcome = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        print("point", point)
        assert outcome != CRASHED
        check(outcome == FINISHED)
        if outcome == FINISHED:
            break
    assert FEWEST_POINTS < point < 999


@pytest.mark.parametrize("prepare", OPERATIONS)
def test_a_power_cut_at_any_point_loses_nothing(project, monkeypatch, prepare):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    operation, check = prepare(Day(project))
    cuts = list(Recording(project.tmp, operation).cuts())
    for cut in cuts:
        project.close()
        lay_out(cut.image, project.tmp)
        print(cut.description)
        check(cut.is_acknowledged)
    assert len(cuts) > FEWEST_POINTS
