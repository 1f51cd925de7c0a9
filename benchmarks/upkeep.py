"""Disk use, and what gc costs."""

import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from gitless_rewind import Settings, Workspace

from .harness import REWIND, Bench, timed
from .shadow_git import ShadowGit


def disk_use(bench: Bench) -> None:
    """500 turns that each edit three files, against one git commit for each turn."""
    root = Path(shutil.copytree(bench.inputs / "django", bench.scratch / "django", symlinks=True))
    chance, git = random.Random(1), ShadowGit(bench, root, "history", {})
    files = chance.sample(sorted(root.glob("django/**/*.py")), 200)
    with Workspace(root, Settings.load(bench.environ(keep=0))) as workspace:
        for turn in range(501):
            workspace.begin_turn("bench", f"Change three files, for the {turn}th time")
            for path in chance.sample(files, 3):
                lines = path.read_bytes().splitlines(keepends=True)
                lines.insert(chance.randint(0, len(lines)), b"# %s\n" % chance.randbytes(40).hex().encode())
                path.write_bytes(b"".join(lines))
            assert workspace.end_turn("bench").tree == git.add_all()
            git.commit()
        before = _megabytes(Path(workspace.store))
        workspace.gc()
        git.run("gc", "--quiet", "--prune=now")
        ours, theirs = _megabytes(Path(workspace.store)), _megabytes(git.store)
    detail = f"{ours:.1f} MB against {theirs:.1f} MB; {before:.1f} MB before gc"
    bench.judge("500 turns on Django, disk over git's", ours / theirs, 1.5, detail)


def gc_memory(bench: Bench) -> None:
    root = bench.inputs / "linux"
    with bench.edits("linux") as edit:
        for _ in range(10):
            bench.rewind(root, "turn", "begin", "--session", "bench")
            edit()
            bench.rewind(root, "turn", "end", "--session", "bench")
    for name, keep in (("first", "5"), ("later", "2")):
        seconds, megabytes, _ = bench.measure([REWIND, "-C", root, "gc", "--keep", keep], bench.environ())
        bench.judge(f"{name} gc of Linux, MB", megabytes, 500, f"{seconds:.0f} s")


def large_versions(bench: Bench) -> None:
    """30 versions of a 50 MB SQLite file that gains ten rows each time, against git's tightest repack."""
    root = bench.scratch / "database"
    root.mkdir()
    chance, git = random.Random(1), ShadowGit(bench, root, "history", {"core.looseCompression": "0"})
    with closing(sqlite3.connect(root / "app.db")) as database:
        database.execute("create table notes (name text, body text)")
        database.execute("create index by_name on notes (name)")
        for rows in [103_000] + [10] * 29:
            notes = ((chance.randbytes(8).hex(), chance.randbytes(210).hex()) for _ in range(rows))
            database.executemany("insert into notes values (?, ?)", notes)
            database.commit()
            assert bench.rewind(root, "snap")["tree"] == git.add_all()
            git.commit()
    store = next((bench.scratch / "ledger/stores").glob("*.git"))
    before = _megabytes(store)
    seconds, megabytes, _ = bench.measure([REWIND, "-C", root, "gc"], bench.environ())
    repack = ["-c", "pack.compression=9", "repack", "-adfq", "--window=250", "--depth=50"]
    git_seconds, _ = timed(lambda: git.run(*repack))
    bench.run([bench.git, "--git-dir", store, "fsck", "--strict"])
    ours, theirs = _megabytes(store), _megabytes(git.store)
    name = f"30 versions of a {(root / 'app.db').stat().st_size / 1e6:.0f} MB database"
    detail = f"{ours:.1f} MB against {theirs:.1f} MB; {before:.0f} MB before gc"
    bench.judge(f"{name}, disk over git's", ours / theirs, 1.5, detail)
    bench.judge(f"gc of {name}, MB", megabytes, 500, f"{seconds:.0f} s against {git_seconds:.0f} s")


def _megabytes(folder: Path) -> float:
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*")) / 1e6
