"""Where the `rewind` command starts. Until it knows that it must do the work itself, it loads next to nothing."""

from __future__ import annotations

import os
import sys
import time

from ._system.places import ledger_folder

_RECORDING = ("hook", "turn", "snap")
_RESTORING = ("undo", "redo", "restore", "revert")
_NEVER_RESIDENT = {"-h", "--help", "--version", "--fork", "--diff", "-p", "--patch"}
_LARGEST_INPUT = 64 * 2**20
_END_BYTES = 64 * 1024
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def main() -> None:
    """Try the resident process; else give a hook to a worker process; else run the command here."""
    arguments = sys.argv[1:]
    started = time.time()
    token = os.urandom(8).hex()
    command = _command(arguments)
    is_hook = command == "hook" and _NEVER_RESIDENT.isdisjoint(arguments)
    stdin = None
    if (is_hook and not os.isatty(0)) or (command in _RECORDING and _has_message_on_stdin(arguments)):
        stdin = _read_input(is_hook) if sys.stdin else b""

    deadline = None
    orders = os.environ.get("_REWIND_HOOK_WORKER", "").split()
    if orders:  # this is the worker, which carries on the run that started it
        started = float(orders[0])
        token = orders[1]
    elif _may_be_resident(command, arguments):
        deadline = _exit_if_done_by_resident(command, arguments, stdin or b"", token, started)
    if is_hook and not orders:
        output = b""
        try:
            from ._hosts.waiting import wait_for_worker

            def work() -> None:
                _run_here(command, arguments, stdin or b"", token, started, None)

            output = wait_for_worker(work, arguments, stdin or b"", token, started)
        finally:
            _finish_hook(output)
    _run_here(command, arguments, stdin, token, started, deadline)


def _run_here(
    command: str,
    arguments: list[str],
    stdin: bytes | None,
    token: str,
    started: float,
    deadline: float | None,
) -> None:
    """Ends the process."""
    import gc

    gc.disable()  # modules stay for good, so looking for garbage among them is wasted
    head_start = None
    if command in _RECORDING:
        from ._capture.head_start import begin_head_start

        head_start = begin_head_start(os.environ, _folder(arguments))
    _load_msgspec_lightly()
    from ._cli.plain import Run, run_plainly

    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    run = Run(arguments, stdin, token, started, deadline, head_start)
    if command in _RECORDING and not os.isatty(2):  # a terminal may get a progress bar, which is click's
        status = run_plainly(run)
        if status is not None:
            _flush_and_finish(status)
    from ._cli.main import run_in_terminal

    status = run_in_terminal(run)
    gc.freeze()  # spares the search for garbage when Python shuts down
    sys.exit(status)


def _load_msgspec_lightly() -> None:
    """It loads typing_extensions if that happens to be installed. That takes 3% of a turn, and we need none of it."""
    if "typing_extensions" in sys.modules:
        return
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    try:
        import msgspec  # noqa: F401
    except ImportError:
        pass  # a version that cannot do without is loaded in the usual way
    finally:
        del sys.modules["typing_extensions"]


def _read_input(is_hook: bool) -> bytes:
    """Of a hook's event that is too large, only the two ends, with a NUL between. They say whose event it is."""
    data = sys.stdin.buffer.read(_LARGEST_INPUT)
    if not is_hook or len(data) < _LARGEST_INPUT:
        return data
    start, end = data[:_END_BYTES], data[-_END_BYTES:]
    while more := sys.stdin.buffer.read(_END_BYTES):
        end = (end + more)[-_END_BYTES:]
    return start + b"\0" + end


def _exit_if_done_by_resident(
    command: str, arguments: list[str], stdin: bytes, token: str, started: float
) -> float | None:
    """Returns only if the work is still to do: with a deadline, if the resident process began it and was lost."""
    from ._daemon.client import LostError, hand_over

    is_hook = command == "hook"
    try:
        ledger = ledger_folder(os.environ)
    except OSError:  # it is relative to a folder that is gone, which the command will report
        return None
    try:
        result = hand_over(ledger, arguments, stdin, token, started, is_hook=is_hook)
    except KeyboardInterrupt:
        sys.exit(0 if is_hook else "rewind: Stopped. Work that had begun is finished: see `rewind status`.")
    except LostError as error:
        if command in _RESTORING:  # done twice, it would go back twice
            sys.exit(
                "rewind: The resident process stopped answering.\nSee `rewind status` before you try again."
            )
        return error.deadline
    if result and is_hook:
        _finish_hook(result[1])
    elif result:
        _finish(*result)
    return None


def _command(arguments: list[str]) -> str:
    words = iter(arguments)
    for word in words:
        if word == "-C":
            next(words, "")
        elif not word.startswith("-"):
            return word
    return ""


def _folder(arguments: list[str]) -> str:
    """Where the command most likely works."""
    return arguments[1] if arguments[0] == "-C" else os.curdir


def _has_message_on_stdin(arguments: list[str]) -> bool:
    """Knows each spelling of `-F -` that the resident process's parser takes."""
    previous = ""
    for word in arguments:
        if word == "--message-file=-" or (word == "-" and previous in ("-F", "--message-file")):
            return True
        previous = word
    return False


def _may_be_resident(command: str, arguments: list[str]) -> bool:
    is_off = os.environ.get("REWIND_DAEMON", "").strip().lower() in ("0", "false", "no", "off")
    return not is_off and command in _RECORDING + _RESTORING and _NEVER_RESIDENT.isdisjoint(arguments)


def _finish_hook(stdout: bytes) -> None:
    _write(1, stdout)
    os._exit(0)


def _flush_and_finish(status: int) -> None:
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        status = status or 1
    os._exit(status)


def _finish(status: int, stdout: bytes, stderr: bytes) -> None:
    were_written = [_write(1, stdout), _write(2, stderr)]
    if not all(were_written):
        status = status or 1
    os._exit(status)  # there is nothing to clean up, and shutting Python down takes a millisecond


def _write(fd: int, data: bytes) -> bool:
    try:
        while data:
            data = data[os.write(fd, data) :]
    except OSError:
        return False
    return True
