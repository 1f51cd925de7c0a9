"""A child that may outlive this process, and whose first line this process waits for."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import IO, NamedTuple

from .._debug import suppress
from .cores import close_all_but


class Worker(NamedTuple):
    """Two ways to the same work. A fork spares a second start of Python, but Windows has none."""

    function: Callable[[], object]
    """Has its input already."""
    command: Sequence[str]
    stdin: bytes
    variables: Mapping[str, str]
    """Added to this process's."""


def first_line(worker: Worker, deadline: float) -> bytes | None:
    """Empty if the worker ended without one; None if it is late. Call it before any thread has started."""
    sink, source = _start(worker)
    lines = []

    def send_and_wait() -> None:
        if sink:
            with suppress(OSError), sink:
                sink.write(worker.stdin)
        line = source.readline()
        lines.append(line if line.endswith(b"\n") else b"")

    thread = threading.Thread(target=send_and_wait, daemon=True)
    thread.start()
    thread.join(deadline - time.time())
    return lines[0] if lines else None


if sys.platform == "win32":

    def _start(worker: Worker) -> tuple[IO[bytes] | None, IO[bytes]]:
        import subprocess

        process = subprocess.Popen(
            worker.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **worker.variables},
        )
        assert process.stdout is not None
        return process.stdin, process.stdout

else:

    def _start(worker: Worker) -> tuple[IO[bytes] | None, IO[bytes]]:
        reader, writer = os.pipe()
        if os.fork():
            os.close(writer)
            return None, os.fdopen(reader, "rb")
        try:
            os.setsid()  # the host may end the hook's whole group
            # The host waits until all that it gave the hook is closed.
            os.dup2(writer, 1)
            sys.stdout = os.fdopen(1, "w", closefd=False)  # it is None if the hook had none
            null = os.open(os.devnull, os.O_RDWR)
            os.dup2(null, 0)
            os.dup2(null, 2)
            close_all_but([0, 1, 2])
            os.environ.update(worker.variables)
            worker.function()
        finally:
            os._exit(0)
