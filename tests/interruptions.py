"""The operations that the fault tests interrupt, and what must hold afterwards."""

from collections.abc import Callable
from typing import NamedTuple

OPERATIONS = ["first-snapshot", "snapshot", "restore", "gc", "purge", "repair"]
SECRET = b"marker-7f3a"


class Scenario(NamedTuple):
    operation: Callable
    acknowledged: dict
    """The checkpoints that must survive it, each with its files."""
    before: dict
    after: dict


def prepare(project, name):
    for path, data in {
        "edited": "old",
        "gone/inner": "old",
        "swap": "file",
        "locked/f": "old",
        "token": SECRET,
    }.items():
        project.write(path, data)
    (project.root / "link").symlink_to("edited")
    (project.root / "locked").chmod(0o555)
    first_state = project.state()
    acknowledged = {} if name == "first-snapshot" else {project.snap().id: first_state}
    for turn in range({"snapshot": 5, "gc": 2}.get(name, 0)):
        with project.turn("A"):
            project.write("edited", str(turn))
    for path in ("gone", "swap", "link"):
        project.remove(path)
    for path in ("edited", "swap/now-a-folder", "added", "locked/f"):
        project.write(path, "new")
    # For "snapshot" this is the twelfth pack, so that the next one sets off the joining of small packs.
    if name in ("snapshot", "gc", "purge", "repair"):
        acknowledged[project.snap().id] = project.state()
    if name == "snapshot":
        project.write("edited", "newer")
    if name == "repair":
        project.object_file("HEAD:added").unlink()
    operation = {
        "restore": lambda: project.restore(next(iter(acknowledged))),
        "gc": lambda: project.ws.gc(keep=1),
        "purge": lambda: project.ws.purge(["token"]),
        "repair": lambda: project.ws.fsck(repair=True),
    }.get(name, project.snap)
    before = project.state()
    return Scenario(operation, acknowledged, before, first_state if name == "restore" else before)


def assert_nothing_is_lost(project, acknowledged, allowed_states, where):
    """The next command works unaided, the workspace is whole, and every checkpoint restores."""
    newest = project.snap()
    assert project.state() in allowed_states, where
    project.stored("fsck", "--strict")
    leftovers = list(project.store.rglob("tmp_rewind_*"))
    assert leftovers in ([], list(project.store.glob("rewind/upkeep/*"))), where
    for checkpoint, state in [*acknowledged.items(), (newest.id, project.state())]:
        project.restore(checkpoint)
        assert project.state() == state, where
