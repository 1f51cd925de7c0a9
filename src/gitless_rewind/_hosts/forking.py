"""What the hosts' forks share."""

from __future__ import annotations

import json
import shutil
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .._errors import RefusedError
from .._model import ForkPoint
from .._system.processes import end_group
from .base import Environ

_SECONDS = 60


def cannot_fork(cause: str) -> RefusedError:
    return RefusedError(
        f"The conversation could not be forked: {cause}. The files are as they were.",
        "Leave out --fork to restore the files alone.",
    )


def check_point(point: ForkPoint) -> None:
    if point.keeps_turn:
        raise cannot_fork("this host forks before a turn, so choose the next turn in place of this one's end")


def json_lines(data: bytes, path: str) -> list[dict[str, Any]]:
    """A last line that is still being written is left out."""
    try:
        rows = [json.loads(line) for line in data.split(b"\n")[:-1] if line.strip()]
    except ValueError:
        rows = [None]
    if not all(isinstance(row, dict) for row in rows):
        raise cannot_fork(f"{path} has a format that rewind does not know")
    return rows


@contextmanager
def host_process(words: Sequence[str], folder: str, environ: Environ) -> Iterator[subprocess.Popen[bytes]]:
    """Ended, with its children, afterwards or when it has taken too long."""
    if not (program := shutil.which(words[0], path=environ.get("PATH"))):
        raise cannot_fork(f"{words[0]} is not on PATH")
    pipe, env = subprocess.PIPE, {**environ, "PWD": folder}
    with subprocess.Popen(
        [program, *words[1:]],
        cwd=folder,
        env=env,
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        timer = threading.Timer(_SECONDS, end_group, [process.pid])
        timer.start()
        try:
            yield process
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise cannot_fork(f"{words[0]} did not answer as expected ({error})") from error
        finally:
            timer.cancel()
            if process.poll() is None:
                end_group(process.pid)
