"""Under Wine there is no Git for Windows, so the tests ask the Linux git of the same machine."""

import os
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path


def linux_path(word):
    """Wine's drive Z is the root."""
    return re.sub(r"(?i)\bz:[\\/].*", lambda found: found[0][2:].replace("\\", "/"), str(word))


def run_on_linux(command, *, cwd, env, input, capture_output):
    """Wine can start a Linux program, but can neither wait for it nor give it pipes. Files do both."""
    import _winapi

    with tempfile.TemporaryDirectory(dir=Path(env["HOME"]).parent.parent, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        words = ["env", "-i", "PATH=/usr/local/bin:/usr/bin:/bin", f"HOME={env['HOME']}", "LANG=C.UTF-8"]
        run = shlex.join(map(linux_path, [*words, *command]))
        script = f"cd {shlex.quote(linux_path(folder))}\n"
        script += (
            f"(cd {shlex.quote(linux_path(cwd))} && {run}) <in >out 2>err\necho $? >new; mv new status\n"
        )
        (folder / "in").write_bytes(input or b"")
        (folder / "script").write_bytes(os.fsencode(script))
        line = subprocess.list2cmdline(["sh", linux_path(folder / "script")])
        _winapi.CreateProcess("Z:\\bin\\sh", line, None, None, False, 0, None, None, subprocess.STARTUPINFO())
        deadline = time.monotonic() + 180
        while not (folder / "status").exists():
            assert time.monotonic() < deadline, f"{command} did not end"
            time.sleep(0.005)
        status, out, err = ((folder / name).read_bytes() for name in ("status", "out", "err"))
    return subprocess.CompletedProcess(command, int(status), out, err)
