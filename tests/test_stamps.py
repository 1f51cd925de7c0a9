"""A later scan finds just what has changed: here, in forks and in helper processes, and from an old cache."""

import contextlib
import os
import sys

import pytest

from gitless_rewind import RefusedError
from gitless_rewind._capture import changes
from gitless_rewind._capture.cache import Folder
from gitless_rewind._system import stamp_sharing
from gitless_rewind._system.files import stamp

CHANGED = {b"", b"gone", b"edited-1", b"edited-9", b"removed-1", b"removed-9"}


@pytest.fixture
def known(project, monkeypatch):
    """Records from before some changes. Folders with few names and with many are checked in different ways."""
    monkeypatch.setattr(stamp_sharing, "_CALLS_PER_WORKER", 1)
    monkeypatch.setattr(stamp_sharing, "core_count", lambda: 3)
    for folder in ("same", "edited", "removed"):
        for size in (1, 9):
            for number in range(size):
                project.write(f"{folder}-{size}/{number}", "old")
    for folder in ("empty", "gone"):
        (project.root / folder).mkdir()
    records = {}
    for folder, _, names in os.walk(os.fsencode(project.root)):
        os.utime(folder, (1, 1))  # so that a change shows, however coarse the clock
        records[folder[len(os.fsencode(project.root)) + 1 :]] = Folder(
            b"",
            stamp(os.lstat(folder)),
            names=b"\0".join(names),
            stamps=b"".join(stamp(os.lstat(os.path.join(folder, name))) for name in names),
        )
    (project.root / "gone").rmdir()
    for size in (1, 9):
        project.write(f"edited-{size}/0", "longer")
        (project.root / f"removed-{size}/0").unlink()
    return records


@pytest.mark.parametrize("may_fork", [True, False])
def test_just_the_changed_folders_are_found(project, known, monkeypatch, may_fork):
    monkeypatch.setattr(stamp_sharing, "can_fork", lambda: may_fork)
    assert changes.changed_folders(os.fsencode(project.root), known) == CHANGED
    assert changes.changed_folders(os.fsencode(project.tmp / "nowhere"), known) == set(known)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows uses threads")
def test_helpers_are_kept_and_a_killed_one_is_made_up_for(project, known, monkeypatch):
    monkeypatch.setattr(stamp_sharing, "can_fork", lambda: False)
    helpers, seen = stamp_sharing.Helpers(), []
    for must_kill in (False, False, True, False):
        if must_kill:
            helpers._processes[0].kill()
            helpers._processes[0].wait()
        assert changes.changed_folders(os.fsencode(project.root), known, helpers) == CHANGED
        seen.append(list(helpers._processes))
    assert list(map(len, seen)) == [2, 2, 0, 2] and seen[0] == seen[1]
    for process in seen[-1]:
        process.stdin.close()  # as when their parent dies
        assert process.wait() == 0
    helpers.close()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows uses threads")
def test_helpers_go_by_the_newest_records(project, known, monkeypatch):
    monkeypatch.setattr(stamp_sharing, "can_fork", lambda: False)
    monkeypatch.setattr(stamp_sharing, "_check_queued", lambda *_: {})  # here only, so the helpers do it all
    monkeypatch.setattr(stamp_sharing, "changed_among", pytest.fail)
    root, helpers = os.fsencode(project.root), stamp_sharing.Helpers()
    with contextlib.closing(helpers):
        assert changes.changed_folders(root, known, helpers) == CHANGED
        known[b"same-9"].stamp = b""
        assert changes.changed_folders(root, known, helpers) == CHANGED | {b"same-9"}
        del known[b""], known[b"gone"]
        assert changes.changed_folders(root, known, helpers) == (CHANGED | {b"same-9"}) - {b"", b"gone"}


@pytest.fixture
def nothing_is_too_fresh(monkeypatch):
    """Or each file would be read again, whatever its stamp says."""
    for tick in ("_CLOCK_TICK_NS", "_COARSE_TICK_NS"):
        monkeypatch.setattr(f"gitless_rewind._system.files.{tick}", -(10**12))


@pytest.mark.usefixtures("nothing_is_too_fresh")
def test_a_few_edits_in_a_large_tree_leave_the_cache_unsaved_and_are_still_seen(project, monkeypatch):
    monkeypatch.setattr("gitless_rewind._capture.scanner._FILES_SAVED_PER_NAME", 4)
    for name in ["few/edited", "few/deleted", *(f"many/{number}" for number in range(60))]:
        project.write(name, "old")
    project.snap()
    cache = project.store / "rewind/cache"
    saved = cache.read_bytes()
    (project.root / "few/deleted").unlink()
    for text in ("first", "second"):
        project.write("few/edited", text)
        for checkpoint in (project.snap(), project.snap()):
            assert project.stored("show", f"{checkpoint.tree}:few/edited") == text.encode()
            assert checkpoint.files == 61
    assert cache.read_bytes() == saved
    project.write("many/0", "new text")
    project.snap()
    assert cache.read_bytes() != saved


DEEP_CHANGES = {
    "an edit": lambda project: project.write("a/b/c/file", "longer than it was"),
    "a new file": lambda project: project.write("a/b/c/new", "new"),
    "a folder's mode": lambda project: (project.root / "a/b/c").chmod(0o700),
    "a file's mode": lambda project: (project.root / "a/b/c/file").chmod(0o600),
    "an emptied folder": lambda project: (project.root / "a/b/c/file").unlink(),
    "a folder that is now left out": lambda project: project.write("a/b/c/pyvenv.cfg", ""),
    "a file that is too large": lambda project: project.write("a/b/c/large", "x" * 2000),
}


@pytest.mark.usefixtures("nothing_is_too_fresh")
@pytest.mark.parametrize("change", DEEP_CHANGES)
def test_folders_on_the_way_to_a_change_come_out_as_in_a_first_scan(project, change):
    project.set(max_file_bytes=1000)
    for name in ("a/b/c/file", "a/b/twin/file", "a/beside", "top"):
        project.write(name, "old")
    project.snap()
    DEEP_CHANGES[change](project)
    os.utime(project.root / "a/b/c", (1, 1))  # so that it shows, however coarse the clock

    def look():
        seen = project.ws._engine.read(lambda view: view.look())
        return seen.state, seen.files, seen.size, seen.skipped

    later = look()
    (project.store / "rewind/cache").unlink()
    assert later == look()


@pytest.mark.usefixtures("nothing_is_too_fresh")
def test_files_beside_the_way_to_a_change_count_once_towards_the_limit(project):
    project.set(max_files=5)
    for name in ("a/b/c/file", "a/b/twin/file", "a/beside", "top"):
        project.write(name, "old")
    project.snap()
    project.write("a/b/c/fifth", "new")
    os.utime(project.root / "a/b/c", (1, 1))  # so that it shows, however coarse the clock
    assert project.snap().files == 5
    project.write("a/b/c/sixth", "new")
    with pytest.raises(RefusedError, match="more than 5 files"):
        project.snap()
