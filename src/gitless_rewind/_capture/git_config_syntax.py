"""The text of one git config file. dulwich joins sections of one name, which loses the order of includes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._debug import debug

Entry = tuple[bytes, bytes | None]
"""A key as `git config --list` spells it, and its value. A key with no `=` has None."""

_BLANKS_AND_COMMENTS = re.compile(rb"(?:[ \t\r\n]+|[#;][^\n]*)*+")
_SECTION = re.compile(rb'\[([A-Za-z0-9.-]*)(?:[ \t\r]+"((?:[^"\\\n]|\\.)*+)")?\]')
_NAME = re.compile(rb"([A-Za-z][A-Za-z0-9-]*)[ \t]*([=\n])")
_PIECE_OF_VALUE = re.compile(rb'\\.|[ \t\r]+|[^\\"#; \t\r\n]+|.', re.DOTALL)
_ESCAPES = {b"\\\n": b"", b"\\t": b"\t", b"\\b": b"\b", b"\\n": b"\n", b"\\\\": b"\\", b'\\"': b'"'}
_NUMBER = re.compile(rb"\s*[-+]?(?:0x([0-9a-f]+)|([0-9]+))[kmg]?")


def parse_config(text: bytes) -> list[Entry]:
    """The entries in order, up to the first line that git would refuse."""
    # Two line ends, since a backslash at the very end swallows the first.
    text = text.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n") + b"\n\n"
    entries = []
    try:
        for entry in _entries(text):
            entries.append(entry)
    except ValueError as error:
        debug("a git config file is read only as far as %s", error)
    return entries


def is_true(value: bytes | None) -> bool:
    if value is None:
        return True
    if number := _NUMBER.fullmatch(value.lower()):
        digits = number[1] or number[2]
        return digits.strip(b"0") != b""
    return value.lower() in (b"true", b"yes", b"on")


def _entries(text: bytes) -> Iterator[Entry]:
    prefix = b""
    position = _skip_blanks(text, 0)
    while position < len(text):
        if section := _SECTION.match(text, position):
            prefix = section[1].lower() + b"."
            if section[2] is not None:
                prefix += re.sub(rb"\\(.)", rb"\1", section[2]) + b"."
            position = section.end()
        elif name := _NAME.match(text, position):
            value = None
            position = name.end()
            if name[2] == b"=":
                value, position = _value(text, position)
            yield _before_nul(prefix + name[1].lower()), value
        else:
            raise ValueError("a line that is neither a section nor a key")
        position = _skip_blanks(text, position)


def _skip_blanks(text: bytes, position: int) -> int:
    blanks = _BLANKS_AND_COMMENTS.match(text, position)
    return blanks.end() if blanks else position


def _value(text: bytes, start: int) -> tuple[bytes, int]:
    """The value that begins at `start`, and where it ends."""
    value = bytearray()
    blanks = b""  # outside quotes, they count only between two other things
    is_quoted = False
    for match in _PIECE_OF_VALUE.finditer(text, start):
        piece = match[0]
        if not is_quoted and piece in (b"\n", b"#", b";"):
            return _before_nul(bytes(value)), match.start()
        if piece == b"\n":
            break
        if not is_quoted and piece[0] in b" \t\r":
            blanks = piece if value else b""
            continue
        value += blanks
        blanks = b""
        if piece == b'"':
            is_quoted = not is_quoted
        else:
            value += _unescaped(piece)
    raise ValueError("a quote that is not closed")


def _unescaped(piece: bytes) -> bytes:
    if not piece.startswith(b"\\"):
        return piece
    if piece not in _ESCAPES:
        raise ValueError("an unknown escape")
    return _ESCAPES[piece]


def _before_nul(text: bytes) -> bytes:
    return text.partition(b"\0")[0]
