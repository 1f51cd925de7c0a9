"""First and later snapshots, whole restores, and one very large file."""

import hashlib
import json
import os
import random
import shutil
from pathlib import Path

from .harness import REWIND, Bench, timed
from .shadow_git import PACKED, ShadowGit


def snapshots(bench: Bench) -> None:
    """`headline` races only the packed one of git's two first snapshots. This shows that it is the faster."""
    root, seconds = bench.inputs / "linux", {}
    for name, config in (("loose", {}), ("packed", PACKED)):
        fingerprint(root)  # so that no one pays for a cold page cache
        seconds[name], tree = timed(ShadowGit(bench, root, name, config).add_all)
    bench.ratio("git's first snapshot of Linux, packed over loose", seconds["packed"], seconds["loose"], 1)
    _, megabytes, output = bench.measure([REWIND, "-C", root, "snap", "--json"], bench.environ())
    assert json.loads(output)["tree"] == tree
    bench.judge("first snapshot of Linux, MB", megabytes, 400)


def round_trips(bench: Bench) -> None:
    for name in ("django", "linux"):
        root = Path(shutil.copytree(bench.inputs / name, bench.scratch / name, symlinks=True))
        (root / ".rewindignore").write_text("!*\n")  # byte for byte, so also what the project ignores
        before, checkpoint = fingerprint(root), bench.rewind(root, "snap")
        damage(root)
        assert fingerprint(root) != before
        seconds, plan = timed(lambda: bench.rewind(root, "restore", checkpoint["id"], "--yes"))  # noqa: B023
        after = fingerprint(root)
        wrong = sum(before.get(path) != after.get(path) for path in before.keys() | after.keys())
        detail = f"{len(plan['changes']):,} changes among {checkpoint['files']:,} files in {seconds:.1f} s"
        bench.judge(f"paths that differ after restoring {name}", wrong, 0, detail)
        shutil.rmtree(root)


def large_file(bench: Bench) -> None:
    root, environ = bench.scratch / "large", bench.environ(max_file_bytes="2GiB")
    root.mkdir()
    with (root / "data").open("wb") as file:
        for _ in range(512):
            file.write(os.urandom(2**20) + bytes(2**20))
    before = fingerprint(root)
    seconds, megabytes, _ = bench.measure([REWIND, "-C", root, "snap"], environ)
    bench.judge("1 GiB file in, MB", megabytes, 200, f"{seconds:.1f} s")
    (root / "data").unlink()
    seconds, megabytes, _ = bench.measure([REWIND, "-C", root, "restore", "latest", "--yes"], environ)
    assert fingerprint(root) == before
    bench.judge("1 GiB file out, MB", megabytes, 200, f"{seconds:.1f} s")


def damage(root: Path) -> None:
    chance = random.Random(1)
    folders = sorted(path for path in root.iterdir() if path.is_dir() and not path.is_symlink())
    for folder in folders[::3]:
        shutil.rmtree(folder)
    folders[0].write_text("a file where a folder was")
    files = sorted(path for path in root.rglob("*") if path.is_file() and not path.is_symlink())
    for number, path in enumerate(chance.sample([path for path in files if path.name[0] != "."], 400)):
        if number % 4 == 0:
            path.chmod(0o600)
        elif number % 4 == 1:
            path.rename(path.with_name(path.name + "-moved"))
        else:
            path.write_bytes(chance.randbytes(100))


def fingerprint(root: Path) -> dict[str, tuple[int, str]]:
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in folders + files):
            content = os.readlink(path) if path.is_symlink() else ""
            if not content and path.is_file():
                with path.open("rb") as file:
                    content = hashlib.file_digest(file, "sha1").hexdigest()
            found[str(path)] = (path.lstat().st_mode, content)
    return found
