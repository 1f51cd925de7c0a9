"""What the user's own git set-up says about coverage. It is only ever read."""

from __future__ import annotations

import io
import os
import time
from typing import NamedTuple

import msgspec

from .._debug import debug, suppress
from .._paths import join
from .._settings import Settings
from .._state.listing import RuleTexts
from .._system.files import settled_stamp, stamp
from .patterns import PatternFile
from .rules import RepositoryRules, Rules

_SYSTEM_CONFIG = b"/etc/gitconfig"


class GitFolder(NamedTuple):
    top: bytes
    own: bytes
    shared: bytes
    """Differs from `own` in a linked worktree."""


class Repository(msgspec.Struct, array_like=True):
    """What was learnt about one repository, and the files that it was learnt from."""

    rules: bytes
    index: bytes
    id_bytes: int
    way_down: bytes
    """From the repository's top to the workspace, where that is below it."""
    location: tuple[bytes, ...]
    sources: dict[bytes, bytes]

    def is_current(self, git: GitFolder | None) -> bool:
        return self.location == tuple(git or ()) and all(
            source_stamp(path) == known for path, known in self.sources.items()
        )


def git_folder(top: bytes) -> GitFolder | None:
    """The repository whose work tree starts at `top`."""
    own = os.path.join(top, b".git")
    if not os.path.isdir(own):
        pointer = _read(own)
        if not pointer.startswith(b"gitdir: "):
            return None
        own = _follow(top, pointer.removeprefix(b"gitdir: "))
    shared = _read(os.path.join(own, b"commondir"))
    return GitFolder(top, own, _follow(own, shared) if shared else own)


def enclosing_git_folder(folder: bytes) -> GitFolder | None:
    while True:
        found = git_folder(folder)
        parent = os.path.dirname(folder)
        if found or parent == folder:
            return found
        folder = parent


def source_stamp(path: bytes, scan_start_ns: int | None = None) -> bytes:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except (OSError, ValueError) as error:
        debug("%r counts as absent: %r", path, error)
        return b""
    return stamp(status) if scan_start_ns is None else settled_stamp(status, scan_start_ns)


def head_commit(git: GitFolder | None) -> str:
    """The commit that the user has checked out; empty where there is none or it cannot be told."""
    if not git:
        return ""
    value = _read(os.path.join(git.own, b"HEAD")).strip()
    if value.startswith(b"ref: "):
        name = value.removeprefix(b"ref: ")
        value = _read(os.path.join(git.shared, name)).strip() or _packed_ref(git, name)
    return value.decode() if len(value) in (40, 64) and value.isalnum() else ""


def _packed_ref(git: GitFolder, name: bytes) -> bytes:
    before, found, _ = _read(os.path.join(git.shared, b"packed-refs")).partition(b" %s\n" % name)
    return before.rpartition(b"\n")[2] if found else b""


def read_repository(folder: bytes, git: GitFolder | None, settings: Settings) -> Repository:
    """The rules that hold at `folder` before its own `.gitignore`. Global ones hold without a repository too."""
    reader = _Reader(settings)
    outer = reader.outer_rules(git)
    way_down = b""
    if git and git.top != folder:
        way_down = _with_slashes(os.path.relpath(folder, git.top))
        if not reader.descend(git.top, way_down, outer):
            # The repository ignores the workspace itself, as one for dotfiles would: it has no say here.
            rules = msgspec.json.encode(reader.outer_rules(None))
            return Repository(rules, b"", 0, b"", tuple(git), reader.sources)
    index = os.path.join(git.own, b"index") if git else b""
    return Repository(
        msgspec.json.encode(outer), index, reader.id_bytes, way_down, tuple(git or ()), reader.sources
    )


class _Reader:
    def __init__(self, settings: Settings) -> None:
        self._home = os.fsencode(settings.home)
        self._config_home = os.fsencode(settings.config_home) or os.path.join(self._home, b".config")
        self._started_ns = time.time_ns()
        self.sources: dict[bytes, bytes] = {}
        self.id_bytes = 20

    def outer_rules(self, git: GitFolder | None) -> RepositoryRules:
        paths = [
            _SYSTEM_CONFIG,
            os.path.join(self._config_home, b"git", b"config"),
            os.path.join(self._home, b".gitconfig"),
        ]
        if git:
            paths += [os.path.join(git.shared, b"config"), os.path.join(git.own, b"config.worktree")]
        values: dict[bytes, bytes] = {}
        for path in paths:
            self._read_config(path, git, values)
        self.id_bytes = 32 if values.get(b"extensions.objectformat") == b"sha256" else 20
        global_file = values.get(b"core.excludesfile", os.path.join(self._config_home, b"git", b"ignore"))
        texts = [self._read(os.path.join(git.top if git else self._home, self._expand(global_file)))]
        if git:
            texts.append(self._read(os.path.join(git.shared, b"info", b"exclude")))
        fold_case = values.get(b"core.ignorecase", b"").lower() in (b"true", b"yes", b"on", b"1")
        return RepositoryRules([(b"", text) for text in texts if text], fold_case)

    def descend(self, top: bytes, way_down: bytes, outer: RepositoryRules) -> bool:
        """Add the ignore files between `top` and the workspace. False if they ignore the workspace."""
        rules = Rules().enter(b"", RuleTexts(repository=msgspec.json.encode(outer)))
        outer.files = [(way_down, text) for _, text in outer.files]
        folder = b""
        for name in way_down.split(b"/"):
            if text := self._read(os.path.join(top, folder, b".gitignore")):
                rules = rules.enter(folder, RuleTexts(text))
                outer.files.append((way_down[len(folder) :].lstrip(b"/"), text))
            folder = join(folder, name)
            if rules.verdict(folder, True):
                return False
        return True

    def _read(self, path: bytes) -> bytes:
        self.sources[path] = source_stamp(path, self._started_ns)
        return _read(path)

    def _expand(self, path: bytes) -> bytes:
        return self._home + path[1:] if path.startswith(b"~/") else path

    def _read_config(
        self, path: bytes, git: GitFolder | None, values: dict[bytes, bytes], depth: int = 0
    ) -> None:
        text = self._read(path)
        if not text or depth > 10:
            return
        from dulwich.config import ConfigFile

        # dulwich would follow includes by this process's HOME, which need not be the caller's.
        with suppress(ValueError):
            config = ConfigFile.from_file(io.BytesIO(text), file_opener=lambda _: io.BytesIO())
            for section in config.sections():
                kind = section[0].lower()
                for key, value in config.items(section):
                    if self._is_included(section, path, git):
                        included = os.path.join(os.path.dirname(path), self._expand(value))
                        self._read_config(included, git, values, depth + 1)
                    elif len(section) == 1:
                        values[kind + b"." + key.lower()] = value

    def _is_included(self, section: tuple[bytes, ...], config: bytes, git: GitFolder | None) -> bool:
        """Whether this is an `include` section, or an `includeIf` whose `gitdir` condition holds."""
        if section[0].lower() == b"include":
            return True
        kind, _, pattern = section[-1].partition(b":")
        if section[0].lower() != b"includeif" or not git or kind not in (b"gitdir", b"gitdir/i"):
            return False
        pattern = self._expand(pattern)
        if pattern.startswith(b"./"):
            pattern = os.path.dirname(config) + pattern[1:]
        if pattern.endswith(b"/"):
            pattern += b"**"
        if not os.path.isabs(pattern):
            pattern = b"**/" + pattern
        patterns = PatternFile(_with_slashes(pattern), fold_case=kind == b"gitdir/i")
        return bool(patterns.verdict(_with_slashes(git.own).lstrip(b"/"), True))


def _with_slashes(path: bytes) -> bytes:
    return path.replace(os.sep.encode(), b"/")


def _follow(folder: bytes, pointer: bytes) -> bytes:
    return os.path.normpath(os.path.join(folder, pointer.rstrip(b"\r\n")))


def _read(path: bytes) -> bytes:
    """Empty for what is absent, unreadable or no regular file."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read()
    return b""
