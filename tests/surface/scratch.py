"""A place to run the `rewind` command in."""

import shutil
import subprocess
import sys
from pathlib import Path

REWIND = str(Path(sys.executable).with_name("rewind"))


class Scratch:
    """Its PATH holds only git, so that no agent host on this machine is found or run."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("project", "home", "bin"):
            (folder / name).mkdir()
        (folder / "bin/git").symlink_to(shutil.which("git"))
        self.root = folder / "project"
        self.env = {
            "PATH": str(folder / "bin"),
            "HOME": str(folder / "home"),
            "LANG": "C.UTF-8",
            "REWIND_LEDGER": str(folder / "ledger"),
            "REWIND_DAEMON": "0",
            "REWIND_AUTO_GC": "0",
        }

    def rewind(self, *words, stdin=""):
        return subprocess.run(
            [REWIND, *words],
            env=self.env,
            cwd=self.root,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )

    def write(self, name, text):
        (self.root / name).write_text(text)
