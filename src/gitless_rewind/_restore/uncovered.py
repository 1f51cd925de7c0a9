"""Files that changed although neither the store nor the reserve holds them. Only their times tell."""

from __future__ import annotations

import os
import stat
from bisect import bisect_left
from collections.abc import Iterator

from .._capture.scanner import Snapshot
from .._debug import suppress
from .._message import Message
from .._paths import is_within, join, split
from .._reserve.made_by_tools import made_by_tools
from .._sessions.tools import at_work
from .._state.entries import IGNORED, INCOMPLETE, State, is_unknown
from .._state.view import Difference
from .._system.files import changed_ns, full_path_of
from .._transactions.view import View
from .intent import Intent
from .reserve_plan import ReservePlan
from .warnings import first_names

_MOST_EDITS = 100


class UncoveredChanges:
    """Ignored files are looked for only in the top folder and beside the edits, so a preview costs what it changes."""

    def __init__(
        self,
        view: View,
        intent: Intent,
        seen: Snapshot,
        now: State,
        edits: list[Difference],
        reserve: ReservePlan,
    ) -> None:
        self._view = view
        self._intent = intent
        self._reserve = reserve
        self._ignored = self._changed(self._ignored_files(now, edits))
        self._skipped = self._changed(path for path, reason in seen.skipped if reason in INCOMPLETE)

    def warnings(self) -> Iterator[Message]:
        if self._ignored:
            template = "Changed since, but ignored, so not restored: {paths}. To cover one, put !NAME in .rewindignore."
            yield Message("ignored-files-changed", template, paths=first_names(list(self._ignored)))
        if self._skipped:
            template = "Changed since, but never saved, so not restored: {paths}. See `rewind status`."
            yield Message("skipped-files-changed", template, paths=first_names(list(self._skipped)))

    def may_be_sessions(self) -> bool:
        """Whether one of them changed while the session was at work."""
        log, claim = self._view.log, self._intent.claim
        times = [*self._ignored.values(), *self._skipped.values()]
        records = list(log.records(claim.target.n + 1)) if times else []
        for changed in times:
            after = bisect_left(records, changed, key=lambda record: record.time)
            if after < len(records):
                works, place = records[after].during, records[after].n
            else:
                works, place = at_work(log.head), log.head.count
            if any(claim.covers_work(work, place) and not work.only_named for work in works):
                return True
        return False

    def _ignored_files(self, now: State, edits: list[Difference]) -> Iterator[bytes]:
        for folder in {b"", *(split(edit.path)[0] for edit in edits[:_MOST_EDITS])}:
            for name, entry in self._view.states.left_out(now, folder).items():
                if entry.reason == IGNORED and not made_by_tools(name, is_folder=False):
                    yield join(folder, name)

    def _changed(self, paths: Iterator[bytes]) -> dict[bytes, float]:
        """Those that were there at the checkpoint and have changed since, each with the time."""
        target, chosen = self._intent.target, self._intent.request.paths
        root, found = os.fsencode(self._view.store.root), {}
        for path in paths:
            if self._reserve.speaks_for(path):
                continue
            if (chosen and not is_within(path, chosen)) or not is_unknown(
                self._view.states.entry(target.state, path)
            ):
                continue
            with suppress(OSError):
                status = os.lstat(full_path_of(root, path))
                if stat.S_ISREG(status.st_mode) and changed_ns(status) / 1e9 > target.time:
                    found[path] = changed_ns(status) / 1e9
        return found
