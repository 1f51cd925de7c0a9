"""Finding damage, and repairing it."""

import json
import os
import random
from pathlib import Path

import pytest
from support import notes

from gitless_rewind import DamagedStoreError, NotFoundError


def assert_sound(project):
    found = project.ws.fsck()
    assert (found.problems, found.harmless) == ((), ())
    project.stored("fsck", "--strict")


@pytest.fixture
def history(project):
    project.write(".gitignore", "*.secret\n")
    project.write("dir/key", "private", 0o600)
    project.write("dir/my.secret")
    with project.turn("A", "one") as first:
        project.write("f", "one")
    with project.turn("A", "two") as second:
        project.write("f", "two")
    return first, second


def test_an_object_is_healed_from_the_workspace(project, history):
    path = project.object_file(f"{history[0].tree}:dir/key")
    path.unlink()
    path.write_bytes(b"rot")
    problem = project.ws.fsck().problems[-1]
    assert (problem.paths, len(problem.checkpoints)) == ((b"dir/key",), 4)
    assert project.ws.fsck(repair=True).lost == ()
    assert b"".join(project.ws.read(history[0].id, "dir/key")) == b"private"
    assert_sound(project)


def test_what_cannot_be_healed_becomes_unknown_and_the_rest_is_kept(project, history):
    project.object_file(f"{history[1].tree}:f").unlink()
    assert "f: The stored copy is missing" in project.out("fsck", exits=1)
    assert "Could not be healed" in project.out("fsck", "--repair")
    assert notes(project.ws.checkpoint(history[1].id).skipped) == {"f": "lost"}
    project.remove("dir/key")
    plan = project.restore(history[1], scope="workspace")
    assert (notes(plan.changes), notes(plan.kept)) == ({"dir/key": "create"}, {"f": "lost"})
    assert_sound(project)


def test_a_snapshot_never_trusts_a_cache_entry_whose_object_is_gone(project, history):
    for name in ("dir/key", "dir"):
        project.object_file(f"{project.snap().tree}:{name}").unlink()
        assert b"".join(project.ws.read(project.snap().id, "dir/key")) == b"private"


def test_losing_any_one_object_is_found_and_repaired_and_costs_no_ignored_file(project, history):
    project.loosen()
    reachable = project.stored("rev-list", "--all", "--objects", "--no-object-names").decode().split()
    project.write("f", "three")
    project.write("dir/key", "changed")
    project.write("dir/later")
    with project.saved() as put_back:
        for oid in reachable:
            put_back()
            (project.store / "objects" / oid[:2] / oid[2:]).unlink()
            assert project.ws.fsck(repair=True).problems, oid
            assert_sound(project)
            assert [row.id for row in project.ws.timeline("A").records if row.kind == "turn"] == [
                turn.id for turn in history
            ]
            try:
                project.restore(history[0], scope="workspace")
            except NotFoundError as error:
                assert "lost" in error.message
            assert "dir/my.secret" in project.paths()
            assert project.state()["dir/key"][0] == "0o100600"


@pytest.mark.parametrize("seed", range(6))
def test_a_flipped_byte_in_a_pack_is_found_and_repaired(project, history, seed):
    chance = random.Random(seed)
    if seed % 2:
        project.ws.gc()
    pack = chance.choice(
        sorted(project.store.glob("objects/pack/*.pack"), key=lambda path: path.stat().st_size)
    )
    data = bytearray(pack.read_bytes())
    data[chance.randrange(len(data))] ^= 0x10
    pack.write_bytes(data)
    assert project.ws.fsck(repair=True).problems
    assert_sound(project)


@pytest.mark.parametrize("ref", ["refs/rewind/ledger", "turn"])
def test_a_lost_ref_is_made_again(project, history, ref):
    (project.store / (history[0].ref if ref == "turn" else ref)).unlink()
    assert project.ws.fsck(repair=True).problems
    assert_sound(project)
    assert notes(project.undo().changes) == {"f": "modify"}


@pytest.mark.parametrize("name", [".git", "..", "ledger"])
def test_a_path_that_must_not_be_in_a_checkpoint_is_never_written_and_is_removed(project, name):
    project.set(ledger=project.root / "ledger")
    project.write("f")
    checkpoint = project.snap()
    project.plant(checkpoint, name)
    project.restore(checkpoint, skip_conflicts=True)
    assert not (project.root / name / "f").exists()
    found = json.loads(project.out("fsck", "--repair", "--json"))
    assert [row["paths"] for row in found["problems"] if row["kind"] == "name"] == [[name]]
    assert project.names(project.ws.checkpoint(checkpoint.id)) == {"f"}
    assert_sound(project)


def only_pack(project):
    project.ws.gc()
    (pack,) = project.store.glob("objects/pack/*.pack")
    return pack


def ids(project):
    return [row.id for row in project.ws.timeline(project=True).records if row.tree]


@pytest.mark.parametrize(("cut", "has_index"), [(4096, True), (4096, False), (1, False)])
def test_a_pack_that_was_cut_short_gives_up_what_it_holds_and_is_kept(project, history, cut, has_index):
    project.write("big", os.urandom(20_000))
    project.snap()
    before, pack = ids(project), only_pack(project)
    os.truncate(pack, pack.stat().st_size - cut)
    if not has_index:
        pack.with_suffix(".idx").unlink()
    damaged = pack.read_bytes()
    found = project.ws.fsck(repair=True)
    assert ids(project) == before
    assert b"".join(project.ws.read(history[1].id, "f")) == b"one"
    # A pack that is made again to the byte takes the place of the damaged one.
    assert pack.exists() or damaged in [path.read_bytes() for path in Path(found.quarantine).rglob("*.pack")]
    assert_sound(project)
    project.ws.purge(["f"])
    assert not (project.store / "quarantine").exists()


def test_entries_after_the_damage_are_found_without_an_index(project, history):
    before, pack = ids(project), only_pack(project)
    with pack.open("r+b") as file:
        file.write(bytes(60))
    pack.with_suffix(".idx").unlink()
    assert project.ws.fsck(repair=True).lost == ()
    assert ids(project) == before


def test_checkpoints_that_are_dropped_are_reported_as_lost(project, history):
    os.truncate(only_pack(project), 20)
    output = project.out("fsck", "--repair")
    assert "Lost 4 checkpoints" in output
    assert "Harmless" not in output
    assert "Repaired" not in output
    assert list(project.store.glob("quarantine/*/pack/*.pack"))


@pytest.mark.parametrize("fault", ["missing", "corrupt"])
def test_a_bad_index_alone_is_harmless(project, history, fault):
    index = only_pack(project).with_suffix(".idx")
    data = index.read_bytes()
    index.unlink()
    if fault == "corrupt":
        index.write_bytes(data[:1040] + bytes(100) + data[1140:])
    assert "Problems" not in project.out("fsck")
    assert_sound(project)


@pytest.mark.parametrize("packer", ["rewind", "git"])
def test_a_ledger_that_fell_back_to_its_packed_ref_costs_no_checkpoint(project, history, packer):
    project.ws.gc() if packer == "rewind" else project.stored("gc", "-q")
    with project.turn("A", "three"):
        project.write("f", "three")
    before = ids(project)
    (project.store / "refs/rewind/ledger").unlink()
    for writer in (project.snap, lambda: project.ws.gc()):
        with pytest.raises(DamagedStoreError, match=r"(out of date|missing).*fsck"):
            writer()
    assert project.ws.fsck(repair=True).lost == ()
    assert ids(project) == before
    assert_sound(project)
    project.undo()
    assert project.read("f") == "two"
    assert project.ws.begin_turn("A").turn == 4


def test_purges_outlive_a_garbled_ledger_ref(project, history):
    project.ws.purge(["dir/key"])
    (project.store / "refs/rewind/ledger").write_text("garbled")
    assert "purged paths: dir/key." in project.out("fsck", "--repair")
    assert "dir/key" not in project.names()
    assert b"private" not in project.stored("cat-file", "--batch-all-objects", "--batch")


def test_a_lost_list_of_purged_paths_is_taken_from_the_newest_checkpoint(project, history):
    project.ws.purge(["dir/key"])
    project.object_file("refs/rewind/ledger:purged").unlink()
    assert "notes: dir/key. Purge any others again" in project.out("fsck", "--repair")
    assert "dir/key" not in project.names()
