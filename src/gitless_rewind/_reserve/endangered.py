"""Which files would have no copy if a tool destroyed these paths."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from .._capture.rules import Rules
from .._debug import suppress
from .._locate import inside
from .._paths import is_within, join, parents, split, with_parents
from .._settings import Settings
from .._shell.findings import Threat
from .._state import entries
from .._system.files import full_path_of, with_slashes
from .._system.own_files import is_system_path
from .copying import MOST_FILES
from .inventory import Inventory
from .kept_out import BY_THE_USER, marked_as, reason_kept_out, rules_above, rules_in
from .made_by_tools import made_by_tools
from .versions import Version, is_outside, uncopied, version_on_disk

_UNLISTED = (entries.WORKTREE, entries.TOO_MANY_FILES)
"""Folders whose files are worth keeping, though the reserve does not follow them."""


@dataclass
class Endangered:
    root: bytes
    settings: Settings
    inventory: Inventory
    purged: frozenset[bytes]
    deadline: float
    is_no_loss: Callable[[bytes], bool]
    """Whether the store covers a path, or this turn wrote it."""
    versions: dict[bytes, Version | None] = field(default_factory=dict)
    """None for a path that a write tool is about to create."""
    in_place: set[bytes] = field(default_factory=set)
    """With all below them, these will be overwritten where they are, so a second name would not save them."""
    inner: set[bytes] = field(default_factory=set)
    """The threatened paths in the workspace."""

    def add(self, threats: Iterable[Threat]) -> None:
        for threat in threats:
            folder, name = os.path.split(threat.path)
            full_path = os.path.join(os.path.realpath(folder), name)
            path = inside(os.fsdecode(self.root), full_path)
            if path is None:
                path = with_slashes(os.fsencode(full_path))
                self._add_outside(path, full_path)
            else:
                self.inner.add(path)
            if threat.in_place:
                self.in_place.add(path)
        self._add_inner()

    def _add_outside(self, path: bytes, full_path: str) -> None:
        if inside(full_path, self.root) is not None:
            self.inner.add(b"")
        if is_system_path(full_path) or inside(os.path.realpath(self.settings.ledger), full_path) is not None:
            return
        if os.path.lexists(path):
            self._walk(path)
        else:
            self.versions[path] = None

    def _add_inner(self) -> None:
        folders = set()
        for path in self.inner:
            if any(map(self._is_unlisted, parents(path))):
                self._walk(path)
            elif known := self.inventory.get(path):
                self._add_known(path, known)
            else:
                self._watch_in_made_folder(path)
            folders.add(path)
        folders &= with_parents(self.inventory.folders)
        for folder, versions in self.inventory.folders.items() if folders else ():
            if is_within(folder, folders):
                for name, known in versions.items():
                    self._add_known(join(folder, name), known)

    def _add_known(self, path: bytes, known: Version) -> None:
        if known.kind == entries.FILE and (known.is_restless or not known.is_stored):
            self.versions[path] = replace(known, held="")
        elif self._is_unlisted(path):
            self._walk(path)

    def _watch_in_made_folder(self, path: bytes) -> None:
        """No copy is taken there and no survey looks there, so only this lets a plan name the loss."""
        reasons = [made_by_tools(split(folder)[1], is_folder=True) for folder in parents(path)]
        made = next(filter(None, reasons), "")
        if not made or entries.CACHE in reasons or self.is_no_loss(path):
            return
        if len(self.versions) >= MOST_FILES or time.monotonic() > self.deadline:
            return
        full_path = full_path_of(self.root, path)
        rules = rules_above(self.root, path, self.purged) if os.path.lexists(full_path) else None
        if rules:
            reason = reason_kept_out(path, os.path.isdir(full_path), rules, self.purged)
            if reason not in (*BY_THE_USER, entries.CACHE):
                self.versions[path] = uncopied(made)

    def _is_unlisted(self, path: bytes) -> bool:
        known = self.inventory.get(path)
        return known is not None and known.kind == entries.UNKNOWN and known.reason in _UNLISTED

    def _walk(self, top: bytes) -> None:
        """Nearest first, so that a limit cuts off what is deepest."""
        rules = rules_above(self.root, top, self.purged)
        pending = deque([(top, rules)] if rules else [])
        while pending:
            path, rules = pending.popleft()
            with suppress(OSError):
                names = self._visit(path, rules)
                inner_rules = rules_in(self.root, path, rules) if names else rules
                pending += [(join(path, name), inner_rules) for name in names]

    def _visit(self, path: bytes, rules: Rules) -> list[bytes]:
        """Gives the names in it, if it is a folder to enter."""
        version = version_on_disk(self.root, path)
        if not version or version.kind == entries.UNKNOWN or path == self.root:
            return []
        is_folder = version.kind == entries.FOLDER
        if not is_outside(path) and b"/.git/" in b"/" + path + b"/":
            # In the workspace, only `--also git` writes there. A worktree's `.git` file is part of that.
            if is_folder:
                self.versions[path] = uncopied(entries.GIT)
            return []
        # A branch may well be called "build".
        is_gits = b"/.git/" in b"/" + path
        reason = "" if is_gits else reason_kept_out(path, is_folder, rules, self.purged)
        if reason in BY_THE_USER:
            return []
        names: list[bytes] = []
        if is_folder and not reason:
            names, reason = self._listed(path, rules)
        if not reason and (len(self.versions) >= MOST_FILES or time.monotonic() > self.deadline):
            reason = entries.TOO_MANY_FILES
        self.versions[path] = uncopied(reason) if reason else version
        return [] if reason else names

    def _listed(self, path: bytes, rules: Rules) -> tuple[list[bytes], str]:
        full_path = full_path_of(self.root, path)
        try:
            if os.path.samefile(full_path, self.settings.ledger):
                return [], entries.LEDGER
            names = sorted(os.listdir(full_path))
        except OSError:
            return [], entries.UNREADABLE
        if len(names) > MOST_FILES:
            return [], entries.TOO_MANY_FILES
        return names, marked_as(path, names, rules)
