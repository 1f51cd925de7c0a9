"""History that moves: workspaces, adopt and push."""

import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import pytest
from support import FIXTURES, Project, notes, wait_for

from gitless_rewind import ConflictError, RefusedError, Settings, list_stores, remove_orphan
from gitless_rewind._recording.missed import note_missed
from gitless_rewind._sessions.events import Begin
from gitless_rewind._store.store import Store
from gitless_rewind._system.lock import exclusive


@pytest.fixture
def other(project):
    """The same person on another machine."""
    made = Project(project.tmp, "elsewhere")
    made.set(ledger=project.tmp / "other-ledger")
    yield made
    made.close()


@pytest.fixture
def serve(project):
    """Makes a bare repository, and gives its address on a real `git daemon`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    program = project.git("--exec-path").decode().strip() + "/git-daemon"
    flags = ["--listen=127.0.0.1", f"--port={port}", "--export-all", "--enable=receive-pack", "--reuseaddr"]
    daemon = subprocess.Popen(
        [program, *flags, f"--base-path={project.tmp}"], env=project.env, stderr=subprocess.DEVNULL
    )

    def is_up():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    def make(object_format="sha1"):
        project.git("init", "-q", "--bare", f"--object-format={object_format}", project.tmp / "remote.git")
        return f"git://127.0.0.1:{port}/remote.git"

    try:
        wait_for(is_up)
        yield make
    finally:
        daemon.terminate()
        daemon.wait()


def add(project, session, name):
    with project.turn(session, f"add {name}") as checkpoint:
        project.write(name, name)
    return checkpoint


def turns(project):
    return [row.label for row in project.ws.timeline(project=True).records if row.kind == "turn" and row.tree]


def test_a_sha256_history_is_pushed_by_git_and_adopted(project, other, serve):
    project.set(object_format="sha256")
    url, checkpoint = serve("sha256"), add(project, "A", "one")
    project.cli(*project.error("push", url).partition("git: rewind ")[2].replace("URL", url).split())
    other.cli("adopt", url)
    adopted = other.ws.checkpoint(checkpoint.id)
    # Its commit is written anew, to say that the reserve did not come along.
    assert replace(adopted, commit=checkpoint.commit) == checkpoint


def test_a_pushed_history_is_adopted_and_undone_elsewhere(project, other, serve):
    url = serve()
    for name in ("one", "two", "three"):
        add(project, "A", name)
        project.cli("push", url)
    project.ws.gc(keep=2)
    project.cli("push", url)
    project.cli("push", url)
    project.git("fsck", "--strict", cwd=project.tmp / "remote.git")
    shutil.copytree(project.root, other.root, dirs_exist_ok=True)
    assert other.json("adopt", url)["checkpoints"] == 4
    other.cli("undo", "--yes")
    assert other.paths() == {"one", "two"}
    other.stored("fsck", "--strict")


def test_two_machines_never_overwrite_each_other_even_from_a_copied_store(project, other, serve):
    url = serve()
    add(project, "A", "shared")
    project.ws.push(url)
    shutil.copytree(project.store, other.store)
    add(other, "A", "there")
    other.ws.push(url)
    add(project, "A", "here")
    project.ws.push(url)
    for side in (project, other):
        side.ws.adopt(url)
        assert turns(side) == ["add shared", "add there", "add here"]
        assert side.ws.fsck().problems == ()
    assert project.ws.adopt(url).checkpoints == 0
    assert notes(project.undo().changes) == {"here": "delete"}


def test_adopting_does_not_bring_back_what_was_purged(project, serve):
    url = serve()
    project.write("token", "marker-7f3a")
    add(project, "A", "one")
    add(project, "A", "two")
    project.ws.push(url)
    project.ws.gc(keep=1)
    project.ws.purge(["token"])
    assert project.ws.adopt(url).checkpoints == 2
    assert b"marker-7f3a" not in project.stored("cat-file", "--batch-all-objects", "--batch")


def test_a_moved_folder_joins_its_old_history_to_its_new_one(project):
    add(project, "A", "one")
    old = project.root
    project.root = old.rename(project.tmp / "renamed")
    add(project, "A", "two")
    assert [row["orphan"] for row in project.json("workspaces")["workspaces"]].count(True) == 1
    project.cli("adopt", old)
    assert [row["workspace"] for row in project.json("workspaces")["workspaces"]] == [str(project.root)]
    project.restore("1")
    assert project.paths() == set()


def test_a_copied_folder_leaves_the_originals_history(project):
    add(project, "A", "one")
    copy = Project(project.tmp, "copy")
    copy.ws.adopt(project.root)
    assert turns(copy) == turns(project) == ["add one"]


def test_only_orphans_are_removed_and_only_when_asked(project):
    gone = Project(project.tmp, "gone")
    for one in (project, gone):
        one.snap()
    gone.root.rmdir()
    assert "(gone)" in project.out("workspaces")
    assert "--yes" in project.error("workspaces", "--remove-orphans")
    project.cli("workspaces", "--remove-orphans", "--yes")
    assert (project.store.exists(), gone.store.exists()) == (True, False)


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ("foreign", "no rewind history"),
        ("newer", "format 2"),
        ("..", r"'\.\.'"),
        (".git", "'.git'"),
        ("lost", "missing"),
    ],
)
def test_a_bad_history_is_refused_and_nothing_changes(project, other, flaw, cause):
    other.write("f")
    checkpoint, source = other.snap(), other.store
    if flaw == "foreign":
        other.git("init", "-q")
        source = other.root
    elif flaw == "newer":
        other.pretend_newer_format()
    elif flaw == "lost":
        other.object_file(f"{checkpoint.tree}:f").unlink()
    else:
        other.plant(checkpoint, flaw)
    project.snap()
    before = project.state(project.ledger / "stores")
    with pytest.raises(RefusedError, match=cause):
        project.ws.adopt(source.as_uri())
    assert project.state(project.ledger / "stores") == before


def test_a_remote_that_is_not_there_is_explained(project, serve):
    project.snap()
    url = serve().replace("remote.git", "missing.git")
    for command in ("push", "adopt"):
        assert "git ls-remote" in project.error(command, url)


def test_a_format_1_ledger_opens_and_restores(project):
    shutil.unpack_archive(FIXTURES / "ledger-format-1.tar.gz", project.tmp / "unpacked")
    shutil.copytree(project.tmp / "unpacked/store.git", project.store)
    timeline = project.ws.timeline(project=True)
    assert [(row.kind, row.from_, row.to) for row in timeline.markers] == [
        ("fork", "first", "second"),
        ("fork", "second", "third"),
    ]
    assert project.ws.fsck().problems == ()
    rescue = next(row for row in timeline.records if row.kind == "rescue")
    project.restore(rescue)
    assert project.state() == {
        "empty": ("0o40755", None),
        "key": ("0o100600", b"private\n"),
        "link": ("0o120777", "key"),
        **{name: ("0o100644", name.encode()) for name in ("one", "two", "three")},
    }
    assert project.ws.prompt("3", session="third") == "add five"
    assert [row.path for row in project.ws.diff("3", "latest", session="third").files] == [b"five"]


@pytest.fixture
def remote(project):
    project.git("init", "-q", "--bare", project.tmp / "remote.git")
    return project.tmp / "remote.git"


def test_a_purge_from_elsewhere_erases_nothing_here_and_stays_lifted(project, other, remote):
    project.write("cfg", "old")
    project.snap()
    project.ws.purge(["cfg"])
    project.ws.push(remote)
    project.ws.lift_purge(["cfg"])
    project.write("cfg", "new")
    checkpoint = project.snap()
    project.ws.adopt(remote)
    assert b"".join(project.ws.read(checkpoint.id, "cfg")) == b"new"
    assert project.json("status")["purged"] == []
    other.ws.adopt(remote)
    assert other.json("status")["purged"] == ["cfg"]


def test_a_moved_folder_keeps_its_purges_and_what_was_saved_since(project, remote):
    project.write("cfg")
    project.ws.purge(["cfg"])
    project.snap()
    old = move(project)
    checkpoint = project.snap()
    project.ws.adopt(old)
    project.ws.push(remote)
    project.ws.adopt(remote)
    assert project.names(project.ws.checkpoint(checkpoint.id)) == {"cfg"}
    assert project.names() == set()


def test_the_refs_that_a_killed_adopt_leaves_do_not_make_the_ledger_stale(project, remote, monkeypatch):
    for name in ("one", "two", "three"):
        add(project, "A", name)
    project.ws.gc(keep=1)
    project.ws.push(remote)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("gitless_rewind._store.refs.Refs.replace_all", lambda *_: sys.exit())
        project.ws.adopt(remote)
    project.snap()
    assert project.ws.fsck().problems == ()


@pytest.mark.parametrize("ends", [True, False])
def test_an_open_turn_is_not_credited_with_what_differs_from_an_adopted_state(project, other, remote, ends):
    project.write("mine")
    project.ws.begin_turn("A")
    add(other, "B", "theirs")
    other.ws.push(remote)
    project.ws.adopt(remote)
    if ends:
        project.ws.end_turn("A")
    with suppress(ConflictError):
        project.undo("A")
    assert project.paths() == {"mine"}
    project.snap()
    add(project, "A", "later")
    assert notes(project.undo("A").changes) == {"later": "delete"}


def move(project):
    old = project.root
    project.root = old.rename(project.tmp / "renamed")
    return old


def test_a_moved_folder_keeps_the_users_tags_and_its_quarantine(project):
    project.snap()
    blob = project.stored("hash-object", "-w", "--stdin", stdin=b"mine").decode().strip()
    for name in ("kept", "both"):
        project.stored("tag", "-a", "-m", name, name, blob)
    project.write(project.store / "quarantine/once/file")
    old = move(project)
    project.stored("tag", "both", project.snap().commit)
    project.ws.adopt(old)
    project.ws.gc()
    assert project.stored("cat-file", "blob", "kept") == b"mine"
    assert len(project.stored("tag").split()) == 3
    assert (project.store / "quarantine/once/file").exists()
    project.stored("fsck", "--strict")


@pytest.mark.parametrize("pushes_again", [False, True])
def test_a_moved_folder_remembers_where_it_pushed(project, remote, pushes_again):
    project.write("token")
    project.snap()
    project.ws.push(remote)
    old = move(project)
    if pushes_again:
        project.snap()
        project.ws.push(remote)
    project.ws.adopt(old)
    assert str(remote) in project.out("purge", "token", "--yes")
    project.ws.push(remote)
    assert b" token" not in project.git("rev-list", "--all", "--objects", cwd=remote)


def test_purge_names_the_place_that_a_history_was_adopted_from(project, other, serve):
    url = serve()
    add(other, "A", "token")
    other.ws.push(url)
    project.ws.adopt(url)
    assert url in project.out("purge", "token", "--yes")


@pytest.mark.parametrize("command", ["gc", "purge f --yes"])
def test_what_a_killed_adopt_left_is_swept_and_a_running_one_is_spared(project, command):
    project.snap()
    stores = project.store.parent
    for name in (project.store.name + ".adopting", "dead.git.adopting", "busy.git.adopting", "1.removed"):
        project.write(stores / name / "pack/secret")
    with exclusive(str(project.ledger / "locks/busy.upkeep"), 0):
        project.cli(*command.split())
    assert {path.name for path in stores.iterdir()} == {project.store.name, "busy.git.adopting"}


def test_a_link_left_at_the_old_path_does_not_hide_its_history(project):
    add(project, "A", "one")
    move(project).symlink_to("renamed")
    project.cli("adopt", "../project/")
    assert turns(project) == ["add one"]
    assert len(project.json("workspaces")["workspaces"]) == 1
    assert "own history" in project.error("adopt", "../project")


def test_push_never_writes_to_the_users_own_git(project):
    project.git("init", "-q")
    project.git("commit", "-q", "--allow-empty", "-m", "first")
    project.git("worktree", "add", "-q", project.tmp / "linked")
    (project.tmp / "alias").symlink_to(project.root)
    inner = Project(project.tmp, "project/inner")
    before = project.state(project.root / ".git")
    for one in (project, inner):
        one.snap()
        for target in (
            one.root,
            project.root.as_uri(),
            project.root / ".git",
            *map(project.tmp.joinpath, ("linked", "alias")),
        ):
            with pytest.raises(RefusedError, match="never writes"):
                one.ws.push(target)
    assert "never writes" in project.error("push", ".")
    assert project.state(project.root / ".git") == before
    inner.close()


def whole_history(project):
    """Each checkpoint with its files, less one that a test may purge."""
    timeline = project.ws.timeline(project=True)
    rows = []
    for row in timeline.records:
        listing = project.stored("ls-tree", "-r", row.tree).splitlines()
        files = [line for line in listing if not line.endswith(b"\tkey")]
        rows.append((row.id, row.kind, row.session, row.turn, row.label, files))
    return rows, [(row.kind, row.from_, row.to) for row in timeline.markers]


@pytest.mark.parametrize("upkeep", ["gc", "purge", "repair", "adopt"])
def test_a_format_1_store_comes_out_of_upkeep_whole(project, upkeep):
    shutil.unpack_archive(FIXTURES / "ledger-format-1.tar.gz", project.tmp / "unpacked")
    shutil.copytree(project.tmp / "unpacked/store.git", project.store)
    project.set(keep_days=0)
    before = whole_history(project)
    if upkeep == "gc":
        project.ws.gc()
    elif upkeep == "purge":
        assert project.ws.purge(["key"]).checkpoints
    elif upkeep == "repair":
        shutil.rmtree(project.store / "refs")
        (project.store / "packed-refs").unlink()
        assert project.ws.fsck(repair=True).lost == ()
    else:
        shutil.rmtree(project.store)
        project.ws.adopt(project.tmp / "unpacked/store.git")
    assert whole_history(project) == before
    assert project.ws.fsck().problems == ()
    project.stored("fsck", "--strict")


def miss_a_turn(project):
    with project.turn("A"):
        project.write("good")
    store = Store(Settings.load(project.env), str(project.root))
    note_missed(store, Begin(session="A", prompt="missed"), "disk-full", "token")
    project.write("junk")


def notice_codes(project):
    return [notice.code for notice in project.ws.status().notices]


def test_adopt_keeps_what_is_known_of_missed_events(project, other):
    other.snap()
    miss_a_turn(project)
    project.snap()  # takes the note into the log
    project.ws.adopt(other.store)
    assert notice_codes(project) == ["turn-not-recorded"]


def test_notes_of_missed_events_follow_a_moved_folder(project):
    miss_a_turn(project)
    project.close()
    old, project.root = project.root, project.root.rename(project.tmp / "moved")
    project.ws.adopt(old)
    assert notice_codes(project) == ["turn-not-recorded"]
    project.snap()
    assert not list((project.ledger / "missed").iterdir())


def test_notes_of_missed_events_go_with_a_removed_store(project):
    miss_a_turn(project)
    project.close()
    shutil.rmtree(project.root)
    settings = Settings.load(project.env)
    remove_orphan(list_stores(settings)[0], settings)
    assert not list((project.ledger / "missed").iterdir())
