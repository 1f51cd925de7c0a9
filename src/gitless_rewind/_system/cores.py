"""Spreading work over the machine's cores."""

from __future__ import annotations

import os
import sys
import threading

TYPE_CHECKING = False  # a head start begins before `typing` has loaded
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import BinaryIO, NoReturn, TypeVar

    T = TypeVar("T")

_MOST_WORKERS = 16


def core_count() -> int:
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(usable or 1, _MOST_WORKERS)


def can_fork() -> bool:
    """A fork escapes the interpreter lock and starts in a millisecond, but is unsafe beside threads."""
    return sys.platform != "win32" and threading.active_count() == 1


def close_all_but(kept: Collection[int]) -> None:
    """For a forked child, which has all of its parent's descriptors."""
    try:
        highest = max(map(int, os.listdir("/dev/fd")))
    except OSError:
        highest = 1023
    start = 0
    for fd in [*sorted(kept), highest + 1]:
        if start < fd:
            os.closerange(start, fd)
        start = fd + 1


def in_parallel(work: Callable[[int], T], shares: int) -> list[T]:
    """`work(share)` for each share, the first in this thread. Other shares' side effects may be lost."""
    if shares == 1:
        return [work(0)]
    if sys.platform != "win32" and can_fork():
        return _in_forks(work, shares)
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(shares - 1) as pool:
        others = pool.map(work, range(1, shares))
        return [work(0), *others]


if sys.platform != "win32":

    def _in_forks(work: Callable[[int], T], shares: int) -> list[T]:
        import pickle
        import signal

        children: list[tuple[int, BinaryIO]] = []
        # Nothing is written to this pipe. It closes when the parent dies, which tells the children to end.
        lifeline, parent_end = os.pipe()
        try:
            for share in range(1, shares):
                reader, writer = os.pipe()
                pid = os.fork()
                if pid == 0:
                    os.close(parent_end)
                    _serve(work, share, writer, lifeline)
                os.close(writer)
                children.append((pid, os.fdopen(reader, "rb")))
            results = [work(0)]
            for _, pipe in children:
                try:
                    result, error = pickle.load(pipe)
                except (EOFError, pickle.UnpicklingError):
                    raise OSError("A worker process was killed, perhaps for lack of memory") from None
                if error:
                    raise error
                results.append(result)
            return results
        finally:
            os.close(lifeline)
            os.close(parent_end)
            for pid, pipe in children:
                pipe.close()
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)

    def _serve(work: Callable[[int], object], share: int, writer: int, lifeline: int) -> NoReturn:
        import pickle

        def follow_parent() -> None:
            # An orphan would go on holding the store's lock.
            os.read(lifeline, 1)
            os._exit(1)

        try:
            threading.Thread(target=follow_parent, daemon=True).start()
            try:
                outcome: tuple[object, Exception | None] = (work(share), None)
            except Exception as error:
                outcome = (None, error)
            with os.fdopen(writer, "wb") as pipe:
                pickle.dump(outcome, pipe)
        finally:
            os._exit(0)
