"""What a user should know before a restore, beside its changes."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress

from .._queries.attribution import running_turns
from .._queries.notices import gap_cause
from .._queries.timeline import Presenter
from .._paths import join, split
from .._state.entries import IGNORED, State, is_unknown
from .._state.view import Difference
from .._system.files import changed_ns
from .._system.processes import is_alive
from .._text import one_line, printable
from .._transaction import ACTIVE_SECONDS, View
from .intent import WORKSPACE, Intent

_MOST_STEPS = 100
_MOST_NAMES = 5


def warnings_for(transaction: View, intent: Intent, git_head: str) -> Iterator[str]:
    log, target = transaction.log, intent.target
    if log.head.journal:
        yield "An earlier restore has not finished. Once it is rolled back, this plan will be different."
    if target.git_head != git_head:
        heads = f"from {target.git_head[:10] or 'no commit'} to {git_head[:10] or 'no commit'}"
        yield f"Your git HEAD has moved since this checkpoint, {heads}. .git is never restored."
    for start in log.records(target.n):
        if start.gap:
            yield (
                f"Turn {start.turn} of session {one_line(log.name_of(start.session), 48)} was not fully recorded: "
                f"{gap_cause(start.gap)}. What changed in the gap is uncertain."
            )
    if target.late:
        yield "This checkpoint was late, so a tool may have run before it. To reverse that too, restore an earlier one."
    if (own := log.head.open.get(intent.session.key)) and own.start in running_turns(transaction):
        yield "A tool of this session may still be running."
    for key, turn in log.head.open.items():
        if key != intent.session.key and (
            is_alive(turn.process) if turn.process else time.time() - turn.time < ACTIVE_SECONDS
        ):
            yield f"Session {one_line(log.name_of(key))} is in the middle of a turn in this folder."
            if not turn.reports_tools and intent.scope != WORKSPACE:
                yield "Until it ends, what it changed during this session's turns may count as this session's."
    if Presenter(log).checkpoint(target).condition == "partial":
        yield f"The checkpoint is partial: some files could not be saved. See `rewind show {target.id}`."


def ignored_changes(
    transaction: View, intent: Intent, now: State, steps: list[Difference]
) -> Iterator[str]:
    """Looks only in the top folder and beside the changes, so that a preview costs what it changes."""
    states, target, root = transaction.states, intent.target, os.fsencode(transaction.store.root)
    folders = (
        {b"", *(split(step.path)[0] for step in steps[:_MOST_STEPS])} if not intent.request.paths else ()
    )
    changed = []
    for folder in sorted(folders):
        for name, entry in states.folder(now, folder).entries.items():
            if entry.reason == IGNORED and is_unknown(states.entry(target.state, path := join(folder, name))):
                with suppress(OSError):
                    status = os.lstat(os.path.join(root, path))
                    if stat.S_ISREG(status.st_mode) and changed_ns(status) / 1e9 > target.time:
                        changed.append(printable(path))
    if changed:
        names = ", ".join(sorted(changed)[:_MOST_NAMES]) + ", …" * (len(changed) > _MOST_NAMES)
        yield f"Changed since, but ignored, so not restored: {names}. To cover one, put !NAME in .rewindignore."
