"""Which tools are running, and what they can have changed. A host reports a tool before the user approves it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from msgspec.structs import replace

from .._state.entries import State
from .events import Evidence, Observation, Step
from .records import (
    ADOPTED,
    AWAITED_APPROVAL,
    CLOCK_SET_BACK,
    START_UNREPORTED,
    Head,
    OpenTurn,
    Record,
    Tool,
    Work,
)
from .session_log import SessionLog

_MOST_RUNNING_TOOLS = 64
_REPORT_SECONDS = 2
"""A tool's start is worked out from when its end was reported, which is a little late."""
_CLOCK_SLACK_SECONDS = 1


def at_work(head: Head) -> list[Work]:
    """Who may have changed files since the newest checkpoint."""
    works = []
    for key, turn in head.open.items():
        if turn.reports_tools:
            works += [_work_of(key, turn, tool) for tool in turn.tools]
        else:
            works.append(_work_of_whole_turn(key, turn))
    works += [Work(key, commands.start, in_background=True) for key, commands in head.background.items()]
    if head.is_adopted:
        for work in works:
            work.cast_doubt(ADOPTED)
    return works + [replace(work) for work in head.unseen]


def start_tool(turn: OpenTurn, tool: Tool, record: Record, seen: Observation) -> None:
    started = replace(tool, start=record.id, time=seen.time, uptime=seen.uptime)
    if not turn.reports_tools:
        turn.tools = [started]
    elif running := same_call(turn.tools, tool):
        running.overtaken = False
        running.paths = sorted({*running.paths, *tool.paths})
    else:
        turn.tools = [*turn.tools, started][-_MOST_RUNNING_TOOLS:]


def start_unrecorded_tool(turn: OpenTurn, tool: Tool, name: str) -> None:
    """Its start could not be recorded. It is at work all the same, through everyone's checkpoints."""
    if turn.reports_tools and not same_call(turn.tools, tool):
        turn.tools = [*turn.tools, replace(tool, start=name, is_unrecorded=True)][-_MOST_RUNNING_TOOLS:]


def await_approval(turn: OpenTurn, name: str) -> bool:
    """Whether a running tool of this name was found."""
    for tool in reversed(turn.tools):
        if name in ("", tool.name) and not tool.awaits_approval:
            tool.awaits_approval = True
            return True
    return False


def finish_tool(
    log: SessionLog, turn: OpenTurn, event: Step, record: Record, seen: Observation, evidence: Evidence
) -> None:
    """Credit the tool with the changes that `record` shows."""
    running = _likeliest_call(turn.tools, event.tool)
    work = _finished_work(record, running)
    work.named = sorted({*work.named, *event.tool.paths})
    if work.only_named:
        # A host may mend a path's spelling. So a tool is taken at its word only if what it named has changed.
        first = log.find(work.tool) or log.newest()
        work.only_named = first is not None and evidence.has_changed(first.outcome, record.state, work.named)
    record.outside = sorted({*event.tool.outside, *(running.outside if running else [])})
    if running:
        record.finishes = [running.start] if running.start else []
        record.command = record.command or running.command
        if running.awaits_approval and event.ran_since:
            _spare_time_before_approval(log, running, record, seen, event.ran_since, evidence)
        for earlier in turn.tools[: turn.tools.index(running)]:
            earlier.overtaken = True
    elif turn.reports_tools and not turn.has_ended:
        _doubt_since_last_event(log, record, replace(work, only_named=event.tool.only_paths))
    if turn.reports_tools:
        turn.tools = [tool for tool in turn.tools if tool is not running]
    else:
        turn.tools = []


def _work_of(session: str, turn: OpenTurn, tool: Tool) -> Work:
    work = Work(session, turn.start, list(tool.paths), only_named=tool.only_paths, tool=tool.start)
    if tool.is_unrecorded:
        work.cast_doubt(START_UNREPORTED)
    elif tool.awaits_approval:
        work.cast_doubt(AWAITED_APPROVAL)
    return work


def _work_of_whole_turn(session: str, turn: OpenTurn) -> Work:
    work = Work(session, turn.start, sorted({path for tool in turn.tools for path in tool.paths}))
    if any(tool.awaits_approval for tool in turn.tools):
        work.cast_doubt(AWAITED_APPROVAL)
    return work


def _finished_work(record: Record, running: Tool | None) -> Work:
    """The entry in `record.during` for the tool that has ended, which is added if there is none."""
    own = [work for work in record.during if work.session == record.session and not work.in_background]
    for work in own:
        is_whole_turn = not work.tool and not work.only_named
        if is_whole_turn or (running and work.tool == running.start):
            if running and work.doubt == AWAITED_APPROVAL:
                work.doubtful, work.doubt = False, ""
            return work
    unreported = Work(record.session, record.start, tool=record.id)
    unreported.cast_doubt(START_UNREPORTED)
    record.during.append(unreported)
    return unreported


def _doubt_since_last_event(log: SessionLog, newest: Record, work: Work) -> None:
    """A tool whose start went unreported may have run through the checkpoints that others took meanwhile."""
    for record in list(
        takewhile(lambda other: newest.start not in (other.id, other.start), log.newest_first())
    ):
        record.during.append(work)
        log.put(record)


def _spare_time_before_approval(
    log: SessionLog, tool: Tool, record: Record, seen: Observation, ran_since: float, evidence: Evidence
) -> None:
    """Now that it is known when the tool began to run, what changed before that is not its work."""
    approved = ran_since - _REPORT_SECONDS
    was_clock_set_back = seen.time - tool.time < seen.uptime - tool.uptime - _CLOCK_SLACK_SECONDS
    for before, closing, work in _intervals_of(log, tool, record):
        times = evidence.change_times(before, closing.state)
        if was_clock_set_back or max(times.values(), default=0) > seen.time + _CLOCK_SLACK_SECONDS:
            work.cast_doubt(CLOCK_SET_BACK)
            continue
        if closing.time < approved:
            work.spared = sorted(times)
        else:
            # A file that came with a moved folder keeps an older time, and is the tool's.
            work.spared = sorted(path for path, changed in times.items() if tool.time < changed < approved)
        if work.doubt == AWAITED_APPROVAL:
            work.doubtful, work.doubt = False, ""
        if closing is not record:
            log.put(closing)


def _intervals_of(log: SessionLog, tool: Tool, newest: Record) -> Iterator[tuple[State, Record, Work]]:
    """Each interval of a tool's run: the state before it, the checkpoint after it, and the tool's entry there."""
    first = log.find(tool.start) or log.newest()
    if not first:
        return
    state = first.outcome
    for record in [*log.records(first.n + 1), newest]:
        if record.transient or not record.tree:
            continue
        for work in record.during:
            if (work.session, work.tool) == (newest.session, tool.start):
                yield state, record, work
        state = record.outcome


def same_call(running: list[Tool], tool: Tool) -> Tool | None:
    if tool.call:
        return next((other for other in running if other.call == tool.call), None)
    return next((other for other in running if (other.name, other.paths) == (tool.name, tool.paths)), None)


def _likeliest_call(running: list[Tool], tool: Tool) -> Tool | None:
    """The event after a tool often says less than the one before."""
    same = same_call(running, tool)
    if same or tool.call:
        return same
    return next((other for other in running if tool.name in ("", other.name)), None)
