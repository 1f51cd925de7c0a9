"""Diffs and merges by lines, with git as the oracle."""

import random

import pytest
from text_edits import as_text, edited, git, git_counts, git_merge, hard_pairs, letter_lines, source_lines

from gitless_rewind._diff import matching
from gitless_rewind._diff.lines import Hunk, count_changes, hunks, split_lines
from gitless_rewind._diff.merge import Merged, merge

HARD_PAIRS = hard_pairs(24_000)


def checked_counts(old, new):
    """Lines added and removed, from hunks that are seen to turn `old` into `new`."""
    old_lines, new_lines = split_lines(old), split_lines(new)
    found = hunks(old, new)
    old_place = new_place = 0
    for hunk in found:
        assert hunk.old_size or hunk.new_size
        assert hunk.old_start > old_place or hunk is found[0]
        assert old_lines[old_place : hunk.old_start] == new_lines[new_place : hunk.new_start]
        old_place, new_place = hunk.old_end, hunk.new_end
    assert old_lines[old_place:] == new_lines[new_place:]
    return sum(hunk.new_size for hunk in found), sum(hunk.old_size for hunk in found)


def three_versions(seed, fresh):
    chance = random.Random(seed)
    base = fresh(chance, chance.choice([0, 3, 20, 100, 400]))
    shared = edited(chance, base, chance.choice([0, 0, 1]), fresh)
    ours = edited(chance, shared, chance.randint(1, 4), fresh, chance.choice([2, 12, 40]))
    theirs = edited(chance, shared, chance.randint(1, 3), fresh)
    return [as_text(chance, lines) for lines in (base, ours, theirs)]


def test_only_a_line_feed_ends_a_line():
    assert split_lines(b"") == []
    assert split_lines(b"a\rb\x0c\r\n\nc") == [b"a\rb\x0c\r\n", b"\n", b"c"]


def test_hunks_are_half_open_and_have_no_context():
    assert hunks(b"a\nb\n", b"a\nb\n") == []
    assert hunks(b"a\nb\nc\nd\n", b"x\na\nB\nc\n") == [Hunk(0, 0, 0, 1), Hunk(1, 2, 2, 3), Hunk(3, 4, 4, 4)]


@pytest.mark.parametrize("fresh", [source_lines, letter_lines])
def test_ordinary_edits_count_as_in_git(tmp_path, fresh):
    for seed in range(150):
        old, new, _ = three_versions(seed, fresh)
        assert checked_counts(old, new) == count_changes(old, new) == git_counts(tmp_path, old, new), seed


@pytest.mark.parametrize("fresh", [source_lines, letter_lines])
def test_ordinary_edits_merge_as_in_git(tmp_path, fresh):
    outcomes = set()
    for seed in range(150):
        versions = three_versions(seed, fresh)
        merged = merge(*versions)
        assert merged.text == git_merge(tmp_path, *versions), seed
        assert (merged.text is None) == bool(merged.conflicts)
        outcomes.add(merged.text is None)
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", HARD_PAIRS)
def test_a_hard_diff_is_within_a_tenth_of_gits(tmp_path, name):
    old, new = map(b"".join, HARD_PAIRS[name](random.Random(1)))
    assert sum(checked_counts(old, new)) <= 1.1 * sum(git_counts(tmp_path, old, new))


def test_estimates_are_true_diffs_at_every_boundary(monkeypatch):
    monkeypatch.setattr(matching, "_FEW_EDITS", 4)
    monkeypatch.setattr(matching, "_MOST_TABLE_CELLS", 20)
    monkeypatch.setattr(matching, "_WINDOW_LINES", 8)
    for seed in range(150):
        for fresh in (source_lines, letter_lines):
            checked_counts(*three_versions(seed, fresh)[:2])


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("aBcde", "abcDe", "aBcDe"),
        ("aBcde", "aBcdE", "aBcdE"),
        ("acde", "acde", "acde"),
        ("aBcde", "abCde", [range(1, 2)]),
        ("xxaBBcde", "aYcde", [range(3, 5)]),
        ("acde", "aYcde", [range(1, 1)]),
        ("abxcde", "abycde", [range(2, 3)]),
        ("aBcDe", "abYde", [range(1, 2), range(3, 4)]),
    ],
)
def test_a_conflict_names_the_lines_that_ours_changed(ours, theirs, expected):
    def text(letters):
        return "".join(f"{letter}\n" for letter in letters).encode()

    wanted = Merged(text(expected), ()) if isinstance(expected, str) else Merged(None, tuple(expected))
    assert merge(text("abcde"), text(ours), text(theirs)) == wanted


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "result"),
    [
        (b"\n", b"\r\n", b"\n", b"\r\n"),
        (b"\n", b"\n", b"\r\n", b"\r\n"),
        (b"\r\n", b"\n", b"\r\n", b"\n"),
        (b"\r\n", b"\n", b"\n", b"\n"),
        (b"\r\n", b"\r\n", b"\r\n", b"\r\n"),
        (b"\r", b"\r", b"\r", b"\r"),
    ],
)
def test_a_change_of_every_line_ending_overlaps_nothing(base, ours, theirs, result):
    def text(words, ending):
        return words.replace(b" ", ending)

    merged = merge(text(b"a b c ", base), text(b"A b c ", ours), text(b"a b C ", theirs))
    assert merged == Merged(text(b"A b C ", result), ())


def test_changed_endings_neither_hide_a_conflict_nor_widen_it():
    assert merge(b"a\nb\nc\n", b"a\r\nb\r\nX\r\n", b"a\nb\nY\n") == Merged(None, (range(2, 3),))
    assert merge(b"a\nb\nc\n", b"a\r\nb\nc\r\n", b"a\nb\nY\n").text is None


def test_two_edits_among_repeated_lines_are_two_edits(project):
    rows = [f"{number % 7}\n" for number in range(40_000)]
    project.write("f", "".join(rows))
    with project.turn():
        rows[9] = rows[39_989] = "0\n"
        project.write("f", "".join(rows))
    first = project.snap()
    rows[20_000] = "mine\n"
    project.write("f", "".join(rows))
    project.undo()
    (change,) = project.ws.diff(first.id, count_lines=True).files
    assert (change.added, change.removed) == (3, 3)
    restored = [f"{number % 7}\n" for number in range(40_000)]
    restored[20_000] = "mine\n"
    assert project.read("f") == "".join(restored)


def test_git_applies_the_patches(project, tmp_path):
    pairs = {f"edit-{seed}": three_versions(seed, source_lines)[:2] for seed in range(60)}
    for name in ("bits, many edits", "source, blocks moved"):
        pairs[name] = [b"".join(lines) for lines in HARD_PAIRS[name](random.Random(1))]
    copy = tmp_path / "copy"
    copy.mkdir()
    for name, (old, _) in pairs.items():
        project.write(name, old)
        (copy / name).write_bytes(old)
    before = project.snap()
    for name, (_, new) in pairs.items():
        project.write(name, new)
    git(copy, "init", check=True)
    git(copy, "apply", input=b"".join(project.ws.patch(before.id)), check=True)
    for name, (_, new) in pairs.items():
        assert (copy / name).read_bytes() == new, name
