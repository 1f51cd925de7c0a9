"""What a test may need of the system and of the volume that it runs on. Each is tried, never assumed.

`@pytest.mark.needs("links")` skips a test where there are none, and gives that as the reason.
"""

import functools
import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import wine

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
    "a git that Python can start": lambda _: not IS_WINE,
    "change times": lambda _: not WINDOWS,
    "POSIX paths": lambda _: not WINDOWS,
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


def skip_on_use(monkeypatch, base):
    """Have a test skipped at its first step that this system cannot serve, such as making a link.

    Only calls that the product never makes are replaced, so its own refusals are still tested.
    """
    if not has("links", base):
        monkeypatch.setattr(Path, "symlink_to", skipping("links"))
    if not has("FIFOs", base):
        monkeypatch.setattr(os, "mkfifo", skipping("FIFOs"), raising=False)
    if WINDOWS:
        skip_on_posix_programs(monkeypatch)
    if IS_WINE:
        borrow_programs_of_linux(monkeypatch)


def skipping(ability):
    def call(*_, **__):
        caller = Path(sys._getframe(1).f_code.co_filename)
        if caller.is_relative_to(Path(__file__).parent):
            pytest.skip(f"needs {ability}")
        raise OSError(f"no {ability}")  # for pytest itself, which can do without

    return call


def skip_on_posix_programs(monkeypatch):
    start = subprocess.Popen.__init__

    def start_or_skip(process, words, *args, **options):
        names = [] if isinstance(words, str) else [Path(str(word)).stem for word in words]
        program = next((name for name in names if name not in ("rewind", "run", "--")), "")
        if program in ("sh", "bash", "touch", "true", "false", "cat", "rm"):
            pytest.skip("needs a POSIX shell and its tools")
        if program == "git" and IS_WINE:
            pytest.skip("needs a git that Python can start")
        start(process, words, *args, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", start_or_skip)


def borrow_programs_of_linux(monkeypatch):
    run_on_windows = subprocess.run

    def run(words, **options):
        calls_rewind = any("rewind.exe" in str(word).lower() for word in words)
        if words[0] in ("git", "sh") and not calls_rewind:
            return wine.run_on_linux(words, **options)
        return run_on_windows(words, **options)

    monkeypatch.setattr(subprocess, "run", run)
