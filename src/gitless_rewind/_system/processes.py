"""Other processes: telling whether one lives, starting one, and standing in for one."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from typing import BinaryIO

from .._cache import shrink_shared_caches
from .._debug import suppress

SYSTEM_VARIABLES = (
    ("SYSTEMROOT", "SYSTEMDRIVE", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PROGRAM", "TEMP", "TMP", "WINE")
    if sys.platform == "win32"
    else ()
)
"""How the names begin of the variables without which a process does not find its way on this system."""


def process_token(pid: int) -> str:
    """Names a live process. On Linux a later one with the same number gets another name."""
    if sys.platform == "win32":
        import ctypes

        kernel = ctypes.windll.kernel32
        synchronize = 0x100000
        still_running = 0x102
        handle = kernel.OpenProcess(synchronize, False, pid)
        is_running = bool(handle) and kernel.WaitForSingleObject(handle, 0) == still_running
        kernel.CloseHandle(handle)
        return str(pid) if is_running else ""
    if sys.platform == "linux":
        with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
            facts = file.read().rpartition(b")")[2].split()
            is_zombie = facts[0] == b"Z"
            start_time = facts[19].decode()
            return "" if is_zombie else f"{pid}@{start_time}"
        return ""
    with suppress(OSError, OverflowError):
        os.kill(pid, 0)
        return str(pid)
    return ""


def is_alive(token: str) -> bool:
    pid = token.partition("@")[0]
    return pid.isdecimal() and process_token(int(pid)) == token


def own_command(module: str) -> list[str]:
    """Runs a module of this package, and nothing that the current folder could put in its place."""
    return [sys.executable, "-P", "-m", f"gitless_rewind.{module}".rstrip(".")]


def start_detached(command: Sequence[str], environ: Mapping[str, str], pass_fds: Sequence[int] = ()) -> None:
    """Start a process that outlives this one and holds none of its streams or folders."""
    import subprocess
    import warnings

    flags = 0
    if sys.platform == "win32":
        # With no console at all, the Python that a venv's launcher starts would open one.
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    null = subprocess.DEVNULL
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        subprocess.Popen(
            command,
            stdin=null,
            stdout=null,
            stderr=null,
            cwd=os.path.abspath(os.sep),
            env=environ,
            start_new_session=True,
            creationflags=flags,
            pass_fds=pass_fds,
        )


def release_free_memory() -> None:
    """Give back what a large job needed. Neither the caches nor glibc do so unasked."""
    shrink_shared_caches()
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)


def end_group(pid: int) -> None:
    """End a child that was started in a session of its own, with all that it started."""
    import signal

    with suppress(OSError):
        if sys.platform == "win32":
            import subprocess

            # Ending a `.cmd` file's shell alone would leave its program running.
            taskkill = os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32", "taskkill.exe")
            subprocess.run(
                [taskkill, "/f", "/t", "/pid", str(pid)], stdin=subprocess.DEVNULL, capture_output=True
            )
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def kill(pid: int) -> None:
    import signal

    os.kill(pid, signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)


def lower_priority() -> None:
    if sys.platform != "win32":
        os.nice(10)


def run_in_front(
    command: Sequence[str], environ: Mapping[str, str], cwd: str | None = None, stdout: BinaryIO | None = None
) -> int:
    """Run a command on this terminal and pass signals on. Negative for the signal that killed it."""
    import signal
    import subprocess

    from .programs import startable

    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _: object) -> None:
        if not child:
            early.append(number)
        elif not (signal.Signals(number).name in ("SIGINT", "SIGQUIT") and _has_the_keyboard()):
            child.send_signal(number)

    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # A signal that the caller ignores, as nohup does, must stay ignored in the child.
    numbers = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, pass_on) for number in numbers}
    try:
        child = subprocess.Popen(
            startable(command, environ, cwd), env=environ, cwd=cwd, stdout=stdout, close_fds=False
        )
        for number in early:
            child.send_signal(number)
        return child.wait()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def exit_like(status: int) -> int:
    """Die of the same signal as a child did, so that a shell sees the same. Else give the exit status."""
    if status < 0 and sys.platform != "win32":
        import resource
        import signal

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status if status >= 0 else 128 - status


def _has_the_keyboard() -> bool:
    """If so, the terminal has already sent Ctrl-C to the child too."""
    if sys.platform == "win32":
        return True
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
