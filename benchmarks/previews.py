"""Previews and undos in workspaces of awkward shapes: one huge folder, and one very deep path."""

import time
from pathlib import Path
from statistics import median

from gitless_rewind import Restore, Settings, Workspace

from .harness import REWIND, Bench
from .turns import resident

_FILES = 100_000
_STEPS = 30
_SECONDS_TO_REST = 8
_DEPTHS = (100, 400, 1600)


def huge_folder(bench: Bench) -> None:
    """Previewing the undo of a turn of 30 steps, in one folder of 100,000 files."""
    root = bench.scratch / "huge"
    _record_long_turn(bench, root)
    preview = ["undo", "--dry-run"]
    seconds, megabytes, _ = bench.measure([REWIND, "-C", root, *preview], bench.environ("resident"))
    bench.judge("preview in a folder of 100,000 files, MB", megabytes, 250, f"{seconds:.1f} s")
    with resident(bench, root) as environ:
        pid = bench.rewind(root, "daemon", "status", environ=environ)["pid"]
        time.sleep(_SECONDS_TO_REST)
        before = _megabytes(pid, "VmRSS")
        assert len(bench.rewind(root, *preview, environ=environ)["changes"]) == _STEPS
        time.sleep(_SECONDS_TO_REST)
        after = _megabytes(pid, "VmRSS")
        bench.judge("the same in the resident process, MB", _megabytes(pid, "VmHWM"), 250)
    bench.judge("its size at rest, over before", after / before, 1.25, f"{before:.0f} to {after:.0f} MB")


def _record_long_turn(bench: Bench, root: Path) -> None:
    root.mkdir()
    for number in range(_FILES):
        (root / f"file-{number:06}.txt").write_text(f"{number}\n")
    with Workspace(root, Settings.load(bench.environ("resident"))) as workspace:
        workspace.begin_turn("bench", "Edit some files")
        for step in range(_STEPS):
            (root / f"file-{step * (_FILES // _STEPS):06}.txt").write_text("edited\n")
            workspace.step("bench", tool="Bash")
        workspace.end_turn("bench")


def _megabytes(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def deep_paths(bench: Bench) -> None:
    """Undoing and redoing a turn that made a chain of folders, with a file in each.

    It counts processor time, since waiting for each file to be flushed would hide the rest.
    """
    seconds = {depth: _undo_and_redo(bench, depth) for depth in _DEPTHS}
    shallow, deep = _DEPTHS[0], _DEPTHS[-1]
    ratio = (seconds[deep] / deep) / (seconds[shallow] / shallow)
    detail = ", ".join(f"{seconds[depth]:.2f} s at {depth:,}" for depth in _DEPTHS)
    bench.judge(f"undo and redo, CPU for each folder at depth {deep:,} over {shallow}", ratio, 2, detail)


def _undo_and_redo(bench: Bench, depth: int) -> float:
    root = bench.scratch / f"deep-{depth}"
    root.mkdir()
    with Workspace(root, Settings.load(bench.environ())) as workspace:
        workspace.begin_turn("bench", "Make a deep tree")
        folder = root
        for _ in range(depth):
            folder /= "d"
            folder.mkdir()
            (folder / "f").write_text("new\n")
        workspace.end_turn("bench")
        undo = Restore(action="undo", session="bench")
        redo = Restore(action="redo", session="bench")
        times = []
        for _ in range(3):
            started = time.process_time()
            workspace.restore(undo)
            assert not (root / "d").exists()
            workspace.restore(redo)
            assert (folder / "f").exists()
            times.append(time.process_time() - started)
        workspace.restore(undo)  # shutil could not remove a tree this deep
    return median(times)
