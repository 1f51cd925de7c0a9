"""Notes of events that could not be recorded, kept until a later write takes them into the log.

A full disk still has room for an empty file. So a note's name says what matters, and its contents add the rest.
"""

from __future__ import annotations

import os
import re
import time

import msgspec

from .._debug import suppress
from .._sessions import gaps
from .._sessions.events import Begin, Event, Missed, Step
from .._sessions.records import END, LONGEST_LABEL, STEP, TURN, Tool, session_key
from .._store.store import Store
from .._system.files import move_over, read_file, write_new
from .._transactions.view import View
from .._transactions.write import Write

_NAME = r"\w+\.(\d+)\.(turn|step|end)\.(tools|whole)\.([a-z-]+)\.([a-z0-9-]+)"


class _Contents(msgspec.Struct):
    session: str = ""
    message_id: str = ""
    prompt: str = ""
    token: str = ""
    checkpoint: str = ""
    process: str = ""
    starts: Tool | None = None


def note_missed(store: Store, event: Event, cause: str, token: str) -> None:
    """`cause` is an error's code. Never raises."""
    contents = _Contents(event.session, event.message_id, token=token)
    if event.visit:
        contents.checkpoint, contents.prompt = event.visit.checkpoint, event.visit.prompt[:LONGEST_LABEL]
    if isinstance(event, Begin):
        kind, contents.prompt, contents.process = TURN, event.prompt[:LONGEST_LABEL], event.process
    else:
        kind = STEP if isinstance(event, Step) else END
    if isinstance(event, Step) and not event.after:
        contents.starts = event.tool
    reporting = "tools" if event.reports_tools else "whole"
    # Notes are taken in by the order of their names, even if the clock was set back between two.
    nanoseconds = max([time.time_ns(), *(int(match[1]) + 1 for match in _note_names(store))])
    name = f"{store.name}.{nanoseconds}.{kind}.{reporting}.{cause}.{session_key(event.session)}"
    _make_folder(store)
    with suppress(OSError):
        write_new(os.path.join(_folder(store), name), msgspec.json.encode(contents), durable=False)


def show_missed(view: View) -> None:
    """Give a reader the log that the next writer will store."""
    gaps.take_in(view.log, _missed_events(view.store))


def record_missed(write: Write) -> None:
    _make_folder(write.store)
    events = _missed_events(write.store)
    gaps.take_in(write.log, events)
    if events:
        write.commit()
    for event in events:
        with suppress(OSError):
            os.unlink(os.path.join(_folder(write.store), event.name))


def move_missed(old: Store, new: Store, taken_in: list[str]) -> None:
    """Hand a moved folder's notes to its new store, apart from those that its log has `taken_in`."""
    for match in _note_names(old):
        if match[0] not in taken_in:
            name = new.name + match[0].removeprefix(old.name)
            move_over(os.path.join(_folder(old), match[0]), os.path.join(_folder(new), name))


def remove_missed(store: Store) -> None:
    """They hold prompts, and a later store for the same folder would take them for its own."""
    for match in _note_names(store):
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(_folder(store), match[0]))


def _missed_events(store: Store) -> list[Missed]:
    events = []
    for match in _note_names(store):
        nanoseconds, kind, reporting, cause, key = match.groups()
        contents = _Contents()
        with suppress(OSError, msgspec.DecodeError):
            contents = msgspec.json.decode(
                read_file(os.path.join(_folder(store), match[0])) or b"", type=_Contents
            )
        event = Missed(
            name=match[0],
            kind=kind,
            session_key=key,
            reports_tools=reporting == "tools",
            cause=cause,
            time=int(nanoseconds) / 1e9,
            **msgspec.structs.asdict(contents),
        )
        events.append(event)
    return events


def _note_names(store: Store) -> list[re.Match[str]]:
    try:
        names = sorted(name for name in os.listdir(_folder(store)) if name.startswith(store.name))
    except OSError:
        return []
    return [match for name in names if (match := re.fullmatch(_NAME, name))]


def _make_folder(store: Store) -> None:
    """It is made ahead of need, because a folder cannot be made once the disk is full."""
    if not os.path.isdir(_folder(store)):
        with suppress(OSError):
            os.mkdir(_folder(store), 0o700)


def _folder(store: Store) -> str:
    return os.path.join(store.settings.ledger, "missed")
