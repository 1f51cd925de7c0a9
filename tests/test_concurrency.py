"""Eight processes at once on one store."""

import contextlib
import json
import os
import random

from support import in_child

from gitless_rewind import NotFoundError

WORKERS = 8
OPERATIONS = int(os.environ.get("STRESS_OPERATIONS", "500"))


def mixed_operations(project, worker):
    """Each worker has a file of its own, so it knows what every undo and redo must give."""
    chance, session, name = random.Random(worker), f"session-{worker}", f"file-{worker}"
    workspace, past, future, snapshots = project.ws, ["start"], [], {}
    for number in range(OPERATIONS):
        roll = chance.random()
        if roll < 0.45:
            workspace.begin_turn(session, str(number), steps=True)
            workspace.step(session, [name], tool="write")
            project.write(name, f"{worker} {number}")
            workspace.end_turn(session)
            past, future = [*past, f"{worker} {number}"], []
        elif roll < 0.65:
            with contextlib.suppress(NotFoundError):  # back at the start, or gc has pruned that turn
                # Once gc has pruned the turns that ran beside this one, their files are uncertain.
                project.undo(session, skip_conflicts=True)
                future.append(past.pop())
        elif roll < 0.75 and future:
            project.redo(session)
            past.append(future.pop())
        elif roll < 0.85:
            snapshots[workspace.snap(session=session).id] = past[-1]
        elif roll < 0.99:
            assert workspace.timeline(session if len(past) > 1 else None, limit=3) is not None
        else:
            workspace.gc()
        assert project.read(name) == past[-1]
    (project.tmp / f"{name}.json").write_text(json.dumps(snapshots))


def test_turns_restores_and_gc_side_by_side_lose_nothing(project):
    project.set(keep=25)
    for worker in range(WORKERS):
        project.write(f"file-{worker}", "start")
    children = [
        in_child(lambda worker=worker: mixed_operations(project, worker)) for worker in range(WORKERS)
    ]
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0] * WORKERS
    workspace = project.ws
    for worker in range(WORKERS):
        for checkpoint, text in json.loads((project.tmp / f"file-{worker}.json").read_text()).items():
            assert b"".join(workspace.read(checkpoint, f"file-{worker}")).decode() == text
    assert workspace.fsck().problems == ()
    project.stored("fsck", "--strict")
