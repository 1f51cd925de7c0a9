"""The figures that matter most, in one run: a turn and the first snapshot, each over the fastest git."""

import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from .harness import EDITED, Bench, Command, timed
from .installs import Launchers, install
from .shadow_git import PACKED, ShadowGit, git_set_ups
from .snapshots import fingerprint
from .turns import begin

_TARGETS = {
    "linux": {"resident": 0.15, "no watcher": 1, "plain": 1.2, "first": 0.25},
    "django": {"resident": 0.6, "plain": 2},
}
_NAMES = {
    "resident": "resident turn",
    "old launcher": "resident turn through the bundled pip's launcher",
    "no watcher": "resident turn with no watcher",
    "plain": "turn with no resident process",
}
_WITHOUT_WATCHER = """
from gitless_rewind._daemon import server
from gitless_rewind._system.watching import NoWatcherError, Watcher
from gitless_rewind import Message

def refuse(self, root):
    raise NoWatcherError(Message("no-watcher-on-platform", "this platform has no exact watcher"))

Watcher.__init__ = refuse
server.main()
"""


def headline(bench: Bench) -> None:
    launchers = install(bench.scratch / "venv")
    for name in _TARGETS:
        measure_tree(bench, launchers, bench.inputs / name)


def measure_tree(bench: Bench, launchers: Launchers, root: Path) -> None:
    targets = _TARGETS[root.name]
    fingerprint(root)  # so that no one pays for a cold page cache
    first = ShadowGit(bench, root, "first", PACKED)
    git_seconds, tree = timed(first.add_all)
    # Each way of running gets a ledger of its own, or the second would find nothing changed.
    environs = {way: bench.environ(f"{root.name} {way}", daemon=int(way != "plain")) for way in _NAMES}
    seconds = _first_snapshots(bench, launchers.readme, root, tree, list(environs.values()))
    _report(bench, f"first snapshot of {root.name}", seconds, git_seconds, targets.get("first"))

    with ExitStack() as stack:
        edit = stack.enter_context(bench.edits(root.name))
        gits = stack.enter_context(git_set_ups(bench, root, first))
        ours = {}
        for way, environ in environs.items():
            program = launchers.bundled if way == "old launcher" else launchers.readme
            ours[way] = partial(begin, bench, root, environ, program)
            if way != "plain":
                stack.enter_context(_resident(bench, program, root, environ, is_watching=way != "no watcher"))
        ours["floor"] = stack.enter_context(_floor(bench, launchers.readme, root))
        times = bench.race(gits | ours, edit, agree=True, stand_in="floor")

    print(f"       git on {root.name}:", ", ".join(f"{name} {times[name] * 1000:.0f} ms" for name in gits))
    for way, name in _NAMES.items():
        may_watch = way in ("resident", "old launcher")
        fastest = min(times[git] for git in gits if may_watch or "fsmonitor" not in git)
        _report(bench, f"{name} on {root.name}", times[way], fastest, targets.get(way))
    fastest = min(times[git] for git in gits)
    _report(bench, f"floor of a resident turn on {root.name}", times["floor"], fastest, None)
    python = launchers.readme.with_name("python")
    start = bench.race({"python": lambda: bench.run([python, "-c", "import os; os._exit(0)"])})["python"]
    print(f"       starting Python alone: {start * 1000:.1f} ms", flush=True)


def _first_snapshots(
    bench: Bench, program: Path, root: Path, tree: str, environs: list[dict[str, str]]
) -> float:
    """The median of three. Any further ledgers are copies."""
    times = []
    for environ in environs[:3]:
        fingerprint(root)
        alone = environ | {"REWIND_DAEMON": "0"}
        seconds, checkpoint = timed(partial(bench.rewind, root, "snap", environ=alone, program=program))
        assert checkpoint["tree"] == tree
        times.append(seconds)
    for environ in environs[3:]:
        shutil.copytree(environs[0]["REWIND_LEDGER"], environ["REWIND_LEDGER"])
    return median(times)


@contextmanager
def _resident(
    bench: Bench, program: Path, root: Path, environ: dict[str, str], *, is_watching: bool
) -> Iterator[None]:
    """Makes sure afterwards that it did take the turns, and in the way that was meant."""
    daemon = partial(bench.rewind, root, "daemon", environ=environ, program=program)
    code = ["-m", "gitless_rewind._daemon.server"] if is_watching else ["-c", _WITHOUT_WATCHER]
    with _serving(program, code, environ):
        yield
        [workspace] = daemon("status")["workspaces"]
        assert workspace["mode"] == ("watching" if is_watching else "scanning")


@contextmanager
def _floor(bench: Bench, program: Path, root: Path) -> Iterator[Callable[[], None]]:
    """Yields a turn that floor.py answers."""
    environ = bench.environ(f"{root.name} floor", daemon=1)

    def turn() -> None:
        assert begin(bench, root, environ, program) is None, "the stand-in did not take the turn"

    with _serving(program, [Path(__file__).with_name("floor.py"), root, *EDITED[root.name]], environ):
        yield turn


@contextmanager
def _serving(program: Path, code: Command, environ: dict[str, str]) -> Iterator[None]:
    with subprocess.Popen([program.with_name("python"), "-P", *code], env=environ) as server:
        try:
            while not Path(environ["REWIND_LEDGER"], "daemon/socket").exists():
                assert server.poll() is None, "the resident process did not start"
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


def _report(bench: Bench, name: str, ours: float, theirs: float, most: float | None) -> None:
    if most:
        bench.ratio(f"{name}, over git", ours, theirs, most)
    else:
        detail = f"{ours * 1000:,.0f} ms against {theirs * 1000:,.0f} ms"
        print(f"       {name}, over git: {ours / theirs:.2f} (no target)  {detail}", flush=True)
