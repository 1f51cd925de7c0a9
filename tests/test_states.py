"""Reading states in part gives what reading them whole does, within bounded memory."""

import random
import tracemalloc

import pytest
from dulwich.objects import parse_tree

from gitless_rewind._cache import ByteCache
from gitless_rewind._capture.rules import Coverage
from gitless_rewind._errors import DamagedStoreError
from gitless_rewind._paths import join
from gitless_rewind._state import view
from gitless_rewind._state.entries import FILE, FOLDER, IGNORED, LINK, Entry, State, unknown
from gitless_rewind._state.listing import Listing, StoredFolder, write_listing
from gitless_rewind._state.view import States
from gitless_rewind._store import tree_index, trees
from gitless_rewind._store.batch import Batch
from gitless_rewind._store.objects import Objects
from gitless_rewind._store.packing import BLOB
from gitless_rewind._store.tree_index import TreeIndex

A_FILE = Entry(FILE, 0o644, "ab" * 20)
A_FOLDER = Entry(FOLDER, 0o755)


@pytest.fixture
def states(tmp_path):
    return States(Batch(Objects(str(tmp_path), "sha1")))


def awkward(chance, length):
    """Bytes that look like parts of a row, or sort on either side of a slash."""
    return bytes(chance.choices(b" .04a\n\xff", k=length))


@pytest.mark.parametrize("id_bytes", [20, 32])
@pytest.mark.parametrize("seed", range(10))
def test_an_index_agrees_with_parsing_the_whole_tree(seed, id_bytes):
    chance = random.Random(seed)
    names = [awkward(chance, chance.randint(1, 5)) for _ in range(900)]

    def row():
        raw_id = bytes(chance.choices(b"\0 04", k=id_bytes))
        return chance.choice([trees.FILE, trees.FOLDER, trees.LINK]), raw_id

    old = {name: row() for name in names[: chance.choice([0, 3, 700])]}
    new = dict(old)
    for name in chance.sample(names, chance.choice([1, 10, 600])):
        if chance.random() < 0.4:
            new.pop(name, None)
        else:
            new[name] = row()
    indexes = []
    for rows in (old, new):
        data = trees.tree_bytes((name, *row) for name, row in rows.items())
        whole = {name: (mode, oid.decode()) for name, mode, oid in parse_tree(data, id_bytes)}
        index = TreeIndex(data, id_bytes)
        assert dict(index.items()) == whole
        assert [index.get(name) for name in names] == [whole.get(name) for name in names]
        indexes.append(index)
    changed = {name for name in names if old.get(name) != new.get(name)}
    assert indexes[0].changed_names(indexes[1]) == changed
    assert indexes[1].changed_names(indexes[0]) == changed


def test_a_tree_that_is_cut_short_is_damage():
    data = trees.tree_bytes([(b"a", trees.FILE, bytes(20)), (b"b", trees.FILE, bytes(20))])
    with pytest.raises(DamagedStoreError) as caught:
        TreeIndex(data[:-1], 20)
    assert caught.value.code == "malformed-tree"


def random_paths(chance, folder=b"", depth=0):
    paths = {}
    usual = chance.choice([0o644, 0o600])
    choices = [None, A_FILE._replace(mode=usual), Entry(FILE, 0o640, "cd" * 20), Entry(LINK, 0, "ab" * 20)]
    choices += [unknown(IGNORED), A_FOLDER, Entry(FOLDER, 0o700)]
    for name in (b"a", b"a.b", b"notes", b"_a"):
        entry = chance.choice(choices)
        if entry:
            paths[join(folder, name)] = entry
        if entry and entry.kind == FOLDER and depth < 2 and chance.random() < 0.8:
            paths |= random_paths(chance, join(folder, name), depth + 1)
    return paths


def expected_at(paths, path):
    for above, entry in paths.items():
        if entry.reason and path.startswith(above + b"/"):
            return entry
    return paths.get(path)


@pytest.mark.parametrize("cache_bytes", [1, 2**20])
def test_entries_and_differences_agree_with_a_plain_table(states, monkeypatch, cache_bytes):
    for name in ("FOLDER", "NOTES", "PLACE"):
        monkeypatch.setattr(view, f"_{name}_CACHE_BYTES", cache_bytes)
    states = States(states.batch)
    chance = random.Random(1)
    for _ in range(150):
        old, new = random_paths(chance), random_paths(chance)
        before, after = states.edit(State(), old), states.edit(State(), new)
        rows = [(path, expected_at(old, path), expected_at(new, path)) for path in sorted(old | new)]
        assert [(path, states.entry(before, path), states.entry(after, path)) for path, _, _ in rows] == rows
        assert sorted(states.differences(before, after)) == [row for row in rows if row[1] != row[2]]


def test_a_change_of_the_usual_mode_changes_every_file(states):
    names = [b"a", b"b"]
    before = states.edit(State(), dict.fromkeys(names, A_FILE))
    after = states.edit(State(), dict.fromkeys(names, A_FILE._replace(mode=0o600)))
    assert [change.path for change in states.differences(before, after)] == names


def test_versions_of_a_huge_folder_are_not_parsed_whole_or_all_kept(states, monkeypatch):
    entries = {b"file-%05d" % number: A_FILE for number in range(5000)}
    versions = []
    for number in range(21):
        entries[b"file-%05d" % (number * 200)] = A_FILE._replace(oid="cd" * 20)
        versions.append(write_listing(states.batch, Listing(entries))[0])
    parsed = []
    monkeypatch.setattr(
        tree_index, "parse_rows", lambda data, size: parsed.append(len(data)) or trees.parse_rows(data, size)
    )
    # A store gives a new copy for each read.
    monkeypatch.setattr(states.batch, "read", lambda oid: bytes(bytearray(states.batch.unsaved[oid][1])))
    monkeypatch.setattr(view, "_FOLDER_CACHE_BYTES", 1000)
    states = States(states.batch)
    one_version = len(states.batch.read(versions[0].tree))
    tracemalloc.start()
    try:
        for number in range(1, 21):
            changes = list(states.differences(versions[number - 1], versions[number]))
            assert [change.path for change in changes] == [b"file-%05d" % (number * 200)]
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert sum(parsed) < 2 * one_version
    assert kept < 10 * one_version


def test_each_folder_of_a_deep_tree_is_entered_once(states, monkeypatch):
    folders = [b"/".join([b"d"] * depth) for depth in range(1, 301)]
    state = states.edit(State(), dict.fromkeys(folders, A_FOLDER))
    entered = []
    child = StoredFolder.child
    monkeypatch.setattr(StoredFolder, "child", lambda self, name: entered.append(name) or child(self, name))
    coverage = Coverage(states, state)
    for path in random.Random(1).sample(folders, len(folders)):
        assert states.entry(state, path) == A_FOLDER
        assert coverage.reason_left_out(path + b"/new", False) == ""
    assert len(entered) == len(folders)


def test_a_cache_drops_what_was_used_longest_ago():
    cache = ByteCache(100_000)
    for number in range(50):
        cache.put(number, "value", 10_000)
        assert cache.get(0) == "value"
        assert cache.size <= 100_000
    assert [number for number in range(50) if number in cache] == [0, *range(42, 50)]


def test_a_cache_holds_huge_items_until_it_is_shrunk():
    cache = ByteCache(100_000)
    cache.put("first", 1, 10**9)
    cache.put("second", 2, 10**9)
    assert (cache.get("first"), cache.get("second")) == (1, 2)
    cache.shrink()
    assert (cache.get("first"), cache.get("second"), cache.size) == (None, None, 0)


@pytest.mark.parametrize(
    ("ignore_files", "path", "reason"),
    [
        ({}, b"new.log", "ignored"),
        ({}, b"old.log", "ignored"),
        ({b".gitignore": b""}, b"new.log", ""),
        ({b".gitignore": b""}, b"old.log", ""),
        ({b".gitignore": b""}, b"build/out", ""),
        ({b".gitignore": b"build/\n"}, b"build/out", "ignored"),
        ({b".gitignore": b""}, b"huge", "too-large"),
        ({b"sub/.gitignore": b"*.txt\n"}, b"sub/deep/a.txt", "ignored"),
        ({b"sub/.gitignore": b"*.txt\n"}, b"a.txt", ""),
        ({b".rewindignore": b"*.txt\n"}, b"a.txt", "rewindignore"),
        ({b".rewindignore": b"!old.log\n"}, b"old.log", ""),
    ],
)
def test_coverage_under_other_ignore_files(states, ignore_files, path, reason):
    entries = {b"old.log": unknown(IGNORED), b"build": unknown(IGNORED), b"huge": unknown("too-large")}
    rules = {b"gitignore": states.batch.put(BLOB, b"*.log\nbuild/\n")}
    state, _ = write_listing(states.batch, Listing(entries, rules=rules))
    assert Coverage(states, state, ignore_files).reason_left_out(path, False) == reason
