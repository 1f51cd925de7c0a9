"""Checking stamps on several cores. Run as a program, it is a helper of its parent.

The folders are cut into stretches, whose numbers wait in a pipe. Each process takes the next number when it is free,
so one that starts late or runs slowly holds up no other. The parent checks whatever no one has reported on.
"""

from __future__ import annotations

import marshal
import os
import sys
from collections.abc import Iterator

from .._debug import debug, suppress
from .cores import can_fork, close_all_but, core_count, in_parallel
from .files import STAMP, write_all
from .stamps import KnownFolder, changed_among

TYPE_CHECKING = False  # a head start begins before `typing` has loaded
if TYPE_CHECKING:
    from typing import Any

_Stretches = dict[int, list[KnownFolder]]
_Findings = dict[int, set[bytes]]
"""The changed folders of each stretch that was checked."""

_THREADS_SPEED_UP_STAMPS = sys.platform == "win32"
"""Elsewhere a stamp takes less time than handing over the interpreter lock."""
_CALLS_PER_WORKER = 5_000
_MOST_HELPERS = 3
_MOST_STRETCHES = 256  # a number is one byte, so no two readers can each get part of one


def changed_on_all_cores(
    root: bytes, folders: list[KnownFolder], helpers: Helpers | None = None
) -> set[bytes]:
    count = worker_count(folders)
    if count > 1 and _THREADS_SPEED_UP_STAMPS:
        return set().union(*in_parallel(lambda number: changed_among(root, folders[number::count]), count))
    if count > 1 and can_fork():
        forks = Forks(root, folders, count - 1)
        try:
            return forks.finish()
        finally:
            forks.close()
    if count > 1 and helpers:
        return helpers.changed_among(root, folders, min(count - 1, _MOST_HELPERS))
    return changed_among(root, folders)


def call_count(folders: list[KnownFolder]) -> int:
    """About how many system calls they take. A folder costs as much as two files."""
    return 2 * len(folders) + sum([len(stamps) for _, _, _, stamps in folders]) // STAMP.size


def worker_count(folders: list[KnownFolder]) -> int:
    """How many processes it pays to use, this one included."""
    return max(1, min(core_count(), call_count(folders) // _CALLS_PER_WORKER))


class Forks:
    """Children that begin to check at once, while this process may do something else. Needs `can_fork`."""

    def __init__(self, root: bytes, folders: list[KnownFolder], count: int) -> None:
        self._root = root
        self._stretches = _in_stretches(folders)
        self._queue = _Queue()
        self._queue.fill(self._stretches)
        self._children: list[tuple[int, int]] = []
        """Each one's process id, and the pipe that it reports through."""
        with suppress(OSError):  # fewer will do
            for _ in range(count):
                self._start_one()

    def finish(self) -> set[bytes]:
        """Join in, and give the folders that changed. Call it once at most, and `close` in any case."""
        findings = _check_queued(self._root, self._stretches, self._queue.reader)
        for _, reports in self._children:
            with suppress(EOFError):  # it was killed
                findings |= _receive(reports)
        return _all_changed(self._root, self._stretches, findings)

    def close(self) -> None:
        """A child that is still at work ends with its stretch."""
        self._queue.close()
        while self._children:
            pid, reports = self._children.pop()
            os.close(reports)
            with suppress(ChildProcessError):  # the caller may have had children reaped unasked
                os.waitpid(pid, 0)

    def _start_one(self) -> None:
        if sys.platform == "win32":
            raise OSError("Windows cannot fork")
        reader, writer = os.pipe()
        try:
            pid = os.fork()
            if pid == 0:
                self._serve(writer)
            self._children.append((pid, reader))
        except OSError:
            os.close(reader)
            raise
        finally:
            os.close(writer)

    def _serve(self, reports: int) -> None:
        try:
            # If the parent dies, this must hold neither the store's lock nor a stream that someone waits on.
            close_all_but([self._queue.reader, reports])
            _send(reports, _check_queued(self._root, self._stretches, self._queue.reader))
        finally:
            os._exit(0)


class Helpers:
    """Processes that check stamps for one that cannot fork, since it has threads. They end when it does."""

    def __init__(self) -> None:
        self._processes: list[Any] = []
        self._queue: _Queue | None = None
        self._sent: _Stretches = {}
        """What they all remember, so that only changes need be sent."""

    def changed_among(self, root: bytes, folders: list[KnownFolder], count: int) -> set[bytes]:
        stretches = _in_stretches(folders)
        findings: _Findings = {}
        try:
            queue = self._start(count)
            queue.fill(stretches)
            news = {number: one for number, one in stretches.items() if self._sent.get(number) != one}
            for process in self._processes:
                _send(process.stdin.fileno(), (root, news))
            self._sent = stretches
            findings |= _check_queued(root, stretches, queue.reader)
            for process in self._processes:
                findings |= _receive(process.stdout.fileno())
        except (OSError, EOFError, ValueError) as error:
            debug("a helper failed to check stamps: %r", error)
            self.close()
        except BaseException:
            self.close()  # or an answer that is left over would pass for the next one
            raise
        return _all_changed(root, stretches, findings)

    def close(self) -> None:
        while self._processes:
            process = self._processes.pop()
            process.kill()
            process.wait()
            process.stdin.close()
            process.stdout.close()
        if self._queue:
            self._queue.close()
            self._queue = None

    def _start(self, count: int) -> _Queue:
        import subprocess

        from .processes import own_command

        queue = self._queue = self._queue or _Queue()
        while len(self._processes) < count:
            self._sent = {}
            process = subprocess.Popen(
                [*own_command("_system.stamp_sharing"), str(queue.reader)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[queue.reader],
            )
            self._processes.append(process)
        return queue


class _Queue:
    """The numbers of the stretches that no one has taken yet."""

    def __init__(self) -> None:
        self.reader, self._writer = os.pipe()
        os.set_blocking(self.reader, False)
        self._is_open = True

    def fill(self, stretches: _Stretches) -> None:
        write_all(self._writer, bytes(stretches.keys()))

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            for _ in _taken_from(self.reader):  # so that the others stop too
                pass
            os.close(self.reader)
            os.close(self._writer)


def _in_stretches(folders: list[KnownFolder]) -> _Stretches:
    length = len(folders) // _MOST_STRETCHES + 1
    starts = range(0, len(folders), length)
    return {number: folders[start : start + length] for number, start in enumerate(starts)}


def _taken_from(queue: int) -> Iterator[int]:
    try:
        while byte := os.read(queue, 1):
            yield byte[0]
    except BlockingIOError:
        return  # it is empty


def _check_queued(root: bytes, stretches: _Stretches, queue: int) -> _Findings:
    return {number: changed_among(root, stretches[number]) for number in _taken_from(queue)}


def _all_changed(root: bytes, stretches: _Stretches, findings: _Findings) -> set[bytes]:
    changed: set[bytes] = set()
    for number, stretch in stretches.items():
        changed |= findings[number] if number in findings else changed_among(root, stretch)
    return changed


def _send(pipe: int, value: Any) -> None:
    data = marshal.dumps(value)
    write_all(pipe, len(data).to_bytes(8, "big") + data)


def _receive(pipe: int) -> Any:
    return marshal.loads(_exactly(pipe, int.from_bytes(_exactly(pipe, 8), "big")))


def _exactly(pipe: int, size: int) -> bytes:
    parts = []
    while size:
        part = os.read(pipe, min(size, 2**16))
        if not part:
            raise EOFError
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def _help_parent(queue: int) -> None:
    stretches: _Stretches = {}
    while True:
        try:
            root, news = _receive(sys.stdin.fileno())
        except EOFError:
            return
        stretches |= news
        _send(sys.stdout.fileno(), _check_queued(root, stretches, queue))


if __name__ == "__main__":
    _help_parent(int(sys.argv[1]))
