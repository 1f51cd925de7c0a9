"""The attributes that git gives a path (gitattributes). dulwich's reader knows neither macros nor quoted names."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from .._capture.git_files import read_or_empty, user_folder
from .._capture.patterns import PatternFile
from .._paths import join, parents
from .._store.trees import EXECUTABLE, FILE
from .target import Target

Value = bool | bytes | None
"""Set or unset, a value, or unspecified."""
_States = list[tuple[bytes, Value]]

_SYSTEM_FILE = b"/etc/gitattributes"
_BUILT_IN = b"[attr]binary -diff -merge -text"
_MACRO = b"[attr]"
_LONGEST_LINE = 2047  # as in git
_QUOTED = re.compile(rb'"((?:[^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7][0-7])*)"')
_WORD = re.compile(rb"[^ \t\r]+")
_STATE = re.compile(rb"([-!]?)([\w.][-\w.]*)(?:=(.*))?")


class _File(NamedTuple):
    folder: bytes
    lines: list[tuple[PatternFile, _States]]
    macros: dict[bytes, _States]


class Attributes:
    """By the files that `git add` would read now. `deleted` are paths that the commit takes out."""

    def __init__(self, target: Target, deleted: Collection[bytes] = ()) -> None:
        self._target = target
        self._deleted = deleted
        self._fold_case = target.config.flag("core.ignoreCase")
        self._in_folders: dict[bytes, _File] = {}
        global_file = target.config.path("core.attributesFile")
        if global_file is None:
            global_file = os.path.join(user_folder(target.settings), b"attributes")
        self._strongest = self._parse(read_or_empty(os.path.join(target.git.shared, b"info", b"attributes")))
        texts = (read_or_empty(global_file), read_or_empty(_SYSTEM_FILE), _BUILT_IN)
        self._weakest = [self._parse(text) for text in texts]
        self._macros: dict[bytes, _States] = {}
        for file in reversed([self._strongest, self._in_folder(b""), *self._weakest]):
            self._macros |= file.macros

    def of(self, path: bytes) -> dict[bytes, Value]:
        found: dict[bytes, Value] = {}
        for file in [self._strongest, *map(self._in_folder, parents(path)), *self._weakest]:
            inner = path.removeprefix(file.folder).lstrip(b"/")
            for pattern, states in reversed(file.lines):
                if pattern.verdict(inner, False):
                    self._fill(found, states)
        return found

    def _fill(self, found: dict[bytes, Value], states: _States) -> None:
        for name, value in reversed(states):
            if name not in found:
                found[name] = value
                if value is True:
                    self._fill(found, self._macros.get(name, []))

    def _in_folder(self, folder: bytes) -> _File:
        if folder not in self._in_folders:
            self._in_folders[folder] = self._parse(self._text(join(folder, b".gitattributes")), folder)
        return self._in_folders[folder]

    def _text(self, path: bytes) -> bytes:
        """A tracked one counts even if it is not in the work tree."""
        text, row = self._target.rule_file(path), self._target.row(path)
        if text is None and row and row[0] in (FILE, EXECUTABLE) and path not in self._deleted:
            return self._target.read(row[1])
        return text or b""

    def _parse(self, text: bytes, folder: bytes = b"") -> _File:
        file = _File(folder, [], {})
        for pattern, states in _lines(text):
            if pattern.startswith(_MACRO) and pattern != _MACRO:
                file.macros[pattern.removeprefix(_MACRO)] = states
            elif not pattern.startswith(b"!"):
                file.lines.append((PatternFile(_as_ignore_line(pattern), self._fold_case), states))
        return file


def _lines(text: bytes) -> Iterator[tuple[bytes, _States]]:
    """Git passes over a whole line if one name in it is faulty."""
    for whole in text.removeprefix(codecs.BOM_UTF8).split(b"\n"):
        line = whole.strip(b" \t\r")
        if not line or line.startswith(b"#") or len(whole) > _LONGEST_LINE:
            continue
        if quoted := _QUOTED.match(line):
            pattern = quoted[1].decode("unicode_escape").encode("latin-1")
            words = _WORD.findall(line, quoted.end())
        else:
            pattern, *words = _WORD.findall(line)
        states = [_state(match) for word in words if (match := _STATE.fullmatch(word))]
        if len(states) == len(words):
            yield pattern, states


def _state(match: re.Match[bytes]) -> tuple[bytes, Value]:
    sign, name, value = match.groups()
    if sign:
        return name, False if sign == b"-" else None
    return name, True if value is None else value


def _as_ignore_line(pattern: bytes) -> bytes:
    """A quoted pattern may hold what an ignore file would take for a comment, padding or the line's end."""
    return re.sub(rb"\A#| \Z", rb"[\g<0>]", pattern).replace(b"\n", b"[\t-\v]")
