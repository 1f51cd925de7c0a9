"""The turn behind each line of a file."""

from __future__ import annotations

from .._diff.blobs import read_text
from .._diff.files import changed_files
from .._diff.lines import split_lines
from .._errors import InvalidInputError, NotFoundError
from .._message import Message
from .._model.history import BlameLine
from .._sessions.path_history import PathChange, without_redone
from .._sessions.records import TURN, Record
from .._state.entries import Entry, State, explain, has_content
from .._transactions.view import View
from .authorship import line_authors
from .changes import intervals_since, path_histories


def blame(view: View, path: bytes) -> tuple[BlameLine, ...]:
    now = view.look().state
    entry = view.states.entry(now, path)
    lines = split_lines(_text_or_fail(view, path, entry))
    history = _history_through_renames(view, path, now)
    authors = line_authors(view.batch, history[0].before if history else entry, history).lines
    turns = {record.id: record for record in view.log.records() if record.kind == TURN}
    return tuple(
        _blame_line(view, number, line, author, turns)
        for number, (line, author) in enumerate(zip(lines, authors, strict=True), 1)
    )


def _text_or_fail(view: View, path: bytes, entry: Entry | None) -> bytes:
    if entry and entry.reason:
        template = "{path} has no history: it is {explanation}."
        message = Message(
            "not-covered", template, path=path, reason=entry.reason, explanation=explain(entry.reason)
        )
        raise NotFoundError(message, "See `rewind status`.")
    if not entry or not has_content(entry):
        message = Message("no-such-file", "The workspace has no file '{path}'.", path=path or b".")
        raise NotFoundError(message, "Give the path of a file that is there now.")
    text = read_text(view.batch, entry.oid)
    if text is None:
        message = Message("not-text", "{path} is binary, or too large to compare by lines.", path=path)
        raise InvalidInputError(message, "Use `rewind diff`.")
    return text


def _history_through_renames(view: View, path: bytes, now: State) -> list[PathChange]:
    first = next((record for record in view.log.records() if record.tree), None)
    if not first:
        return []
    newest_first = []
    for interval in reversed(intervals_since(view, first, now)):
        for change in path_histories(view, [interval], [path]).get(path, []):
            newest_first.append(change)
            if has_content(change.after) and not change.before:
                moves, _ = changed_files(view.states, interval.before, interval.after)
                path = next((move.old_path for move in moves if move.path == path and move.old_path), path)
                newest_first[-1] = change._replace(before=view.states.entry(interval.before, path))
    return without_redone(newest_first[::-1])


def _blame_line(
    view: View, number: int, text: bytes, author: PathChange | None, turns: dict[str, Record]
) -> BlameLine:
    if not author:
        return BlameLine(number, text, "before")
    owner = author.owner
    if not owner.works:
        return BlameLine(number, text, "no-agent")
    turn = turns.get(owner.works[0].start)
    if not turn or not owner.is_certain or owner.in_background:
        return BlameLine(number, text, "uncertain")
    return BlameLine(number, text, "agent", view.log.name_of(turn.session), turn.turn, turn.id, turn.label)
