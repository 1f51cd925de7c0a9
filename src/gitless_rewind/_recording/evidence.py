"""Answering the rules' questions about files, from the store and the disk."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from .._paths import parents
from .._state.entries import State
from .._system.files import changed_ns, full_path_of
from .._transactions.view import View


class DiskEvidence:
    def __init__(self, view: View, uncovered: Callable[[], Iterable[bytes]] = tuple) -> None:
        """`uncovered` gives the paths that may have changed though no state shows it."""
        self._uncovered = uncovered
        self._states = view.states
        self._root = os.fsencode(view.store.root)

    def has_changed(self, before: State, after: State, paths: list[bytes]) -> bool:
        return any(self._states.differences(before, after, set(paths)))

    def change_times(self, before: State, after: State) -> dict[bytes, float]:
        paths = [row.path for row in self._states.differences(before, after)]
        return {path: self._change_time(path) for path in (*paths, *self._uncovered())}

    def _change_time(self, path: bytes) -> float:
        """A deletion shows in the time of the nearest folder that is left."""
        for place in (path, *parents(path)):
            try:
                return changed_ns(os.lstat(full_path_of(self._root, place))) / 1e9
            except OSError:
                continue
        return 0
