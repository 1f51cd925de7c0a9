"""Eight processes at once on one store."""

import json
import os
import random

import pytest
from support import in_child

from gitless_rewind import NotFoundError

WORKERS = 8
STRESS_OPERATIONS = int(os.environ.get("STRESS_OPERATIONS", "500"))


class Worker:
    """Each has a file of its own, so it knows what every undo and redo must give.

    A turn's prompt is the text that the turn writes.
    """

    def __init__(self, project, number):
        self.project = project
        self.workspace = project.ws
        self.chance = random.Random(number)
        self.session = f"session-{number}"
        self.file = f"file-{number}"
        self.prompts = []
        self.past = ["start"]
        self.future = []
        self.snapshots = {}

    def work(self, operations):
        self.take_turn()
        for _ in range(operations):
            roll = self.chance.random()
            if roll < 0.45:
                self.take_turn()
            elif roll < 0.65:
                self.undo()
            elif roll < 0.75 and self.future:
                self.project.redo(self.session)
                self.past.append(self.future.pop())
            elif roll < 0.85:
                self.snapshots[self.workspace.snap(session=self.session).id] = self.past[-1]
            elif roll < 0.99:
                self.check_timeline()
            else:
                self.workspace.gc()
            assert self.project.read(self.file) == self.past[-1]
        self.workspace.gc()  # while the slower ones are still at work
        (self.project.tmp / f"{self.file}.json").write_text(json.dumps(self.snapshots))

    def take_turn(self):
        text = f"{self.session} {len(self.prompts)}"
        self.workspace.begin_turn(self.session, text, steps=True)
        self.workspace.step(self.session, [self.file], tool="write")
        self.project.write(self.file, text)
        self.workspace.step(self.session, [self.file], tool="write", after=True)
        self.workspace.end_turn(self.session)
        self.prompts.append(text)
        self.past.append(text)
        self.future = []

    def undo(self):
        try:
            # Once gc has pruned the turns that ran beside this one, their files are uncertain.
            self.project.undo(self.session, skip_conflicts=True)
        except NotFoundError:
            # Right only back at the start, or if gc has pruned that turn.
            assert self.past[-1] not in self.kept_prompts()
        else:
            self.future.append(self.past.pop())

    def check_timeline(self):
        """It has this session's newest turns, in order and with no hole, whatever the others are doing."""
        kept = self.kept_prompts()
        assert kept
        assert kept == self.prompts[-len(kept) :]

    def kept_prompts(self):
        records = self.workspace.timeline(self.session, limit=30).records
        return [row.label for row in records if row.kind == "turn" and row.condition != "pruned"]


@pytest.mark.parametrize(
    ("operations", "keep"), [(20, 5), pytest.param(STRESS_OPERATIONS, 25, marks=pytest.mark.full)]
)
def test_turns_restores_and_gc_side_by_side_lose_nothing(project, operations, keep):
    project.set(
        keep=keep, lock_timeout=3600
    )  # the lock is no queue, so one worker may wait for all the others
    for number in range(WORKERS):
        project.write(f"file-{number}", "start")
    children = [
        in_child(lambda number=number: Worker(project, number).work(operations)) for number in range(WORKERS)
    ]
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0] * WORKERS
    workspace = project.ws
    for number in range(WORKERS):
        for checkpoint, text in json.loads((project.tmp / f"file-{number}.json").read_text()).items():
            assert b"".join(workspace.read(checkpoint, f"file-{number}")).decode() == text
    assert workspace.fsck().problems == ()
    project.stored("fsck", "--strict")
