"""The keeper of the user's repositories on its own, with real git as the judge."""

import os

import git_days
import pytest

from gitless_rewind import Settings
from gitless_rewind._repository.keeper import RepositoryKeeper, Span

PLENTY = 2**30


class Bench:
    """Plays the part of the recorder and of the restore."""

    def __init__(self, project):
        self.project = project
        self.root = project.root
        self.folder = project.tmp / "kept"
        self.spans = []
        self.budget = PLENTY
        self.is_purged = None
        self.count = 0

    @property
    def keeper(self):
        """A new one each time, as each hook has."""
        keeper = RepositoryKeeper(self.folder, os.fsencode(self.root), Settings.load(self.project.env))
        keeper.is_purged = self.is_purged
        return keeper

    def sh(self, script, **options):
        return git_days.sh(self.project, script, **{"cwd": self.root} | options)

    def view(self, top=""):
        return git_days.view(self.project, self.root / top, with_files=False)

    def tops(self):
        found = [path.parent.relative_to(self.root) for path in self.root.rglob(".git")]
        return [b"" if not top.parts else os.fsencode(top) for top in found if "ignored" not in top.parts]

    def record(self, *, own=False, certain=True, key=None, deadline=None):
        self.count += 1
        key = key or f"c{self.count}"
        self.spans.append(Span(key, own, certain))
        return self.keeper.record(key, self.tops(), self.budget, deadline)

    def agent(self, *scripts, check=True):
        self.record()
        for script in scripts:
            self.sh(script, check=check)
            self.record(own=True)

    def user(self, script):
        self.sh(script)
        self.record()

    def plan(self, **options):
        return self.keeper.plan([*self.spans, Span("", False)], **options)

    def carry_out(self, plan):
        self.rescue = f"r{self.count}"
        if plan:
            assert plan.conflicts == ()
            self.record(key=self.rescue)
            self.keeper.prepare(self.rescue, plan)
            self.keeper.apply(self.rescue)
            self.record(key=self.rescue + "+")
            self.keeper.finish(self.rescue)
        return plan

    def undo(self, **options):
        return self.carry_out(self.plan(**options))

    def redo(self):
        return self.carry_out(self.keeper.plan([Span(self.rescue + "+", True)]))

    def assert_sound(self, top=""):
        git_days.assert_sound(self.project, self.root / top)

    def round_trip(self, *scripts, tops=("",), check=True):
        """Gives the plan of the undo."""
        before = [self.view(top) for top in tops]
        self.agent(*scripts, check=check)
        after = [self.view(top) for top in tops]
        plans = []
        for action, expected in ((self.undo, before), (self.redo, after), (self.undo, before)):
            plans.append(action())
            assert [self.view(top) for top in tops] == expected
            assert plans[-1] is None or plans[-1].unrestorable == ()
            for top in tops:
                self.assert_sound(top)
        assert self.plan() is None
        return plans[0]


@pytest.fixture
def bench(project):
    git_days.start(project)
    return Bench(project)


@pytest.mark.parametrize("seed", range(60))
def test_random_git_commands_are_undone_and_redone(bench, seed):
    for script in git_days.commands(f"user {seed}", seed % 5):
        bench.sh(script, check=False)
    bench.round_trip(*git_days.commands(seed, 1 + (seed + 5) % 9), check=False)
