"""Remembering each rewind by its ticket, so that a page can follow it, and learn its end if the answer is lost."""

from __future__ import annotations

import secrets
import threading
from collections.abc import Callable

from .._errors import RefusedError, RewindError
from .._message import Message
from .._model.listener import Listener
from .._model.plans import Plan
from .fields import Fields

SERVER_ID = secrets.token_hex(8)
"""Tells this process from one that takes its place, and knows none of its tickets."""
_MOST_REMEMBERED = 32

# Not in an `Api`, since dsh's bridge makes one for each request.
_attempts: dict[str, Attempt] = {}
_lock = threading.Lock()


class Attempt(Listener):
    def __init__(self) -> None:
        self._progress: Fields = {}
        self._outcome: Plan | RewindError | None = None
        self._running = threading.Lock()
        self._has_begun = False
        self.notices: list[str] = []

    def progress(self, stage: str, done: int, total: int) -> None:
        self._progress = {"stage": stage, "done": done, "total": total}

    def notice(self, text: str) -> None:
        self.notices.append(text)

    def run(self, restore: Callable[[], Plan]) -> Plan:
        """A browser may send a request again by itself. It then gets the first one's answer."""
        with self._running:
            self._has_begun = True
            if self._outcome is None:
                try:
                    self._outcome = restore()
                except RewindError as error:
                    self._outcome = error
                except Exception as error:
                    cause, kind = repr(error), type(error).__name__
                    self._outcome = RewindError(
                        Message("unexpected-error", "{cause}", cause=cause, type=kind)
                    )
                    raise
        if isinstance(self._outcome, RewindError):
            raise self._outcome
        return self._outcome

    def withdraw(self) -> None:
        """Unless it has begun. Its request may still be on the way, and must not apply after the page gave up."""
        if self._running.acquire(blocking=False):
            if self._outcome is None:
                message = Message("never-arrived", "The request never arrived, so nothing was changed.")
                self._outcome = RefusedError(message, "Try again.")
            self._running.release()

    def report(self) -> Fields:
        if isinstance(self._outcome, Plan):
            return {"state": "done", "result": self._outcome}
        if self._outcome:
            return {"state": "failed", "error": self._outcome}
        return {"state": "running" if self._has_begun else "waiting", **self._progress}


def attempt_with(ticket: str) -> Attempt:
    with _lock:
        if ticket not in _attempts and len(_attempts) >= _MOST_REMEMBERED:
            del _attempts[next(iter(_attempts))]
        return _attempts.setdefault(ticket, Attempt())
