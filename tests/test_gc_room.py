"""gc and purge a pack at a time: on a disk that is nearly full, and while snapshots go on."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import Project

from gitless_rewind import Listener, Settings, StorageError, Workspace
from gitless_rewind._upkeep import repack

MIB = 2**20


def take_turns(project, count, size):
    for _ in range(count):
        with project.turn("A"):
            project.write("changing", os.urandom(size))


def free_bytes(project):
    return shutil.disk_usage(project.ledger).free


def fill_up(project, share=0.9):
    project.close()  # a deleted pack takes up room for as long as it is open
    usage = shutil.disk_usage(project.ledger)
    (project.ledger / "filler").write_bytes(bytes(usage.free - int(usage.total * (1 - share))))


def assert_sound(project):
    project.stored("fsck", "--strict")
    state, newest = project.state(), project.snap()
    project.remove("changing")
    project.restore(newest)
    assert project.state() == state


def many_turns(project):
    """Each pack holds both what must stay and what may go, and what must stay is more than is free."""
    for number in range(10):
        with project.turn("A"):
            project.write(f"kept-{number}", os.urandom(MIB))
            project.write("changing", os.urandom(3 * MIB // 2))
    fill_up(project)
    project.cli("gc", "--keep", "1")
    assert free_bytes(project) > 14 * MIB
    assert project.stored("fsck", "--unreachable") == b""
    assert_sound(project)


def one_big_first_pack(project):
    project.write("kept", os.urandom(20 * MIB))
    take_turns(project, 7, MIB)
    fill_up(project)
    project.cli("gc", "--keep", "1")
    assert free_bytes(project) > 7 * MIB
    assert_sound(project)


def versions_of_a_large_file(project):
    data = os.urandom(9 * MIB)
    for number in range(3):
        project.write("changing", data + bytes(number))
        project.snap()
    project.close()
    subprocess.run(["mount", "-o", "remount,size=40m", project.ledger], check=True)
    project.cli("gc")
    assert free_bytes(project) > 20 * MIB
    assert_sound(project)


def large_files_that_share_nothing(project):
    for _ in range(3):
        project.write("changing", os.urandom(9 * MIB))
        project.snap()
    project.close()
    subprocess.run(["mount", "-o", "remount,size=40m", project.ledger], check=True)
    project.cli("gc")
    assert_sound(project)


def no_room_at_all(project):
    take_turns(project, 3, MIB)
    fill_up(project, 1)
    error = project.error("gc", "--keep", "1")
    assert "Delete something else" in error
    assert not re.search(r"\bgc\b", error)
    (project.ledger / "filler").unlink()
    assert_sound(project)


def purge_without_room(project):
    project.write("kept", os.urandom(6 * MIB))
    project.write("token", "a secret")
    secret = project.git("hash-object", "token").strip()
    take_turns(project, 1, 10)
    fill_up(project)
    with pytest.raises(StorageError, match="still on disk"):
        project.ws.purge(["token"])
    (project.ledger / "filler").unlink()
    project.ws.purge(["token"])
    assert secret not in project.stored("cat-file", "--batch-all-objects", "--batch-check")


@pytest.mark.parametrize(
    "scenario",
    [
        many_turns,
        one_big_first_pack,
        versions_of_a_large_file,
        large_files_that_share_nothing,
        no_room_at_all,
        purge_without_room,
    ],
)
def test_on_a_small_volume(tmp_path, scenario):
    (tmp_path / "ledger").mkdir()
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=32m none "$0" && exec "$@"']
    mount.append(tmp_path / "ledger")
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("a private tmpfs cannot be mounted here")
    done = subprocess.run(
        [*mount, sys.executable, __file__, scenario.__name__, tmp_path], capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


def test_packs_are_bounded_and_a_later_gc_leaves_alone_those_that_did_not_change(project, monkeypatch):
    monkeypatch.setattr(repack, "_PACK_BYTES", 300_000)
    for number in range(20):
        project.write(f"kept-{number}", os.urandom(100_000))
    take_turns(project, 2, 10)
    project.ws.gc()
    packs = {path: path.stat() for path in project.store.glob("objects/pack/*.pack")}
    assert max(status.st_size for status in packs.values()) < 410_000
    take_turns(project, 2, 10)
    project.ws.gc(keep=1)
    same = [path for path in packs if path.exists() and path.stat().st_mtime_ns == packs[path].st_mtime_ns]
    assert len(same) >= 4
    assert project.stored("fsck", "--strict", "--unreachable") == b""


def test_snapshots_between_any_two_objects_may_reuse_what_is_going_and_join_packs(project, monkeypatch):
    monkeypatch.setattr(repack, "_PACK_BYTES", 3000)
    versions = [os.urandom(2000) for _ in range(12)]
    project.write("token", "a secret")
    secret = project.git("hash-object", "token").strip()
    for number, data in enumerate(versions):
        with project.turn("A"):
            project.write(f"kept-{number}", os.urandom(2000))
            project.write("changing", data)
    taken = {}

    class Meanwhile(Listener):
        def progress(self, stage, done, total):
            data = versions[len(taken) % len(versions)]
            project.write("changing", data)
            taken[project.snap().id] = data

    project.set(lock_timeout=2)
    with Workspace(project.root, Settings.load(project.env), Meanwhile()) as workspace:
        workspace.gc(keep=1)
        assert len(taken) > len(versions)
        workspace.purge(["token"])
    for checkpoint, data in taken.items():
        assert b"".join(project.ws.read(checkpoint, "changing")) == data
    project.stored("fsck", "--strict")
    assert secret not in project.stored("cat-file", "--batch-all-objects", "--batch-check")


@pytest.mark.parametrize("options", [[], ["--bitmap"], ["--incremental"]])
def test_a_multi_pack_index_does_not_outlive_its_packs(project, options):
    version = [int(number) for number in re.findall(rb"\d+", project.git("--version"))]
    if options == ["--incremental"] and version < [2, 47]:
        pytest.skip("this git writes no incremental multi-pack-index")
    take_turns(project, 3, 10)
    project.stored("multi-pack-index", "write", *options)
    assert list(project.store.glob("objects/pack/multi-pack-index*"))
    project.ws.gc(keep=1)
    assert not list(project.store.glob("objects/pack/multi-pack-index*"))
    project.stored("fsck", "--strict")


if __name__ == "__main__":  # inside the namespace that has the small volume
    globals()[sys.argv[1]](Project(Path(sys.argv[2])))
