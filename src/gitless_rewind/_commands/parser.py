"""The parser of the resident process and of hooks. It is strict: whatever it does not know, it leaves to click."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

from msgspec import Struct

from . import record
from .syntax import LARGEST_NUMBER, Command, Option, Syntax


class NotUnderstoodError(Exception):
    """The arguments may be wrong, or only in a form that this parser does not take, such as `-ny`."""


class Parsed(Struct, frozen=True):
    command: Command
    directory: str | None
    wants_json: bool


def parse(arguments: Sequence[str]) -> Parsed:
    words = deque(arguments)
    directory = None
    wants_json = False
    while (name := _next(words)) in ("-C", "--json"):
        if name == "-C":
            directory = _next(words)
        else:
            wants_json = True
    if name == "hook":
        return Parsed(_hook(words), directory, wants_json)
    if name == "turn":
        name += " " + _next(words)
    elif " " in name:
        raise NotUnderstoodError(name)
    syntax = _syntax_named(name)
    values, plain_words = _take_options(syntax, words)
    if values.pop("json", False):
        wants_json = True
    return Parsed(syntax.build(**values, **_positional(syntax, plain_words)), directory, wants_json)


def all_syntaxes() -> Iterator[Syntax]:
    yield from record.SYNTAXES
    from . import restore  # a checkpoint does not need it

    yield from restore.SYNTAXES


def _syntax_named(name: str) -> Syntax:
    for syntax in all_syntaxes():
        if syntax.name == name:
            return syntax
    raise NotUnderstoodError(name)


def _hook(words: deque[str]) -> Command:
    from .hook import HookCommand

    names = [word for word in words if word != "--reply"]
    if not names or any(word.startswith("-") for word in names):
        raise NotUnderstoodError("hook")
    return HookCommand(names[0], "--reply" in words)


def _take_options(syntax: Syntax, words: deque[str]) -> tuple[dict[str, object], deque[str]]:
    """Each option's value by its key, and the words that belong to no option."""
    options = (*syntax.options, Option("--json", ""))
    by_name = {name: option for option in options for name in option.names.split()}
    values: dict[str, object] = {}
    for option in options:
        values[option.key] = {"flag": False, "choices": (), "texts": ()}.get(option.kind, option.default)
    plain_words: deque[str] = deque()
    while words:
        word = words.popleft()
        name, _, attached = word.partition("=")
        if word == "--":
            plain_words.extend(words)
            break
        if word == "-" or not word.startswith("-"):
            plain_words.append(word)
        elif word in by_name:
            option = by_name[word]
            _set(values, option, True if option.kind == "flag" else _value(option, _next(words)))
        elif name.startswith("--") and name in by_name:
            _set(values, by_name[name], _value(by_name[name], attached))
        else:
            raise NotUnderstoodError(name)
    return values, plain_words


def _set(values: dict[str, object], option: Option, value: object) -> None:
    earlier = values[option.key]
    values[option.key] = (*earlier, value) if isinstance(earlier, tuple) else value


def _value(option: Option, text: str) -> str | int:
    if option.kind in ("text", "texts") or text in option.choices:
        return text
    is_number = text.isascii() and text.isdecimal() and len(text) <= len(str(LARGEST_NUMBER))
    if option.kind == "number" and is_number and int(text) <= LARGEST_NUMBER:
        return int(text)
    raise NotUnderstoodError(option.names)


def _positional(syntax: Syntax, words: deque[str]) -> dict[str, object]:
    values: dict[str, object] = {}
    if syntax.takes_checkpoint:
        values["checkpoint"] = _next(words)
    if syntax.takes_paths:
        values["paths"] = tuple(words)
    elif words:
        raise NotUnderstoodError("too many arguments")
    return values


def _next(words: deque[str]) -> str:
    if not words:
        raise NotUnderstoodError("too few arguments")
    return words.popleft()
