"""What a test may need of the system and of the volume that it runs on. Each is tried, never assumed.

`@pytest.mark.needs("links")` skips a test where there are none, and gives that as the reason.
"""

import functools
import os
import stat
import sys
import tempfile
from pathlib import Path

WINDOWS = sys.platform == "win32"
IS_WINE = WINDOWS and "WINELOADER" in os.environ


def folds_case(folder):
    (folder / "a").touch()
    return (folder / "A").exists()


def has_links(folder):
    os.symlink("target", folder / "link")
    return (folder / "link").is_symlink()


def has_hard_links(folder):
    (folder / "a").touch()
    os.link(folder / "a", folder / "b")
    return True


def has_modes(folder):
    (folder / "a").touch()
    (folder / "a").chmod(0o640)
    return stat.S_IMODE((folder / "a").stat().st_mode) == 0o640


def has_pipes(folder):
    os.mkfifo(folder / "pipe")
    return (folder / "pipe").is_fifo()


def holds(name):
    def try_name(folder):
        (folder / os.fsdecode(name)).touch()
        return name in os.listdir(os.fsencode(folder))

    return try_name


def lacks(probe):
    return lambda folder: not succeeds(probe, folder)


PROBES = {
    "exact case": lacks(folds_case),
    "folded case": folds_case,
    "links": has_links,
    "no links": lacks(has_links),
    "hard links": has_hard_links,
    "permission bits": has_modes,
    "FIFOs": has_pipes,
    "punctuation in names": holds(b'*?:"\n'),
    "names that are not UTF-8": holds(b"\xff"),
    "a volume that refuses names": lambda folder: not WINDOWS and lacks(holds(b"?"))(folder),
    "fork": lambda _: hasattr(os, "fork"),
    "a POSIX shell and its tools": lambda _: not WINDOWS,
    "Linux": lambda _: sys.platform == "linux",
    "Windows": lambda _: WINDOWS,
}


def succeeds(probe, folder):
    try:
        return probe(folder)
    except (OSError, AttributeError, UnicodeError):
        return False


@functools.cache
def has(ability, base):
    with tempfile.TemporaryDirectory(dir=base) as folder:
        return succeeds(PROBES[ability], Path(folder))
