"""What each uncovered path should become. Nothing is merged, and nothing here blocks a restore."""

from __future__ import annotations

from dataclasses import replace

from .._paths import is_within
from .._reserve.versions import Version, is_outside
from .._sessions.claims import Claim
from .._sessions.path_history import PathChange, changes_to_reverse
from .._sessions.records import MANUAL, RESCUE, WORKSPACE
from .._state.entries import Entry, State, has_content, is_folder, is_unknown
from .._system.files import full_path_of
from .._transactions.view import View
from . import databases
from .goals import Goals
from .intent import Intent
from .reserve_history import ReserveHistory
from .reverse_one import REPLACED, UNCERTAIN, Clash, Run, runs_of


class ReserveGoals:
    def __init__(
        self, view: View, intent: Intent, history: ReserveHistory, goals: Goals, seen: State, now: State
    ) -> None:
        """`goals` are the store's. They are corrected for a file that was covered for only a part of the time.

        `seen` is the workspace by today's rules; `now` also has the uncovered paths that the store's goals need.
        """
        self._seen = seen
        self._view = view
        self._intent = intent
        self._goals = goals
        self._now = now
        self.history = history
        self.own: dict[bytes, list[PathChange]] = {}
        self.wanted: dict[bytes, Version | None] = {}
        self.unrestorable: dict[bytes, str] = {}
        self.stuck: dict[bytes, str] = {}
        """The session's changes that only --force reverses, each with the reason."""
        self.restless: set[bytes] = set()
        """Changed during the session's tools, but by the look of it by another program."""
        self.from_earlier: set[bytes] = set()
        """These come back as they were some time before their deletion."""
        self.in_background: set[bytes] = set()
        self.accounted_for: set[bytes] = set()
        """The store need not say that it has no copy of these."""
        for path in history.of_path:
            if not intent.request.paths or (not is_outside(path) and is_within(path, intent.request.paths)):
                self._choose(path)

    def want_original(self, path: bytes) -> None:
        """As it was at the checkpoint, whoever has changed it since."""
        self.drop(path)
        self._want(path, self.history.of_path[path][0].before)

    def drop(self, path: bytes) -> None:
        self.wanted.pop(path, None)
        self.stuck.pop(path, None)
        self.unrestorable.pop(path, None)
        self.from_earlier.discard(path)

    def _choose(self, path: bytes) -> None:
        intent, history = self._intent, self.history.of_path[path]
        original, found = history[0].before, self.history.found(path)
        if intent.scope == WORKSPACE and not is_outside(path):
            is_named = any(
                chosen in self.history.of_path and is_within(path, [chosen])
                for chosen in intent.request.paths
            )
            leaves_alone = intent.target.kind == MANUAL and not self._view.is_folder_gone()
            if has_content(self._goals.entries.get(path)):
                return
            if original and (is_named or (not found and not leaves_alone)):
                self.want_original(path)
                return
            if leaves_alone:
                return
        elif intent.scope == WORKSPACE and intent.target.kind == MANUAL:
            return
        if own := self._own_changes(path, intent.claim):
            self.own[path] = own
            self._reverse(path, own)
            return
        is_kept_for_others = path in self._goals.kept and found != original
        if path in self.history.joined and not is_kept_for_others:
            self._leave_out_of_store(path)
        if not found or path in self.history.threatened:
            wider = self._own_changes(path, replace(intent.claim, with_background=True))
            if wider and wider[0].before:
                self.in_background.add(path)

    def _own_changes(self, path: bytes, claim: Claim) -> list[PathChange]:
        def is_present(changes: list[PathChange], found: Entry | None) -> bool:
            return any(found == run.after for run in runs_of(changes))

        return changes_to_reverse(self.history.of_path[path], claim, is_present)

    def _reverse(self, path: bytes, own: list[PathChange]) -> None:
        found = wanted = self.history.found(path)
        is_joined, may_delete = path in self.history.joined, self._may_delete(path, own)
        if own[0].before:
            self.accounted_for.add(path)
        try:
            for run in reversed(runs_of(own)):
                if run.before or may_delete or is_joined:
                    wanted = _reversed(run, wanted)
        except Clash as clash:
            self._note_clash(path, own, clash.reason, may_delete)
            return
        if is_joined and not is_unknown(wanted) and self._is_for_the_store(path, wanted, may_delete):
            self._leave_out_of_store(path)
            self._goals.want(path, self._view.states.entry(self._now, path), wanted)
        elif wanted != found or is_joined:
            self._want(path, wanted)

    def _is_for_the_store(self, path: bytes, wanted: Entry | None, may_delete: bool) -> bool:
        """It has its own rules for what may be deleted, and restores whatever is covered on both sides."""
        is_covered = not is_unknown(self._view.states.entry(self._seen, path))
        if not wanted:
            return is_covered or not may_delete
        return is_covered and self.history.is_in_store(path, wanted)

    def _note_clash(self, path: bytes, own: list[PathChange], reason: str, may_delete: bool) -> None:
        original = self.history.of_path[path][0].before or own[0].before
        if self.history.found(path) == original or (not original and not may_delete):
            return
        if self._is_other_programs(path):
            self.restless.add(path)
        elif self._intent.request.force:
            self._want(path, original)
        elif path not in self._goals.conflicts:
            self.stuck[path] = reason

    def _want(self, path: bytes, wanted: Entry | None) -> None:
        found = self.history.found(path)
        if is_folder(wanted) and path in self._goals.entries:
            return
        self.accounted_for.add(path)
        version = self.history.restorable(path, wanted) if wanted else None
        if version and version.reason and not found and (earlier := self.history.latest_copy(path)):
            version = earlier
            self.from_earlier.add(path)
        if wanted == found:
            self._leave_out_of_store(path)
        elif is_unknown(found):
            return  # no copy can be taken of what is there
        elif not version or not version.reason:
            self.wanted[path] = version
            self._leave_out_of_store(path)
        elif found and self._is_other_programs(path):
            self.restless.add(path)
        elif not (found and is_unknown(wanted)):
            self.unrestorable[path] = version.reason

    def _leave_out_of_store(self, path: bytes) -> None:
        goals = self._goals
        for decided in (goals.entries, goals.conflicts, goals.kept, goals.unrestorable):
            decided.pop(path, None)
        goals.merged.discard(path)

    def _is_other_programs(self, path: bytes) -> bool:
        is_restore = self._intent.target.kind == RESCUE
        return path in self.history.restless and path not in self.history.threatened and not is_restore

    def _may_delete(self, path: bytes, own: list[PathChange]) -> bool:
        """Only what a restore or a write tool made, and the log of a database that was there before."""
        made = [change for change in own if not change.before]
        if all(change.restoration or (is_outside(path) and change.owner.is_named) for change in made):
            return True
        main = databases.main_file(path)
        if main == path or not databases.is_on_disk(full_path_of(self._view.reserve.root, main)):
            return False
        if main in self.history.of_path:
            return self.history.of_path[main][0].before is not None
        return is_outside(main) or self._view.states.entry(self._intent.target.state, main) is not None


def _reversed(run: Run, found: Entry | None) -> Entry | None:
    if found == run.before or is_unknown(run.after):
        return found
    if is_folder(found) and is_folder(run.before) and not run.after:  # someone has made it again
        return found
    if is_unknown(run.before) and found:
        return found
    if not run.is_certain:
        raise Clash(UNCERTAIN)
    if found != run.after:
        raise Clash(REPLACED)
    return run.before
