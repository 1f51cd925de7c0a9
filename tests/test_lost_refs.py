"""A store whose refs are lost, or in a form that we cannot read, is never taken for a new one."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import Project, in_child, notes

from gitless_rewind import DamagedStoreError, RefusedError
from gitless_rewind._store.refs import LOG_REF, Refs

DAMAGES = ["emptied", "garbled", "deleted", "no-folder", "folder-is-a-file", "no-head"]


def lose_refs(project, damage="deleted"):
    store = project.store
    for path in [*store.glob("packed-refs"), *filter(Path.is_file, store.glob("refs/**/*"))]:
        path.unlink()
        if damage in ("emptied", "garbled"):
            path.write_bytes(b"" if damage == "emptied" else b"\xff\0 rot\n")
    if damage in ("no-folder", "folder-is-a-file"):
        shutil.rmtree(store / "refs")
    if damage == "folder-is-a-file":
        (store / "refs").write_text("rot")
    if damage == "no-head":
        (store / "HEAD").unlink()


def start_afresh(project):
    """Take a snapshot as a program would that mistook the store for a new one."""
    lose_refs(project)
    (project.store / "HEAD").write_text("ref: refs/heads/main\n")
    checkpoint = project.snap()
    (project.store / "rewind/abandoned").unlink()
    return checkpoint


def kill_before_the_ref(work):
    def killed():
        write = Refs.write
        Refs.write = lambda refs, name, oid: write(refs, name, oid) if refs.read(name) == oid else os._exit(7)
        work()

    assert os.waitstatus_to_exitcode(os.waitpid(in_child(killed), 0)[1]) == 7


def ids(project):
    return [row.id for row in project.ws.timeline(project=True).records if row.tree]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def log(project):
    return project.stored("rev-parse", LOG_REF)


def repair(project):
    found = project.ws.fsck(repair=True)
    assert found.repaired
    after = project.ws.fsck()
    assert (after.problems, after.harmless) == ((), ())
    project.stored("fsck", "--strict")
    return found


def take_turns(project, *contents):
    for content in contents:
        with project.turn("A", content):
            project.write("dir/f", content)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("damage", DAMAGES)
def test_lost_refs_stop_every_writer_and_repair_brings_back_the_same_log(project, damage, packed):
    project.write("secret", "hush")
    take_turns(project, "one")
    if packed:
        project.ws.purge(["secret", "absent"])
    take_turns(project, "two", "three")
    project.undo()
    before, mirror = log(project), project.tmp / "mirror"
    project.git("clone", "-q", "--mirror", project.store, mirror)
    lose_refs(project, damage)
    objects = files(project.store / "objects")
    for call in (
        project.snap,
        project.ws.gc,
        lambda: project.ws.purge(["x"]),
        lambda: project.ws.adopt(mirror),
    ):
        with pytest.raises(DamagedStoreError, match="fsck --repair"):
            call()
    assert project.ws.fsck().problems
    assert files(project.store / "objects") == objects
    found = repair(project)
    assert found.lost == ()
    assert list(Path(found.quarantine).rglob("*.pack"))
    assert log(project) == before
    project.redo()
    assert project.read("dir/f") == "three"


def test_a_store_with_no_refs_is_still_found_and_listed_and_is_not_adopted(project):
    take_turns(project, "one")
    store = project.store
    lose_refs(project, "no-folder")
    assert "fsck --repair" in project.error("snap", cwd=project.root / "dir")
    (row,) = project.json("workspaces")["workspaces"]
    assert row["last_used"]
    project.root.rename(project.tmp / "moved")
    assert "fsck --repair" in Project(project.tmp, "moved").error("adopt", project.root)
    assert list(store.glob("objects/pack/*.pack"))


@pytest.mark.parametrize("packer", ["rewind", "git"])
def test_losing_only_the_loose_refs_does_not_go_back_to_the_packed_ones(project, packer):
    take_turns(project, "one")
    project.ws.gc() if packer == "rewind" else project.stored("gc", "-q")
    project.snap()
    before = log(project)
    shutil.rmtree(project.store / "refs")
    for call in (project.snap, project.ws.gc):
        with pytest.raises(DamagedStoreError):
            call()
    repair(project)
    assert log(project) == before


def test_a_purge_before_any_checkpoint_outlives_the_refs(project):
    project.write("secret")
    project.ws.purge(["secret"])
    lose_refs(project)
    assert "purged paths: secret" in project.out("fsck", "--repair")
    assert project.names() == set()


@pytest.mark.parametrize("earlier", [0, 2])
@pytest.mark.parametrize("then", ["gc", "purge"])
def test_what_a_killed_snapshot_left_stops_nothing(project, earlier, then):
    project.write("f")
    taken = [project.snap().id for _ in range(earlier)]
    if earlier:
        project.stored("gc", "-q")
    for _ in range(2):
        kill_before_the_ref(project.snap)
        assert project.ws.fsck().problems == ()
        taken.append(project.snap().id)
    project.ws.gc() if then == "gc" else project.ws.purge(["f"])
    assert ids(project) == taken


@pytest.mark.parametrize("earlier", [0, 1])
def test_what_a_killed_adopt_left_stops_nothing(project, earlier):
    other = Project(project.tmp, "other")
    take_turns(other, "one", "two")
    other.close()
    taken = [project.snap().id for _ in range(earlier)]
    kill_before_the_ref(lambda: project.ws.adopt(other.root))
    taken.append(project.snap().id)
    project.ws.gc()
    assert ids(project) == taken


def test_a_history_outlives_a_head_that_was_made_anew(project):
    take_turns(project, "one", "two")
    before = ids(project)
    lose_refs(project)
    (project.store / "HEAD").write_text("ref: refs/heads/main\n")
    before.append(project.snap().id)
    with pytest.raises(DamagedStoreError, match="does not list"):
        project.ws.gc()
    repair(project)
    assert ids(project) == before


@pytest.mark.parametrize("turns", [0, 3])
def test_a_history_that_a_new_log_was_begun_over_is_kept_and_joined(project, turns):
    project.write("secret", "hush")
    project.write("dir/f", "only copy")
    first = project.snap()
    take_turns(project, *map(str, range(turns)))
    project.ws.purge(["secret"])
    before = ids(project)
    project.write("dir/f", "later")
    before.append(start_afresh(project).id)
    take_turns(project, "last")
    before += ids(project)[1:]
    for call in (project.ws.gc, lambda: project.ws.purge(["x"])):
        with pytest.raises(DamagedStoreError, match="does not list"):
            call()
    assert repair(project).lost == ()
    project.ws.gc()
    assert ids(project) == before
    assert "secret" not in project.names()
    assert b"".join(project.ws.read(first.id, "dir/f")) == b"only copy"


def test_repair_does_not_bring_back_what_a_killed_gc_or_purge_left(project):
    project.write("secret", "hush")
    take_turns(project, "one", "two", "three")
    old = files(project.store / "objects/pack")
    project.ws.gc(keep=1)
    project.ws.purge(["secret"])
    before = log(project)
    for path, data in old.items():
        path.write_bytes(data)
    assert project.ws.fsck().problems == ()
    lose_refs(project)
    repair(project)
    assert log(project) == before
    assert b"hush" not in project.stored("cat-file", "--batch-all-objects", "--batch")


def drop_logs(project):
    project.loosen()
    listing = project.stored("cat-file", "--batch-all-objects", "--batch-check").decode()
    for oid in re.findall(r"(\w+) tree", listing):
        if b"\thead\n" in project.stored("ls-tree", oid):
            (project.store / "objects" / oid[:2] / oid[2:]).unlink()


def test_with_no_ref_and_no_log_the_commits_are_enough(project):
    take_turns(project, "one", "two")
    before = ids(project)
    drop_logs(project)
    lose_refs(project)
    assert repair(project).lost == ()
    assert ids(project) == before
    assert notes(project.undo().changes) == {"dir/f": "modify"}


@pytest.mark.parametrize("commits", [1, 4])
def test_a_checkpoint_that_nothing_names_any_more_is_reported_and_its_files_are_set_aside(project, commits):
    take_turns(project, "one", "two")
    doomed = project.stored("rev-list", "--reverse", "HEAD").decode().split()[:commits]
    blob = project.stored("rev-parse", "HEAD:dir/f").decode().strip()
    drop_logs(project)
    for oid in doomed:
        (project.store / "objects" / oid[:2] / oid[2:]).unlink()
    lose_refs(project)
    output = project.out("fsck", "--repair")
    assert "Lost" in output
    assert "Repaired" not in output
    assert list(project.store.glob(f"quarantine/*/{blob[:2]}/{blob[2:]}"))


def test_a_folder_that_looks_like_a_log_is_not_taken_for_one(project):
    for name in ("head", "log/head"):
        project.write(name, '{"format": 1, "count": 9, "time": 9e9}')
    project.snap()
    before = log(project)
    lose_refs(project)
    repair(project)
    assert log(project) == before


def set_config(project, repository, name, value):
    for key, setting in (("core.repositoryformatversion", "1"), (name, value)):
        project.git("config", "--file", repository / "config", key, setting)


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("extensions.refStorage", "reftable", "refs migrate --ref-format=files"),
        ("extensions.somethingNew", "true", "git clone --mirror"),
        ("extensions.objectFormat", "blake3", "git clone --mirror"),
        ("core.repositoryformatversion", "2", "git clone --mirror"),
    ],
)
def test_a_form_that_we_cannot_read_is_refused_untouched(project, name, value, advice):
    take_turns(project, "one")
    mirror = project.tmp / "mirror"
    project.git("clone", "-q", "--mirror", project.store, mirror)
    set_config(project, mirror, name, value)
    for source in (mirror, mirror.as_uri()):
        with pytest.raises(RefusedError, match=advice):
            project.ws.adopt(source)
    set_config(project, project.store, name, value)
    before = files(project.store)
    ws = project.ws
    for call in (ws.snap, ws.gc, ws.fsck, ws.status, ws.timeline, project.undo):
        with pytest.raises(RefusedError, match=advice):
            call()
    for call, argument in ((ws.purge, ["x"]), (ws.adopt, mirror), (ws.push, mirror), (ws.begin_turn, "A")):
        with pytest.raises(RefusedError, match=advice):
            call(argument)
    assert advice in project.error("fsck", "--repair", cwd=project.root / "dir")
    assert files(project.store) == before


def advised(error):
    return shlex.split(re.search(r"`git (.*?)`", error)[1])


def test_the_advised_copy_of_a_store_with_an_extension_can_be_adopted(project):
    take_turns(project, "one")
    before, copy = ids(project), project.tmp / "copy"
    set_config(project, project.store, "extensions.preciousObjects", "true")
    project.git(*advised(project.error("gc"))[:-1], copy)
    project.store.rename(project.tmp / "aside")
    project.ws.adopt(copy)
    assert ids(project) == before


def test_the_advised_command_converts_a_real_reftable_back(project):
    version = re.search(r"(\d+)\.(\d+)", subprocess.check_output(["git", "version"], text=True))
    if tuple(map(int, version.groups())) < (2, 48):
        pytest.skip("`git refs migrate` needs git 2.48")
    take_turns(project, "one", "two")
    before, mirror = ids(project), project.tmp / "a mirror"
    project.git("clone", "-q", "--mirror", "--ref-format=reftable", project.store, mirror)
    project.stored("refs", "migrate", "--ref-format=reftable")
    project.git(*advised(project.error("gc", cwd=project.root / "dir")))
    project.ws.gc()
    assert ids(project) == before
    other = Project(project.tmp, "other")
    project.git(*advised(other.error("adopt", mirror.as_uri())))
    assert other.json("adopt", mirror)["checkpoints"] == len(before)


def leave_old_packs(project, work):
    """As when gc or purge is killed after the switch, or has no room to rewrite a pack."""
    old = files(project.store / "objects/pack")
    work()
    for path, data in old.items():
        path.write_bytes(data)


def other_history(project):
    other = Project(project.tmp, "other")
    with other.turn("B"):
        other.write("theirs")
    other.close()
    return other


@pytest.mark.parametrize("then", ["gc", "repair"])
def test_pruned_commits_do_not_pass_for_lost_once_adopt_has_renumbered_the_log(project, then):
    take_turns(project, "one", "two", "three")
    project.undo()
    other = other_history(project)
    take_turns(project, "four", "five")
    leave_old_packs(project, lambda: project.ws.gc(keep=1))
    project.ws.adopt(other.root)
    project.snap()
    before = ids(project)
    if then == "gc":
        project.ws.gc()
    else:
        lose_refs(project)
        repair(project)
    assert ids(project) == before


def test_an_adopted_past_outlives_the_refs(project):
    other = other_history(project)
    take_turns(project, "one", "two", "three", "four")
    project.ws.gc(keep=1)
    project.ws.adopt(other.root)
    before = ids(project)
    lose_refs(project)
    repair(project)
    assert ids(project) == before


def test_adopt_does_not_hide_a_lost_history(project):
    take_turns(project, "one", "two")
    start_afresh(project)
    with pytest.raises(DamagedStoreError, match="does not list"):
        project.ws.adopt(other_history(project).root)


def test_a_killed_write_of_several_checkpoints_stops_nothing(project):
    take_turns(project, "one")
    kill_before_the_ref(lambda: project.ws.step("B", tool="its turn was never begun", message_id="m"))
    take_turns(project, "two")
    before = ids(project)
    assert project.ws.fsck().problems == ()
    project.ws.gc()
    assert ids(project) == before


def test_a_lost_page_does_not_bring_back_pruned_turns(project):
    take_turns(project, "one", "two", "three")
    leave_old_packs(project, lambda: project.ws.gc(keep=1))
    before = ids(project)
    project.object_file(f"{LOG_REF}:log/0000/00/records").unlink()
    repair(project)
    assert ids(project) == before


@pytest.mark.parametrize("seed", range(6))  # which version of a commit sorts last is a matter of chance
def test_commits_from_before_a_purge_do_not_bring_its_file_back(project, seed):
    project.write("secret", "hush")
    take_turns(project, "one")
    leave_old_packs(project, lambda: project.ws.purge(["secret"]))
    drop_logs(project)
    lose_refs(project)
    repair(project)
    assert b"hush" not in project.stored("cat-file", "--batch-all-objects", "--batch")
    assert "secret" not in project.names()
