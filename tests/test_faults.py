"""A kill, and a full disk, at every call that changes the disk."""

import errno
import os

import pytest
from interruptions import OPERATIONS, assert_nothing_is_lost, prepare
from power_cut import CALLS
from support import in_child

from gitless_rewind import RewindError

FINISHED, CRASHED, KILLED, FAILED, SURVIVED = range(5)
# Even one checkpoint writes, flushes and renames a pack, its index and two refs.
FEWEST_POINTS = 12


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


def test_the_interrupted_snapshot_is_one_that_joins_packs(project):
    scenario = prepare(project, "snapshot")
    packs = set(project.store.glob("objects/pack/*.pack"))
    scenario.operation()
    assert packs - set(project.store.glob("objects/pack/*.pack"))


@pytest.mark.parametrize("fault", ["kill", "full", "stays-full"])
@pytest.mark.parametrize("name", OPERATIONS)
def test_a_fault_at_any_point_loses_nothing(project, name, fault):
    operation, acknowledged, before, after = prepare(project, name)
    outcomes = []
    with project.saved() as put_back:
        for point in range(1, 1000):
            put_back()
            pid = in_child(lambda point=point: with_fault(operation, fault, point))
            outcome = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            assert outcome != CRASHED, point
            if fault == "full":
                assert project.state() == (before if outcome == FAILED else after), point
            allowed = {KILLED: [before, after], FAILED: [before]}.get(outcome, [after])
            assert_nothing_is_lost(project, acknowledged, allowed, point)
            outcomes.append(outcome)
            if outcome == FINISHED:
                break
    *interrupted, last = outcomes
    print(f"{name}: {len(interrupted)} points")
    assert last == FINISHED
    assert len(interrupted) >= FEWEST_POINTS
    assert (KILLED if fault == "kill" else FAILED) in interrupted
