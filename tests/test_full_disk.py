"""Recording while the ledger's disk fills up, on a real volume."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support import notes

from gitless_rewind import ConflictError, Restore, StorageError

VOLUME_BYTES = 8 * 2**20


@pytest.fixture
def project(project):
    """Its ledger is on a small volume, which is mounted in a namespace of its own."""
    mount_point = project.tmp / "volume"
    mount_point.mkdir()
    script = f'mount -t tmpfs -o size={VOLUME_BYTES} none "$0" && echo ready && read line'
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["unshare", "-rm", "sh", "-c", script, mount_point], stdin=pipe, stdout=pipe
    ) as holder:
        if holder.stdout.readline() != b"ready\n":
            pytest.skip("a volume cannot be mounted here")
        project.volume = Path(f"/proc/{holder.pid}/root{mount_point}")
        project.set(ledger=project.volume / "ledger")
        yield project


def fill(project, leaving=0):
    room = os.statvfs(project.volume)
    (project.volume / "filler").write_bytes(bytes(room.f_bavail * room.f_frsize - leaving))


def make_room(project):
    (project.volume / "filler").unlink()


def hook(project, event, **fields):
    payload = {"hook_event_name": event, "session_id": "S", "cwd": str(project.root), **fields}
    project.cli("hook", "claude-code", stdin=json.dumps(payload).encode())


def hooked_turn(project, name):
    tool = {"prompt_id": name, "tool_name": "Bash", "tool_use_id": name}
    hook(project, "UserPromptSubmit", prompt=f"make {name}", prompt_id=name)
    hook(project, "PreToolUse", **tool)
    project.write(name)
    hook(project, "PostToolUse", **tool)
    hook(project, "Stop", prompt_id=name)


@pytest.mark.parametrize("resident", [False, True])
def test_a_turn_that_was_not_recorded_shows_and_is_the_one_that_undo_takes(project, resident):
    project.set(daemon=int(resident))
    try:
        hooked_turn(project, "good")
        fill(project)
        hooked_turn(project, "junk")
        for said in (
            project.out("status"),
            project.out("doctor", exits=1),
            project.out("undo", "-n", exits=4),
        ):
            assert 'Turn 2 of session "make good" (claude-code) was not fully recorded' in said
            assert "the ledger's disk was full" in said
        make_room(project)
        preview = project.json("undo", "--dry-run", "--force")
        assert [(row["path"], row["reason"]) for row in preview["conflicts"]] == [("junk", "uncertain")]
        project.cli("undo", "--yes", "--force", "--plan", preview["plan"])
        assert project.paths() == {"good"}
        project.cli("undo", "--yes")
        assert (project.paths(), project.ws.fsck().problems) == (set(), ())
    finally:
        project.cli("daemon", "stop")


def test_a_gap_outlasts_later_turns_and_gc_and_is_no_other_sessions_work(project):
    with project.turn("A"):
        project.write("good")
    project.ws.begin_turn("B")
    fill(project)
    for event in (project.ws.begin_turn, project.ws.end_turn):
        with pytest.raises(StorageError):
            event("new session")
        project.write("junk")
    make_room(project)
    project.ws.end_turn("B")
    with project.turn("new session"):
        project.write("later")
    project.ws.gc()
    assert notes(project.ws.preview(Restore(action="undo", session="B")).conflicts) == {"junk": "uncertain"}
    assert notes(project.undo("new session").changes) == {"later": "delete"}
    with pytest.raises(ConflictError) as raised:
        project.undo("new session")
    assert 'new session ("a prompt") was not fully recorded' in raised.value.plan.warnings[0]


def test_a_missed_prompt_costs_nothing_if_its_tools_are_recorded(project):
    project.snap()
    project.write("by-hand")
    fill(project)
    with pytest.raises(StorageError):
        project.ws.begin_turn("A", steps=True, message_id="one")
    make_room(project)
    project.ws.step("A", message_id="one")
    project.write("by-A")
    project.ws.step("A", message_id="one", after=True)
    project.ws.end_turn("A", message_id="one")
    assert notes(project.undo().changes) == {"by-A": "delete"}


def test_near_the_end_of_the_disk_large_files_are_skipped_and_said(project):
    project.write("known.bin", os.urandom(2**20))
    project.snap()
    fill(project, leaving=2**20)
    (project.root / "known.bin").touch()
    project.write("video.bin", os.urandom(900_000))
    project.write("small.txt")
    assert "video.bin (too large for the space left" in project.error("snap", exits=3)
    assert project.names() == {"known.bin", "small.txt"}
    assert "nearly full" in project.out("status") and "nearly full" in project.out("doctor", exits=1)
    make_room(project)
    assert "video.bin" in project.names()
    assert project.ws.status().notices == ()


def test_many_small_files_are_refused_before_they_fill_the_disk(project):
    project.snap()
    fill(project, leaving=2**20)
    for number in range(20):
        project.write(f"{number}.bin", os.urandom(52_000))
    assert "No space left" in project.error("snap")
    assert os.statvfs(project.volume).f_bavail > 200
