"""Versions of large files, stored as deltas."""

import os
import random
import sqlite3
import tracemalloc
import zlib
from contextlib import closing

import pytest
from dulwich.pack import apply_delta
from support import Project

from gitless_rewind._store import content
from gitless_rewind._store.content import BlockCache, Inflated, Patched
from gitless_rewind._store.large_delta import Copy, find_copies, large_delta
from gitless_rewind._upkeep import repack, schedule

MIB = 2**20


def as_content(data):
    compressed = zlib.compress(data, 1)
    return Inflated(lambda at, length: compressed[at : at + length], 0, len(data), BlockCache())


def text_versions(count):
    chance = random.Random(1)
    lines = [b"%d INFO request %s\n" % (n, chance.randbytes(30).hex().encode()) for n in range(120_000)]
    for _ in range(count):
        yield b"".join(lines)
        for _ in range(20):
            lines.insert(chance.randrange(len(lines)), b"a new line\n")
        lines = lines[30_000:] + lines[:29_000]


def snap_all(project, versions):
    made = {}
    for data in versions:
        project.write("big", data)
        made[project.snap().id] = data
    return made


def assert_all_read_back(project, made):
    for checkpoint, data in made.items():
        assert b"".join(project.ws.read(checkpoint, "big")) == data
    project.stored("fsck", "--strict")


def largest_pack(project):
    return max(project.store.glob("objects/pack/*.pack"), key=lambda path: path.stat().st_size)


@pytest.mark.parametrize("seed", range(4))
def test_any_chain_of_large_deltas_gives_its_target(seed, monkeypatch):
    monkeypatch.setattr(content, "_CACHE_BYTES", 20_000)
    monkeypatch.setattr(content, "_SMALLEST_BLOCK_BYTES", 5000)
    chance = random.Random(seed)
    data = chance.randbytes(200_000)
    base = as_content(data)
    for _ in range(12):
        target = bytearray(data)
        for _ in range(chance.randint(0, 6)):
            at, source = (chance.randint(0, len(target)) for _ in range(2))
            length = chance.choice([0, 1, 127, 254, 5000, 40_000])
            new = chance.choice([chance.randbytes(length), bytes(length), data[source : source + length]])
            target[at : at + chance.choice([0, length, 3000])] = new
        wanted = as_content(bytes(target))
        delta = b"".join(large_delta(base, wanted, find_copies(base, wanted)))
        assert b"".join(apply_delta(data, delta)) == target
        base, data = Patched(base, as_content(delta)), bytes(target)
        for at in (chance.randint(0, len(data)) for _ in range(20)):
            assert base.read(at, 700) == data[at : at + 700]
        assert b"".join(base.chunks()) == data


def test_a_database_costs_the_pages_that_changed_in_each_gc(project):
    made = {}
    with closing(sqlite3.connect(project.root / "big", isolation_level=None)) as database:
        database.execute("create table t (a)")
        database.executemany("insert into t values (?)", [(os.urandom(30_000),) for _ in range(300)])
        for number in range(1, 7):
            database.execute("insert into t values (?)", (os.urandom(9000),))
            database.execute("update t set a = ? where rowid = ?", (os.urandom(30_000), number * 40))
            made[project.snap().id] = (project.root / "big").read_bytes()
            if number % 2 == 0:
                project.ws.gc()
    assert project.ws.status().disk_bytes < 9_800_000
    assert_all_read_back(project, made)


@pytest.mark.parametrize("is_loose", [False, True])
def test_text_costs_what_was_inserted_though_the_rest_moved(project, is_loose):
    made = snap_all(project, text_versions(3))
    whole = largest_pack(project).stat().st_size
    if is_loose:
        project.loosen()
    project.ws.gc()
    assert project.ws.status().disk_bytes < whole * 1.05
    assert_all_read_back(project, made)


def test_a_wrong_delta_is_never_kept(project, monkeypatch):
    made = snap_all(project, text_versions(2))
    monkeypatch.setattr(repack, "find_copies", lambda base, target: [Copy(0, 0, 8 * MIB)])
    project.ws.gc()
    assert_all_read_back(project, made)


def test_deltas_are_made_read_and_indexed_in_less_memory_than_the_file(project, monkeypatch):
    monkeypatch.setattr(content, "_CACHE_BYTES", MIB)
    block = random.Random(1).randbytes(10_000)
    data = b"".join(b"%d" % number + block for number in range(4000))
    made = snap_all(project, [data, b"shifted" + data])
    tracemalloc.start()
    try:
        project.ws.gc()
        largest_pack(project).with_suffix(".idx").unlink()
        assert project.ws.fsck().problems == ()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(data) * 0.75
    assert b"chain length = 1" in project.stored("verify-pack", "-s", largest_pack(project))
    assert_all_read_back(project, made)


def test_the_deltas_of_stock_git_are_read_and_packed_again(project):
    made = snap_all(project, text_versions(3))
    project.stored("repack", "-adfq")
    assert_all_read_back(project, made)
    project.ws.gc()
    assert_all_read_back(project, made)


def test_large_deltas_go_through_push_and_adopt(project):
    made = snap_all(project, text_versions(2))
    project.ws.gc()
    remote = project.tmp / "remote.git"
    project.git("init", "-q", "--bare", remote)
    project.cli("push", remote)
    for name, source in (("from-remote", remote), ("from-store", project.root)):
        other = Project(project.tmp, name)
        other.cli("adopt", source)
        assert_all_read_back(other, made)
        other.close()


def test_large_deltas_are_recovered_from_a_damaged_pack(project):
    made = snap_all(project, text_versions(2))
    project.ws.gc()
    pack = largest_pack(project)
    pack.with_suffix(".idx").unlink()
    os.truncate(pack, pack.stat().st_size - 5)
    project.remove("big")
    project.ws.fsck(repair=True)
    assert_all_read_back(project, made)


def test_gc_is_due_again_for_what_piled_up_while_it_ran(project, monkeypatch):
    started = []
    monkeypatch.setattr(schedule.processes, "start_detached", lambda command, _: started.append(command))
    monkeypatch.setattr(schedule, "_USUAL_GROWTH_BYTES", MIB)
    project.set(auto_gc=1)

    def step(size):
        project.write("big", os.urandom(size))
        workspace = project.ws
        workspace.snap()
        schedule.start_gc_if_due(workspace._engine, {})
        return len(started)

    assert [step(size) for size in (10, 600_000, 600_000)] == [0, 0, 1]
    engine = project.ws._engine
    with schedule.exclusive(engine.store.lock_path("upkeep"), 0):
        assert step(2 * MIB) == 1
    later = largest_pack(project).stat().st_mtime + 5
    os.utime(largest_pack(project), (later, later))
    engine.store.refresh()
    schedule.note_gc(engine)
    engine.store.objects.close()
    assert step(10) == 2
