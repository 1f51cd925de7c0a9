"""The reserve's part of a plan: its goals made into changes of a well-formed tree, and what it must tell."""

from __future__ import annotations

import os
from collections.abc import Iterator

from .._capture.scanner import Snapshot
from .._debug import suppress
from .._errors import DamagedStoreError
from .._message import Message
from .._model.plans import Left, Offer
from .._paths import is_within, join, split, way_down, with_parents
from .._queries.changes import Histories
from .._reserve.made_by_tools import made_by_tools
from .._reserve.versions import Change, Version, is_outside, version_on_disk
from .._sessions.path_history import standing_changes
from .._sessions.records import MANUAL, WORKSPACE
from .._state import entries
from .._state.entries import FOLDER, Entry, State, is_folder, unknown
from .._state.view import Difference
from .._system.files import full_path_of
from .._transactions.view import View
from .background import BACKGROUND_OFFER
from .conflicts import others_behind
from .goals import Goals
from .intent import Intent
from .reserve_goals import ReserveGoals
from .reserve_history import ReserveHistory
from .reverse_one import REPLACED, UNCERTAIN
from .stretches import Stretches
from .warnings import first_names

OUTSIDE_OFFER = Message("offer-outside", "The session also changed files outside this project.")


class ReservePlan:
    """Use it in this order: `state_afterwards`, the store's `settle`, its own `settle`, and then the rest."""

    def __init__(
        self, view: View, intent: Intent, seen: Snapshot, covered: Histories, goals: Goals, now: State
    ) -> None:
        self._view = view
        self._intent = intent
        self._damage: DamagedStoreError | None = None
        self.stretches = Stretches(view, intent.target, seen.state) if view.reserve.is_on else None
        try:
            self.history = ReserveHistory(view, self.stretches, seen, covered)
        except DamagedStoreError as error:
            self._damage = error
            self.history = ReserveHistory(view, None, seen, covered)
        self.goals = ReserveGoals(view, intent, self.history, goals, seen.state, now)
        self.changes: list[Change] = []
        self._outside: list[bytes] = []
        if not intent.request.takes("outside") and not intent.claim.is_one_restore:
            self._outside = sorted(filter(is_outside, [*self.goals.wanted, *self.goals.stuck]))
            for path in self._outside:
                self.goals.drop(path)

    def speaks_for(self, path: bytes) -> bool:
        """Whether this part of the plan tells all that there is to tell of an uncovered path."""
        if path in self.goals.accounted_for:
            return True
        has_no_gap = self.stretches is not None and self.stretches.has_no_gap
        changes = self.history.of_path.get(path)
        if has_no_gap and changes and changes[0].before == self.history.found(path):
            return True  # it is as it was, as after an undo
        return has_no_gap and self._intent.scope != WORKSPACE and self.history.knew(path)

    def state_afterwards(self, goals: Goals, now: State) -> State:
        """`now`, with what decides whether a covered folder can go: less what is deleted, and with what comes back."""
        self._spare_full_folders()
        states, edits = self._view.states, dict[bytes, Entry | None]()
        planned = with_parents(goals.entries) if self.goals.wanted else set()
        for path, version in self.goals.wanted.items():
            if is_outside(path):
                continue
            if not version:
                edits[path] = None
                continue
            missing = next(
                (one for one in way_down(path, lambda _: False) if not states.entry(now, one)), None
            )
            if missing and missing not in planned:
                edits[missing] = unknown(entries.IGNORED)
        return states.edit(now, edits) if edits else now

    def settle(self, goals: Goals, edits: list[Difference]) -> None:
        covered = {edit.path: edit.after for edit in edits}
        wanted, will_be_folder = self.goals.wanted, {b"": True}
        for path in sorted(path for path, version in wanted.items() if version):
            for folder in way_down(split(path)[0], will_be_folder.__contains__):
                will_be_folder[folder] = will_be_folder[split(folder)[0]] and self._provide(folder, covered)
            if not will_be_folder[split(path)[0]]:
                del wanted[path]
                self.goals.unrestorable[path] = entries.BLOCKED
        for path, version in sorted(wanted.items()):
            is_followed = (
                path in self.history.of_path and not is_outside(path) and not (version and version.in_store)
            )
            self.changes.append(
                Change(path, self.history.on_disk.get(path), version, is_last=not is_followed)
            )
        self._correct_notes(goals)

    def differences(self) -> list[Difference]:
        entry = self.history.entry
        return [
            Difference(one.path, entry(one.path, one.before), entry(one.path, one.after))
            for one in self.changes
        ]

    def is_all_reversed(self) -> bool:
        return not (self.goals.stuck or self.goals.from_earlier or self._damage or self.history.has_gap)

    def offers(self) -> Iterator[Offer]:
        if self._outside:
            yield Offer("outside", OUTSIDE_OFFER, tuple(self._outside))
        if self.goals.in_background:
            yield Offer("background", BACKGROUND_OFFER, tuple(sorted(self.goals.in_background)))

    def left(self) -> Iterator[Left]:
        for path in self._stuck(REPLACED):
            history = self.history.of_path[path]
            by = others_behind(
                self._view.log, self._intent.claim, standing_changes(history, self._intent.claim)
            )
            yield Left(path, by.sessions, "modified" if history[-1].after else "deleted", by.has_user)

    def warnings(self) -> Iterator[Message]:
        if self._damage:
            template = "Ignored and large files are not restored. {cause} Run `rewind fsck --repair`."
            yield Message("reserve-not-read", template, cause=self._damage.message)
        if self.history.has_gap:
            template = "A part of the reserve was lost, so ignored files and git may have changes that are not listed."
            yield Message("reserve-has-gap", template)
        for code, template, paths in (
            (
                "uncovered-changed-since",
                "The session changed {paths}, and so has someone else since. Only --force takes that back.",
                self._stuck(REPLACED),
            ),
            (
                "uncovered-uncertain",
                "It is uncertain who changed {paths}. Only --force takes that back.",
                self._stuck(UNCERTAIN),
            ),
            (
                "restless-files",
                "Another program keeps rewriting these, so they are left alone: {paths}.",
                list(self.goals.restless),
            ),
            (
                "earlier-copy",
                "The last version of these has no copy, so an earlier one comes back: {paths}.",
                list(self.goals.from_earlier),
            ),
            (
                "name-to-restore",
                "Ignored and large files are left alone. To bring one back, name it after `--`: {paths}.",
                self._left_alone(),
            ),
        ):
            if paths:
                yield Message(code, template, paths=first_names(paths))

    def _stuck(self, reason: str) -> list[bytes]:
        return sorted(path for path, why in self.goals.stuck.items() if why == reason)

    def _left_alone(self) -> list[bytes]:
        """What a restore to a manual checkpoint could bring back on request."""
        intent, found = self._intent, []
        if intent.scope != WORKSPACE or intent.target.kind != MANUAL:
            return []
        for path, history in self.history.of_path.items():
            original = history[0].before
            is_chosen = not intent.request.paths or is_within(path, intent.request.paths)
            if original and not is_folder(original) and is_chosen and not is_outside(path):
                is_different = path not in self.goals.wanted and original != self.history.found(path)
                if is_different and not self.history.restorable(path, original).reason:
                    found.append(path)
        return found

    def _spare_full_folders(self) -> None:
        """The deepest come first, so that their parents stay too."""
        wanted = self.goals.wanted
        for path in sorted(wanted, reverse=True):
            version = wanted[path]
            if not is_folder(self.history.found(path)) or (version and version.kind == FOLDER):
                continue
            names = [b"unreadable"]
            with suppress(OSError):
                names = os.listdir(full_path_of(self._view.reserve.root, path))
            if any(wanted.get(join(path, name), True) for name in names):
                del wanted[path]
                if version:
                    self.goals.unrestorable[path] = entries.BLOCKED

    def _provide(self, folder: bytes, covered: dict[bytes, Entry | None]) -> bool:
        """Ask for the folder if there will be none. False if something else is in its place."""
        if folder in covered:
            return is_folder(covered[folder])
        try:
            planned = self.goals.wanted.get(folder) or version_on_disk(self._view.reserve.root, folder)
        except OSError:
            return False
        if planned and planned.kind == FOLDER and self.goals.wanted.get(folder, planned) is None:
            del self.goals.wanted[folder]
        elif not planned:
            planned = self.goals.wanted[folder] = Version(FOLDER, 0o755)
        return planned.kind == FOLDER

    def _correct_notes(self, goals: Goals) -> None:
        """The store knows only that it has no copy."""
        for path in self.goals.accounted_for | self.goals.in_background:
            goals.unrestorable.pop(path, None)
            goals.kept.pop(path, None)
        for path, reason in goals.unrestorable.items():
            if reason == entries.IGNORED and self._view.reserve.is_on:
                name = split(path)[1]
                known = made_by_tools(name, is_folder=True) or made_by_tools(name, is_folder=False)
                goals.unrestorable[path] = known or reason
        goals.unrestorable |= self.goals.unrestorable
