"""A small log of the failures that no one was there to see. `status` and `doctor` show the newest."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ._debug import debug, suppress
from ._errors import RewindError
from ._message import code_of, params_of

_MOST_BYTES = 128 * 1024
_LONGEST_MESSAGE = 1000
_LONGEST_PARAMS = 4000


class LoggedFailure(NamedTuple):
    time: float
    workspace: str
    """Empty where it could not be told."""
    source: str
    message: str
    code: str
    params: Mapping[str, Any]

    def concerns(self, root: str) -> bool:
        # dsh's bundle, which logs when rewind cannot run, knows only the folder where the agent was started.
        is_from_below = self.source == "dsh" and self.workspace.startswith(os.path.join(root, ""))
        return is_from_below or self.workspace in ("", root)


def log_failure(ledger: str, workspace: str, source: str, problem: str | Exception) -> None:
    """`workspace` is empty where it could not be told. Never raises."""
    debug("failure in %s: %r", source, problem)
    path = _log_path(ledger)
    row = {"time": time.time(), "workspace": workspace, "source": source, **_described(problem)}
    with suppress(OSError, ValueError):
        os.makedirs(ledger, 0o700, exist_ok=True)
        with open(path, "a", encoding="ascii") as log:
            log.write(json.dumps(row) + "\n")
            is_full = log.tell() > _MOST_BYTES
        if is_full:
            os.replace(path, path + ".old")


def logged_failures(ledger: str) -> Iterator[LoggedFailure]:
    """Newest first. A line that cannot be read is passed over."""
    for path in (_log_path(ledger), _log_path(ledger) + ".old"):
        with suppress(OSError), open(path, "rb") as log:
            for line in reversed(log.readlines()):
                with suppress(ValueError, KeyError, TypeError):
                    yield _parsed(line)


def _described(problem: str | Exception) -> dict[str, object]:
    from ._model.documents import as_json  # slow to load, and a hook that succeeds does not need it

    if isinstance(problem, RewindError):
        message, code, params = str(problem), problem.code, problem.params
    elif isinstance(problem, str):
        message, code, params = problem, code_of(problem), params_of(problem)
    else:
        message, code, params = repr(problem), "unexpected-error", {"type": type(problem).__name__}
    kept = {}
    with suppress(TypeError):
        kept = as_json(params)
    if len(json.dumps(kept)) > _LONGEST_PARAMS:
        kept = {}  # one huge parameter must not push every other failure out of the log
    return {"message": message[:_LONGEST_MESSAGE], "code": code, "params": kept}


def _parsed(line: bytes) -> LoggedFailure:
    row = json.loads(line)
    return LoggedFailure(
        float(row["time"]),
        str(row["workspace"]),
        str(row["source"]),
        str(row["message"]),
        str(row.get("code", "other")),  # older versions wrote no code
        dict(row.get("params", {})),
    )


def _log_path(ledger: str) -> str:
    return os.path.join(ledger, "failures.log")
