"""The turn behind each line of a file."""

from __future__ import annotations

from dataclasses import replace

from .._diff.blobs import read_text
from .._diff.files import changed_files
from .._diff.lines import hunks, split_lines
from .._errors import InvalidInputError, NotFoundError
from .._model import BlameLine
from .._state.entries import State, explain, has_content
from .._text import printable
from .._transactions.view import View
from .attribution import Interval, intervals


def blame(transaction: View, path: bytes) -> tuple[BlameLine, ...]:
    states, now = transaction.states, transaction.scan(store=False, has_limits=False).state
    entry = states.entry(now, path)
    if entry and entry.reason:
        raise NotFoundError(
            f"{printable(path)} has no history: it is {explain(entry.reason)}.", "See `rewind status`."
        )
    if not entry or not has_content(entry):
        raise NotFoundError(
            f"The workspace has no file {printable(path or b'.')!r}.",
            "Give the path of a file that is there now.",
        )
    if read_text(transaction.batch, entry.oid) is None:
        raise InvalidInputError(
            f"{printable(path)} is binary, or too large to compare by lines.", "Use `rewind diff`."
        )
    turns = {record.id: record for record in transaction.log.records() if record.turn and not record.start}

    def origin(interval: Interval | None, name: bytes) -> BlameLine:
        owner = interval.owner(name) if interval else None
        if not owner or not owner.works or not owner.is_certain:
            return BlameLine(
                0, b"", "before" if not owner else "no-agent" if owner.is_certain else "uncertain"
            )
        turn = turns.get(owner.works[0].start)
        if not turn:
            return BlameLine(0, b"", "uncertain")
        return BlameLine(
            0, b"", "agent", transaction.log.name_of(turn.session), turn.turn, turn.id, turn.label
        )

    lines: list[bytes] = []
    origins: list[BlameLine] = []
    # A restore writes nothing new: the lines that it brings back keep the origin that they had.
    by_version: dict[str, list[BlameLine]] = {}
    removed: dict[bytes, BlameLine] = {}
    for interval, name, oid in _versions(transaction, path, now):
        new_lines, default = split_lines(read_text(transaction.batch, oid) or b""), origin(interval, name)
        is_restore = interval is not None and interval.rescue is not None
        new_origins = [removed.get(line, default) if is_restore else default for line in new_lines]
        old_place = new_place = 0
        for old_start, old_end, new_start, new_end in hunks(b"".join(lines), b"".join(new_lines)):
            new_origins[new_place:new_start] = origins[old_place:old_start]
            removed.update(zip(lines[old_start:old_end], origins[old_start:old_end], strict=True))
            old_place, new_place = old_end, new_end
        new_origins[new_place:] = origins[old_place:]
        lines, origins = new_lines, by_version.get(oid, new_origins) if is_restore else new_origins
        by_version[oid] = origins
    rows = enumerate(zip(lines, origins, strict=True), 1)
    return tuple(replace(found, number=number, text=line) for number, (line, found) in rows)


def _versions(transaction: View, path: bytes, now: State) -> list[tuple[Interval | None, bytes, str]]:
    """Each interval that changed the file, its name then and its contents after; oldest first."""
    states, first = (
        transaction.states,
        next((record for record in transaction.log.records() if record.tree), None),
    )

    def contents(state: State) -> str:
        entry = states.entry(state, path)
        return entry.oid if entry else ""

    versions: list[tuple[Interval | None, bytes, str]] = []
    for interval in reversed(list(intervals(transaction, first, now)) if first else []):
        old, new = states.entry(interval.before, path), contents(interval.after)
        if new != (old.oid if old else ""):
            # A file that only came to be covered was not written then.
            versions.append((None if old and old.reason else interval, path, new))
            if new and not old:
                moves = changed_files(states, interval.before, interval.after)[0]
                path = next((move.old_path for move in moves if move.path == path and move.old_path), path)
    return [(None, path, contents(first.state if first else now)), *reversed(versions)]
