"""`log` and `undelete`: starting from a file, where the turn is not known."""

import contextlib
import os
import random
import sqlite3

import pytest
from support import notes

from gitless_rewind import InvalidInputError, NotFoundError, Restore
from gitless_rewind._log.log import Log
from gitless_rewind._queries import reserve_index
from gitless_rewind._queries.page_index import PageIndex


@contextlib.contextmanager
def tool(project, command, session="A"):
    project.ws.step(session, tool="Bash", command=command)
    yield
    project.ws.step(session, tool="Bash", after=True)


def deletes(project, *names, session="A"):
    with project.turn(session, "tidy up", steps=True), tool(project, f"rm -r {' '.join(names)}", session):
        for name in names:
            project.remove(name)


def undelete(project, *paths):
    return project.restore(None, *paths, action="undelete")


def story(project, path):
    return [(row.action, row.origin, row.by, row.prompt, row.commands) for row in project.ws.log(path)]


def listed(project):
    return {os.fsdecode(row.path): row.reason for row in project.ws.deleted()}


def test_a_log_names_who_made_each_change(project):
    with project.turn("A", "write it", steps=True), tool(project, "echo 1 > f"):
        project.write("f", "1\n")
    project.write("f", "mine\n")
    with project.turn("B"), project.turn("C"):
        project.write("f", "theirs\n")
    deletes(project, "f")
    assert story(project, "f") == [
        ("delete", "agent", ("A",), "tidy up", ("rm -r f",)),
        ("modify", "uncertain", ("B", "C"), None, ()),
        ("modify", "no-agent", (), None, ()),
        ("create", "agent", ("A",), "write it", ("echo 1 > f",)),
    ]
    assert b"".join(project.ws.read(project.ws.log("f")[0].before, "f")) == b"theirs\n"
    assert "$ rm -r f" in project.out("log", "f")
    assert [row["action"] for row in project.json("log", "f", "-n", "1")["changes"]] == ["delete"]


def test_a_log_has_restores_and_what_is_not_recorded_yet(project):
    project.write("d/f", "old")
    project.write("same")
    with project.turn():
        project.write("d/f", "new")
    project.undo()
    assert [row.origin for row in project.ws.log("d")] == ["restore", "agent"]
    project.redo()
    project.write("d/f", "newest")
    assert [(row.origin, bool(row.time)) for row in project.ws.log("d")] == [
        ("no-agent", False),
        ("agent", True),
    ]
    assert project.out("log", "same") == "No change of same is recorded.\n"
    assert project.json("log", "never", exits=1)["error"]["code"] == "path-never-seen"


def test_an_ignored_file_is_logged_without_its_contents_and_comes_back(project):
    project.write(".gitignore", ".env\nlocal/\n")
    project.write("local/deep/notes", "kept apart")
    project.write(".env", "KEY=first", mode=0o600)
    with project.turn("A", "new key"):
        project.write(".env", "KEY=second")
    before = project.state()
    deletes(project, ".env", "local")
    assert [(row.action, row.prompt, row.in_reserve) for row in project.ws.log(".env")] == [
        ("delete", "tidy up", True),
        ("modify", "new key", True),
    ]
    assert "KEY" not in project.out("log", ".env") + project.out("log", ".env", "--json")
    assert listed(project) == {".env": None, "local/deep/notes": None}
    after = project.state()
    undelete(project, ".env", "local/deep/notes")
    assert project.state() == before
    assert project.names() == {".gitignore"}
    project.redo()
    assert project.state() == after


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(n, marks=pytest.mark.full) for n in range(2, 10))])
def test_skipping_pages_changes_no_answer(project, monkeypatch, seed):
    chance, ws = random.Random(seed), project.ws
    names = [f"d{number % 3}/f{number}" for number in range(12)]
    project.write(".gitignore", "f1*\nf2\nf3\n")
    for number in range(170):
        if seed % 2 and number in (50, 100):  # a gap in the reserve
            project.set(reserve_bytes=0 if number == 50 else 10**9)
            ws = project.ws
        session, name = chance.choice("AAAAAAB"), chance.choice(names)
        if number < 2 or chance.random() < 0.05:
            ws.begin_turn("AB"[number % 2], f"prompt {number}", steps=chance.random() < 0.8)
        else:
            ws.step(session, call=chance.choice("12"), command=f"run {number}", after=chance.random() < 0.6)
        if chance.random() < 0.15:
            is_deleted = (project.root / name).exists() and chance.random() < 0.5
            project.remove(name) if is_deleted else project.write(name, str(number))

    def answers():
        logs = {}
        for name in [*names, "d1"]:
            with contextlib.suppress(NotFoundError):
                logs[name] = project.ws.log(name)
        return logs, project.ws.deleted()

    first, from_cache = answers(), answers()
    assert (project.store / "rewind/page-index").exists() and first[0]
    for method in ("changing", "deleting", "around"):
        monkeypatch.setattr(PageIndex, method, lambda *_: set(range(100)))
    monkeypatch.setattr(reserve_index, "has_any", lambda *_: True)
    assert first == from_cache == answers()
    assert any(row.in_reserve for rows in first[0].values() for row in rows)


def test_an_old_turn_and_a_rare_file_read_few_pages(project, monkeypatch):
    project.write(".gitignore", ".env\n")
    for number in range(150):
        with project.turn("A", f"prompt {number}"):
            for name in ("f", ".env") if number == 2 else ():
                project.write(name)
    project.ws.log("f")
    opened, page = set(), Log.page
    monkeypatch.setattr(Log, "page", lambda log, number: opened.add(number) or page(log, number))
    assert [row.turn for name in ("f", ".env") for row in project.ws.log(name)] == [3, 3]
    assert [change.path for change in project.ws.changes("3", ["f", ".env"]).files] == [b".env", b"f"]
    assert opened.isdisjoint({3, 4, 6})


def test_the_index_outlives_no_purge_gc_or_damage(project):
    ws = project.ws
    for number in range(40):
        ws.begin_turn("A", f"prompt {number}")
        project.write("secret-name" if number % 2 else "f", str(number))
        ws.end_turn("A")
    index = project.store / "rewind/page-index"
    whole = project.ws.log("f")
    assert len(whole) == 20 and b"secret" not in index.read_bytes()
    index.write_bytes(index.read_bytes()[:-9] + bytes(9))
    assert project.ws.log("f") == whole
    project.remove("secret-name")
    old_index = index.read_bytes()
    project.ws.purge(["secret-name"])
    assert not index.exists()
    index.write_bytes(old_index)
    assert "secret" not in project.out("log", ".") + project.out("undelete")
    project.ws.gc(keep=10)
    assert project.ws.log("f")[:4] == whole[:4]
    assert len(project.ws.log("f")) < 10


def test_a_deleted_file_comes_back_and_later_work_stays(project):
    project.write("tools/run", "work\n", mode=0o750)
    (project.root / "tools/link").symlink_to("run")
    (project.root / "tools/empty").mkdir()
    (project.root / "tools").chmod(0o700)
    before = project.state()
    deletes(project, "tools")
    with project.turn():
        project.write("app.py")
    after = project.state()
    assert set(listed(project)) == {"tools/run", "tools/link", "tools/empty/"}
    assert "$ rm -r tools\n    tools/empty/\n" in project.out("undelete")
    assert "create  tools/run" in project.out("undelete", "tools", "--dry-run")
    assert "Add --yes" in project.error("undelete", "tools")
    assert project.state() == after
    assert "`rewind redo` reverses it" in project.out("undelete", "tools", "--yes")
    assert (project.state(), listed(project)) == (before | after, {})
    project.redo()
    assert project.state() == after
    assert project.ws.deleted()[0].deletion.prompt == "tidy up"
    assert not project.ws.fsck().problems


def test_a_listed_path_can_be_pasted_in_a_sub_folder(project):
    for name in ("top", "d/stays", "d/sub/f"):
        project.write(name)
    before, folder = project.state(), project.root / "d"
    deletes(project, "top", "d/sub")
    paths = project.out("undelete", cwd=folder).splitlines()[2:-1]
    assert paths == ["    sub/f", "    ../top"]
    project.out("undelete", *map(str.strip, paths), "--yes", cwd=folder)
    assert project.state() == before


def test_redo_keeps_what_was_written_after_an_undelete(project):
    project.write(".gitignore", ".env\n")
    for name in (".env", "f"):
        project.write(name, "old")
    deletes(project, ".env", "f")
    undelete(project, ".env", "f")
    for name in (".env", "f"):
        project.write(name, "mine")
    project.cli("redo", "--yes", exits=4)
    project.cli("redo", "--yes", "--skip-conflicts")
    assert project.read(".env") == project.read("f") == "mine"


def test_an_undelete_is_the_users_change_and_moves_no_undo(project):
    project.write("f", "mine\n")
    project.write("gone")
    project.snap()
    project.remove("gone")
    with project.turn(steps=True):
        with tool(project, "edit"):
            project.write("f", "the agent's\n")
        with tool(project, "rm f"):
            project.remove("f")
    undelete(project, "f", "gone")
    assert project.read("f") == "the agent's\n"
    plan = project.undo()
    assert (project.read("f"), notes(plan.left)) == ("mine\n", {"gone": "added"})


def test_a_folder_comes_back_as_it_last_was(project):
    for name in ("d/long-gone", "d/a", "d/b"):
        project.write(name)
    deletes(project, "d/long-gone")
    with project.turn(steps=True):
        for name in ("d/a", "d"):
            with tool(project, f"rm -r {name}"):
                project.remove(name)
    assert [warning.code for warning in undelete(project, "d").warnings] == ["deleted-earlier"]
    assert project.paths() == {"d", "d/a", "d/b"}
    undelete(project, "d")
    assert "d/long-gone" in project.paths()


@pytest.mark.parametrize("is_ignored", [False, True])
def test_nothing_is_overwritten(project, is_ignored):
    project.write(".gitignore", "f\n" if is_ignored else "")
    for name in ("f", "file/f", "link/f", "free/f"):
        project.write(name, "old")
    deletes(project, "f", "file", "link", "free")
    project.write("f", "new")
    project.write("file", "new")
    (project.root / "link").symlink_to(project.home)
    before = project.state()
    for path, code in {"f": "not-deleted", "file/f": "cannot-undelete", "x": "no-deletion-recorded"}.items():
        with pytest.raises(NotFoundError) as caught:
            undelete(project, path)
        assert caught.value.code == code
    plan = undelete(project, ".")
    assert (notes(plan.unrestorable), plan.complete) == ({"file/f": "blocked", "link/f": "blocked"}, False)
    assert project.paths() - set(before) == {"free", "free/f"}
    assert before.items() <= project.state().items() and not list(project.home.iterdir())


def test_a_file_that_is_ignored_by_now_comes_back(project):
    project.write("d/f", "old")
    project.write("d/g")
    deletes(project, "d/f")
    project.write(".gitignore", "d/\n")
    project.snap()
    undelete(project, "d/f")
    assert project.read("d/f") == "old"
    project.redo()
    assert project.paths() == {".gitignore", "d", "d/g"}


def test_what_has_no_copy_is_said(project):
    project.set(max_file_bytes=100, reserve_bytes=0)
    project.write("big", "x" * 200)
    project.write("grew", "small")
    project.snap()
    project.write("grew", "x" * 200)
    deletes(project, "big", "grew")
    assert listed(project) == {"big": "too-large", "grew": "too-large"}
    assert "larger than max_file_bytes" in project.error("undelete", "big", "--yes")
    plan = undelete(project, "grew")
    assert ([note.code for note in plan.warnings], plan.complete) == (["earlier-copy"], False)
    assert project.read("grew") == "small"


def test_what_tools_make_is_explained_when_it_is_named(project):
    project.write(".gitignore", "node_modules\n*.log\n*.pyc\n")
    for name in ("node_modules/x", "run.log", "a.pyc"):
        project.write(name)
    deletes(project, "node_modules", "run.log", "a.pyc")
    assert listed(project) == {"run.log": "made-by-tools"}
    assert "installed packages" in project.error("undelete", "node_modules", "--yes")


def test_a_databases_log_comes_back_only_with_it(project):
    with contextlib.closing(sqlite3.connect(project.root / "db")) as database:
        database.execute("create table t (x)")
    project.write("db-journal", "stale")
    deletes(project, "db-journal")
    assert "only with that version" in project.error("undelete", "db-journal", "--yes")
    project.write("db-wal", "current")
    deletes(project, "db", "db-wal")
    undelete(project, "db")
    assert project.paths() == {"db", "db-wal"}


def test_files_of_a_deleted_workspace_come_back(project):
    project.write("d/f")
    project.snap()
    project.remove("d")
    project.root.rmdir()
    undelete(project, "d")
    assert project.paths() == {"d", "d/f"}


def test_an_undelete_takes_paths_and_no_force(project):
    assert "Name what to bring back" in project.error("undelete", "--yes", exits=2)
    assert project.json("undelete") == {"deleted": []}
    for request in (Restore(action="undelete"), Restore(action="undelete", paths=(b"f",), force=True)):
        with pytest.raises(InvalidInputError):
            project.ws.preview(request)
