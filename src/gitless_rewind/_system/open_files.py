"""Which other programs have a file open."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable

from .._debug import debug, suppress
from .files import long_path

UNNAMED_PROGRAM = "another program"


def programs_using(paths: Iterable[str | bytes]) -> list[str] | None:
    """The sorted names of other processes that have one of these files open. None if the system cannot tell.

    On Linux and macOS, no file is opened, and only root sees other users' processes. Windows gives no name,
    and counts this process too.
    """
    existing = [os.fsdecode(path) for path in paths if os.path.exists(path)]
    if not existing:
        return []
    if sys.platform == "win32":
        return _ask_by_sharing(existing)
    if sys.platform == "linux":
        return _ask_proc(existing)
    return _ask_lsof(existing)


def is_held_open(path: bytes) -> bool:
    """Whether a program keeps others from this file or folder by having it open. Only Windows lets it."""
    if sys.platform == "win32":
        return bool(_ask_by_sharing([os.fsdecode(long_path(path))]))
    return False


def is_open_here(path: bytes) -> bool:
    """Whether this process has the file open. Closing any other descriptor of it would drop its POSIX locks."""
    if sys.platform == "win32":
        return False  # there, a lock belongs to its handle
    wanted = _identities([path])
    with suppress(OSError):
        return bool(wanted & _identities(int(name) for name in os.listdir("/dev/fd")))
    return False


def _identities(files: Iterable[str | bytes | int]) -> set[tuple[int, int]]:
    found = set()
    for file in files:
        try:
            status = os.stat(file)
        except OSError:  # closed or removed since it was listed
            continue
        found.add((status.st_dev, status.st_ino))
    return found


def _ask_proc(paths: list[str]) -> list[str] | None:
    if not os.path.isdir("/proc/self/fd"):
        return None
    wanted = _identities(paths)
    file_names = {os.path.basename(os.path.realpath(path)) for path in paths}
    own_pid = os.readlink("/proc/self")
    programs = set()
    for pid in os.listdir("/proc"):
        if not pid.isdecimal() or pid == own_pid:
            continue
        try:
            if wanted & _identities(_descriptors_named(pid, file_names)):
                with open(f"/proc/{pid}/comm", "rb") as file:
                    programs.add(file.read().decode(errors="replace").strip() or UNNAMED_PROGRAM)
        except OSError:  # it has ended, or is another user's
            continue
    return sorted(programs)


def _descriptors_named(pid: str, file_names: set[str]) -> list[str]:
    """Names come first, because a stat of every open file would hang on a dead network mount."""
    found = []
    for number in os.listdir(f"/proc/{pid}/fd"):
        link = f"/proc/{pid}/fd/{number}"
        try:
            if os.path.basename(os.readlink(link)) in file_names:
                found.append(link)
        except FileNotFoundError:  # closed since it was listed
            continue
    return found


def _ask_lsof(paths: list[str]) -> list[str] | None:
    import shutil
    import subprocess

    lsof = shutil.which("lsof", path="/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin") or "lsof"
    command = [lsof, "-w", "-n", "-P", "+c", "0", "-F", "pc", "--", *map(os.path.abspath, paths)]
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired) as error:
        debug("cannot run lsof: %r", error)
        return None
    if result.stderr and not result.stdout:  # its exit status is 1 also when it just finds nothing
        return None
    programs = set()
    is_own = False
    for line in result.stdout.decode(errors="replace").splitlines():
        if line.startswith("p"):
            is_own = line[1:] == str(os.getpid())
        elif line.startswith("c") and not is_own:
            programs.add(line[1:])
    return sorted(programs)


if sys.platform == "win32":

    def _ask_by_sharing(paths: list[str]) -> list[str] | None:
        """Opening a file without sharing fails if anyone has it open."""
        import _winapi

        sharing_violation = 32
        also_folders = 0x02000000
        answer: list[str] | None = []
        for path in paths:
            try:
                handle = _winapi.CreateFile(
                    path, _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, also_folders, 0
                )
            except OSError as error:
                if error.winerror == sharing_violation:
                    return [UNNAMED_PROGRAM]
                answer = None
            else:
                _winapi.CloseHandle(handle)
        return answer
