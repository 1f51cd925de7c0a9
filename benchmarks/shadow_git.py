"""The peer: git taking snapshots into a store outside the workspace."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .harness import Bench

PACKED = {"core.bigFileThreshold": "1", "core.compression": "1"}
TUNED = {
    "core.untrackedCache": "true",
    "feature.manyFiles": "true",
    "index.version": "4",
    "index.threads": "true",
    "status.showUntrackedFiles": "all",  # without it, the untracked cache goes unused
}
MONITORED = TUNED | {"core.fsmonitor": "true"}


class ShadowGit:
    def __init__(self, bench: Bench, root: Path, name: str, config: dict[str, str]) -> None:
        self._bench, self._root = bench, root
        self.store = bench.scratch / f"{root.name}-{name}.git"
        self._git: list[str | Path] = [bench.git, "--git-dir", self.store, "--work-tree", root]
        self.run("init", "--quiet")
        for key, value in (
            {"gc.auto": "0", "maintenance.auto": "false", "core.autocrlf": "false"} | config
        ).items():
            self.run("config", key, value)

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return self._bench.run([*self._git, *arguments], cwd=self._root, input=stdin)

    def copy(self, name: str, config: dict[str, str]) -> "ShadowGit":
        """The same history under other settings, without paying for a first snapshot again."""
        other = ShadowGit(self._bench, self._root, name, config)
        shutil.copytree(self.store, other.store, dirs_exist_ok=True, ignore=shutil.ignore_patterns("config"))
        other.run("update-index", "--index-version", config.get("index.version", "2"))
        other.run("status", "--porcelain", "--untracked-files=all")
        return other

    def add_all(self) -> str:
        self.run("add", "-A")
        return self._tree()

    def plumbing(self) -> str:
        """What opencode 2 runs."""
        listings = (["diff-files", "--name-only", "-z"], ["ls-files", "--others", "--exclude-standard", "-z"])
        options = {"cwd": self._root, "env": self._bench.environ(), "stdout": subprocess.PIPE}
        runs = [subprocess.Popen([*self._git, *words, "--", ":(literal)."], **options) for words in listings]
        paths = b"".join(run.communicate()[0] for run in runs)
        subprocess.run([*self._git, "check-ignore", "--no-index", "--stdin", "-z"], input=paths, **options)
        return self._update(paths)

    def status(self) -> str:
        rows = self.run("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames").split(b"\0")
        return self._update(b"".join(row[3:] + b"\0" for row in rows if row[1:2] not in (b"", b" ")))

    def commit(self) -> None:
        """With a HEAD, `status` has only real changes to print."""
        self.run("-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-qm", "base")

    def _update(self, paths: bytes) -> str:
        self.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths)
        return self._tree()

    def _tree(self) -> str:
        return self.run("write-tree").decode().strip()


@contextmanager
def git_set_ups(
    bench: Bench, root: Path, first: ShadowGit | None = None
) -> Iterator[dict[str, Callable[[], str]]]:
    """Each way in which git can take a snapshot, with a store of its own. `first` has taken one already."""
    if not first:
        first = ShadowGit(bench, root, "first", PACKED)
        first.add_all()
    first.commit()
    watching = [first.copy(f"fsmonitor-{number}", MONITORED) for number in range(2)]
    try:
        yield {
            "add -A": first.copy("add", TUNED).add_all,
            "plumbing": first.copy("plumbing", TUNED).plumbing,
            "status": first.copy("status", TUNED).status,
            "add -A with fsmonitor": watching[0].add_all,
            "status with fsmonitor": watching[1].status,
        }
    finally:
        for peer in watching:
            peer.run("fsmonitor--daemon", "stop")
