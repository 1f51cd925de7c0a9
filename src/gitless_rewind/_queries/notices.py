"""What `status`, `doctor` and a plan must tell of gaps in a history."""

from __future__ import annotations

import time
from collections.abc import Iterator

from .._log.log import Log
from .._message import Message
from .._state.entries import NO_SPACE
from .._text import counted
from .._transactions.view import View
from .presenter import Presenter
from .sessions import name_with_key

_CAUSES = {"disk-full": "the ledger's disk was full", "too-late": "a snapshot took longer than hook_timeout"}


def gap_message(log: Log, session: str, turn: int, cause: str) -> Message:
    return Message(
        "turn-not-recorded",
        "Turn {turn} of session {name} was not fully recorded: {explanation}. What it changed may be uncertain.",
        turn=turn or 1,
        session=log.name_of(session),
        name=str(name_with_key(log, session)),
        cause=cause,
        explanation=_CAUSES.get(cause, "a snapshot failed"),
    )


def recording_notices(view: View, seconds: float) -> Iterator[str]:
    """Turns of the last so many seconds that have a gap, and files that the disk had no room for."""
    log = view.log
    for gap in log.head.gaps:
        if time.time() - gap.time < seconds:
            yield gap_message(log, gap.session, gap.turn, gap.cause)
    newest = log.newest()
    skipped = Presenter(log).checkpoint(newest).skipped if newest else ()
    if paths := [note.path for note in skipped if note.reason == NO_SPACE]:
        yield Message(
            "disk-nearly-full",
            "The ledger's disk is nearly full, so the newest checkpoint lacks {files}, such as {path}.",
            files=counted(len(paths), "large file"),
            count=len(paths),
            path=paths[0],
        )
