"""Commands that go on after their tools have returned."""

from __future__ import annotations

from .records import Background, Head, Record

_MOST_COMMANDS = 64
_LONGEST_SECONDS = 86400
"""A host that dies reports no end."""


def start_command(head: Head, record: Record, command: str) -> None:
    earlier = head.background.get(record.session)
    commands = [*earlier.commands, command] if earlier else [command]
    head.background[record.session] = Background(record.start, record.time, commands[-_MOST_COMMANDS:])


def have_some_ended(head: Head, session: str, running: tuple[str, ...] | None) -> bool:
    background = head.background.get(session)
    return background is not None and running is not None and not set(background.commands) <= set(running)


def keep_running(head: Head, record: Record, running: tuple[str, ...] | None) -> None:
    background = head.background.get(record.session)
    if background and running is not None:
        background.commands = [command for command in background.commands if command in running]
        background.time = record.time
        if not background.commands:
            del head.background[record.session]


def forget_old(head: Head, now: float) -> None:
    head.background = {key: one for key, one in head.background.items() if now - one.time < _LONGEST_SECONDS}
