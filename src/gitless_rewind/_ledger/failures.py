"""A small log of failures that no one was there to see."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_MOST_BYTES = 128 * 1024
_LONGEST_MESSAGE = 1000


def log_failure(ledger: str, workspace: str, source: str, message: str) -> None:
    """`workspace` is empty where it could not be told. Never raises."""
    path = _log_path(ledger)
    row = {
        "time": time.time(),
        "workspace": workspace,
        "source": source,
        "message": message[:_LONGEST_MESSAGE],
    }
    with suppress(OSError, ValueError):
        os.makedirs(ledger, 0o700, exist_ok=True)
        with open(path, "a", encoding="ascii") as log:
            log.write(json.dumps(row) + "\n")
            is_full = log.tell() > _MOST_BYTES
        if is_full:
            os.replace(path, path + ".old")


def logged_failures(ledger: str) -> Iterator[tuple[float, str, str, str]]:
    """Each failure's time, workspace, source and message, newest first."""
    for path in (_log_path(ledger), _log_path(ledger) + ".old"):
        with suppress(OSError), open(path, "rb") as log:
            for line in reversed(log.readlines()):
                with suppress(ValueError, KeyError, TypeError):
                    row = json.loads(line)
                    yield float(row["time"]), str(row["workspace"]), str(row["source"]), str(row["message"])


def _log_path(ledger: str) -> str:
    return os.path.join(ledger, "failures.log")
