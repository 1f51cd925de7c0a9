"""The resident process: how a turn grows with the tree, an undo beside git's, and its memory."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median

from .harness import EDITED, REWIND, Bench
from .shadow_git import MONITORED, PACKED, ShadowGit

_PROMPTS = map(str, count())


@contextmanager
def resident(
    bench: Bench, root: Path, ledger: str = "resident", **settings: object
) -> Iterator[dict[str, str]]:
    environ = bench.environ(ledger, daemon=1, **settings)
    bench.rewind(root, "daemon", "start", environ=environ)
    try:
        yield environ
    finally:
        bench.rewind(root, "daemon", "stop", environ=environ)


def begin(bench: Bench, root: Path, environ: dict[str, str] | None = None, program: Path = REWIND) -> str:
    words = ["turn", "begin", "--session", "bench", "-m", next(_PROMPTS)]
    return bench.rewind(root, *words, environ=environ, program=program)["tree"]


def turns(bench: Bench) -> None:
    linux, django = bench.inputs / "linux", bench.inputs / "django"
    with (
        resident(bench, linux) as environ,
        bench.edits("linux") as edit_linux,
        bench.edits("django") as edit_django,
    ):
        rivals = {root.name: lambda root=root: begin(bench, root, environ) for root in (linux, django)}
        times = bench.race(rivals, lambda: (edit_linux(), edit_django()))
        bench.ratio("resident turn, linux over django", times["linux"], times["django"], 1.3)
        first = ShadowGit(bench, linux, "first", PACKED)
        first.add_all()
        first.commit()
        git = first.copy("fsmonitor", MONITORED)
        try:
            _undo(bench, environ, git, edit_linux)
        finally:
            git.run("fsmonitor--daemon", "stop")


def _undo(bench: Bench, environ: dict[str, str], git: ShadowGit, edit: Callable[[], None]) -> None:
    root, ours, theirs = bench.inputs / "linux", [], []

    def contents() -> list[bytes]:
        return [(root / name).read_bytes() for name in EDITED["linux"]]

    for _ in range(bench.rounds):
        before, tree = contents(), begin(bench, root, environ)
        edit()
        bench.rewind(root, "turn", "end", "--session", "bench", environ=environ)
        started = time.perf_counter()
        bench.rewind(root, "undo", "--yes", environ=environ)
        ours.append(time.perf_counter() - started)
        assert (contents(), git.status()) == (before, tree)
        edit()
        started = time.perf_counter()
        git.status()
        git.run("read-tree", "-u", "--reset", tree)
        theirs.append(time.perf_counter() - started)
        assert contents() == before
    bench.ratio("resident undo on linux, over git with fsmonitor", median(ours), median(theirs), 1)


def resident_memory(bench: Bench) -> None:
    root = bench.inputs / "linux"
    with resident(bench, root) as environ, bench.edits("linux") as edit:
        status, sizes = (
            Path(f"/proc/{bench.rewind(root, 'daemon', 'status', environ=environ)['pid']}/status"),
            [],
        )
        for _ in range(1100):
            begin(bench, root, environ)
            edit()
            bench.rewind(root, "turn", "end", "--session", "bench", environ=environ)
            sizes.append(int(status.read_text().split("VmRSS:")[1].split()[0]) * 1024 / 1e6)
    bench.judge("resident process holding linux, MB", max(sizes), 200)
    bench.judge(
        "its size after 1,000 more turns, over before",
        sizes[-1] / sizes[99],
        1.02,
        f"{sizes[99]:.1f} to {sizes[-1]:.1f} MB",
    )
