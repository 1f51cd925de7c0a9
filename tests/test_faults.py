"""A kill, and a full disk, at every call that changes the disk."""

import errno
import os
import re

import pytest
from support import FIXTURES, in_child

from gitless_rewind import RewindError

CALLS = ["write", "fsync", "replace", "rename", "unlink", "mkdir", "rmdir", "symlink", "chmod", "ftruncate"]
FINISHED, CRASHED, KILLED, FAILED, SURVIVED = range(5)


def with_fault(operation, fault, point):
    """Runs in a child process. `full` fails one call; `stays-full` also fails every later write."""
    calls = 0

    def wrap(name, real):
        def call(*args, **options):
            nonlocal calls
            calls += 1
            if calls == point or (calls > point and fault == "stays-full" and name in ("write", "mkdir")):
                if name == "write" and calls == point:
                    real(args[0], args[1][: len(args[1]) // 2])
                if fault == "kill":
                    os._exit(KILLED)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*args, **options)

        return call

    for name in CALLS:
        setattr(os, name, wrap(name, getattr(os, name)))
    try:
        operation()
    except RewindError:
        return FAILED
    return FINISHED if calls < point else SURVIVED


def prepare(project, name):
    """Gives the operation, the checkpoints that must survive it, and the workspace after it."""
    for path, data in {
        "edited": "old",
        "gone/inner": "old",
        "swap": "file",
        "locked/f": "old",
        "token": "t",
    }.items():
        project.write(path, data)
    (project.root / "link").symlink_to("edited")
    (project.root / "locked").chmod(0o555)
    first_state = project.state()
    acknowledged = {} if name == "first-snapshot" else {project.snap().id: first_state}
    for turn in range(6 if name == "snapshot" else 2 * (name == "gc")):
        with project.turn("A"):
            project.write("edited", str(turn))
    for path in ("gone", "swap", "link"):
        project.remove(path)
    for path in ("edited", "swap/now-a-folder", "added", "locked/f"):
        project.write(path, "new")
    if name in ("gc", "purge", "repair"):
        acknowledged[project.snap().id] = project.state()
    if name == "repair":
        project.object_file("HEAD:added").unlink()
    operation = {
        "restore": lambda: project.restore(next(iter(acknowledged))),
        "gc": lambda: project.ws.gc(keep=1),
        "purge": lambda: project.ws.purge(["token"]),
        "repair": lambda: project.ws.fsck(repair=True),
    }.get(name, project.snap)
    return operation, acknowledged, first_state if name == "restore" else project.state()


@pytest.mark.parametrize("fault", ["kill", "full", "stays-full"])
@pytest.mark.parametrize("name", ["first-snapshot", "snapshot", "restore", "gc", "purge", "repair"])
def test_a_fault_at_any_point_loses_nothing(project, name, fault):
    operation, acknowledged, after = prepare(project, name)
    before = project.state()
    with project.saved() as put_back:
        for point in range(1, 1000):
            put_back()
            pid = in_child(lambda point=point: with_fault(operation, fault, point))
            outcome = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            assert outcome != CRASHED, point
            if fault == "full":
                assert project.state() == (before if outcome == FAILED else after), point
            newest = project.snap()
            allowed = {KILLED: [before, after], FAILED: [before]}.get(outcome, [after])
            assert project.state() in allowed, point
            project.stored("fsck", "--strict")
            assert list(project.store.rglob("tmp_rewind_*")) in (
                [],
                list(project.store.glob("rewind/upkeep/*")),
            ), point
            for checkpoint, state in [*acknowledged.items(), (newest.id, project.state())]:
                project.restore(checkpoint)
                assert project.state() == state, point
            if outcome == FINISHED:
                break
    manual = (FIXTURES.parent / "docs/upkeep.md").read_text()
    documented = int(re.search(rf"\| {name} \| (\d+) \|", manual)[1])
    # The count moves a little with the ids that a run happens to draw.
    assert abs(point - 1 - documented) <= documented * 0.2, point - 1
