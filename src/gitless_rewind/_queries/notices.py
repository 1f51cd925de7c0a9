"""What `status` and `doctor` must tell of a history."""

from __future__ import annotations

import time
from collections.abc import Iterator

from .._log.missed import DISK_FULL
from .._state.entries import NO_SPACE
from .._text import counted, one_line, printable
from .._transactions.view import View
from .timeline import Presenter


def gap_cause(cause: str) -> str:
    return "the ledger's disk was full" if cause == DISK_FULL else "a snapshot failed"


def recording_notices(view: View, seconds: float) -> Iterator[str]:
    """Turns of the last so many seconds that have a gap, and files that the disk had no room for."""
    log = view.log
    for gap in log.head.gaps:
        if time.time() - gap.time < seconds:
            what = f"Turn {gap.turn}" if gap.turn else "The first turn"
            yield (
                f"{what} of session {one_line(log.name_of(gap.session), 48)} was not fully recorded: "
                f"{gap_cause(gap.cause)}. Check the plan before you undo it."
            )
    if newest := log.newest():
        skipped = Presenter(log).checkpoint(newest).skipped
        if paths := [note.path for note in skipped if note.reason == NO_SPACE]:
            yield (
                f"The ledger's disk is nearly full, so the newest checkpoint lacks "
                f"{counted(len(paths), 'large file')}, such as {printable(paths[0])}. Free some space."
            )
