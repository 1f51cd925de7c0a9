"""One ignore file, with git's meaning.

pathspec compiles each line. It differs from git on brackets, blanks and bytes, and lets a pattern match
whatever lies below a match. So those parts are handed to it as placeholders, and an end mark on both
pattern and path lets a pattern match the entry itself and nothing else.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from msgspec import Struct

from .._cache import ByteCache
from .._debug import debug

_END = "\0"
_FIRST_PLACEHOLDER = 0xE000
_LONGEST_LINE = 4096
_MEMORY_PER_BYTE = 120
"""About what one byte of an ignore file takes, once it is parsed and compiled."""
_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x01-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}


class _Pattern(Struct, frozen=True):
    segments: list[list[str]]
    """Tokens between slashes: `*`, `?`, a bracket as a regex, or a backslash and one literal character."""
    excludes: bool
    folders_only: bool
    is_anchored: bool


class _Matcher(NamedTuple):
    """Many patterns as one regex. Each ends in an empty group, which tells which of them matched."""

    is_anchored: bool
    regex: re.Pattern[str]
    numbers: list[int]


class PatternFile:
    def __init__(self, text: bytes, fold_case: bool) -> None:
        # Latin-1 gives one character for each byte, and git matches bytes.
        lines = text.removeprefix(b"\xef\xbb\xbf").decode("latin-1").split("\n")
        self._patterns = [pattern for pattern in map(_parse, lines) if pattern]
        self._flags = re.DOTALL | re.ASCII | (re.IGNORECASE if fold_case else 0)
        self._matchers: dict[tuple[bytes, bool], list[_Matcher]] = {}
        self._regexes: dict[int, str] = {}

    def verdict(self, path: bytes, is_folder: bool) -> bool | None:
        """True if the last matching line excludes `path`, False if it brings it back, None if none matches."""
        key = (path[-1:].lower(), is_folder)
        if key not in self._matchers:
            self._matchers[key] = self._compile(*key)
        text = path.decode("latin-1") + _END
        last = -1
        for is_anchored, matcher, numbers in self._matchers[key]:
            if match := matcher.match(text if is_anchored else text.rpartition("/")[2]):
                last = max(last, numbers[(match.lastindex or 0) - 1])
        return None if last < 0 else self._patterns[last].excludes

    def reaches_into(self, folder: bytes) -> bool:
        """Whether a `!` line spells out a way to something below `folder`."""
        names = folder.decode("latin-1").split("/")
        return any(self._leads_below(pattern, names) for pattern in self._patterns)

    def _leads_below(self, pattern: _Pattern, names: list[str]) -> bool:
        if pattern.excludes or not pattern.is_anchored or _is_double_star(pattern.segments[0]):
            return False
        way = pattern.segments[: len(names)]
        stars = [depth for depth, segment in enumerate(way) if _is_double_star(segment)]
        if stars:
            way = way[: stars[0]]
        elif len(pattern.segments) <= len(names):
            return False
        return re.match(_regex(way), "/".join(names[: len(way)]) + _END, self._flags) is not None

    def _compile(self, last_byte: bytes, is_folder: bool) -> list[_Matcher]:
        """Join the lines that could match a name with this last byte, latest first. Most cannot."""
        matchers = []
        for is_anchored in (False, True):
            numbers = [
                number
                for number, pattern in reversed(list(enumerate(self._patterns)))
                if pattern.is_anchored == is_anchored
                and (is_folder or not pattern.folders_only)
                and _may_end_with(pattern, last_byte)
            ]
            for number in numbers:
                if number not in self._regexes:
                    self._regexes[number] = _regex(self._patterns[number].segments)
            if numbers:
                joined = "|".join(f"(?:{self._regexes[number]})()" for number in numbers)
                matchers.append(_Matcher(is_anchored, re.compile(joined, self._flags), numbers))
        return matchers


_pattern_files: ByteCache[tuple[bytes, bool], PatternFile] = ByteCache(16 * 2**20, is_shared=True)


def pattern_file(text: bytes, fold_case: bool) -> PatternFile:
    patterns = _pattern_files.get((text, fold_case))
    if patterns is None:
        patterns = PatternFile(text, fold_case)
        _pattern_files.put((text, fold_case), patterns, len(text) * _MEMORY_PER_BYTE)
    return patterns


def _may_end_with(pattern: _Pattern, last_byte: bytes) -> bool:
    token = pattern.segments[-1][-1]
    return token[0] != "\\" or token[1].encode("latin-1").lower() == last_byte


def _is_double_star(segment: list[str]) -> bool:
    return len(segment) > 1 and set(segment) == {"*"}


def _parse(line: str) -> _Pattern | None:
    """None for a line that can match nothing."""
    line = line.removesuffix("\r").partition("\0")[0]
    if line.startswith("#") or len(line) > _LONGEST_LINE:
        return None
    line = _without_trailing_blanks(line)
    excludes = not line.startswith("!")
    folders_only = line.endswith("/")
    line = line.removeprefix("!").removesuffix("/")
    segments: list[list[str]] = [[]]
    position = 1 if line.startswith("/") else 0
    try:
        while position < len(line):
            token, position = _token(line, position)
            if token == "\\/":
                segments.append([])
            else:
                segments[-1].append(token)
    except (IndexError, KeyError):
        debug("the ignore pattern %r is unfinished or names no class, so it matches nothing", line)
        return None
    return _Pattern(segments, excludes, folders_only, "/" in line) if all(segments) else None


def _without_trailing_blanks(line: str) -> str:
    bare = line.rstrip(" ")
    backslashes = len(bare) - len(bare.rstrip("\\"))
    if backslashes % 2:  # the first blank is escaped, and stays
        return line[: len(bare) + 1]
    return bare


def _token(line: str, position: int) -> tuple[str, int]:
    """The token at `position`, and where the next begins."""
    character = line[position]
    if character == "[":
        return _bracket(line, position + 1)
    if character == "\\":
        return "\\" + line[position + 1], position + 2
    return (character if character in "*?" else "\\" + character), position + 1


def _bracket(line: str, position: int) -> tuple[str, int]:
    """The regex for the bracket whose inside begins at `position`, and where the next token begins."""
    negation = ""
    if line[position] in "!^":
        negation = "^"
        position += 1
    members = ""
    previous = ""  # the character that a range could start from
    while not members or line[position] != "]":
        if named := re.match(r"\[:([^\]]*):\]", line[position:]):
            members += _CLASSES[named[1]]
            previous = ""
            position += named.end()
            continue
        is_range = line[position] == "-" and bool(previous) and line[position + 1] != "]"
        if is_range:
            position += 1
        if line[position] == "\\":
            position += 1
        character = line[position]
        position += 1
        if not is_range:
            members += f"\\x{ord(character):02x}"
        elif previous <= character:
            members += f"-\\x{ord(character):02x}"
        previous = "" if is_range else character
    return f"(?!/)[{negation}{members}]", position + 1


def _regex(segments: list[list[str]]) -> str:
    from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

    placeholders = _Placeholders()
    globs = ["**" if _is_double_star(segment) else _glob(segment, placeholders) for segment in segments]
    if globs[-1] == "**":
        globs.append("*")
    regex, _ = GitIgnoreBasicPattern.pattern_to_regex("/" + "/".join(globs) + _END)
    return placeholders.fill_in(regex or "(?!)")


class _Placeholders:
    """Private characters that carry pieces of regex through pathspec untouched."""

    def __init__(self) -> None:
        self._regexes: dict[int, str] = {}

    def hide(self, regex: str) -> str:
        code = _FIRST_PLACEHOLDER + len(self._regexes)
        self._regexes[code] = regex
        return chr(code)

    def fill_in(self, text: str) -> str:
        return text.translate(self._regexes)


def _glob(segment: list[str], placeholders: _Placeholders) -> str:
    text = ""
    stars_left = segment.count("*")
    is_in_group = False
    for token in segment:
        if token == "*":
            # Only the last star may backtrack, or `*a*a*a*a*b` would take for ever on a long name.
            # Each earlier one opens an atomic group, which the next star closes.
            if is_in_group:
                text += placeholders.hide(")")
            stars_left -= 1
            is_in_group = stars_left > 0
            text += placeholders.hide("(?>[^/]*?") if is_in_group else "*"
        elif token[0] == "\\":
            text += token if "!" <= token[1] <= "~" else placeholders.hide(re.escape(token[1]))
        else:
            text += token if token == "?" else placeholders.hide(token)
    return text
