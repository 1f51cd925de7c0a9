"""The resident process, and every way in which it can let a client down."""

import json
import os
import signal
import subprocess
import sys

import pytest
from support import PATIENCE_SECONDS, REWIND, wait_for

from gitless_rewind._daemon import wire
from gitless_rewind._daemon.client import connect
from gitless_rewind._system.lock import exclusive

HEAVY = ("click", "dulwich", "pathspec", "msgspec")
SERVER = [sys.executable, "-m", "gitless_rewind._daemon.server"]


def changed_client(code, *flags):
    """A prefix that runs the command with `code` done first."""
    start = (
        "import sys; from gitless_rewind._daemon import client, wire; from gitless_rewind._entry import main"
    )
    return [sys.executable, *flags, "-c", f"{start}\n{code}\ndel sys.argv[0]; main()"]


# On a busy machine, the real client would soon give up on the resident process and do the work itself.
PATIENCE = "client._SECONDS_TO_ANSWER = 100"
PATIENT = changed_client(PATIENCE)


@pytest.fixture
def daemon(project):
    project.set(daemon=1)
    yield project.json("daemon", "start")["pid"]
    project.cli("daemon", "stop")


def is_resident(project, *arguments, **options):
    """Whether a command gets by without loading the heavy libraries."""
    log = project.cli(
        *arguments, prefix=changed_client(PATIENCE, "-X", "importtime"), **options
    ).stderr.decode()
    return not any(f" {name}" in log for name in HEAVY)


def start_until_taken(project, prefix, *arguments):
    """A client whose command the resident process has begun."""
    log = project.write(project.tmp / "debug.log", "")
    env = project.env | {"REWIND_LOG": str(log)}
    client = subprocess.Popen(
        [*prefix, REWIND, *arguments], env=env, cwd=project.root, stderr=subprocess.DEVNULL
    )
    wait_for(lambda: "the resident process runs" in log.read_text())
    return client


def store_lock(project):
    return exclusive(str(project.ledger / "locks" / f"{project.store.stem}.write"), 30)


def records(project):
    return [(row.kind, row.files) for row in project.ws.timeline(project=True).records]


def test_recording_and_restoring_need_only_the_thin_client(project, daemon):
    assert is_resident(project, "turn", "begin", "--session", "A", "-m", "")
    project.write("f")
    assert is_resident(project, "-C", project.root, "turn", "end", "--session", "A")
    assert is_resident(project, "undo", "--yes")
    assert project.paths() == set()
    wait_for(lambda: project.json("status")["daemon"]["mode"] == "watching")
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
    resident = project.cli(*command.split(), exits=status, prefix=PATIENT)
    project.set(daemon=0)
    plain = project.cli(*command.split(), exits=status)
    assert (resident.stdout, resident.stderr) == (plain.stdout, plain.stderr)


def test_each_callers_settings_and_input_count(project, daemon):
    project.write("f", "12345")
    assert project.json("snap", "-F", "-", stdin="é".encode(), prefix=PATIENT)["label"] == "é"
    project.set(max_file_bytes=4, session="mine")
    checkpoint = project.json("snap", exits=3, prefix=PATIENT)
    assert (checkpoint["files"], checkpoint["session"]) == (0, "mine")


def test_it_loads_neither_click_nor_the_command_line(project):
    project.set(daemon=1, hook_timeout=100)
    code = "import sys; from gitless_rewind._daemon.server import main; main(); print(*sys.modules)"
    event = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "A",
        "cwd": str(project.root),
        "prompt": "p",
    }
    with subprocess.Popen([sys.executable, "-c", code], env=project.env, stdout=subprocess.PIPE) as server:
        try:
            wait_for(lambda: project.json("daemon", "status")["state"] == "running")
            assert is_resident(project, "hook", "claude-code", stdin=json.dumps(event).encode())
            project.write("f")
            for command in (
                "turn step --session A",
                "turn end --session A",
                "undo -y --force",
                "redo -y",
                "snap",
            ):
                assert is_resident(project, *command.split())
            project.cli("snap", "--oops", exits=2, prefix=PATIENT)
        finally:
            server.terminate()
        modules = server.stdout.read().decode().split()
    assert "gitless_rewind._hosts.claude_code" in modules
    assert not [name for name in modules if name.startswith(("click", "gitless_rewind._cli"))]


@pytest.mark.parametrize(
    "script",
    [
        'echo text | "$@" -F /dev/stdin',
        'echo text | "$@" -F-',
        'echo text | "$@" --message-file=-',
        '"$@" -F /dev/fd/3 3<file',
        'ln -s /dev/fd/3 link; "$@" -F link 3<file',
        '"$@" -F <(echo text)',
    ],
)
def test_a_message_is_read_from_the_clients_own_streams(project, daemon, script):
    project.write("file", "text\n")
    project.cli("snap", prefix=["bash", "-c", script, "bash", *PATIENT])
    assert [row.label.strip() for row in project.ws.timeline().records] == ["text"]


def test_a_message_in_an_ordinary_file_needs_only_the_thin_client(project, daemon):
    project.write("file", "text")
    assert is_resident(project, "snap", "-F", "file")
    assert project.ws.prompt("latest") == "text"


def test_a_dash_as_a_label_does_not_wait_for_input(project, daemon):
    command = [REWIND, "snap", "-m", "-"]
    with subprocess.Popen(command, env=project.env, cwd=project.root, stdin=subprocess.PIPE) as client:
        assert client.wait(100) == 0
    assert project.ws.prompt("latest") == "-"


def test_the_debug_log_is_each_callers_own(project, daemon):
    project.set(log="../debug.log")
    assert is_resident(project, "snap")
    log = (project.tmp / "debug.log").read_text()
    assert f"[{daemon}] the resident process runs" in log
    del project.env["REWIND_LOG"]
    assert is_resident(project, "snap")
    assert (project.tmp / "debug.log").read_text() == log
    project.set(log="/dev/stderr")
    assert not is_resident(project, "snap")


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


LOSES_THE_ANSWER = """
def receive(connection, real=wire.receive):
    message = real(connection)
    if message[0] == wire.DONE:
        print("lost", file=sys.stderr)
        raise ConnectionError
    return message
wire.receive = receive
"""


def test_an_answer_that_is_lost_does_not_record_the_turn_twice(project, daemon):
    done = project.cli("snap", "--json", prefix=changed_client(PATIENCE + LOSES_THE_ANSWER))
    assert done.stderr == b"lost\n"
    assert [row.id for row in project.ws.timeline().records] == [json.loads(done.stdout)["id"]]


def test_one_that_hangs_with_the_store_locked_costs_a_recorded_failure(project, daemon):
    project.snap()
    project.write("f")
    project.set(hook_timeout=2, lock_timeout=600)
    with store_lock(project):  # held here for it, so that the moment of the signal does not matter
        client = start_until_taken(project, changed_client("client._patience = lambda: 100"), "snap")
        os.kill(daemon, signal.SIGSTOP)
        assert client.wait(100) == 1
        os.kill(daemon, signal.SIGKILL)
    assert "held this workspace" in project.json("status")["last_failure"]["message"]
    assert project.json("snap")["files"] == 1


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
    connection = connect(str(project.ledger), PATIENCE_SECONDS)
    connection.sendall(garbage)
    connection.close()
    assert is_resident(project, "snap")


def test_two_starts_at_once_leave_one(project):
    servers = [subprocess.Popen(SERVER, env=project.env) for _ in range(4)]
    try:
        wait_for(lambda: [server.poll() for server in servers].count(0) == 3, 100)
        (left,) = [server.pid for server in servers if server.poll() is None]
        wait_for(lambda: project.json("daemon", "status")["state"] == "running")
        assert project.json("daemon", "status")["pid"] == left
    finally:
        project.cli("daemon", "stop")
        for server in servers:
            server.kill()
            server.wait()


def test_it_leaves_when_idle(project):
    project.set(daemon_idle=0.1)
    subprocess.run(SERVER, env=project.env, check=True, timeout=100)
    assert {path.name for path in (project.ledger / "daemon").iterdir()} == {"lock", "process"}


def test_turning_it_off_in_the_config_counts_while_it_runs(project, daemon):
    del project.env["REWIND_DAEMON"]
    assert is_resident(project, "snap")
    (project.ledger / "config.toml").write_text("daemon = false\n")
    assert not is_resident(project, "snap")
    assert len(records(project)) == 2


def test_a_restore_whose_client_left_while_it_waited_is_not_made(project, daemon):
    with project.turn("A"):
        project.write("f")
    project.set(lock_timeout=600)
    with store_lock(project):
        client = start_until_taken(project, PATIENT, "undo", "--yes")
        client.kill()
        client.wait()
    assert is_resident(project, "snap")  # which waits its turn behind the restore
    project.cli("daemon", "stop")
    assert project.paths() == {"f"}
