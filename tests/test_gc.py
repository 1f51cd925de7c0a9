"""Retention and packing."""

import hashlib
import os
import random
import time
import zlib
from contextlib import closing

import pytest
from dulwich.pack import apply_delta
from support import LINES, notes, wait_for

from gitless_rewind import (
    ConflictError,
    DamagedStoreError,
    Listener,
    NotFoundError,
    RewindError,
    Settings,
    Workspace,
)
from gitless_rewind._store.delta import make_delta
from gitless_rewind._store.objects import Objects
from gitless_rewind._upkeep.gc.quota import StoredSizes


def take_turns(project, session, count, size=20):
    made = []
    for _ in range(count):
        with project.turn(session) as checkpoint:
            project.write(f"by-{session}", os.urandom(size))
        made.append(checkpoint)
    return made


def whole_turns(project):
    records = project.ws.timeline(project=True).records
    return [(row.session, row.turn) for row in records if row.kind == "turn" and row.condition == "whole"]


def days_pass(monkeypatch, days):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + days * 86400)


def test_pruned_turns_leave_the_chain_and_a_row_that_says_so(project):
    turns = take_turns(project, "A", 5, 100_000)
    before, plan = project.state(project.store), project.ws.gc(keep=2, dry_run=True)
    assert project.state(project.store) == before
    done = project.ws.gc(keep=2)
    assert plan.pruned == done.pruned
    assert [row.checkpoint for row in done.pruned] == [turn.id for turn in turns[:3]]
    assert 200_000 < plan.bytes_freed <= done.bytes_freed
    assert project.stored("rev-list", "--all", "--count") == b"4\n"
    assert project.stored("fsck", "--strict", "--unreachable") == b""
    assert [row.condition for row in project.ws.timeline().records if row.kind == "turn"] == [
        "pruned"
    ] * 3 + ["whole"] * 2
    with pytest.raises(NotFoundError, match="pruned"):
        project.restore("3")


def test_kept_turns_keep_their_attribution(project):
    take_turns(project, "A", 1)
    project.write("by-hand")
    take_turns(project, "B", 4)
    project.ws.gc(keep=1)
    assert set(notes(project.undo("A").changes)) == {"by-A"}


def test_changes_whose_attribution_was_pruned_are_uncertain(project):
    start = project.snap(session="A")
    with project.turn("A"):
        project.write("early")
    project.write("by-hand")
    take_turns(project, "A", 1)
    project.ws.gc(keep=1)
    with pytest.raises(ConflictError) as raised:
        project.restore(start, scope="session")
    assert notes(raised.value.plan.conflicts) == {"early": "uncertain", "by-hand": "uncertain"}


def test_pruning_one_of_two_overlapping_turns_does_not_credit_the_other(project):
    with project.turn("B"), project.turn("A"):
        project.write("whose")
    take_turns(project, "B", 1)
    project.ws.gc(keep=1)
    with pytest.raises(ConflictError):
        project.undo("A")


def test_count_and_quota_spare_newest_inherited_manual_and_rescue(project):
    manual = project.snap()
    turns = take_turns(project, "A", 5, 50_000)
    fork = project.restore(turns[2], fork=True)
    take_turns(project, fork.session, 3, 50_000)
    project.set(quota_bytes=1)
    assert {row.reason for row in project.ws.gc().pruned} == {"quota"}
    assert whole_turns(project) == [("A", 1), ("A", 2), (fork.session, 5)]
    assert [project.ws.checkpoint(one).condition for one in (manual.id, fork.rescue)] == ["whole", "whole"]
    assert [row.kind for row in project.ws.timeline(project=True).markers] == ["fork"]


def test_the_quota_drops_only_the_oldest_that_it_must(project):
    take_turns(project, "A", 8, 100_000)
    project.set(quota_bytes=550_000)
    project.ws.gc()
    assert whole_turns(project) == [("A", turn) for turn in (5, 6, 7, 8)]


def test_an_idle_session_expires_whole_but_for_manual_checkpoints(project, monkeypatch):
    take_turns(project, "old", 2)
    project.undo()
    manual = project.snap(session="notes")
    days_pass(monkeypatch, 31)
    take_turns(project, "new", 1)
    project.set(keep_days=0)
    assert project.ws.gc().pruned == ()
    project.set(keep_days=30)
    assert [row.reason for row in project.ws.gc().pruned] == ["age"] * 3
    timeline = project.ws.timeline(project=True)
    assert ([row.session for row in timeline.branches], timeline.records[0].id) == (
        ["notes", "new"],
        manual.id,
    )
    days_pass(monkeypatch, 31)
    assert project.ws.gc().pruned == ()


def test_versions_of_a_file_are_stored_as_deltas_and_read_back(project):
    lines, texts = [os.urandom(30).hex() + "\n" for _ in range(2000)], {}
    for round_ in range(2):
        for number in range(35):
            lines[number * 50 + round_] = "changed\n"
            project.write("f", "".join(lines))
            texts[project.snap().id] = project.read("f")
        project.ws.gc()
    assert project.ws.status().disk_bytes < 300_000
    assert all(
        b"".join(project.ws.read(checkpoint, "f")).decode() == text for checkpoint, text in texts.items()
    )
    project.stored("fsck", "--strict")


@pytest.mark.parametrize("seed", range(3))
def test_any_delta_gives_its_target(seed):
    chance = random.Random(seed)
    pieces = [
        b"\n",
        b"\n\n",
        b"short\n",
        b"a longer line\n",
        b"no end of line",
        b"x" * 70_000,
        chance.randbytes(300),
    ]
    for _ in range(150):
        base, target = (b"".join(chance.choices(pieces, k=chance.randint(1, 12))) for _ in range(2))
        assert b"".join(apply_delta(base, make_delta(base, target, b"\n"))) == target


def test_gc_deletes_nothing_if_needed_data_is_missing(project):
    turns = take_turns(project, "A", 4)
    project.object_file(f"{turns[3].tree}:by-A").unlink()
    objects = project.state(project.store / "objects")
    for dry_run in (True, False):
        with pytest.raises(DamagedStoreError, match="fsck"):
            project.ws.gc(keep=1, dry_run=dry_run)
    assert project.state(project.store / "objects") == objects
    assert len(whole_turns(project)) == 4


def test_a_snapshot_during_gc_may_reuse_what_was_about_to_go(project):
    project.write("f", LINES)
    with project.turn("A"):
        project.remove("f")
    take_turns(project, "A", 2)
    taken = []

    class Meanwhile(Listener):
        def progress(self, stage, done, total):
            if not taken:
                project.write("f", LINES)
                taken.append(project.json("snap")["id"])

    project.set(lock_timeout=2)
    Workspace(project.root, Settings.load(project.env), Meanwhile()).gc(keep=1)
    assert b"".join(project.ws.read(taken[0], "f")).decode() == LINES
    project.stored("fsck", "--strict")


def test_a_users_own_tag_keeps_its_objects(project):
    turns = take_turns(project, "A", 4)
    project.stored("tag", "-a", "-m", "keep this", "mine", turns[1].commit)
    project.stored("gc", "-q")
    project.ws.gc(keep=1)
    assert len(project.stored("show", "mine:by-A")) == 20
    project.stored("fsck", "--strict")


def test_gc_starts_by_itself_when_the_store_has_grown(project):
    project.set(auto_gc=1, quota_bytes=200_000, safe_days=0)

    def is_pruned_after_one_more_turn():
        # What is stored while a gc runs waits for the next one, which only a later turn starts.
        project.cli("run", "sh", "-c", "head -c 150000 /dev/urandom > f")
        return ("run", 1) not in whole_turns(project)

    assert not is_pruned_after_one_more_turn()
    wait_for(is_pruned_after_one_more_turn)
    assert project.ws.fsck().problems == ()


def test_automatic_gc_spares_a_fresh_loss_until_it_is_old(project, monkeypatch):
    project.set(quota_bytes=100_000)
    project.write("inbox/scan.pdf", os.urandom(300_000))
    with project.turn("A"):
        project.remove("inbox")
    take_turns(project, "A", 2)
    done = project.ws.gc(automatic=True)
    assert done.pruned == () and "inbox/scan.pdf" in done.notices[0]
    days_pass(monkeypatch, 4)
    done = project.ws.gc(automatic=True)
    assert ([row.turn for row in done.pruned], done.notices) == ([1], ())


@pytest.mark.parametrize("idle_days", [10, 40])
def test_an_old_turn_is_young_again_if_its_files_went_missing_just_now(project, monkeypatch, idle_days):
    project.set(quota_bytes=100_000)
    project.write("thesis", os.urandom(300_000))
    take_turns(project, "A", 1)
    days_pass(monkeypatch, idle_days)
    project.remove("thesis")
    take_turns(project, "A" if idle_days == 10 else "B", 2)
    assert project.ws.gc(automatic=True).pruned == ()


def test_a_quota_that_cannot_be_met_costs_no_turn_and_is_said(project):
    project.set(quota_bytes=100_000)
    project.write("model.bin", os.urandom(300_000))
    take_turns(project, "A", 5)
    for said in (project.out("gc"), project.out("status"), project.out("doctor", exits=1)):
        assert "cannot be met" in said and "model.bin" in said
    assert len(whole_turns(project)) == 5


def test_only_the_turns_that_hold_the_bulk_go_for_the_quota(project):
    project.set(quota_bytes=100_000)
    take_turns(project, "A", 2)
    project.write("video", os.urandom(300_000))
    take_turns(project, "A", 2)
    project.remove("video")
    take_turns(project, "A", 2)
    assert project.ws.gc().notices == ()
    assert whole_turns(project) == [("A", turn) for turn in (1, 2, 5, 6)]


@pytest.mark.parametrize("quota", [400_000, 50_000])
def test_no_turn_goes_for_bytes_that_packing_frees_or_that_a_delta_needs(project, quota):
    project.set(quota_bytes=quota)
    project.write("table", "".join(os.urandom(30).hex() + "\n" for _ in range(5000)))
    for number in range(6):
        with project.turn("A"):
            project.write("table", project.read("table") + f"row {number}\n")
    for _ in range(2):
        assert project.ws.gc().pruned == ()


def test_the_quota_follows_deltas_that_come_before_their_bases(project):
    versions = [b"a line that stays\n" + b"+" * number for number in range(3)]
    ids = [hashlib.sha1(b"blob %d\0%s" % (len(data), data)).digest() for data in versions]

    def entry(kind, data, base=b""):
        return bytes([0x80 | kind << 4 | len(data) & 15, len(data) >> 4]) + base + zlib.compress(data)

    pack = b"PACK\0\0\0\2\0\0\0\3"
    for number in (2, 1):
        pack += entry(7, make_delta(versions[number - 1], versions[number], b"\n"), ids[number - 1])
    pack += entry(3, versions[0])
    project.git("init", "-q", "--bare")
    project.git("index-pack", "--stdin", stdin=pack + hashlib.sha1(pack).digest())
    with closing(Objects(str(project.root / "objects"), "sha1")) as objects:
        objects.refresh()
        assert StoredSizes(objects).bases == {ids[1].hex(): ids[0].hex(), ids[2].hex(): ids[0].hex()}


def test_a_prompt_that_waits_for_its_first_checkpoint_outlives_gc(project):
    project.snap()
    with pytest.raises(RewindError) as late:
        project.ws.begin_turn("A", "the prompt", deadline=time.time() - 1)
    assert late.value.code == "too-late"
    project.ws.gc()
    project.ws.step("A", tool="Bash")
    assert project.ws.prompt("1", session="A") == "the prompt"


def test_what_upkeep_says_has_a_code_in_json(project):
    for name in ("large", "copy"):
        project.write(name, b"the same")
    project.snap()
    project.close()  # or Windows would keep its packs
    project.set(quota_bytes=10)
    assert [row["code"] for row in project.json("gc")["notice_codes"]] == ["quota-not-met"]
    purged = project.json("purge", "large", "--yes")
    assert purged["out_of_reach_codes"] == [{"code": "copy-at-other-path", "params": {"path": "copy"}}]
    project.object_file("HEAD:copy").unlink()
    problems = project.json("fsck", exits=1)["problems"]
    assert "stored-copy-damaged" in [problem["message_code"]["code"] for problem in problems]
