"""Which paths `git add` would take, and under which names."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterable

import msgspec

from .._capture.git_files import git_folder
from .._capture.patterns import pattern_file
from .._capture.rules import RepositoryRules
from .._capture.user_git import read_repository
from .._paths import join, parents, split, way_down, with_parents
from .._repository.index_file import GITLINK
from .._state.entries import IGNORED, NESTED_REPOSITORY
from .._store.trees import FOLDER
from .._text import decode
from .target import Target


class Admission:
    """It goes by git's rules alone: what the store covers or leaves out beyond them has no say."""

    def __init__(self, target: Target, changed: Iterable[bytes]) -> None:
        self._target = target
        self._changed = with_parents(changed)
        outer = read_repository(target.git.top, target.git, target.settings).rules
        self._outer = msgspec.json.decode(outer, type=RepositoryRules)
        self._ignore_files: dict[bytes, bytes] = {}
        self._folder_reasons = {b"": ""}

    def spelling(self, path: bytes) -> bytes:
        """Where the disk takes two names for the same, git keeps the one that it has."""
        is_composing = self._target.config.flag("core.precomposeUnicode")
        if not is_composing and not self._outer.fold_case:
            return path
        spelled = b""
        for name in path.split(b"/"):
            rows = self._target.rows_in(spelled)
            if is_composing and name not in rows:
                name = unicodedata.normalize("NFC", decode(name)).encode("utf-8", "surrogateescape")
            if self._outer.fold_case and name not in rows:
                twins = [other for other in rows if other.lower() == name.lower()]
                # One that the session changed too was renamed.
                name = next((twin for twin in twins if join(spelled, twin) not in self._changed), name)
            spelled = join(spelled, name)
        return spelled

    def reason_left_out(self, path: bytes) -> str:
        """Empty if it may go into the commit."""
        row = self._target.row(path)
        if row and row[0] != FOLDER:
            return ""
        folder = split(path)[0]
        for inner in way_down(folder, self._folder_reasons.__contains__):
            self._folder_reasons[inner] = self._folder_reasons[split(inner)[0]] or self._folder_reason(inner)
        return self._folder_reasons[folder] or (IGNORED if self._is_ignored(path, is_folder=False) else "")

    def _folder_reason(self, folder: bytes) -> str:
        row = self._target.row(folder)
        mode = row[0] if row else None
        if mode == GITLINK or (mode != FOLDER and git_folder(os.path.join(self._target.git.top, folder))):
            return NESTED_REPOSITORY
        return IGNORED if self._is_ignored(folder, is_folder=True) else ""

    def _is_ignored(self, path: bytes, *, is_folder: bool) -> bool:
        layers = [(folder, self._ignore_file(folder)) for folder in parents(path)]
        for folder, text in [*layers, *reversed(self._outer.files)]:
            inner = path.removeprefix(folder).lstrip(b"/")
            verdict = pattern_file(text, self._outer.fold_case).verdict(inner, is_folder)
            if verdict is not None:
                return verdict
        return False

    def _ignore_file(self, folder: bytes) -> bytes:
        if folder not in self._ignore_files:
            self._ignore_files[folder] = self._target.rule_file(join(folder, b".gitignore")) or b""
        return self._ignore_files[folder]
