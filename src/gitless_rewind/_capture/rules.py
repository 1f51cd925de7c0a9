"""Which ignore rules hold in a folder, and what they say about an entry."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from .._errors import DamagedStoreError
from .._message import Message
from .._paths import join, split, way_down
from .._state.entries import CACHE, DEPENDENCIES, IGNORED, REWINDIGNORE, State, is_unknown
from .._state.listing import RuleTexts
from .._state.view import States
from .patterns import PatternFile, pattern_file

_LEFT_OUT_FOLDERS = {b"node_modules": DEPENDENCIES, b"__pycache__": CACHE}


class RepositoryRules(Struct, omit_defaults=True):
    """The rules that hold at the top of a repository or workspace, from files that are outside it."""

    files: list[tuple[bytes, bytes]] = []
    """Weakest first: the way from each file's folder down to here, and its text."""
    fold_case: bool = False


class _Layer(Struct, frozen=True):
    """One ignore file, and the folder of the workspace at which it begins to hold."""

    text: bytes
    folder: bytes
    way_down: bytes = b""
    """For a file above the workspace: the path from its folder to `folder`."""

    def locate(self, path: bytes) -> bytes:
        """`path` as the ignore file would spell it."""
        return join(self.way_down, path[len(self.folder) + 1 :] if self.folder else path)


class Rules(Struct, frozen=True):
    key: bytes = b""
    """Equal keys give equal verdicts."""
    git_layers: tuple[_Layer, ...] = ()
    own_layers: tuple[_Layer, ...] = ()
    fold_case: bool = False
    repository: bytes = b""
    left_out: str = ""
    """Set inside a folder that is left out, and entered only for the sake of some of its contents."""

    def enter(self, folder: bytes, texts: RuleTexts) -> Rules:
        """The rules in `folder`, where these texts begin to hold."""
        if not any(texts):
            return self
        rules = replace(self, key=_digest(self.key, *texts))
        if texts.repository:
            try:
                outer = msgspec.json.decode(texts.repository, type=RepositoryRules)
            except msgspec.DecodeError:
                message = Message("malformed-ignore-rules", "A checkpoint's ignore rules are malformed.")
                raise DamagedStoreError(message) from None
            # As in git, the rules of one repository stop where another begins.
            layers = tuple(_Layer(text, folder, way) for way, text in reversed(outer.files))
            rules = replace(rules, git_layers=layers, fold_case=outer.fold_case, repository=folder)
        if texts.gitignore:
            rules = replace(rules, git_layers=(_Layer(texts.gitignore, folder), *rules.git_layers))
        if texts.rewindignore:
            rules = replace(rules, own_layers=(_Layer(texts.rewindignore, folder), *rules.own_layers))
        return rules

    def inside(self, reason: str) -> Rules:
        """The rules below a folder with this verdict."""
        if reason == self.left_out:
            return self
        return replace(self, key=_digest(self.key, reason.encode()), left_out=reason)

    def verdict(self, path: bytes, is_folder: bool) -> str:
        """Why `path` is left out; empty if it is covered."""
        own = self.own_verdict(path, is_folder)
        if own is not None:
            return REWINDIGNORE if own else ""
        if self.left_out:
            return self.left_out
        if is_folder:
            name = split(path)[1]
            if name in _LEFT_OUT_FOLDERS:
                return _LEFT_OUT_FOLDERS[name]
        return IGNORED if self._ask(self.git_layers, path, is_folder) else ""

    def own_verdict(self, path: bytes, is_folder: bool) -> bool | None:
        """Whether `.rewindignore` leaves `path` out; None if it says nothing."""
        return self._ask(self.own_layers, path, is_folder)

    def reach_into(self, folder: bytes) -> bool:
        """Whether `.rewindignore` brings back something below a folder that is left out."""
        return any(self._file(layer).reaches_into(layer.locate(folder)) for layer in self.own_layers)

    def _ask(self, layers: tuple[_Layer, ...], path: bytes, is_folder: bool) -> bool | None:
        for layer in layers:
            verdict = self._file(layer).verdict(layer.locate(path), is_folder)
            if verdict is not None:
                return verdict
        return None

    def _file(self, layer: _Layer) -> PatternFile:
        return pattern_file(layer.text, self.fold_case)


class Coverage:
    """The rules that a stored state was taken under.

    `ignore_files` asks what would hold with other rules. It maps the path of a `.gitignore` or
    `.rewindignore` to its new text, which is empty for a deleted file. Other paths in it have no effect.
    """

    def __init__(
        self, states: States, state: State, ignore_files: Mapping[bytes, bytes] | None = None
    ) -> None:
        self._states = states
        self._top = state
        self._ignore_files = ignore_files or {}
        self._rules: dict[bytes, Rules] = {}
        self._under_other_rules: set[bytes] = set()
        """The folders among `_rules` that are at or below a text that was replaced."""

    def reason_left_out(self, path: bytes, is_folder: bool) -> str:
        """Why the state would have left `path` out, had it been there; empty if it covered that place."""
        folder = split(path)[0]
        rules = self._rules_in(folder)
        entry = self._states.entry(self._top, path)
        if entry and is_unknown(entry):
            is_outdated = entry.reason in (IGNORED, REWINDIGNORE) and folder in self._under_other_rules
            if not is_outdated:
                return entry.reason
        return rules.verdict(path, is_folder)

    def _rules_in(self, folder: bytes) -> Rules:
        if not self._rules:
            self._enter(b"", Rules())
        for path in way_down(folder, self._rules.__contains__):
            parent = split(path)[0]
            above = self._rules[parent]
            self._enter(path, above.inside(above.verdict(path, True)))
            if parent in self._under_other_rules:
                self._under_other_rules.add(path)
        return self._rules[folder]

    def _enter(self, folder: bytes, inherited: Rules) -> None:
        stored = self._states.rule_texts(self._top, folder)
        texts = RuleTexts(
            self._ignore_files.get(join(folder, b".gitignore"), stored.gitignore),
            self._ignore_files.get(join(folder, b".rewindignore"), stored.rewindignore),
            stored.repository,
        )
        if texts != stored:
            self._under_other_rules.add(folder)
        self._rules[folder] = inherited.enter(folder, texts)


def _digest(*parts: bytes) -> bytes:
    return hashlib.blake2b(msgspec.msgpack.encode(parts), digest_size=12).digest()
