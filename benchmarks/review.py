"""What looking at one turn, or at one file, costs in a long session."""

import os
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from unittest.mock import patch

from gitless_rewind import Settings, Workspace

from .harness import REWIND, Bench, timed

_TURNS = (30, 300)
_TOOLS = 15
"""Each has a step before it and a step after it."""
_RARE_EDITS = 10


def review(bench: Bench) -> None:
    roots = {str(turns): _record_session(bench, turns) for turns in _TURNS}
    seconds, _ = timed(partial(bench.rewind, roots["300"], "log", "rare.txt"))
    print(f"{'':<7}the first log, which indexes 300 turns: {seconds:.1f} s", flush=True)
    commands = {
        "changes": (b"+++ ", _TOOLS),
        "changes 1": (b"+++ ", _TOOLS + 1),
        "log rare.txt": (b"$ edit", _RARE_EDITS),
        "log .env": (b"$ edit", _RARE_EDITS),
    }
    for command, (marker, rows) in commands.items():
        rivals = {
            size: partial(bench.run, [REWIND, "-C", root, *command.split()], stderr=DEVNULL)
            for size, root in roots.items()
        }
        for run in rivals.values():
            assert run().count(marker) == rows
        times = bench.race(rivals)
        bench.ratio(f"{command}, 300 turns over 30", times["300"], times["30"], 2)


def _record_session(bench: Bench, turns: int) -> Path:
    """Each tool edits a file, and each turn an ignored one too. `rare.txt` and `.env` change ten times in all."""
    root = bench.scratch / f"review-{turns}"
    root.mkdir()
    (root / ".gitignore").write_text(".env\n*.local\n")
    for name in (".env", "rare.txt", *(f"file-{tool}.txt" for tool in range(_TOOLS))):
        (root / name).write_text("first\n")
    # Recording is not what is measured, and flushing would make it take much longer.
    with (
        Workspace(root, Settings.load(bench.environ())) as workspace,
        patch.object(os, "fsync", lambda _: None),
    ):
        for turn in range(turns):
            workspace.begin_turn("bench", f"Edit every file for the {turn}th time", steps=True)
            for tool in range(_TOOLS):
                names = [f"file-{tool}.txt"]
                if tool == 0:
                    names.append("state.local")
                if tool == _TOOLS // 2 and turn % (turns // _RARE_EDITS) == 0:
                    names += ["rare.txt", ".env"]
                workspace.step("bench", tool="Bash", command=f"edit {' '.join(names)}")
                for name in names:
                    (root / name).write_text(f"version {turn}\n")
                workspace.step("bench", tool="Bash", after=True)
            workspace.end_turn("bench")
    return root
