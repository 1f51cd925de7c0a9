"""A power cut at every call that changes the disk, and just after the operation is acknowledged."""

import os
import sys
import zlib

import pytest
from interruptions import OPERATIONS, SECRET, assert_nothing_is_lost, prepare
from power_cut import WHOLE_DISK, Recording, lay_out
from support import in_child

from gitless_rewind import Checkpoint, Plan, RewindError
from gitless_rewind._restore import apply

FEWEST_CUTS = 20


def large_restore(project, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only Linux can flush a whole disk")
    monkeypatch.setattr(apply, "_MOST_SINGLE_FLUSHES", 0)
    return prepare(project, "restore")


def rollback(project, _):
    """The snapshot after a restore that was killed with some files in place, and others still staged."""
    project.write("staged/only", "old")
    scenario = prepare(project, "restore")
    project.write("staged/only", "new")
    before = project.state()

    def killed_restore():
        replace = os.replace

        def replace_or_die(source, target, **options):
            if target == b"only":
                os._exit(0)
            replace(source, target, **options)

        os.replace = replace_or_die
        scenario.operation()
        return 1

    assert os.waitpid(in_child(killed_restore), 0)[1] == 0
    return scenario._replace(operation=project.snap, before=before, after=before)


def gc_with_a_tag(project, _):
    """A user's own ref is the only kind that cannot be made again from the log."""
    scenario = prepare(project, "gc")
    project.stored("tag", "mine", "HEAD")
    return scenario


def purge_of_leftovers(project, _):
    """The secret is also in a loose object, and in quarantine."""
    scenario = prepare(project, "purge")
    oid = project.stored("rev-parse", "HEAD:token").decode().strip()
    for folder in ("objects", "quarantine/earlier"):
        loose = project.store / folder / oid[:2] / oid[2:]
        loose.parent.mkdir(parents=True)
        loose.write_bytes(zlib.compress(b"blob %d\0%s" % (len(SECRET), SECRET)))
    return scenario


def repair_with_quarantine(project, _):
    scenario = prepare(project, "purge")
    (project.store / f"objects/pack/pack-{'0' * 40}.pack").write_bytes(b"PACK, and then nothing readable")
    return scenario._replace(operation=lambda: project.ws.fsck(repair=True))


def adopt(project, _):
    """The folder has moved, and has a checkpoint from its new place too."""
    scenario = prepare(project, "purge")
    project.write(project.store / "quarantine/earlier/pack/unreadable.pack")
    old = project.root
    project.root = old.rename(project.tmp / "moved")
    scenario.acknowledged[project.snap().id] = project.state()
    return scenario._replace(operation=lambda: project.ws.adopt(old))


MORE_OPERATIONS = {
    "large-restore": large_restore,
    "rollback": rollback,
    "gc-with-a-tag": gc_with_a_tag,
    "purge-of-leftovers": purge_of_leftovers,
    "repair-with-quarantine": repair_with_quarantine,
    "adopt": adopt,
}


class Trial:
    """One recorded run of an operation, and the promises that each of its cuts must keep."""

    def __init__(self, project, monkeypatch, name):
        # Nothing here needs the real disk to wait.
        monkeypatch.setattr(os, "fsync", lambda _: None)
        self._project, self._name = project, name
        if name in MORE_OPERATIONS:
            self._scenario = MORE_OPERATIONS[name](project, monkeypatch)
        else:
            self._scenario = prepare(project, name)
        self.recording = Recording(project.tmp, self._scenario.operation)
        self._git_settings = self._read_git_settings()
        self._quarantine = project.state(project.store / "quarantine")
        assert bool(self._quarantine) == (name in ("repair-with-quarantine", "adopt"))

    def broken_promises(self, cuts):
        for cut in cuts:
            self._project.close()
            lay_out(cut.image, self._project.tmp)
            try:
                self._check(cut)
            except (AssertionError, RewindError) as error:
                yield f"{cut.description}: {str(error).splitlines()[0]}"

    def _check(self, cut):
        operation, acknowledged, before, after = self._scenario
        allowed = [before, after]
        if cut.is_acknowledged:
            acknowledged, allowed = acknowledged | self._new_checkpoints(), [after]
            self._check_it_stays_done(acknowledged)
        elif self._must_run_again():
            operation()
        assert_nothing_is_lost(
            self._project, acknowledged, allowed, "the workspace or the store is not whole"
        )
        assert self._read_git_settings() == self._git_settings, "stock git's settings are lost"
        if self._name == "gc-with-a-tag":
            assert self._project.stored("tag") == b"mine\n", "the user's tag is lost"
        if cut.is_acknowledged:
            self._check_git_sees(acknowledged)

    def _new_checkpoints(self):
        result = self.recording.result
        if isinstance(result, Checkpoint):
            return {result.id: self._scenario.after}
        if isinstance(result, Plan):
            return {result.rescue: self._scenario.before}
        return {}

    def _check_it_stays_done(self, acknowledged):
        """Only readers run here, since a writer would first mend what it can."""
        project = self._project
        for checkpoint in acknowledged:
            assert project.ws.checkpoint(checkpoint).condition == "whole"
        project.stored("fsck", "--strict")
        assert project.state(project.store / "quarantine") == self._quarantine, "the quarantine differs"
        if self._name.startswith("purge"):
            objects = project.stored("cat-file", "--batch-all-objects", "--batch")
            assert SECRET not in objects, "the purged file is back"
        if self._name.startswith("repair"):
            assert project.ws.fsck().problems == (), "the damage is back"

    def _check_git_sees(self, acknowledged):
        refs = self._project.stored("for-each-ref", "--format=%(refname) %(objectname)").decode().splitlines()
        for checkpoint in map(self._project.ws.checkpoint, acknowledged):
            assert f"{checkpoint.ref} {checkpoint.commit}" in refs, "stock git does not see a checkpoint"

    def _must_run_again(self):
        """A snapshot neither finishes an adopt nor sets a garbled pack aside."""
        if self._name == "adopt":
            return len(list(self._project.ledger.glob("stores/*.git"))) > 1
        return self._name == "repair-with-quarantine"

    def _read_git_settings(self):
        files = [self._project.store / name for name in ("config", "info/attributes")]
        return [file.read_bytes() for file in files if file.exists()]


@pytest.mark.parametrize("name", [*OPERATIONS, *MORE_OPERATIONS])
def test_a_power_cut_at_any_point_loses_nothing(project, monkeypatch, name):
    trial = Trial(project, monkeypatch, name)
    cuts = list(trial.recording.cuts())
    print(f"{name}: {len(trial.recording.moments)} points, {len(cuts)} distinct disks")
    assert len(cuts) >= FEWEST_CUTS
    broken = list(trial.broken_promises(cuts))
    assert not broken, "\n".join(broken)


@pytest.mark.parametrize(
    ("name", "flushed"),
    [
        ("snapshot", "*/objects/pack/*.pack"),
        ("snapshot", "*/objects/pack/*.idx"),
        ("snapshot", "*/objects/pack"),
        ("snapshot", "*/refs/rewind/ledger"),
        ("snapshot", "*/refs/rewind"),
        ("first-snapshot", "ledger/stores"),
        ("restore", "project/edited"),
        ("restore", "project"),
        ("restore", "project/gone"),
        ("restore", "project/locked"),
        ("large-restore", WHOLE_DISK),
        ("rollback", "project/staged"),
        ("gc", "*/objects/pack/*.pack"),
        ("gc", "*/objects/pack"),
        ("gc-with-a-tag", "*/packed-refs"),
        ("purge", "*/refs/heads"),
        ("purge-of-leftovers", "*.git/objects"),
        ("repair-with-quarantine", "*/quarantine"),
        ("adopt", "*/refs/rewind"),
        ("adopt", "*/objects/pack"),
    ],
)
def test_a_promise_breaks_without_this_flush(project, monkeypatch, name, flushed):
    trial = Trial(project, monkeypatch, name)
    ignored = trial.recording.flushes_of(flushed)
    assert ignored, "it is never flushed"
    usual = {(cut.image, cut.is_acknowledged) for cut in trial.recording.cuts()}
    new = [cut for cut in trial.recording.cuts(ignored) if (cut.image, cut.is_acknowledged) not in usual]
    # The last cuts have the most to keep, so the search is shortest from there.
    assert any(trial.broken_promises(reversed(new)))
