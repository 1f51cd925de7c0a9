"""The watcher must give what a full scan gives."""

import errno
import mmap
import os
import random
import sys
import time
from pathlib import Path

import pytest
import random_trees

from gitless_rewind import Listener, Settings, Workspace
from gitless_rewind._service.lending import Residents

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a watcher")


class Watched:
    def __init__(self, project):
        self.project, self.residents, self.scans = project, Residents(), 0

    @property
    def scanner(self):
        return self.residents.all()[0].scanner

    def check(self):
        """Both the tree, and the notes on modes, empty folders and what is left out."""
        project = self.project
        with self.residents.lent(str(project.root), Settings.load(project.env), Listener()) as workspace:
            workspace.snap()
            watched = workspace._engine.read(lambda view: view.log.newest().state)
        with Workspace(
            project.root, Settings.load(project.env | {"REWIND_LEDGER": str(project.tmp / "unused")})
        ) as fresh:
            assert watched == fresh._engine.read(lambda view: view.look().state)


@pytest.fixture
def watched(project):
    (project.tmp / "unused").mkdir()
    made = Watched(project)
    yield made
    made.residents.close()


def overflow_the_queue(project):
    files = [project.write(f"noise-{number}") for number in range(2)]
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 10):
        os.utime(files[number % 2])


@pytest.mark.parametrize("seed", range(8))
def test_random_changes_give_the_same_tree_as_a_full_scan(project, watched, seed):
    chance, names = random.Random(seed), ["a", "b", "c", "d.log", "build"]
    outside = project.tmp / "outside"
    project.git("init", "-q")
    for number in range(60):
        random_trees.change(project.root, chance, chance.randint(1, 12), names)
        folders, roll = random_trees.folders_of(project.root), chance.random()
        if roll < 0.2:
            rules = chance.sample(["*.log", "build/", "!d.log", "/a", "b/c", "!b"], 2)
            ignore_file = chance.choice([".gitignore", ".rewindignore", project.root / ".git/info/exclude"])
            project.write(chance.choice(folders) / ignore_file, "\n".join(rules))
        elif roll < 0.3:
            (project.root / ".git/index").unlink(missing_ok=True)
            project.git("add", "-f", "--ignore-errors", chance.choice(folders))
        elif roll < 0.45 and outside.exists():
            random_trees.change(outside, chance, 3, names)
            outside.rename(chance.choice(folders) / f"back-{number}")
        elif roll < 0.45 and len(folders) > 1:
            chance.choice(folders[1:]).rename(outside)
        if number == 30:
            overflow_the_queue(project)
            random_trees.change(project.root, chance, 10, names)
        watched.check()
    assert watched.residents.all()[0].changes.full_scans == 2  # the start, and the overflow


def test_a_write_through_a_memory_map_is_seen_once_the_file_is_closed(project, watched):
    with project.write("db", "aaaa").open("r+b") as file, mmap.mmap(file.fileno(), 0) as view:
        view[:1] = b"b"
        time.sleep(0.05)
        watched.check()
        view[:2] = b"cc"  # the page is already dirty, so not even the mtime moves
    watched.check()


def test_writes_through_hard_links_are_seen(project, watched):
    os.link(project.write("one/old", "1"), project.tmp / "outside")
    project.write("two/original", "1")
    watched.check()
    (project.tmp / "outside").write_text("2")
    watched.check()
    os.link(project.root / "two/original", project.root / "new-link")
    project.write("new-link", "2")
    watched.check()


def test_the_idle_check_finds_a_write_through_a_new_outside_link(project, watched):
    project.write("deep/f", "1")
    watched.check()
    os.link(project.root / "deep/f", project.tmp / "outside")
    (project.tmp / "outside").write_text("2")
    assert watched.scanner.check_every_stamp()
    watched.check()


def test_a_workspace_that_is_replaced_is_watched_afresh(project, watched):
    project.write("d/old")
    watched.check()
    project.root.rename(project.tmp / "aside")
    for name in ("d/new", "d/newer"):
        project.write(name)
        watched.check()


@pytest.mark.parametrize("fault", ["limit", "silence"])
def test_folders_that_cannot_be_watched_are_scanned(project, watched, monkeypatch, fault):
    from inotify_simple import INotify

    def add_watch(self, path, mask, real=INotify.add_watch):
        if path.endswith(b"deep"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(self, path, mask)

    monkeypatch.setattr(
        INotify, *(("add_watch", add_watch) if fault == "limit" else ("read", lambda *_, **__: []))
    )
    for number in range(3):
        project.write("deep/f", str(number))
        watched.check()
    facts = watched.residents.all()[0].describe()
    assert (
        facts["reason_code"]["code"]
        == {"limit": "folders-past-watch-limit", "silence": "inotify-silent"}[fault]
    )


def test_a_write_through_a_link_that_came_and_went_is_seen(project, watched):
    original, link = project.write("a/f", "one"), project.write("b/other").with_name("g")
    time.sleep(0.05)
    watched.check()
    os.link(original, link)
    link.write_text("two")
    link.unlink()
    watched.check()


def test_saving_by_a_rename_checks_no_other_stamps(project, watched, monkeypatch):
    project.write("f")
    watched.check()
    monkeypatch.setattr(watched.scanner, "check_every_stamp", pytest.fail)
    monkeypatch.setattr("gitless_rewind._capture.watched.changed_folders", pytest.fail)
    project.write("f.tmp", "new").rename(project.root / "f")
    watched.check()


def test_a_restore_of_the_whole_workspace_checks_every_stamp(project, watched):
    project.write("deep/f", "1")
    time.sleep(0.05)
    watched.check()
    os.link(project.root / "deep/f", project.tmp / "outside")
    (project.tmp / "outside").write_text("2")
    with watched.residents.lent(str(project.root), Settings.load(project.env), Listener()) as workspace:
        workspace.restore("latest")
    assert project.read("deep/f") == "1"
