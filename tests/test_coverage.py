"""What a checkpoint holds, and what it says it left out."""

import os
import time

import pytest
from support import AS_PLAIN_USER, notes

from gitless_rewind import RefusedError


def test_dependencies_and_caches_are_left_out(project):
    for name in (
        "keep",
        "node_modules/m",
        "a/__pycache__/c",
        "env/pyvenv.cfg",
        "env/lib/x",
        "t/CACHEDIR.TAG",
        "t/o",
    ):
        project.write(name)
    assert project.names() == {"keep"}
    assert project.ws.status().left_out == {"cache": 2, "dependencies": 2}


def test_rewindignore_has_the_last_word(project):
    project.write(".gitignore", "*.env\nbuild/\n")
    project.write(
        ".rewindignore", "\ufeff!prod.env\r\n\r\n!/build/keep/**\r\n!node_modules/patched/\r\nbig.csv\r\n"
    )
    for name in (
        "prod.env",
        "dev.env",
        "build/o",
        "build/keep/k",
        "node_modules/patched/p",
        "node_modules/o/o",
        "big.csv",
    ):
        project.write(name)
    assert project.names() == {
        ".gitignore",
        ".rewindignore",
        "prod.env",
        "build/keep/k",
        "node_modules/patched/p",
    }


@pytest.mark.parametrize("index", ["--index-version=2", "--index-version=4", "--split-index"])
def test_coverage_follows_the_git_index(project, index):
    project.write(".gitignore", "out/\n")
    for name in ("out/deep/a", "out/deep/b", "out/c"):
        project.write(name)
    project.git("init", "-q")
    assert project.names() == {".gitignore"}
    project.git("add", "-f", "out/deep/a")
    project.git("update-index", *index.split("="))
    assert project.names() == {".gitignore", "out/deep/a"}
    project.remove(".git/index")
    assert project.names() == {".gitignore"}


def test_a_workspace_inside_a_repository_follows_its_rules(project):
    project.git("init", "-q")
    project.write(".gitignore", "*.log\n/sub/secret\n")
    for name in ("sub/a", "sub/a.log", "sub/secret"):
        project.write(name)
    project.root /= "sub"
    assert project.names() == {"a"}


def test_a_linked_worktree_is_reported_and_a_submodule_is_covered(project):
    project.write("f")
    project.git("init", "-q")
    project.git("add", "f")
    project.git("commit", "-qm", "one")
    project.git("worktree", "add", "-q", "other")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "./", "module")
    checkpoint = project.snap()
    assert notes(checkpoint.skipped) == {"other": "worktree"}
    assert project.names(checkpoint) == {"f", ".gitmodules", "module/f"}
    assert checkpoint.condition == "whole"


def test_special_files_and_names_that_git_forbids_are_reported(project):
    os.mkfifo(project.root / "pipe")
    forbidden = [".GIT", "git~1", ".git.", ".g\u200cit", ".git:stream"]
    for name in forbidden:
        project.write(name)
    (project.root / ".gitmodules").symlink_to("x")
    skipped = notes(project.snap().skipped)
    assert skipped == {"pipe": "special"} | dict.fromkeys([*forbidden, ".gitmodules"], "forbidden-name")
    project.stored("fsck", "--strict")


@pytest.mark.needs("permission bits")
def test_unreadable_paths_are_reported_until_they_can_be_read(project):
    project.write("file", mode=0)
    project.write("folder/inner").parent.chmod(0)
    skipped = project.json("snap", exits=3, prefix=AS_PLAIN_USER)["skipped"]
    assert skipped == [{"path": name, "reason": "unreadable"} for name in ("file", "folder")]
    for name in ("file", "folder"):
        (project.root / name).chmod(0o700)
    assert project.json("snap", prefix=AS_PLAIN_USER)["files"] == 2


def test_strict_stores_nothing_if_anything_would_be_skipped(project):
    project.set(max_file_bytes=10)
    project.write("big", "x" * 11)
    with pytest.raises(RefusedError, match="big"):
        project.snap(strict=True)
    assert project.ws.timeline().records == ()
    project.set(max_file_bytes=11)
    assert project.snap(strict=True).files == 1


@pytest.mark.parametrize("limit", ["max_files", "max_total_bytes"])
def test_a_tree_past_its_limits_is_refused_before_anything_is_stored(project, limit):
    project.set(**{limit: 2})
    for name in "abc":
        project.write(name)
    with pytest.raises(RefusedError, match=limit):
        project.snap()
    assert not project.store.exists()


def test_edits_in_the_same_clock_tick_are_never_missed(project):
    workspace = project.ws
    for number in range(150):
        project.write("f", f"{number:04}")
        assert b"".join(workspace.read(workspace.snap().id, "f")) == b"%04d" % number


@pytest.mark.needs("change times")
def test_a_settled_file_that_changes_behind_its_mtime_is_seen(project):
    path = project.write("deep/f", "aaaa")
    time.sleep(0.05)
    project.snap()
    was = path.stat()
    path.write_text("bbbb")
    os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert b"".join(project.ws.read(project.snap().id, "deep/f")) == b"bbbb"


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:60] + b"\xff" + data[61:]]
)
def test_a_damaged_cache_is_rebuilt(project, damage):
    project.write("a/b")
    tree, cache = project.snap().tree, project.store / "rewind/cache"
    cache.write_bytes(damage(cache.read_bytes()))
    assert project.snap().tree == tree


def test_every_local_file_and_pack_index_can_be_deleted(project):
    project.write("f", "one")
    first = project.snap()
    project.remove(project.store / "rewind")
    for index in project.store.glob("objects/pack/*.idx"):
        index.unlink()
    project.write("f", "two")
    project.restore(first)
    assert project.read("f") == "one"


def test_many_files_and_large_ones_go_through_all_cores(project):
    for number in range(12):
        project.write(f"d{number % 3}/f{number}", os.urandom(3_000_000 + number * 300_000))
    project.write("twin", (project.root / "d2/f11").read_bytes())
    before, checkpoint = project.state(), project.json("snap")
    for name in ("d0", "d1", "d2"):
        project.remove(name)
    project.restore(checkpoint["id"])
    assert project.state() == before
    project.stored("fsck", "--strict")


def test_small_packs_do_not_pile_up(project):
    for number in range(80):
        project.write("f", str(number))
        project.snap()
    assert len(list(project.store.glob("objects/pack/*.pack"))) <= 13
    project.stored("fsck", "--strict")
