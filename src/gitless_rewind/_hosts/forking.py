"""What the hosts' forks share."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .._errors import RefusedError
from .._message import Message
from .._model.forks import ForkPoint
from .._system.processes import end_group
from .._system.programs import find_program, startable
from .base import Environ

if TYPE_CHECKING:
    import subprocess

_TIMEOUT_SECONDS = 60


def cannot_fork(cause: Message) -> RefusedError:
    """The error has the code and the parameters of its cause."""
    template = "The conversation could not be forked: {cause}. The files are as they were."
    return RefusedError(
        Message(cause.code, template, cause=cause, **cause.params),
        "Leave out --fork to restore the files alone.",
    )


def unknown_format(path: str) -> RefusedError:
    return cannot_fork(
        Message("fork-transcript-unknown", "{path} has a format that rewind does not know", path=path)
    )


def not_in_transcript(host: str, path: str) -> RefusedError:
    if not path:
        template = "that turn is not in {host}'s transcript, which was not recorded"
        return cannot_fork(Message("fork-transcript-not-recorded", template, host=host))
    template = "that turn is not in {host}'s transcript, {path}"
    return cannot_fork(Message("fork-turn-not-in-transcript", template, host=host, path=path))


def host_refused(host: str, answer: str) -> RefusedError:
    return cannot_fork(Message("fork-refused", "{host} says: {answer}", host=host, answer=answer))


def require_cut_before_turn(point: ForkPoint) -> None:
    if point.keeps_turn:
        raise cannot_fork(
            Message(
                "fork-after-turn-unsupported",
                "this host forks before a turn, so choose the next turn in place of this one's end",
            )
        )


def json_lines(data: bytes, path: str) -> list[dict[str, Any]]:
    """A last line that is still being written is left out."""
    try:
        rows = [json.loads(line) for line in data.split(b"\n")[:-1] if line.strip()]
    except ValueError:
        raise unknown_format(path) from None
    if not all(isinstance(row, dict) for row in rows):
        raise unknown_format(path)
    return rows


@contextmanager
def host_process(words: Sequence[str], folder: str, environ: Environ) -> Iterator[subprocess.Popen[bytes]]:
    """Run a host's program. It is ended, with its children, when the block ends or has taken too long."""
    import subprocess

    if not (program := find_program(words[0], environ.get("PATH"))):
        raise cannot_fork(Message("fork-program-missing", "{program} is not on PATH", program=words[0]))
    with subprocess.Popen(
        startable([program, *words[1:]], environ),
        cwd=folder,
        env={**environ, "PWD": folder},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        timer = threading.Timer(_TIMEOUT_SECONDS, end_group, [process.pid])
        timer.start()
        try:
            yield process
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise cannot_fork(
                Message(
                    "fork-answer-unexpected",
                    "{program} did not answer as expected ({error})",
                    program=words[0],
                    error=str(error),
                )
            ) from error
        finally:
            timer.cancel()
            if process.poll() is None:
                end_group(process.pid)
