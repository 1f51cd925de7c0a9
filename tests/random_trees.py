"""Seeded random changes to a folder."""

import os
import shutil

NAMES = [
    "a",
    "a.b",
    "a0",
    "a-",
    "B",
    "src",
    "x.log",
    "y.py",
    " s",
    "t\tb",
    "n\nl",
    'q"',
    "报告",
    "-f",
    b"\xff".decode(errors="surrogateescape"),
]
FILE_MODES = [0o644, 0o644, 0o755, 0o600, 0o444, 0o664, 0o4750]
FOLDER_MODES = [0o755, 0o755, 0o700, 0o2775]


def contents(chance):
    if chance.random() < 0.2:
        return chance.randbytes(chance.choice([0, 1, 51, 52, 53, 5000]))
    ending = chance.choice([b"\n", b"\n", b"\r\n"])
    lines = [b"line %d" % chance.randrange(30) for _ in range(chance.randrange(25))]
    return ending.join(lines) + chance.choice([ending, b""])


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def folders_of(root):
    found = [root]
    for folder in found:
        found += [
            path
            for path in sorted(folder.iterdir())
            if path.is_dir() and not path.is_symlink() and path.name != ".git"
        ]
    return found


def change(root, chance, times, names=NAMES):
    for _ in range(times):
        folders = folders_of(root)
        path, roll = chance.choice(folders) / chance.choice(names), chance.random()
        is_file = path.is_file() and not path.is_symlink()
        if roll < 0.15 and is_file:
            path.chmod(0o644)
            with path.open("ab") as file:
                file.write(contents(chance)[:20])
        elif roll < 0.5:
            remove(path)
            path.write_bytes(contents(chance))
            path.chmod(chance.choice(FILE_MODES))
        elif roll < 0.7:
            if path not in folders:
                remove(path)
                path.mkdir()
            path.chmod(chance.choice(FOLDER_MODES))
        elif roll < 0.77:
            remove(path)
            path.symlink_to(chance.choice([*names, "..", "nowhere/at/all"]))
        elif roll < 0.9:
            source = chance.choice([*sorted(path.parent.iterdir()), *folders[1:], path])
            if (
                os.path.lexists(source)
                and source.name != ".git"
                and not os.path.lexists(path)
                and source not in path.parents
            ):
                source.rename(path)
        else:
            remove(path)
