"""The checkout, installed as a user would install it."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).parent.parent


class Launchers(NamedTuple):
    """Two `rewind` commands for one installation."""

    readme: Path
    """Written by a current pip, which the README's install fetches first."""
    bundled: Path
    """Written by the pip that comes with this Python. That of pip 23, for one, imports `re`."""


def install(folder: Path) -> Launchers:
    """Needs a package index, and so runs with the caller's own variables."""
    programs = folder / "bin"
    pip = [programs / "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([*pip, CHECKOUT], check=True)
    bundled = shutil.copy(programs / "rewind", programs / "rewind-bundled")
    subprocess.run([*pip, "--upgrade", "pip"], check=True)
    subprocess.run([*pip, "--force-reinstall", "--no-deps", CHECKOUT], check=True)
    return Launchers(programs / "rewind", Path(bundled))
