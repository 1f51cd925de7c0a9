"""Which ignore rules hold in a folder, and what they say about an entry."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace

import msgspec

from .._errors import DamagedStoreError
from .._paths import join
from .._state.entries import CACHE, DEPENDENCIES, IGNORED, REWINDIGNORE, State, is_unknown
from .._state.listing import RuleTexts
from .._state.view import States
from .patterns import PatternFile, pattern_file

_LEFT_OUT_FOLDERS = {b"node_modules": DEPENDENCIES, b"__pycache__": CACHE}


class RepositoryRules(msgspec.Struct, omit_defaults=True):
    """The rules that hold at the top of a repository or workspace, from files that are outside it."""

    files: list[tuple[bytes, bytes]] = []
    """Weakest first: the way from each file's folder down to here, and its text."""
    fold_case: bool = False


@dataclass(frozen=True)
class _Layer:
    text: bytes
    folder: bytes
    way_down: bytes = b""

    def locate(self, path: bytes) -> bytes:
        return join(self.way_down, path[len(self.folder) + 1 :] if self.folder else path)


@dataclass(frozen=True)
class Rules:
    key: bytes = b""
    """Equal keys give equal verdicts."""
    git_layers: tuple[_Layer, ...] = ()
    own_layers: tuple[_Layer, ...] = ()
    fold_case: bool = False
    repository: bytes = b""
    left_out: str = ""
    """Set inside a folder that is left out, and entered only for the sake of some of its contents."""

    def enter(self, folder: bytes, texts: RuleTexts) -> Rules:
        if not any(texts):
            return self
        rules = replace(self, key=_digest(self.key, *texts))
        if texts.repository:
            try:
                outer = msgspec.json.decode(texts.repository, type=RepositoryRules)
            except msgspec.DecodeError:
                raise DamagedStoreError("A checkpoint's ignore rules are malformed.") from None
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
        if is_folder and (reason := _LEFT_OUT_FOLDERS.get(path.rpartition(b"/")[2])):
            return reason
        return IGNORED if self._ask(self.git_layers, path, is_folder) else ""

    def own_verdict(self, path: bytes, is_folder: bool) -> bool | None:
        return self._ask(self.own_layers, path, is_folder)

    def reach_into(self, folder: bytes) -> bool:
        """Whether `.rewindignore` brings back something below a folder that is left out."""
        return any(self._file(layer).reaches_into(layer.locate(folder)) for layer in self.own_layers)

    def _ask(self, layers: tuple[_Layer, ...], path: bytes, is_folder: bool) -> bool | None:
        for layer in layers:
            if (verdict := self._file(layer).verdict(layer.locate(path), is_folder)) is not None:
                return verdict
        return None

    def _file(self, layer: _Layer) -> PatternFile:
        return pattern_file(layer.text, self.fold_case)


class Coverage:
    """The rules that a stored state was taken under."""

    def __init__(self, states: States, state: State) -> None:
        self._states = states
        self._top = state
        self._rules: dict[bytes, Rules] = {}

    def reason_left_out(self, path: bytes, is_folder: bool) -> str:
        """Why the state would have left `path` out, had it been there; empty if it covered that place."""
        entry = self._states.entry(self._top, path)
        if entry and is_unknown(entry):
            return entry.reason
        *names, _ = path.split(b"/")
        folder, rules = b"", self._rules_in(b"", Rules())
        for name in names:
            folder = join(folder, name)
            rules = self._rules_in(folder, rules)
        return rules.verdict(path, is_folder)

    def _rules_in(self, folder: bytes, above: Rules) -> Rules:
        if folder not in self._rules:
            texts = self._states.folder(self._top, folder).rule_texts(self._states.batch)
            self._rules[folder] = above.inside(above.verdict(folder, True) if folder else "").enter(
                folder, texts
            )
        return self._rules[folder]


def _digest(*parts: bytes) -> bytes:
    return hashlib.blake2b(msgspec.msgpack.encode(parts), digest_size=12).digest()
