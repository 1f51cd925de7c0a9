"""What only Windows does: files in use, names and links that it refuses, long paths, `.cmd` files and pipes."""

import errno
import json
import os
import sys
from contextlib import closing, contextmanager

import pytest
from support import PATIENCE_SECONDS, notes, wait_for

from gitless_rewind import ConflictError, Settings, StorageError, Workspace
from gitless_rewind._daemon import client, control, wire
from gitless_rewind._system import files

pytestmark = pytest.mark.needs("Windows")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(files, "_SECONDS_FOR_OTHER_READERS", 0)


@contextmanager
def held_exclusively(path):
    import _winapi

    handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)


@pytest.mark.parametrize("name", ["m", "new"])
def test_a_file_in_use_stops_the_restore_with_that_cause_and_nothing_changes(project, impatient, name):
    for old in "amz":
        project.write(old, "old")
    before, checkpoint = project.state(), project.snap()
    for new in ("a", "m", "new", "z"):
        project.write(new, "new", 0o444)
    wrecked = project.state()
    with open(project.root / name), pytest.raises(StorageError) as raised:
        project.restore(checkpoint)
    assert (raised.value.code, raised.value.params["path"]) == ("file-in-use", name.encode())
    assert project.state() == wrecked
    project.restore(checkpoint)
    assert project.state() == before


def test_a_file_that_no_one_else_may_read_is_a_conflict_with_that_cause(project):
    project.write("f", "old")
    checkpoint = project.snap()
    with held_exclusively(project.write("f", "new")), pytest.raises(ConflictError) as raised:
        project.restore(checkpoint)
    assert notes(raised.value.plan.conflicts) == {"f": "file-in-use"}


def test_a_writer_waits_for_a_reader_of_the_ref(project, monkeypatch):
    project.snap()
    pause = files.time.sleep
    with open(project.store / "refs/rewind/ledger") as reader:
        monkeypatch.setattr(files.time, "sleep", lambda seconds: (reader.close(), pause(seconds)))
        project.write("f")
        project.snap()
        assert reader.closed
    assert len(project.ws.timeline().records) == 2


def test_a_purge_deletes_the_packs_that_a_reader_has_open(project):

    project.write("secret", "hunter2")
    project.snap()
    project.remove("secret")
    packs = set(project.store.glob("objects/pack/*"))
    with Workspace(project.root, Settings.load(project.env)) as reader:
        reader.timeline()
        project.ws.purge(["secret"])
    assert packs.isdisjoint(project.store.glob("objects/pack/*"))


def test_paths_of_any_length_are_recorded_and_restored(project, monkeypatch):
    """Wine, and a Windows with long paths turned on, have no limit. So one is put into the system calls."""

    def limited(call):
        def checked(*args, **options):
            for path in (os.fsdecode(one) for one in args if isinstance(one, str | bytes)):
                if len(path) >= 248 and not path.startswith("\\\\?\\"):
                    raise FileNotFoundError(errno.ENOENT, "too long", path)
            return call(*args, **options)

        return checked

    deep = "/".join(["folder" * 15] * 3)
    project.write(".gitignore", ".env\n")
    long_root = type(project.root)("\\\\?\\" + str(project.root))
    (long_root / deep).mkdir(parents=True)
    for name in ("code", ".env"):
        (long_root / deep / name).write_text(name)
    before = project.state(long_root)
    for name in (
        "stat",
        "lstat",
        "open",
        "scandir",
        "listdir",
        "mkdir",
        "replace",
        "unlink",
        "rmdir",
        "chmod",
    ):
        monkeypatch.setattr(os, name, limited(getattr(os, name)))
    with project.turn():
        for name in ("code", ".env"):
            (long_root / deep / name).unlink()
        (long_root / deep).rmdir()
    project.undo()
    assert project.state(long_root) == before


def test_a_restored_folder_inherits_its_access_rules(project, monkeypatch):
    """Python gives a folder that is made with mode 0o700 an ACL for its owner alone."""
    project.write("folder/f")
    checkpoint = project.snap()
    project.remove("folder")
    modes, make = {}, os.mkdir

    def noted(path, mode=0o777, **options):
        modes[os.path.basename(os.fsdecode(path))] = mode
        make(path, mode, **options)

    monkeypatch.setattr(os, "mkdir", noted)
    project.restore(checkpoint)
    assert modes["folder"] == 0o777


def test_a_name_that_windows_does_not_allow_is_listed_and_the_rest_is_restored(project):
    project.write("f", "old")
    checkpoint = project.snap()
    project.plant(checkpoint, "what?")
    project.write("f", "new")
    plan = project.restore(checkpoint)
    assert (notes(plan.unrestorable), plan.complete) == ({"what?": "unfit-name"}, False)
    assert (project.paths(), project.read("f")) == ({"f"}, "old")


def test_a_cmd_file_is_found_and_gets_its_words_as_they_are(project):
    tools = project.tmp / "my tools"
    tools.mkdir()
    (tools / "agent").write_text("#!/bin/sh\n")  # npm puts one beside each .cmd file
    (tools / "agent.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    (tools / "agent.cmd").write_text(f'@"{sys.executable}" "%~dp0agent.py" %*\n')
    project.env["PATH"] += os.pathsep + str(tools)
    words = ["plain", "two words", "a&echo>made", 'say "hi"', "C:\\a b\\", ""]
    assert json.loads(project.out("run", "--", "agent", *words)) == words
    assert not project.paths()


def hook(project, event, **fields):
    payload = {"hook_event_name": event, "session_id": "S", "cwd": str(project.root), **fields}
    project.cli("hook", "claude-code", stdin=json.dumps(payload).encode())


def test_a_hook_starts_the_resident_process_and_gc_and_the_pipe_serves_the_rest(project):
    from gitless_rewind._system import windows_users

    project.set(daemon=1, auto_gc=1, log=project.tmp / "log")
    ledger = str(project.ledger)
    try:
        hook(project, "UserPromptSubmit", prompt="a prompt", prompt_id="1")
        wait_for(lambda: control.describe(ledger)["state"] == "running")
        wait_for(lambda: list(project.store.glob("rewind/*gc*")))
        with closing(client.connect(ledger, PATIENCE_SECONDS)) as connection:
            assert windows_users.owner_of(connection.handle) == windows_users.own_user()
            assert access_rules(connection.handle).count("(A;") == 1
            connection.sendall(b"garbage!" * 20)
        call = {"prompt_id": "1", "tool_name": "Bash", "tool_use_id": "t", "tool_input": {"command": "make"}}
        hook(project, "PreToolUse", **call)
        project.write("made")
        hook(project, "PostToolUse", **call)
        hook(project, "Stop", prompt_id="1", filler="x" * 2**20)
        project.cli("undo", "--yes")
        assert not project.paths()
        assert "the resident process runs a" in (project.tmp / "log").read_text()
    finally:
        control.stop(ledger)
    assert control.describe(ledger)["state"] == "stopped"


def access_rules(handle):
    import ctypes

    security, kernel_object, rules = ctypes.windll.advapi32, 6, 4
    descriptor, text = ctypes.c_void_p(), ctypes.c_wchar_p()
    nothing = [None] * 4
    assert not security.GetSecurityInfo(
        ctypes.c_void_p(handle), kernel_object, rules, *nothing, ctypes.byref(descriptor)
    )
    as_text = security.ConvertSecurityDescriptorToStringSecurityDescriptorW
    assert as_text(descriptor, 1, rules, ctypes.byref(text), None)
    return text.value


def test_a_client_tells_nothing_to_a_pipe_of_another_user(project, monkeypatch):
    from gitless_rewind._system import local_socket, windows_users

    os.makedirs(wire.folder(str(project.ledger)))
    with closing(local_socket.Listener(wire.socket_path(str(project.ledger)))) as listener:
        monkeypatch.setattr(windows_users, "own_user", lambda: "S-1-5-21-1-2-3-4")
        with pytest.raises(ConnectionError, match="another user"):
            client.connect(str(project.ledger), PATIENCE_SECONDS)
        with closing(listener.accept(PATIENCE_SECONDS)) as connection:
            assert local_socket.has_hung_up(connection)
