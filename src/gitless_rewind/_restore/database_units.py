"""A database and its log go back together, or not at all, and never under a program that has them open."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace

from .._debug import suppress
from .._model.plans import Conflict
from .._reserve.versions import is_outside
from .._sessions.path_history import PathChange, standing_changes
from .._sessions.records import WORKSPACE
from .._state import entries
from .._state.entries import Entry, State, is_unknown
from .._system.files import full_path_of
from .._transactions.view import View
from . import databases
from .conflicts import others_behind
from .goals import Goals
from .intent import Intent
from .reserve_goals import ReserveGoals
from .reversal import Reversal
from .reverse_one import BINARY, REPLACED

IN_USE = "in-use"


def with_whole_databases(view: View, intent: Intent) -> Intent:
    """A chosen path that is part of a database stands for all of it."""
    paths = dict.fromkeys(intent.request.paths)
    for path in filter(None, intent.request.paths):
        main = databases.main_file(path)
        original = view.states.entry(intent.target.state, main)
        if databases.is_on_disk(full_path_of(view.reserve.root, main)) or _is_stored_database(view, original):
            paths |= dict.fromkeys(databases.unit(main))
    return replace(intent, request=replace(intent.request, paths=tuple(paths)))


@dataclass
class DatabaseUnits:
    view: View
    intent: Intent
    reversal: Reversal | None
    goals: Goals
    uncovered: ReserveGoals
    now: State

    def keep_whole(self) -> None:
        goals, uncovered = self.goals, self.uncovered
        concerned = {
            *goals.entries,
            *goals.conflicts,
            *uncovered.wanted,
            *uncovered.stuck,
            *uncovered.unrestorable,
        }
        for main in {databases.main_file(path) for path in concerned}:
            if self._is_database(main, concerned):
                self._settle(main)

    def _is_database(self, main: bytes, concerned: set[bytes]) -> bool:
        may_exist = is_outside(main) or self.view.states.entry(self.now, main)
        if may_exist and databases.is_on_disk(self._full(main)):
            return True
        # It may be gone or overwritten. That matters only if it has a companion.
        companions = databases.unit(main)[1:]
        if not any(
            one in concerned or self._covered(self.now, one) or self._is_left_out(one) for one in companions
        ):
            return False
        if version := self.uncovered.wanted.get(main):
            return version.kind == entries.FILE and databases.is_database(
                self.uncovered.history.first_bytes(version)
            )
        return _is_stored_database(self.view, self._covered(self.intent.target.state, main))

    def _settle(self, main: bytes) -> None:
        members = databases.unit(main)
        # SQLite makes its shared memory afresh, so that never decides anything.
        shared_memory = main + b"-shm"
        essential = [path for path in members if path != shared_memory]
        self.goals.conflicts.pop(shared_memory, None)
        if shared_memory not in self.uncovered.wanted:
            self.uncovered.drop(shared_memory)
        others = self._changes_by_others(essential)
        is_contested = bool(others) or any(self._is_contested(path) for path in essential)
        if not any(self._will_change(path) or self._is_contested(path) for path in essential):
            self._leave(members)
            return
        is_overruled = self.intent.scope == WORKSPACE or (is_contested and self.intent.request.force)
        if is_overruled:
            self._take_originals(members)
        if reason := self._why_incomplete(essential):
            self._leave(members)
            self.uncovered.unrestorable[main] = reason
        elif self._would_be_written(members) and (programs := databases.users(self.view.reserve.root, main)):
            self._leave(members)
            for path in members:
                self.goals.conflicts.pop(path, None)
            self.goals.conflicts[main] = Conflict(main, IN_USE, can_force=False, programs=tuple(programs))
        elif is_contested and not is_overruled:
            self._note_contest(main, others)
            self._leave(members)

    def _changes_by_others(self, members: list[bytes]) -> list[PathChange]:
        """Since the session's first, and leaving out a log that came and went."""
        claim = self.intent.claim
        own = [change for path in members for change in self._own(path)]
        first = min((change.interval.place for change in own), default=None)
        found = []
        for path in members if first is not None else ():
            for history in self._histories(path):
                later = [
                    change
                    for change in standing_changes(history, claim)
                    if change.interval.place >= (first or 0)
                    and not change.is_claimed_by(claim)
                    and not is_unknown(change.before)
                    and not is_unknown(change.after)
                ]
                if later and later[0].before != later[-1].after:
                    found += later
        return found

    def _take_originals(self, members: tuple[bytes, ...]) -> None:
        for path in members:
            found = None if is_outside(path) else self.view.states.entry(self.now, path)
            original = None if is_outside(path) else self.view.states.entry(self.intent.target.state, path)
            is_uncovered = is_outside(path) or is_unknown(found) or is_unknown(original)
            if not is_uncovered:
                self.goals.entries.pop(path, None)
                self.goals.want(path, found, original)
            elif path in self.uncovered.history.of_path and not self._covered(self.intent.target.state, path):
                self.uncovered.want_original(path)

    def _why_incomplete(self, members: list[bytes]) -> str:
        """Why some part cannot go back, if so."""
        for path in members:
            if reason := self.uncovered.unrestorable.get(path):
                return reason
            if path in self.uncovered.restless or path in self.uncovered.from_earlier:
                return entries.RESTLESS
            if self._is_left_out(path) and path not in self.uncovered.history.watched:
                with suppress(OSError):
                    status = os.lstat(self._full(path))
                    if status.st_size and status.st_mtime > self.intent.target.time:
                        return entries.NOT_FOLLOWED
        return ""

    def _note_contest(self, main: bytes, others: list[PathChange]) -> None:
        members = databases.unit(main)
        if any(path in self.goals.conflicts for path in members):
            return
        if any(path in self.goals.entries for path in members):
            by = others_behind(self.view.log, self.intent.claim, others)
            self.goals.conflicts[main] = Conflict(main, BINARY, by.sessions, by_user=by.has_user)
        else:
            self.uncovered.stuck |= {path: REPLACED for path in members if path in self.uncovered.wanted}

    def _leave(self, members: tuple[bytes, ...]) -> None:
        for path in members:
            self.goals.entries.pop(path, None)
            self.uncovered.wanted.pop(path, None)
            self.uncovered.from_earlier.discard(path)

    def _will_change(self, path: bytes) -> bool:
        """Deleting an empty log changes nothing. A program makes one as it opens the database."""
        if path not in self.goals.entries and path not in self.uncovered.wanted:
            return False
        if (
            self.goals.entries.get(path)
            or self.uncovered.wanted.get(path)
            or path == databases.main_file(path)
        ):
            return True
        with suppress(OSError):
            return os.path.getsize(self._full(path)) > 0
        return True

    def _would_be_written(self, members: tuple[bytes, ...]) -> bool:
        return any(self._will_change(path) or path in self.goals.conflicts for path in members)

    def _is_contested(self, path: bytes) -> bool:
        return path in self.goals.conflicts or path in self.uncovered.stuck

    def _own(self, path: bytes) -> list[PathChange]:
        covered = self.reversal.own.get(path, []) if self.reversal else []
        return covered + self.uncovered.own.get(path, [])

    def _histories(self, path: bytes) -> list[list[PathChange]]:
        covered = self.reversal.histories.get(path) if self.reversal else None
        return [history for history in (covered, self.uncovered.history.of_path.get(path)) if history]

    def _covered(self, state: State, path: bytes) -> Entry | None:
        entry = None if is_outside(path) else self.view.states.entry(state, path)
        return None if is_unknown(entry) else entry

    def _is_left_out(self, path: bytes) -> bool:
        is_uncovered = is_outside(path) or is_unknown(self.view.states.entry(self.now, path))
        return is_uncovered and os.path.lexists(self._full(path))

    def _full(self, path: bytes) -> bytes:
        return full_path_of(self.view.reserve.root, path)


def _is_stored_database(view: View, entry: Entry | None) -> bool:
    if not entry or entry.kind != entries.FILE:
        return False
    return databases.is_database(next(view.batch.stream(entry.oid), b""))
