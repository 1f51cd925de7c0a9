"""Who has a SQLite database open, with real connections in other processes."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from gitless_rewind._restore.databases import is_database, main_file, unit, users
from gitless_rewind._system import open_files

WRITER = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript(f"pragma journal_mode={sys.argv[2]}; create table t(x); begin; insert into t values (1)")
print(flush=True)
sys.stdin.read()
db.execute("commit")
db.close()
"""
MODES = ["delete", "wal"]


@contextmanager
def running(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield
    assert process.returncode == 0


def is_locked(path):
    script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('begin immediate')"
    return b"locked" in subprocess.run([sys.executable, "-c", script, path], capture_output=True).stderr


def test_names():
    assert main_file(b"d/app.db-wal") == main_file(b"d/app.db") == b"d/app.db"
    assert main_file(b"d/-wal") == b"d/-wal"
    assert unit(b"a-shm") == (b"a", b"a-wal", b"a-shm", b"a-journal")


@pytest.mark.parametrize("name", ["app.db", "travel-journal"])
@pytest.mark.parametrize("mode", MODES)
def test_a_database_is_in_use_until_it_is_closed(tmp_path, mode, name):
    root = bytes(tmp_path)
    with running(WRITER, tmp_path / name, mode):
        before = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
        for path in before:
            assert len(users(root, os.fsencode(path.name))) == 1
        assert {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == before
        assert is_locked(tmp_path / name)
    assert users(root, name.encode()) == []
    assert is_database((tmp_path / name).read_bytes())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX locks")
@pytest.mark.parametrize("mode", MODES)
def test_asking_keeps_the_locks_of_this_process(tmp_path, mode):
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as db:
        db.executescript(f"pragma journal_mode={mode}; create table t(x); begin; insert into t values (1)")
        for path in unit(b"db"):
            assert users(bytes(tmp_path), path) == []
        assert is_locked(tmp_path / "db")


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be removed")
def test_a_removed_database_whose_log_is_open_is_in_use(tmp_path):
    with running(WRITER, tmp_path / "db", "wal"):
        (tmp_path / "db").unlink()
        assert users(bytes(tmp_path), b"db")


def test_an_open_file_that_is_no_database_has_no_users(tmp_path):
    path = tmp_path / "notes"
    path.write_text("text")
    with running("import sys; f = open(sys.argv[1]); print(flush=True); sys.stdin.read()", path):
        assert len(open_files.programs_using([str(path)])) == 1
        assert users(bytes(tmp_path), b"notes") == []
    assert open_files.programs_using([str(path), str(tmp_path / "missing")]) == []


@pytest.mark.skipif(not shutil.which("lsof"), reason="needs lsof")
def test_lsof_names_the_same_program(tmp_path):
    paths = [str(tmp_path / "db")]
    with running(WRITER, paths[0], "wal"):
        names = open_files._ask_lsof(paths)
        assert names and names == open_files.programs_using(paths)
    with open(paths[0], "rb"):
        assert open_files._ask_lsof(paths) == []
