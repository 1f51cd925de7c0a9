"""The resident process, and every way in which it can let a client down."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest
from support import REWIND, wait_for

from gitless_rewind._daemon import wire
from gitless_rewind._daemon.client import connect
from gitless_rewind._system.lock import exclusive

HEAVY = ("click", "dulwich", "pathspec", "msgspec")


@pytest.fixture
def daemon(project):
    project.set(daemon=1)
    yield project.json("daemon", "start")["pid"]
    project.cli("daemon", "stop")


def is_resident(project, *arguments):
    """Whether a command gets by without loading the heavy libraries."""
    log = project.cli(*arguments, prefix=[sys.executable, "-X", "importtime"]).stderr.decode()
    return not any(f" {name}" in log for name in HEAVY)


def records(project):
    return [(row.kind, row.files) for row in project.ws.timeline(project=True).records]


def test_recording_and_restoring_need_only_the_thin_client(project, daemon):
    assert is_resident(project, "turn", "begin", "--session", "A", "-m", "")
    project.write("f")
    assert is_resident(project, "-C", project.root, "turn", "end", "--session", "A")
    assert is_resident(project, "undo", "--yes")
    assert project.paths() == set()
    assert project.json("status")["daemon"]["mode"] == "watching"
    assert os.stat(project.ledger / "daemon").st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("snap --strict", 1),
        ("turn end --session B --json", 1),
        ("turn begin", 2),
        ("snap --oops", 2),
        ("snap -h", 0),
        ("restore 1", 1),
        ("undo -n", 0),
    ],
)
def test_both_paths_say_the_same(project, daemon, command, status):
    with project.turn("A"):
        os.mkfifo(project.root / "pipe")
        project.write("f")
    resident = project.cli(*command.split(), exits=status)
    project.set(daemon=0)
    plain = project.cli(*command.split(), exits=status)
    assert (resident.stdout, resident.stderr) == (plain.stdout, plain.stderr)


def test_each_callers_settings_and_input_count(project, daemon):
    project.write("f", "12345")
    assert project.json("snap", "-F", "-", stdin="é".encode())["label"] == "é"
    project.set(max_file_bytes=4, session="mine")
    checkpoint = project.json("snap", exits=3)
    assert (checkpoint["files"], checkpoint["session"]) == (0, "mine")


def test_it_notices_what_others_did_to_the_store(project, daemon):
    project.write("d/f", "kept")
    project.write("token", "marker-7f3a")
    meddlers = [
        lambda: project.stored("gc", "-q", "--prune=now"),
        lambda: project.ws.gc(),
        lambda: project.object_file("HEAD:d/f").unlink(),
        lambda: project.remove(project.store),
        lambda: project.ws.purge(["token"]),
    ]
    for meddle in meddlers:
        project.cli("snap")
        meddle()
        assert project.out("show", project.json("snap")["id"] + ":d/f") == "kept"
    assert b"marker-7f3a" not in project.stored("cat-file", "--batch-all-objects", "--batch")


def test_a_ledger_with_a_long_path_can_be_reached(project):
    project.set(daemon=1, ledger=project.tmp / ("long" * 40))
    project.cli("daemon", "start")
    assert is_resident(project, "snap")
    assert project.json("daemon", "stop")["was_running"]


@pytest.mark.parametrize("signal_", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "hung"])
def test_a_dead_or_hung_process_leaves_the_plain_path_and_is_replaced(project, daemon, signal_):
    project.write("f")
    os.kill(daemon, signal_)
    project.cli("snap")
    assert project.json("daemon", "start")["pid"] != daemon
    assert records(project) == [("manual", 1)]


def test_a_process_that_wakes_late_does_not_record_the_turn_again(project, daemon):
    os.kill(daemon, signal.SIGSTOP)
    project.cli("snap")
    os.kill(daemon, signal.SIGCONT)
    project.cli("daemon", "stop")
    assert records(project) == [("manual", 0)]


def test_an_answer_that_is_lost_does_not_record_the_turn_twice(project, daemon, monkeypatch):
    """A relay passes everything on but the last answer."""
    real = connect(str(project.ledger), 30)
    path = project.ledger / "daemon/socket"
    listener = socket.socket(socket.AF_UNIX)
    monkeypatch.chdir(path.parent)
    listener.bind("relay")
    listener.listen()

    def relay():
        with listener, listener.accept()[0] as client:
            for source, target in ((client, real), (real, client), (client, real)):
                wire.send(target, *wire.receive(source))
            while wire.receive(real)[0] != wire.DONE:
                pass

    os.rename("relay", "socket")
    thread = threading.Thread(target=relay)
    thread.start()
    checkpoint = project.json("snap")
    thread.join()
    real.close()
    assert [row.id for row in project.ws.timeline().records] == [checkpoint["id"]]


def test_one_that_hangs_with_the_store_locked_costs_a_recorded_failure(project, daemon):
    for number in range(30):
        project.write(f"f{number}", os.urandom(3_000_000))
    project.set(hook_timeout=2)
    client = subprocess.Popen([REWIND, "snap"], env=project.env, cwd=project.root, stderr=subprocess.DEVNULL)
    wait_for(lambda: list(project.ledger.glob("stores/*.git/objects/pack/tmp_*")))
    os.kill(daemon, signal.SIGSTOP)
    assert client.wait(30) == 1
    os.kill(daemon, signal.SIGKILL)
    assert "held this workspace" in project.json("status")["last_failure"]["message"]
    assert project.json("snap")["files"] == 30


def test_it_steps_aside_for_another_version(project, daemon):
    connection = connect(str(project.ledger), 30)
    wire.send(connection, wire.RUN, b"another version", b"snap")
    assert wire.receive(connection)[0] == wire.DECLINED
    connection.close()
    wait_for(lambda: project.json("daemon", "status")["state"] == "stopped")


@pytest.mark.parametrize(
    "garbage", [b"", b"GET / HTTP/1.1\r\n\r\n", b"\0\0\0\1\xff\xff\xff\xff", b"\0\0\0\1\0\0\0\3run"]
)
def test_a_malformed_request_is_dropped(project, daemon, garbage):
    connection = connect(str(project.ledger), 30)
    connection.sendall(garbage)
    connection.close()
    assert is_resident(project, "snap")


def test_two_starts_at_once_leave_one(project):
    starts = [
        subprocess.Popen(
            [REWIND, "daemon", "start"], env=project.env, cwd=project.root, stdout=subprocess.PIPE
        )
        for _ in range(4)
    ]
    pids = {start.communicate()[0].split(b"pid ")[1].split(b")")[0] for start in starts}
    project.cli("daemon", "stop")
    assert len(pids) == 1
    assert project.json("daemon", "status")["state"] == "stopped"


def test_it_leaves_when_idle(project):
    project.set(daemon_idle=2)
    project.cli("daemon", "start")
    wait_for(lambda: project.json("daemon", "status")["state"] == "stopped")


def test_turning_it_off_in_the_config_counts_while_it_runs(project, daemon):
    del project.env["REWIND_DAEMON"]
    assert is_resident(project, "snap")
    (project.ledger / "config.toml").write_text("daemon = false\n")
    assert not is_resident(project, "snap")
    assert len(records(project)) == 2


def test_a_restore_whose_client_left_while_it_waited_is_not_made(project, daemon):
    with project.turn("A"):
        project.write("f")
    with exclusive(str(project.ledger / "locks" / f"{project.store.stem}.write"), 0):
        client = subprocess.Popen([REWIND, "undo", "--yes"], env=project.env, cwd=project.root)
        time.sleep(1)
        client.kill()
        client.wait()
    project.cli("daemon", "stop")
    assert project.paths() == {"f"}
