"""Clones and hard links."""

import os

from gitless_rewind._system.holding import clone, hard_link


def test_a_clone_is_whole_and_separate_or_absent(tmp_path):
    source = tmp_path / "source"
    source.write_bytes(b"old")
    with source.open("rb") as file:
        cloned = clone(file.fileno(), str(tmp_path / "clone"))
    source.write_bytes(b"new")
    if cloned:
        assert (tmp_path / "clone").read_bytes() == b"old"
    else:
        assert os.listdir(tmp_path) == ["source"]


def test_an_existing_target_is_left_alone(tmp_path):
    (tmp_path / "source").write_text("source")
    (tmp_path / "target").write_text("target")
    with (tmp_path / "source").open("rb") as file:
        assert not clone(file.fileno(), str(tmp_path / "target"))
    assert not hard_link(str(tmp_path / "source"), str(tmp_path / "target"))
    assert (tmp_path / "target").read_text() == "target"


def test_a_hard_link_outlives_its_source_and_follows_no_link(tmp_path):
    source = tmp_path / "source"
    source.write_text("kept")
    (tmp_path / "link").symlink_to(source)
    hard_link(str(tmp_path / "link"), str(tmp_path / "held-link"))
    assert source.stat().st_nlink == 1
    assert hard_link(bytes(source), bytes(tmp_path / "held"))
    source.unlink()
    assert (tmp_path / "held").read_text() == "kept"
    assert not hard_link(str(tmp_path), str(tmp_path / "folder"))
