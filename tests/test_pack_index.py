"""Pack indexes, entry headers and trees, held to git's and dulwich's."""

import io
import random

import pytest
from dulwich.object_format import SHA1
from dulwich.pack import OFS_DELTA, pack_object_header, write_pack_index

from gitless_rewind import DamagedStoreError
from gitless_rewind._store.pack_index import PackIndex, index_bytes
from gitless_rewind._store.packing import BLOB, delta_header, entry_header
from gitless_rewind._store.trees import parse_rows

EDGES = [number + step for number in (1, 16, 128, 2048, 16512, 2**31, 2**32) for step in (-1, 0, 1)]


@pytest.mark.parametrize("options", [[], ["--index-version=1"], ["--index-version=2,100"]])
def test_each_kind_of_index_that_git_writes_is_read(project, options):
    for number in range(300):
        project.write(f"file{number}", str(number))
    project.snap()
    [pack] = project.store.glob("objects/pack/*.pack")
    theirs = project.tmp / "theirs.idx"
    project.stored("index-pack", *options, "-o", theirs, pack)
    if not options:
        assert theirs.read_bytes() == pack.with_suffix(".idx").read_bytes()
    ours, index = PackIndex(str(pack.with_suffix(".idx")), 20), PackIndex(str(theirs), 20)
    wanted = [row[:2] for row in ours.rows()]
    assert len(wanted) > 300
    assert [(raw_id, index.offset_of(raw_id)) for raw_id in index.ids()] == wanted
    assert {index.offset_of(raw_id[:10] + bytes(10)) for raw_id, _ in wanted} == {None}
    assert index.pack_checksum == pack.read_bytes()[-20:]


def test_offsets_past_two_gib_are_written_as_dulwich_writes_them():
    chance = random.Random(1)
    rows = [(chance.randbytes(20), offset, chance.getrandbits(32)) for offset in EDGES]
    theirs = io.BytesIO()
    write_pack_index(theirs, sorted(rows), bytes(20), version=2)
    assert index_bytes(rows, bytes(20)) == theirs.getvalue()


@pytest.mark.parametrize("length", [0, 7, 1000, 1032, 1099])
def test_an_index_that_ends_early_is_refused(tmp_path, length):
    (tmp_path / "idx").write_bytes(index_bytes([(bytes(20), 12, 0)], bytes(20))[:length])
    with pytest.raises(ValueError, match=r"ends early|empty"):
        PackIndex(str(tmp_path / "idx"), 20)


def test_entry_headers_are_those_of_dulwich():
    for number in EDGES:
        assert entry_header(BLOB, number) == bytes(pack_object_header(BLOB, None, number, SHA1))
        assert delta_header(number, number) == bytes(pack_object_header(OFS_DELTA, number, number, SHA1))


@pytest.mark.parametrize("rest", [b"1", b"100644 a", b"100644 a\0short", b"x" + b"100644 a\0" + bytes(20)])
def test_a_tree_with_anything_but_rows_is_malformed(rest):
    row = b"40000 a b\n\0" + b"\n" * 20
    assert parse_rows(row, 20) == {b"a b\n": (0o40000, "0a" * 20)}
    with pytest.raises(DamagedStoreError):
        parse_rows(row + rest, 20)
