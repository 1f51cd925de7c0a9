"""Under Wine there is no Git for Windows and no `sh`, so the tests use the Linux ones of the same machine."""

import os
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

_SECONDS = 180


def linux_path(word):
    """Wine's drive Z is the root."""
    return re.sub(r"(?i)\bz:[\\/][^\s'\";]*", lambda found: found[0][2:].replace("\\", "/"), str(word))


def run_on_linux(command, *, cwd=".", env=None, input=None, check=False, text=False, **_):
    """Like `subprocess.run`. Wine can start a Linux program, but can neither wait for it nor give it pipes."""
    import _winapi

    chosen = {name: value for name, value in (env or {}).items() if name.startswith(("HOME", "GIT_", "TZ"))}
    variables = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", **chosen}
    words = ["env", "-i", *map("=".join, variables.items()), *command]
    with tempfile.TemporaryDirectory(
        prefix="rewind-test-", dir="Z:\\tmp", ignore_cleanup_errors=True
    ) as name:
        folder = Path(name)
        script = f"""cd {shlex.quote(linux_path(folder))}
            (cd {shlex.quote(linux_path(os.path.abspath(cwd)))} && {shlex.join(map(linux_path, words))}) <in >out 2>err
            echo $? >new; mv new status"""
        (folder / "in").write_bytes((input.encode() if text and input else input) or b"")
        (folder / "script").write_bytes(os.fsencode(script))
        line = subprocess.list2cmdline(["sh", linux_path(folder / "script")])
        _winapi.CreateProcess("Z:\\bin\\sh", line, None, None, False, 0, None, None, subprocess.STARTUPINFO())
        deadline = time.monotonic() + _SECONDS
        while not (folder / "status").exists():
            assert time.monotonic() < deadline, f"{command} did not end"
            time.sleep(0.02)
        status, *streams = ((folder / name).read_bytes() for name in ("status", "out", "err"))
    done = subprocess.CompletedProcess(
        command, int(status), *(data.decode() if text else data for data in streams)
    )
    if check:
        done.check_returncode()
    return done
