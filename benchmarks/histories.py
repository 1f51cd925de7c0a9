"""What a long history costs."""

from functools import partial
from itertools import count
from pathlib import Path

from gitless_rewind import Settings, Workspace

from .harness import Bench

SIZES = (100, 10_000)
_TURNS_PER_SESSION = 25


def make_history(bench: Bench, checkpoints: int) -> Path:
    """Sessions of 25 turns that each change one of 40 files. The last session is called `last`."""
    root = bench.scratch / f"history-{checkpoints}"
    root.mkdir()
    turns = checkpoints // 2
    with Workspace(root, Settings.load(bench.environ())) as workspace:
        for turn in range(turns):
            is_last = turn >= turns - _TURNS_PER_SESSION
            session = "last" if is_last else f"session-{turn // _TURNS_PER_SESSION}"
            workspace.begin_turn(session, f"change file {turn % 40} for the {turn}th time")
            (root / f"file-{turn % 40}.txt").write_text(f"version {turn}\n")
            workspace.end_turn(session)
    return root


def long_history(bench: Bench) -> None:
    roots, prompts = {str(size): make_history(bench, size) for size in SIZES}, count()
    commands = {
        "list": lambda root: bench.rewind(root, "list", "--session", "last"),
        "undo --dry-run": lambda root: bench.rewind(root, "undo", "--dry-run", "--session", "last"),
        "turn begin": lambda root: bench.rewind(
            root, "turn", "begin", "--session", "last", "-m", str(next(prompts))
        ),
    }
    for name, command in commands.items():
        times = bench.race({size: partial(command, root) for size, root in roots.items()})
        bench.ratio(f"{name}, 10,000 checkpoints over 100", times["10000"], times["100"], 1.5)
