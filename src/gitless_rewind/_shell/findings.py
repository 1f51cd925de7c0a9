"""What is known while a command is read: the shell's state, and the threats so far."""

from __future__ import annotations

import os
import re
import stat
import time
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from .._system.shell_paths import native_path

Dialect = Literal["posix", "powershell", "cmd"]

# Stands, inside a word, for text that only running the command would tell.
UNKNOWN = "\0"
# As a path's last part, stands for whatever `find` finds in that folder.
ANYTHING = "\x01"

_TIME_LIMIT_SECONDS = 2.0
# JSON can carry half a surrogate pair, which no file name can. Those that stand for raw bytes are fine.
_UNENCODABLE = re.compile(r"[\ud800-\udc7f\udd00-\udfff]")


class Threat(NamedTuple):
    path: str  # absolute; a folder stands for all below it
    in_place: bool  # the bytes are overwritten in the same inode, so a hard link would not save them


class Scope(NamedTuple):
    """One state that the shell may be in."""

    cwd: str
    variables: Mapping[str, str]
    pushed: tuple[str, ...] = ()  # by pushd
    options: frozenset[str] = frozenset()  # by shopt
    unset_value: str = ""  # UNKNOWN once a file has been sourced, since that may set any variable
    succeeded: bool | None = None  # of the last command, where that is certain
    piped: tuple[str, ...] = ()  # what the last command printed, where that is known

    def assign(self, name: str, value: str) -> Scope:
        return self._replace(variables={**self.variables, name: value})

    def locate(self, word: str) -> str:
        return os.path.join(self.cwd, native_path(_UNENCODABLE.sub("\ufffd", word)))


class OutOfTime(Exception):
    pass


class Findings:
    def __init__(self, read: Callable[[str, Dialect, Scope, Findings], list[Scope]]) -> None:
        self._read = read
        self._deadline = time.monotonic() + _TIME_LIMIT_SECONDS
        self._in_place: dict[str, bool] = {}
        self._real_folders: dict[str, str] = {}
        self._moved_from: dict[str, str] = {}
        self.new_folders: set[str] = set()
        self.entered: set[str] = set()

    def threats(self) -> list[Threat]:
        return [Threat(path, in_place) for path, in_place in sorted(self._in_place.items())]

    def read_script(self, text: str, dialect: Dialect, scope: Scope) -> list[Scope]:
        return self._read(text, dialect, scope, self)

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime

    def remove(self, scope: Scope, word: str, *, folders: bool = True) -> None:
        """The name is unlinked or replaced. A link is itself the victim."""
        self._add(scope, word, in_place=False, follow=False, folders=folders)

    def remove_inside(self, scope: Scope, word: str) -> None:
        """Anything in the folder may go, also if the word is a link to it."""
        self._add(scope, word, in_place=False, follow=True, folders=True)

    def overwrite(self, scope: Scope, word: str, *, folders: bool = False) -> None:
        """The file is opened and written, through any link."""
        self._add(scope, word, in_place=True, follow=True, folders=folders)

    def note_move(self, source: str, target: str) -> None:
        """After `mv a b`, writing to b overwrites the bytes that are now at a."""
        if UNKNOWN not in source + target:
            self._moved_from[os.path.realpath(target)] = os.path.realpath(source)

    def _add(self, scope: Scope, word: str, *, in_place: bool, follow: bool, folders: bool) -> None:
        self.check_time()
        path = scope.locate(word)
        if not word or UNKNOWN in path:
            return
        if ANYTHING in path:
            path = path.partition(ANYTHING)[0].removesuffix("/") or "/"
            folders = True
        try:
            path = self._resolve(path, follow)
            if in_place:
                self._record(self._before_moves(path), in_place, folders)
            self._record(path, in_place, folders)
        except (OSError, ValueError):  # a name that the system refuses cannot be destroyed either
            return

    def _resolve(self, path: str, follow: bool) -> str:
        folder, name = os.path.split(path)
        if follow or name in ("", ".", ".."):
            return os.path.realpath(path)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        return os.path.join(self._real_folders[folder], name)

    def _before_moves(self, path: str) -> str:
        for target, source in reversed(self._moved_from.items()):
            if path == target or path.startswith(target + os.sep):
                path = source + path.removeprefix(target)
        return path

    def _record(self, path: str, in_place: bool, folders: bool) -> None:
        if not os.path.lexists(path):
            return
        mode = os.lstat(path).st_mode
        if stat.S_ISREG(mode) or stat.S_ISLNK(mode) or (folders and stat.S_ISDIR(mode)):
            self._in_place[path] = in_place or self._in_place.get(path, False)
