"""Telling a command that a user typed in a chat from a prompt for the model."""

from __future__ import annotations

import re
from collections import deque
from typing import NamedTuple

from .._model import OFFER_KINDS
from .base import HostEvent

_LONGEST_COMMAND = 4000
_WORD = re.compile(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")
_PATH = re.compile(r"[/\\]|\.\w|^\.$")
_NUMBER = r"[0-9]{1,9}"
_CHECKPOINT = rf"{_NUMBER}|latest|[k-z]{{10}}"
_SHORT_FLAGS = {"-y": "--yes", "-n": "--dry-run"}
_ASKING = ("--yes", "--dry-run")
_RESTORING = (*_ASKING, "--force", "--skip-conflicts", "--partial", "--strict", "--also", "--scope")
_FLAGS = {
    "undo": (*_RESTORING, "--skip-empty"),
    "redo": _RESTORING,
    "restore": _RESTORING,
    "undelete": _ASKING,
    "changes": ("--all", "--stat", "--name-status"),
    "list": ("--limit",),
    "yes": (),
}
_VALUES = {"--also": "|".join(OFFER_KINDS), "--scope": "session|workspace", "--limit": _NUMBER}
"""The flags that take a value, each with a pattern for it."""


class TypedCommand(NamedTuple):
    name: str
    checkpoint: str | None
    flags: dict[str, list[str]]
    """Each with its values, if it takes any."""
    paths: list[str]
    may_be_sentence: bool = False
    """As `rewind undelete it` is, unless a file of that name was deleted."""


class _NoCommandError(Exception):
    pass


def command_in(event: HostEvent) -> TypedCommand | None:
    return parse_command(event.prompt) if event.kind == "begin" and event.is_typed else None


def parse_command(prompt: str) -> TypedCommand | None:
    """None unless the whole prompt is a command."""
    if len(prompt) > _LONGEST_COMMAND or prompt.lstrip()[:6].lower() != "rewind":
        return None
    words = deque("".join(groups) for groups in _WORD.findall(prompt))
    if len(words) < 2 or words.popleft().lower() != "rewind":
        return None
    name = words.popleft().lower()
    if name not in _FLAGS:
        return None
    try:
        return _parse(name, words)
    except _NoCommandError:
        return None


def _parse(name: str, words: deque[str]) -> TypedCommand:
    flags: dict[str, list[str]] = {}
    plain = []
    while words and words[0] != "--":
        word = words.popleft()
        if word.startswith("-"):
            _take_flag(name, word.lower(), words, flags)
        else:
            plain.append(word)
    paths = list(words)[1:]
    checkpoint = None
    if name in ("restore", "changes") and plain and re.fullmatch(_CHECKPOINT, plain[0].lower()):
        checkpoint = plain.pop(0).lower()
    # Anywhere else, paths need `--` before them, or they could not be told from a sentence.
    may_be_sentence = name == "undelete" and not all(_PATH.search(word) for word in plain)
    if name == "undelete" and (len(plain) == 1 or not may_be_sentence):
        paths, plain = plain + paths, []
    if plain or (name == "restore" and not checkpoint) or (name in ("list", "yes") and paths) or "" in paths:
        raise _NoCommandError
    return TypedCommand(name, checkpoint, flags, paths, may_be_sentence)


def _take_flag(name: str, word: str, rest: deque[str], flags: dict[str, list[str]]) -> None:
    flag, has_value, value = word.partition("=")
    flag = "--limit" if (name, flag) == ("list", "-n") else _SHORT_FLAGS.get(flag, flag)
    if flag not in _FLAGS[name] or (has_value and flag not in _VALUES):
        raise _NoCommandError
    values = flags.setdefault(flag, [])
    if flag in _VALUES:
        if not has_value and rest:
            value = rest.popleft().lower()
        if not re.fullmatch(_VALUES[flag], value):
            raise _NoCommandError
        values.append(value)
