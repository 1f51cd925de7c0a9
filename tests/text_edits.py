"""Seeded texts and edits, and what git makes of them."""

import os
import subprocess


def git(folder, *arguments, **options):
    environ = {"PATH": os.environ["PATH"], "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(["git", *arguments], cwd=folder, env=environ, capture_output=True, **options)


def git_counts(folder, old, new):
    """Lines added and removed."""
    (folder / "old").write_bytes(old)
    (folder / "new").write_bytes(new)
    result = git(folder, "diff", "--no-index", "--numstat", "old", "new")
    assert not result.stderr
    added, removed = result.stdout.split()[:2] or (0, 0)
    return int(added), int(removed)


def git_merge(folder, base, ours, theirs):
    """None if there are conflicts."""
    for name, text in (("base", base), ("ours", ours), ("theirs", theirs)):
        (folder / name).write_bytes(text)
    result = git(folder, "merge-file", "-p", "ours", "base", "theirs")
    assert not result.stderr
    return None if result.returncode else result.stdout


def source_lines(chance, count):
    """Like a program: mostly lines of their own, among blank lines and a few that recur."""
    recurring = [b"\n", b"\n", b"\n", b"}\n", b"}\n", b"    return\n", b"else:\n"]
    return [
        chance.choice(recurring) if chance.random() < 0.3 else b"call(%d)\n" % chance.getrandbits(40)
        for _ in range(count)
    ]


def letter_lines(chance, count, letters=b"abcdefg"):
    return chance.choices([b"%c\n" % letter for letter in letters], k=count)


def edited(chance, lines, edits, fresh=source_lines, longest=12):
    """A copy with stretches added, removed, replaced, copied or moved."""
    lines = list(lines)
    for _ in range(edits):
        start = chance.randint(0, len(lines))
        stretch = slice(start, start + chance.randint(1, longest))
        action = chance.choice(["add", "remove", "replace", "copy", "move"])
        if action == "add":
            lines[start:start] = fresh(chance, chance.randint(1, longest))
        elif action == "remove":
            del lines[stretch]
        elif action == "replace":
            lines[stretch] = fresh(chance, chance.randint(1, longest))
        else:
            taken = lines[stretch]
            if action == "move":
                del lines[stretch]
            place = chance.randint(0, len(lines))
            lines[place:place] = taken
    return lines


def as_text(chance, lines):
    """Now and then without its last line ending."""
    text = b"".join(lines)
    return text[:-1] if chance.random() < 0.1 else text


def _periodic(count):
    return [b"%d\n" % (number % 7) for number in range(count)]


def _bits(chance, count):
    return letter_lines(chance, count, b"01")


def _blocks_shuffled(chance, lines, blocks):
    size = len(lines) // blocks
    starts = chance.sample(range(0, size * blocks, size), blocks)
    return [line for start in starts for line in lines[start : start + size]]


def _thinned(chance, lines, share):
    return [line for line in lines if chance.random() > share]


def hard_pairs(count):
    """By name, functions from a random source to an old and a new list of about `count` lines."""

    def change(make, alter):
        def pair(chance):
            old = make(chance, count)
            return old, alter(chance, old)

        return pair

    def periodic(_, size):
        return _periodic(size)

    def rows(chance, size):
        return [b"row %d\n" % chance.randrange(1000) for _ in range(size)]

    half = count // 2
    strays = [b"stray %d\n" % number for number in range(300)]
    return {
        "periodic, few edits": change(periodic, lambda c, old: edited(c, old, 20, letter_lines)),
        "periodic, many edits": change(periodic, lambda c, old: edited(c, old, count // 100)),
        "periodic, thinned": change(periodic, lambda c, old: _thinned(c, old, 0.02)),
        "periodic, thinned by half": change(
            periodic, lambda c, old: _thinned(c, old[:half], 0.2) + old[half:]
        ),
        "periodic, each half thinned on one side": lambda c: (
            _thinned(c, _periodic(half), 0.1) + _periodic(half),
            _periodic(half) + _thinned(c, _periodic(half), 0.1),
        ),
        "bits, many edits": change(_bits, lambda c, old: edited(c, old, count // 50, _bits)),
        "bits, long edits": change(_bits, lambda c, old: edited(c, old, 12, _bits, count // 10)),
        "bits, rewritten": change(_bits, lambda c, old: _bits(c, count)),
        "letters, rewritten shorter": change(letter_lines, lambda c, old: letter_lines(c, count // 3)),
        "letters, blocks moved": change(letter_lines, lambda c, old: _blocks_shuffled(c, old, 8)),
        "letters, unique lines moved across": lambda c: (
            strays + _periodic(count),
            _periodic(count) + strays,
        ),
        "one line, sprinkled": lambda c: tuple(letter_lines(c, count, b"a" * 50 + b"b") for _ in range(2)),
        "rows, sorted": change(rows, lambda c, old: sorted(old)),
        "rows, rewritten": change(rows, lambda c, old: rows(c, count)),
        "rows, long edits": change(rows, lambda c, old: edited(c, old, 30, rows, count // 20)),
        "source, many edits": change(source_lines, lambda c, old: edited(c, old, count // 30)),
        "source, blocks moved": change(source_lines, lambda c, old: _blocks_shuffled(c, old, 20)),
        "source, shuffled": change(source_lines, lambda c, old: c.sample(old, count)),
        "source, reversed": change(source_lines, lambda c, old: old[::-1]),
        "source, rewritten": change(source_lines, lambda c, old: source_lines(c, count)),
    }
