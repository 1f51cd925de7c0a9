"""What a turn costs, with the resident process and without, beside git's three set-ups."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median

from .harness import EDITED, Bench
from .shadow_git import PACKED, TUNED, ShadowGit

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


def begin(bench: Bench, root: Path, environ: dict[str, str] | None = None) -> str:
    return bench.rewind(root, "turn", "begin", "--session", "bench", "-m", next(_PROMPTS), environ=environ)[
        "tree"
    ]


@contextmanager
def git_set_ups(bench: Bench, root: Path) -> Iterator[list[ShadowGit]]:
    first = ShadowGit(bench, root, "add", PACKED)
    first.add_all()
    first.commit()
    peers = [
        first.copy("plain", {}),
        first.copy("plumbing", TUNED),
        first.copy("fsmonitor", TUNED | {"core.fsmonitor": "true"}),
    ]
    try:
        yield peers
    finally:
        peers[2].run("fsmonitor--daemon", "stop")


def turns(bench: Bench) -> None:
    linux, django = bench.inputs / "linux", bench.inputs / "django"
    with (
        resident(bench, linux) as environ,
        bench.edits("linux") as edit_linux,
        bench.edits("django") as edit_django,
    ):
        for root, edit, most in ((django, edit_django, 0.7), (linux, edit_linux, 0.2)):
            with git_set_ups(bench, root) as peers:
                gits = {
                    "add -A": peers[0].add_all,
                    "plumbing": peers[1].plumbing,
                    "fsmonitor": peers[2].monitored,
                }
                ours = {
                    "resident": lambda root=root: begin(bench, root, environ),
                    "plain": lambda root=root: begin(bench, root),
                }
                times = bench.race(gits | ours, edit, agree=True)
                print(
                    f"       {root.name}:",
                    ", ".join(f"{name} {value * 1000:.0f} ms" for name, value in times.items()),
                )
                bench.ratio(
                    f"resident turn on {root.name}, over git",
                    times["resident"],
                    min(map(times.get, gits)),
                    most,
                )
                if root == linux:
                    bench.ratio(
                        "plain turn on linux, over git",
                        times["plain"],
                        min(times["add -A"], times["plumbing"]),
                        2,
                    )
                    _undo(bench, environ, peers[2], edit)
        rivals = {root.name: lambda root=root: begin(bench, root, environ) for root in (linux, django)}
        times = bench.race(rivals, lambda: (edit_linux(), edit_django()))
        bench.ratio("resident turn, linux over django", times["linux"], times["django"], 1.3)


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
        assert (contents(), git.monitored()) == (before, tree)
        edit()
        started = time.perf_counter()
        git.monitored()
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
