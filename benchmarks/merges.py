"""What comparing and merging a file of very many lines costs."""

import random

from .harness import REWIND, Bench

_LINES = 4_000_000
_MOST_MEGABYTES = 250


def large_merge(bench: Bench) -> None:
    """8 MB of two-byte lines. A turn edits both halves, someone else edits the middle, and the turn is undone."""
    for edits in (2, 20_000):
        _undo_around_an_edit(bench, edits)


def _undo_around_an_edit(bench: Bench, edits: int) -> None:
    root = bench.scratch / f"merge-{edits}"
    root.mkdir()
    file = root / "digits.txt"
    original = b"%c\n" * _LINES % tuple(random.Random(1).choices(b"0123456789", k=_LINES))
    edited = bytearray(original)
    spacing = _LINES // edits
    for line in range(spacing // 2, _LINES, spacing):
        edited[2 * line] = ord("1") if original[2 * line] == ord("0") else ord("0")

    file.write_bytes(original)
    start = bench.rewind(root, "snap")["id"]
    bench.rewind(root, "turn", "begin", "--session", "bench")
    file.write_bytes(edited)
    bench.rewind(root, "turn", "end", "--session", "bench")
    before_turn = bench.scratch / "before.txt"
    before_turn.write_bytes(original)
    after_turn = bench.scratch / "after.txt"
    after_turn.write_bytes(edited)
    file.write_bytes(_with_middle_changed(edited))
    git_merge = [bench.git, "merge-file", "-p", file, after_turn, before_turn]
    git_seconds, git_megabytes, expected = bench.measure(git_merge, bench.environ())

    commands = {
        "line counts": ["diff", start, "--stat"],
        "patch": ["diff", start],
        "undo": ["undo", "--yes", "--session", "bench"],
    }
    for name, arguments in commands.items():
        seconds, megabytes, _ = bench.measure([REWIND, "-C", root, *arguments], bench.environ())
        detail = f"{seconds:.1f} s; git merge-file takes {git_seconds:.1f} s and {git_megabytes:.0f} MB"
        bench.judge(f"8 MB with {edits:,} edits, {name}, MB", megabytes, _MOST_MEGABYTES, detail)
    assert file.read_bytes() == expected == _with_middle_changed(original)


def _with_middle_changed(text: bytes | bytearray) -> bytes:
    middle = len(text) // 2
    return bytes(text[:middle] + b"x" + text[middle + 1 :])
