"""Notes of events that could not be recorded, kept until a later write takes them into the ledger.

A full disk still has room for an empty file. So a note's name says what matters, and its contents add the rest.
"""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress

import msgspec

from .._store.store import Store
from .._system.files import read_file, write_new

BEGIN, STEP, END = "begin", "step", "end"
DISK_FULL, FAILED = "disk-full", "failed"
_NAME = re.compile(r"\w+\.(\d+)\.(begin|step|end)\.(tools|whole)\.([a-z-]+)\.([a-z0-9-]+)")


class Details(msgspec.Struct, omit_defaults=True):
    session_id: str = ""
    message_id: str = ""
    prompt: str = ""
    token: str = ""


class MissedEvent(msgspec.Struct):
    kind: str
    session: str
    """The session's key."""
    reports_tools: bool
    details: Details
    cause: str = FAILED
    time: float = 0
    name: str = ""


def make_room_for_notes(store: Store) -> None:
    """A folder cannot be made once the disk is full."""
    if not os.path.isdir(_folder(store)):
        with suppress(OSError):
            os.mkdir(_folder(store), 0o700)


def note_missed(store: Store, event: MissedEvent) -> None:
    """Never raises."""
    reporting = "tools" if event.reports_tools else "whole"
    name = f"{store.name}.{time.time_ns()}.{event.kind}.{reporting}.{event.cause}.{event.session}"
    make_room_for_notes(store)
    with suppress(OSError):
        write_new(os.path.join(_folder(store), name), msgspec.json.encode(event.details), durable=False)


def missed_events(store: Store) -> list[MissedEvent]:
    """Oldest first."""
    try:
        names = sorted(name for name in os.listdir(_folder(store)) if name.startswith(store.name))
    except OSError:
        return []
    events = []
    for match in filter(None, map(_NAME.fullmatch, names)):
        nanoseconds, kind, reporting, cause, session = match.groups()
        details = Details()
        with suppress(OSError, msgspec.DecodeError):
            data = read_file(os.path.join(_folder(store), match[0]))
            details = msgspec.json.decode(data or b"", type=Details)
        seconds = round(int(nanoseconds) / 1e9, 6)
        events.append(MissedEvent(kind, session, reporting == "tools", details, cause, seconds, match[0]))
    return events


def forget_missed(store: Store, events: list[MissedEvent]) -> None:
    for event in events:
        with suppress(OSError):
            os.unlink(os.path.join(_folder(store), event.name))


def _folder(store: Store) -> str:
    return os.path.join(store.settings.ledger, "missed")
