"""Where the `rewind` command starts. Until it knows that it must do the work itself, it loads next to nothing."""

from __future__ import annotations

import os
import sys
import time

from ._system.places import ledger_folder

_RECORDING = ("hook", "turn", "snap")
_RESTORING = ("undo", "redo", "restore", "revert")
_NEVER_RESIDENT = {"-h", "--help", "--version", "--fork"}
_LARGEST_INPUT = 64 * 2**20


def main() -> None:
    arguments, started = sys.argv[1:], time.time()
    command, token, stdin, deadline = _command(arguments), os.urandom(8).hex(), None, None
    is_hook = command == "hook" and _NEVER_RESIDENT.isdisjoint(arguments)
    if (is_hook and not os.isatty(0)) or (command in _RECORDING and "-" in arguments):
        stdin = sys.stdin.buffer.read(_LARGEST_INPUT) if sys.stdin else b""
    if orders := os.environ.get("_REWIND_HOOK_WORKER", "").split():
        started, token = float(orders[0]), orders[1]
    elif _may_be_resident(command, arguments):
        from ._daemon.client import LostError, hand_over

        try:
            result = hand_over(
                ledger_folder(os.environ), arguments, stdin or b"", token, started, is_hook=is_hook
            )
        except KeyboardInterrupt:
            sys.exit(
                0 if is_hook else "rewind: Stopped. Work that had begun is finished: see `rewind status`."
            )
        except LostError as error:
            if command in _RESTORING:  # done twice, it would go back twice
                sys.exit(
                    "rewind: The resident process stopped answering.\nSee `rewind status` before you try again."
                )
            deadline = error.deadline
        else:
            if result:
                _finish(*((0, b"", b"") if is_hook else result))
    if is_hook and not orders:
        try:
            from ._hosts.waiting import wait_for_worker

            wait_for_worker(arguments, stdin or b"", token, started)
        finally:
            os._exit(0)
    from ._cli.main import run_in_terminal

    sys.exit(run_in_terminal(arguments, stdin, token, started, deadline))


def _command(arguments: list[str]) -> str:
    words = iter(arguments)
    for word in words:
        if word == "-C":
            next(words, "")
        elif not word.startswith("-"):
            return word
    return ""


def _may_be_resident(command: str, arguments: list[str]) -> bool:
    from ._system.local_socket import IS_AVAILABLE

    is_off = os.environ.get("REWIND_DAEMON", "").strip().lower() in ("0", "false", "no", "off")
    return (
        IS_AVAILABLE
        and not is_off
        and command in _RECORDING + _RESTORING
        and _NEVER_RESIDENT.isdisjoint(arguments)
    )


def _finish(status: int, stdout: bytes, stderr: bytes) -> None:
    for fd, data in ((1, stdout), (2, stderr)):
        try:
            while data:
                data = data[os.write(fd, data) :]
        except OSError:
            status = status or 1
    os._exit(status)  # there is nothing to clean up, and shutting Python down takes a millisecond
