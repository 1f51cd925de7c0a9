"""Which tools are running, and what they can have changed. A host reports a tool before the user approves it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from .._sessions.records import OpenTurn, Record, Tool, Work, session_key
from .._paths import parents
from .._system.files import changed_ns
from .._transactions.view import View

_MOST_RUNNING_TOOLS = 64
_REPORT_SECONDS = 2
"""A tool's start is worked out from when its end was reported, which is a little late."""


def start_tool(turn: OpenTurn, tool: Tool) -> None:
    if not turn.reports_tools:
        turn.tools = [tool]
    elif running := _matching(turn.tools, tool, exactly=True):
        running.overtaken, running.paths = False, sorted({*running.paths, *tool.paths})
    else:
        turn.tools = [*turn.tools, tool][-_MOST_RUNNING_TOOLS:]


def finish_tool(
    transaction: View, turn: OpenTurn, tool: Tool, record: Record, ran_since: float | None
) -> None:
    """Credit the tool with the changes that `record` shows."""
    running = _matching(turn.tools, tool, exactly=False)
    record.during = transaction.at_work(running)
    if not any(work.session == record.session for work in record.during):  # its start went unreported
        record.during.append(Work(record.session, record.start, doubtful=True))
    own = [work for work in record.during if work.session == record.session][0 if running else -1]
    own.named = sorted({*own.named, *tool.paths})
    last = transaction.log.newest()
    # A host may mend a path's spelling. So a tool is taken at its word only if what it named has changed.
    own.only_named &= bool(
        running and last and (not own.named or _has_changed(transaction, last, record, own.named))
    )
    if last and running and running.awaits_approval and ran_since and len(turn.tools) == 1:
        own.spared = list(_changed_before(transaction, last, record, ran_since - _REPORT_SECONDS))
    for earlier in turn.tools[: turn.tools.index(running) if running else 0]:
        earlier.overtaken = True
    turn.tools = [other for other in turn.tools if other is not running and turn.reports_tools]


def await_approval(transaction: View, session_id: str, name: str) -> None:
    turn = transaction.log.head.open.get(session_key(session_id))
    tools = reversed(turn.tools) if turn else ()
    if tool := next((tool for tool in tools if name in ("", tool.name) and not tool.awaits_approval), None):
        tool.awaits_approval = True
        transaction.commit()


def _has_changed(transaction: View, last: Record, record: Record, paths: list[bytes]) -> bool:
    return any(transaction.states.differences(last.outcome, record.state, set(paths)))


def _changed_before(transaction: View, last: Record, record: Record, moment: float) -> Iterator[bytes]:
    """The paths that were last changed between the previous checkpoint and `moment`."""
    root = os.fsencode(transaction.store.root)
    for path, _, _ in transaction.states.differences(last.outcome, record.state):
        # A deletion shows in its folder's time. A file that came with a moved folder keeps an older one.
        for place in (path, *parents(path)):
            with suppress(OSError):
                if last.time < changed_ns(os.lstat(os.path.join(root, place))) / 1e9 < moment:
                    yield path
                break


def _matching(running: list[Tool], tool: Tool, *, exactly: bool) -> Tool | None:
    """The running tool that an event is about. The event after a tool often says less than the one before."""
    if tool.call:
        return next((other for other in running if other.call == tool.call), None)
    close = [] if exactly else [other for other in running if tool.name in ("", other.name)]
    same = (other for other in running if (other.name, other.paths) == (tool.name, tool.paths))
    return next(same, close[0] if close else None)
