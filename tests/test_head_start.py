"""With no resident process, stamps are checked while the code loads. A checkpoint must come out the same."""

import json
import os
import signal
import sys
import time
from contextlib import closing

import msgspec
import pytest

from gitless_rewind import Listener, Settings
from gitless_rewind._capture import cache, head_start
from gitless_rewind._service.workspace import with_head_start
from gitless_rewind._system import stamp_sharing
from gitless_rewind._system.cores import core_count

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
needs_two_cores = pytest.mark.skipif(core_count() == 1, reason="there is no head start on one core")

FOLDERS = 400
USUAL_WAITING = head_start._MOST_SECONDS_OF_WAITING
TAKEN = "taking the stamps that were checked ahead"


@pytest.fixture
def project(project, monkeypatch):
    """Large enough for a head start, with a cache in which every stamp is trusted."""
    for number in range(FOLDERS):
        project.write(f"{number // 20}/{number}/file", "old")
    with monkeypatch.context() as patch:
        for tick in ("_CLOCK_TICK_NS", "_COARSE_TICK_NS"):
            patch.setattr(f"gitless_rewind._system.files.{tick}", -(10**12))
        project.snap()
    monkeypatch.setattr(head_start, "can_fork", lambda: True)
    monkeypatch.setattr(head_start, "core_count", lambda: 2)
    for limit in ("_MOST_SECONDS_AHEAD", "_MOST_SECONDS_OF_WAITING"):  # or a busy machine would pass them
        monkeypatch.setattr(head_start, limit, 3600)
    return project


def begin(project):
    return head_start.begin_head_start(project.env, str(project.root))


def finished(project):
    """A head start whose child has checked every stamp."""
    ahead = begin(project)
    [(pid, _)] = ahead._forks._children
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    return ahead


def opened(project, ahead):
    return with_head_start(ahead, str(project.root), Settings.load(project.env), Listener())


def snap_with(project, ahead):
    with closing(ahead), opened(project, ahead) as workspace:
        return workspace.snap()


def text_in(project, checkpoint, path="0/0/file"):
    return project.stored("show", f"{checkpoint.tree}:{path}")


def tree_by_git(project):
    git = ["--git-dir", project.tmp / "oracle", "--work-tree", project.root]
    project.git(*git, "init", "-q")
    project.git(*git, "add", "-A")
    return project.git(*git, "write-tree").decode().strip()


def make_changes(project):
    project.write("0/0/file", "edited")
    project.write("7/150/new", "new")
    project.write("new/deep/file", "new")
    (project.root / "19/399/file").unlink()
    (project.root / "3/60").rename(project.root / "4/moved")


@needs_two_cores
@pytest.mark.parametrize("way", ["here", "from below", "named", "hook"])
def test_a_command_looks_ahead_and_finds_every_change(project, way):
    make_changes(project)
    project.set(log=project.tmp / "log")
    if way == "hook":
        event = {
            "hook_event_name": "UserPromptSubmit",
            "session_id": "S",
            "cwd": str(project.root),
            "prompt": "go",
        }
        project.cli("hook", "claude-code", stdin=json.dumps(event).encode())
    elif way == "named":
        project.cli("-C", project.root, "snap", cwd=project.tmp)
    else:
        project.cli("snap", cwd=project.root / "5/100" if way == "from below" else None)
    log = (project.tmp / "log").read_text()
    assert TAKEN in log or "it was too long ago" in log  # the second on a busy machine
    assert project.ws.checkpoint("latest").tree == tree_by_git(project)


def test_the_findings_serve_one_scan_and_the_cache_stays_whole(project, monkeypatch):
    monkeypatch.setattr("gitless_rewind._capture.scanner._is_quicker_to_repeat", lambda _: False)
    make_changes(project)
    ahead = finished(project)
    wanted = tree_by_git(project)
    project.write("9/190/file", "after the look")
    with closing(ahead), opened(project, ahead) as workspace:
        assert workspace.snap().tree == wanted
        assert workspace.snap().tree == tree_by_git(project) != wanted
    project.write("11/230/file", "later still")
    assert snap_with(project, begin(project)).tree == tree_by_git(project)
    assert not project.ws.fsck().problems


def test_a_checkpoint_never_shows_an_older_disk_than_the_one_before(project):
    ahead = finished(project)
    project.write("0/0/file", "another process saw this")
    project.snap()
    assert text_in(project, snap_with(project, ahead)) == b"another process saw this"


@pytest.mark.parametrize("seconds", [7200, -7200])
def test_findings_from_long_ago_are_dropped(project, seconds):
    ahead = finished(project)
    ahead._began = time.time() - seconds
    project.write("0/0/file", "saved since")
    assert text_in(project, snap_with(project, ahead)) == b"saved since"


def test_a_save_while_the_command_waited_is_in_its_checkpoint(project, monkeypatch):
    monkeypatch.setattr(head_start, "_MOST_SECONDS_OF_WAITING", USUAL_WAITING)
    ahead = finished(project)
    time.sleep(USUAL_WAITING * 2)  # as for the lock, or for a message from a pipe
    project.write("0/0/file", "saved meanwhile")
    assert text_in(project, snap_with(project, ahead)) == b"saved meanwhile"


def test_another_workspace_does_not_take_the_findings(project):
    ahead = finished(project)
    inner = project.root / "0"
    with with_head_start(ahead, str(inner), Settings.load(project.env), Listener()) as workspace:
        assert workspace.snap().files == 20
    assert ahead.take() == set()
    ahead.close()


def test_what_a_killed_child_had_taken_on_is_checked_again(project, monkeypatch):
    parent, real = os.getpid(), stamp_sharing.changed_among

    def die_in_child(root, folders):
        if os.getpid() != parent and any(path == b"19/399" for path, *_ in folders):
            os.kill(os.getpid(), signal.SIGKILL)
        return real(root, folders)

    monkeypatch.setattr(stamp_sharing, "changed_among", die_in_child)
    make_changes(project)
    assert snap_with(project, finished(project)).tree == tree_by_git(project)


def test_an_unused_head_start_leaves_no_child_and_no_descriptor(project):
    before = set(os.listdir("/dev/fd"))
    ahead = begin(project)
    [(pid, _)] = ahead._forks._children
    ahead.close()
    assert ahead.take() is None
    del ahead
    with pytest.raises(ChildProcessError):
        os.waitpid(pid, os.WNOHANG)
    assert set(os.listdir("/dev/fd")) <= before


@pytest.mark.parametrize("place", [0, 100, -5000, -6, -1])
def test_a_damaged_cache_hides_no_change(project, place):
    path = project.store / "rewind/cache"
    data = bytearray(path.read_bytes())
    data[place] ^= 1
    path.write_bytes(data)
    make_changes(project)
    ahead = begin(project)
    assert bool(ahead) == (place >= 0)
    checkpoint = snap_with(project, ahead) if ahead else project.snap()
    assert checkpoint.tree == tree_by_git(project)


def test_a_cache_without_the_copy_of_its_stamps_still_serves(project):
    store = project.ws._engine.store
    known = cache.load_cache(store)
    body = msgspec.msgpack.encode(known)
    store.write_local("cache", cache._header(body) + body)
    assert begin(project) is None
    assert cache.load_cache(store) == known and len(known.folders) > FOLDERS


def test_objects_that_the_store_has_lost_are_stored_again(project):
    project.object_file("HEAD:0/0/file").unlink()
    assert text_in(project, snap_with(project, begin(project))) == b"old"
