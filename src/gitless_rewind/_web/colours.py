"""Syntax colours for the lines of a diff. Pygments takes a while to load, so only their route imports this."""

from __future__ import annotations

import time

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, _TokenType
from pygments.util import ClassNotFound

from .._model.diffs import DiffLine, FileDiff
from .._text import decode

Piece = tuple[str, str]
"""A kind of token, which is empty for plain text, and its text."""

_LARGEST_WHOLE_TEXT = 256 * 1024
_LONGEST_LINE = 2000
_MOST_SECONDS = 2
_KINDS = {
    Comment: "comment",
    Comment.Preproc: "keyword",
    Generic.Heading: "name",
    Generic.Subheading: "name",
    Keyword: "keyword",
    Name.Attribute: "constant",
    Name.Builtin: "constant",
    Name.Class: "name",
    Name.Decorator: "name",
    Name.Function: "name",
    Name.Tag: "constant",
    Number: "constant",
    Operator.Word: "keyword",
    String: "string",
}


def coloured(page: FileDiff, old: bytes, new: bytes) -> list[list[Piece]]:
    """For each line of the page, its pieces. A line has none where they are not known."""
    try:
        lexer = get_lexer_for_filename(decode(page.file.path))
    except ClassNotFound:
        return [[] for _ in page.lines]
    shown = [line for line in page.lines if line.kind != "hunk"]
    removed = [line for line in shown if line.kind == "removed"]
    before = _pieces_by_number(lexer, old, {line.old: line for line in shown if line.old}) if removed else {}
    after = _pieces_by_number(lexer, new, {line.new: line for line in shown if line.new})
    by_kind = {"hunk": {}, "removed": before, "added": after, "same": after}
    return [by_kind[line.kind].get(line.new or line.old or 0, []) for line in page.lines]


def _pieces_by_number(lexer: Lexer, text: bytes, shown: dict[int, DiffLine]) -> dict[int, list[Piece]]:
    """From the whole text, since a comment may begin above a hunk. A large one is judged by the lines shown."""
    if len(text) <= _LARGEST_WHOLE_TEXT:
        lines = dict(enumerate(text.split(b"\n"), 1))
    else:
        lines = {number: line.text.removesuffix(b"\n") for number, line in shown.items()}
    # On a very long line, some of Pygments' patterns take minutes.
    usable = (b"" if len(line) >= _LONGEST_LINE else line.removesuffix(b"\r") for line in lines.values())
    pieces = _pieces_by_line(lexer, decode(b"\n".join(usable)) + "\n")
    return dict(zip(lines, pieces, strict=False))


def _pieces_by_line(lexer: Lexer, text: str) -> list[list[Piece]]:
    """It stops early on a text that takes too long, by processor time, so a busy machine loses no colours."""
    deadline = time.thread_time() + _MOST_SECONDS
    lines: list[list[Piece]] = [[]]
    for _, token, value in lexer.get_tokens_unprocessed(text):
        first, *rest = value.split("\n")
        kind = _kind_of(token)
        _append(lines[-1], kind, first)
        for part in rest:
            lines.append([])
            _append(lines[-1], kind, part)
        if time.thread_time() > deadline:
            break
    return lines


def _append(line: list[Piece], kind: str, text: str) -> None:
    if line and line[-1][0] == kind:
        line[-1] = (kind, line[-1][1] + text)
    elif text:
        line.append((kind, text))


def _kind_of(token: _TokenType) -> str:
    """By its most exact type that has one."""
    return next((_KINDS[general] for general in reversed(token.split()) if general in _KINDS), "")
