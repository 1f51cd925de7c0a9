"""Checking the texts that callers pass, and making them fit to store."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from .._errors import InvalidInputError
from .._locate import AnyPath, inside
from .._message import Message
from .._model.sessions import SessionInfo
from .._reserve.danger import SHELLS, Danger, Shell
from .._sessions.records import LONGEST_COMMAND
from .._system.files import with_slashes
from .._system.spelling import as_listed
from .._text import well_formed

_LONGEST_TEXT = 16 * 2**20
_LONGEST_NAME = 1000


def text(given: str) -> str:
    if len(given) > _LONGEST_TEXT:
        message = Message("text-too-long", "A prompt, label or id is longer than 16 Mi characters.")
        raise InvalidInputError(message, "Shorten it.")
    return well_formed(given)


def name(given: str) -> str:
    return well_formed(given[:_LONGEST_NAME])


def command(given: str) -> str:
    return well_formed(given[:LONGEST_COMMAND])[:LONGEST_COMMAND]


def session_id(given: str) -> str:
    if not given:
        message = Message("empty-session-id", "The session's id is empty.")
        raise InvalidInputError(message, "Give any text that stays the same for a conversation.")
    return text(given)


def session_info(given: SessionInfo | None) -> SessionInfo | None:
    if not given:
        return None
    return replace(given, host=name(given.host), title=name(given.title), parent=text(given.parent))


def check_numbers(*numbers: int | None) -> None:
    if not all(0 <= (number or 0) < 2**53 for number in numbers):
        message = Message("number-out-of-range", "A seq or turn number is out of range.")
        raise InvalidInputError(message, "Give a whole number from 0 to 2^53.")


def tool_paths(root: str, paths: Iterable[AnyPath]) -> tuple[list[bytes], list[bytes]]:
    """What a write to these paths changes, links followed too: inside the workspace, and outside it."""
    named: set[bytes] = set()
    outside: set[bytes] = set()
    for path in paths:
        target = inside(root, path, follow_links=True)
        named.update(as_listed(root, one) for one in {inside(root, path), target} if one)
        if target is None:
            full_path = os.path.realpath(os.path.join(root, os.fsdecode(path)))
            outside.add(with_slashes(os.fsencode(full_path)))
    return sorted(named), sorted(outside)


def danger(
    root: str,
    paths: Iterable[AnyPath],
    command: str,
    cwd: AnyPath,
    shell: Shell,
    environ: Mapping[str, str] | None,
    is_held_elsewhere: Callable[[str], bool] | None = None,
) -> Danger | None:
    if shell not in SHELLS:
        message = Message("unknown-shell", "There is no shell called {shell}.", shell=shell)
        raise InvalidInputError(message, "Give posix, powershell or cmd.")
    written = tuple(os.path.realpath(os.path.join(root, os.fsdecode(path))) for path in paths)
    if not written and not command:
        return None
    folder = os.path.join(root, os.fsdecode(cwd))
    return Danger(
        written, command, folder, shell, os.environ if environ is None else environ, is_held_elsewhere
    )
