"""Erasing a path from history."""

import os
import time

import pytest
from support import notes

SECRET = b"marker-7f3a"


def everything(project):
    files = b"".join(path.read_bytes() for path in project.store.rglob("*") if path.is_file())
    return files + project.stored("cat-file", "--batch-all-objects", "--batch")


def test_a_purged_folder_leaves_no_trace_even_as_a_delta_base(project):
    project.write("keys/" + SECRET.decode(), SECRET)
    project.write("keys/.gitignore", SECRET)
    filler = os.urandom(5000).hex().encode() + b"\n"
    with project.turn("A"):
        project.ws.step("A", ["keys/" + SECRET.decode()])
        project.write("keys/big", filler + SECRET)
        project.write("f")
    project.undo()
    project.stored("gc", "-q")
    project.ws.gc()
    assert project.ws.purge(["keys"]).checkpoints == 4
    assert SECRET not in everything(project)
    assert notes(project.redo().changes) == {"f": "create"}
    assert SECRET not in everything(project)
    project.stored("fsck", "--strict")


def test_a_purge_beats_every_exception_until_it_is_lifted(project):
    project.write(".rewindignore", "!token\n")
    project.write("token", SECRET)
    project.git("init", "-q")
    project.git("add", "token")
    assert "--yes" in project.error("purge", "token")
    project.cli("purge", "token", "--yes")
    assert "token" not in project.names(project.ws.step("A", ["token"]))
    assert project.json("status")["purged"] == ["token"]
    project.cli("purge", "--lift", "token")
    assert "token" in project.names()


def test_a_purged_ignore_file_leaves_the_rules_too(project):
    project.write(".gitignore", SECRET)
    project.snap()
    assert SECRET in everything(project)
    project.ws.purge([".gitignore"])
    project.snap()
    assert SECRET not in everything(project)


def test_purge_says_which_copies_it_cannot_reach(project):
    project.write("sub/token", SECRET)
    project.write("copy", SECRET)
    project.snap()
    project.cli("-C", "sub", "snap")
    project.git("init", "-q", "--bare", project.tmp / "remote.git")
    project.ws.push(project.tmp / "remote.git")
    output = project.out("purge", "sub/token", "--yes")
    assert all(
        place in output for place in ("contents at copy", "remote.git", f"workspace {project.root / 'sub'}")
    )


@pytest.mark.parametrize("name", [".gitignore", ".rewindignore"])
def test_a_purged_ignore_file_goes_on_ignoring(project, name):
    project.write(name, b"*.key\n" + SECRET)
    for path in ("a.key", "deep/b.key", "deep/f", "g"):
        project.write(path)
    project.snap()
    project.ws.purge([name])
    time.sleep(0.05)  # so that the cache vouches for the top folder
    assert project.names() == {"deep/f", "g"}
    project.write("deep/c.key")
    assert project.names() == {"deep/f", "g"}
    assert SECRET not in everything(project)
    project.write(name, "g\ndeep\n")
    assert project.names() == {"a.key"}


@pytest.mark.parametrize("path", ["real/*.key", "link/a.key"])
def test_purge_says_when_no_checkpoint_holds_a_path(project, path):
    project.write("real/a.key")
    project.write("f")
    (project.root / "link").symlink_to("real")
    project.snap()
    output = project.out("purge", path, "--yes")
    assert f"No checkpoint holds {path}" in output
    assert "literal" in output
    assert "Erased" not in output
    output = project.out("purge", path, "f", "--yes")
    assert f"No checkpoint holds {path}" in output
    assert "Erased f from 1 checkpoint" in output
