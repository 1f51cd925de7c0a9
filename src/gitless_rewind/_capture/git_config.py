"""The user's git settings, read from the files that git reads and in its order. No `GIT_*` variable counts."""

from __future__ import annotations

import os
import re
from functools import cached_property

from .._debug import debug
from .._settings import Settings
from .._system.files import with_slashes
from .git_config_syntax import Entry, is_true, parse_config
from .git_files import GitFolder, Sources, user_folder
from .git_refs import current_branch
from .patterns import PatternFile

_SYSTEM_CONFIG = b"/etc/gitconfig"
_DEEPEST_INCLUDE = 10  # as in git
_OPTIONAL = b":(optional)"
_CONDITIONAL_INCLUDE = re.compile(rb"includeif\.(.*)\.path")
_REMOTE_URL = re.compile(rb"remote\..*\.url")
_ON_REMOTE_URL = b"hasconfig:remote.*.url:"
_WILDCARD = re.compile(rb"[*?[\\]")


class GitConfig:
    """The settings that hold in one repository, or outside any. The last value of a key wins.

    For example, `GitConfig(git, settings).value("user.email")`.
    """

    def __init__(self, git: GitFolder | None, settings: Settings, sources: Sources | None = None) -> None:
        self._files = _ConfigFiles(git, settings, sources or Sources())
        self._values = dict(self._files.entries())

    def value(self, key: str) -> bytes | None:
        """None if the key is not set. A key with no `=` is empty."""
        if _spelled(key) not in self._values:
            return None
        return self._values[_spelled(key)] or b""

    def flag(self, key: str, *, default: bool = False) -> bool:
        if _spelled(key) not in self._values:
            return default
        return is_true(self._values[_spelled(key)])

    def path(self, key: str) -> bytes | None:
        """With `~` expanded. None if the key is not set, or names an `:(optional)` file that is absent."""
        value = self.value(key)
        if not value:
            return value
        name = self._files.expand_home(value.removeprefix(_OPTIONAL))
        path = os.path.join(self._files.working_folder, name)
        if value.startswith(_OPTIONAL) and not (name and self._files.sources.exists(path)):
            return None
        return path

    @property
    def id_bytes(self) -> int:
        """The length of an object's id in this repository."""
        return 32 if self._files.extensions.get(b"extensions.objectformat") == b"sha256" else 20


def _spelled(key: str) -> bytes:
    """Only the middle of `section.subsection.name` keeps its case."""
    parts = os.fsencode(key).split(b".")
    return b".".join([parts[0].lower(), *parts[1:-1], parts[-1].lower()])


class _ConfigFiles:
    """Follows includes from file to file."""

    def __init__(self, git: GitFolder | None, settings: Settings, sources: Sources) -> None:
        self._git = git
        self._home = os.fsencode(settings.home)
        self._user_folder = user_folder(settings)
        self.sources = sources
        self.working_folder = git.top if git else self._home
        self._remote_urls: list[bytes] = []
        self._asks_for_urls = False
        self._is_circular = False

    def entries(self) -> list[Entry]:
        entries = self._read_all()
        if not self._asks_for_urls:
            return entries
        # A `hasconfig` condition also sees the remotes that come after it, so it takes a second pass.
        self._remote_urls = [url for key, url in entries if url is not None and _REMOTE_URL.fullmatch(key)]
        return self._read_all()

    @cached_property
    def extensions(self) -> dict[bytes, bytes | None]:
        """These count only in the repository's own file, not through includes, and if it names a version."""
        if not self._git:
            return {}
        values = dict(parse_config(self.sources.read(os.path.join(self._git.shared, b"config"))))
        return values if b"core.repositoryformatversion" in values else {}

    def expand_home(self, path: bytes) -> bytes:
        # The caller's home need not be this process's.
        if path == b"~" or path.startswith(b"~/"):
            return self._home + path[1:]
        return os.path.expanduser(path)  # `~name/`

    def _read_all(self) -> list[Entry]:
        paths = [
            _SYSTEM_CONFIG,
            os.path.join(self._user_folder, b"config"),
            os.path.join(self._home, b".gitconfig"),
        ]
        if self._git:
            paths.append(os.path.join(self._git.shared, b"config"))
            if is_true(self.extensions.get(b"extensions.worktreeconfig", b"false")):
                paths.append(os.path.join(self._git.own, b"config.worktree"))
        entries = []
        for path in paths:
            self._is_circular = False
            entries += self._read(path, 0)
        return entries

    def _read(self, path: bytes, depth: int) -> list[Entry]:
        if depth > _DEEPEST_INCLUDE and self.sources.exists(path):
            debug("the includes that lead to %r are too deep, so no more are followed", path)
            self._is_circular = True
        if self._is_circular:
            return []
        entries = []
        for key, value in parse_config(self.sources.read(path)):
            entries.append((key, value))
            if value and self._is_include(key, path):
                included = os.path.join(os.path.dirname(path), self.expand_home(value))
                entries += self._read(included, depth + 1)
        return entries

    def _is_include(self, key: bytes, file: bytes) -> bool:
        if conditional := _CONDITIONAL_INCLUDE.fullmatch(key):
            return self._holds(conditional[1], file)
        return key == b"include.path"

    def _holds(self, condition: bytes, file: bytes) -> bool:
        if condition.startswith(_ON_REMOTE_URL):
            self._asks_for_urls = True
            return any(_matches(condition.removeprefix(_ON_REMOTE_URL), url) for url in self._remote_urls)
        kind, colon, pattern = condition.partition(b":")
        if not self._git or not colon:
            return False
        if kind == b"onbranch":
            if self.sources.branch is None:
                self.sources.branch = current_branch(self._git)
            return bool(self.sources.branch) and _matches(_with_all_below(pattern), self.sources.branch)
        folders = {b"gitdir": self._git.own, b"worktree": self._git.top}
        folder = folders.get(kind.removesuffix(b"/i"))
        if not folder:
            return False
        return self._is_at(folder, self._path_pattern(pattern, file), fold_case=kind.endswith(b"/i"))

    def _path_pattern(self, pattern: bytes, file: bytes) -> bytes:
        if pattern == b"~" or pattern.startswith(b"~/"):
            pattern = _literal(self.sources.real_path(self._home)) + pattern[1:]
        elif pattern.startswith(b"./"):
            pattern = _literal(os.path.dirname(self.sources.real_path(file))) + pattern[1:]
        elif pattern.startswith(b"~"):
            pattern = with_slashes(os.path.expanduser(pattern))
        if not os.path.isabs(pattern):
            pattern = b"**/" + pattern
        return _with_all_below(pattern)

    def _is_at(self, folder: bytes, pattern: bytes, *, fold_case: bool) -> bool:
        spellings = {with_slashes(folder), with_slashes(self.sources.real_path(folder))}
        # git also tries the way by which the shell came, from $PWD. Coverage must be the same for every
        # caller, so a pattern that leads here through a link always holds.
        plain_start = _WILDCARD.split(pattern)[0].rpartition(b"/")[0]
        if os.path.isabs(plain_start) and os.path.normpath(plain_start) == plain_start:
            target = with_slashes(self.sources.real_path(plain_start))
            for spelling in list(spellings):
                if spelling.startswith(target + b"/"):
                    spellings.add(plain_start + spelling.removeprefix(target))
        return any(_matches(pattern, spelling, fold_case=fold_case) for spelling in spellings)


def _literal(path: bytes) -> bytes:
    """A pattern that matches only this path."""
    return _WILDCARD.sub(rb"\\\g<0>", with_slashes(path))


def _with_all_below(pattern: bytes) -> bytes:
    return pattern + b"**" if pattern.endswith(b"/") else pattern


def _matches(pattern: bytes, text: bytes, *, fold_case: bool = False) -> bool:
    """Whether a glob matches all of `text`. Its syntax is that of an anchored line in an ignore file."""
    line = b"/" + _without_empty_names(pattern)
    if line.endswith(b" ") and not line.endswith(b"\\ "):
        line = line[:-1] + b"\\ "  # or the line would lose it
    return bool(PatternFile(line, fold_case).verdict(_without_empty_names(text), False))


def _without_empty_names(path: bytes) -> bytes:
    """An ignore file cannot spell the empty name in `https://`, so a control character stands for it."""
    return b"/".join(name or b"\x01" for name in path.split(b"/"))
