"""Running and measuring processes. Linux only: memory is read from /proc."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Command = Sequence[str | Path]
REWIND = Path(sys.executable).with_name("rewind")
EDITED = {
    "linux": ("kernel/sched/core.c", "drivers/net/tun.c", "fs/ext4/inode.c"),
    "django": ("django/db/models/query.py", "django/forms/fields.py", "tests/basic/tests.py"),
}


@dataclass
class Bench:
    inputs: Path
    scratch: Path
    rounds: int
    missed: list[str] = field(default_factory=list)

    @property
    def git(self) -> Path:
        return self.inputs / "git/bin/git"

    def environ(self, ledger: str = "ledger", **settings: object) -> dict[str, str]:
        chosen = {"ledger": self.scratch / ledger, "daemon": 0, "auto_gc": 0} | settings
        base = {
            "PATH": f"{self.git.parent}:{os.environ['PATH']}",
            "HOME": str(self.scratch),
            "LANG": "C.UTF-8",
        }
        return base | {f"REWIND_{name.upper()}": str(value) for name, value in chosen.items()}

    def run(self, command: Command, environ: Mapping[str, str] | None = None, **options: Any) -> bytes:
        env = environ or self.environ()
        return subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True, **options).stdout

    def rewind(
        self,
        root: Path,
        *arguments: str | Path,
        environ: Mapping[str, str] | None = None,
        program: Path = REWIND,
    ) -> Any:
        return json.loads(self.run([program, "-C", root, *arguments, "--json"], environ))

    def measure(self, command: Command, environ: Mapping[str, str]) -> tuple[float, float, bytes]:
        """Seconds, peak MB of the process and its children together, and its output."""
        with (self.scratch / "output").open("w+b") as output:
            started, peak = time.perf_counter(), 0.0
            process = subprocess.Popen(command, env=environ, stdout=output)
            while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                peak = max(peak, resident_megabytes(process.pid))
                time.sleep(0.02)
            seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(ended[1])
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, command)
            output.seek(0)
            return seconds, peak, output.read()

    def race(
        self,
        rivals: Mapping[str, Callable[[], Any]],
        between: Callable[[], object] = lambda: None,
        *,
        agree: bool = False,
        stand_in: str = "",
    ) -> dict[str, float]:
        """Each rival's median in seconds. They take turns, in a changing order, after two rounds to warm up.

        With `agree`, all must give the same result, apart from the rival that `stand_in` names.
        """
        times: dict[str, list[float]] = {name: [] for name in rivals}
        names = list(rivals)
        for number in range(self.rounds + 2):
            between()
            results = {}
            for name in names[number % len(names) :] + names[: number % len(names)]:
                seconds, results[name] = timed(rivals[name])
                times[name].append(seconds)
            results.pop(stand_in, None)
            if agree and len(set(results.values())) != 1:
                raise AssertionError(f"the tree ids differ: {results}")
        return {name: statistics.median(values[2:]) for name, values in times.items()}

    def judge(self, name: str, value: float, most: float, detail: str = "") -> None:
        if value > most:
            self.missed.append(name)
        print(
            f"{'MISSED' if value > most else 'ok':<7}{name}: {value:.3g} (at most {most:g})  {detail}",
            flush=True,
        )

    def ratio(self, name: str, ours: float, theirs: float, most: float) -> None:
        self.judge(name, ours / theirs, most, f"{ours * 1000:,.0f} ms against {theirs * 1000:,.0f} ms")

    @contextmanager
    def edits(self, name: str) -> Iterator[Callable[[], None]]:
        """Yields a function that changes three files. They are put back afterwards."""
        originals = {path: path.read_bytes() for path in (self.inputs / name / file for file in EDITED[name])}

        def edit() -> None:
            for path, data in originals.items():
                path.write_bytes(data + b"// %s\n" % os.urandom(8).hex().encode())

        try:
            yield edit
        finally:
            for path, data in originals.items():
                path.write_bytes(data)

    def clear(self) -> None:
        shutil.rmtree(self.scratch)
        self.scratch.mkdir()


def resident_megabytes(pid: int) -> float:
    """The peaks so far. Pages that a forked child shares with its parent count twice, so this errs high."""
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return own + sum(resident_megabytes(int(child)) for child in children)
    return 0


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    os.sync()  # or an fsync would wait for what another program wrote
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result
