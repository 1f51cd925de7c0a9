"""Which changes of one path still stand, and which of those a plan must reverse.

Two passes. Backwards, restores cancel what they reversed, and a redo cancels its restore. Forwards, a change that
someone else took away is set aside, and taken up again if the same bytes come back.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from .._state.entries import Entry, is_unknown
from .claims import Claim, Restoration
from .ownership import Interval, Owner


class PathChange(NamedTuple):
    """What happened to one path in one interval."""

    interval: Interval
    before: Entry | None
    after: Entry | None
    owner: Owner
    restoration: Restoration | None = None
    """Set where a restore made it."""
    is_reset: bool = False
    """The restore made the path exactly as its target had it, which takes back everyone's changes."""

    def is_claimed_by(self, claim: Claim) -> bool:
        if self.restoration:
            return claim.covers_restore(self.restoration)
        return claim.covers(self.interval, self.owner.works)


IsPresent = Callable[[list[PathChange], Entry | None], bool]
"""Whether an entry holds what these changes made, or some of it."""


@dataclass
class Cancellations:
    """Changes are given by their number in the path's history."""

    void: set[int] = field(default_factory=set)
    """Restores that were themselves reversed."""
    taken_back: dict[int, set[int]] = field(default_factory=dict)
    """For each restore that stands, the changes that it reversed."""


def cancellations(history: list[PathChange], claim: Claim) -> Cancellations:
    found = Cancellations()
    for number, change in reversed(list(enumerate(history))):
        restoration = change.restoration
        # A restore that the plan reverses cancels nothing: reversing it brings all that back.
        if not restoration or number in found.void or change.is_claimed_by(claim):
            continue
        found.taken_back[number] = set()
        for earlier in reversed(range(number)):
            other = history[earlier]
            if not other.interval.comes_after(restoration.target):
                break
            if not change.is_reset and not other.is_claimed_by(restoration.claim):
                continue
            if not other.restoration:
                found.taken_back[number].add(earlier)
            elif other.restoration.target.n < restoration.target.n:
                found.void.add(earlier)
    return found


def standing_changes(history: list[PathChange], claim: Claim) -> list[PathChange]:
    """Everyone's changes that no restore has taken back."""
    cancelled = cancellations(history, claim)
    gone = cancelled.void.union(cancelled.taken_back, *cancelled.taken_back.values())
    return [change for number, change in enumerate(history) if number not in gone]


def changes_to_reverse(history: list[PathChange], claim: Claim, is_present: IsPresent) -> list[PathChange]:
    """Those that are, or may be, the claim's and that are still there. Oldest first."""
    cancelled = cancellations(history, claim)
    tracker = _Tracker(history, is_present)
    for number, change in enumerate(history):
        if number in cancelled.void or _only_cancels_a_restore(change, claim):
            continue
        tracker.take_up_present(change.before)
        if change.is_claimed_by(claim):
            tracker.add(number)
            continue
        tracker.drop(cancelled.taken_back.get(number, set()))
        tracker.set_aside_since(change.after)
        tracker.take_up_present(change.after)
    tracker.take_up_present(history[-1].after)
    return [history[number] for number in tracker.standing]


def _only_cancels_a_restore(change: PathChange, claim: Claim) -> bool:
    restoration = change.restoration
    if not restoration or change.is_reset or change.is_claimed_by(claim):
        return False
    return restoration.claim.is_one_restore


class _Tracker:
    """The claim's own changes, as time goes on."""

    def __init__(self, history: list[PathChange], is_present: IsPresent) -> None:
        self._history = history
        self._is_present = is_present
        self.standing: list[int] = []
        self._set_aside: list[list[int]] = []

    def add(self, number: int) -> None:
        change = self._history[number]
        first = self._start_of_round_trip(change)
        if first is not None:  # it took its own changes away, as with a stash
            self._set_aside.append(self.standing[first:])
            del self.standing[first:]
            return
        # What it brings back by itself is in this change, and must not be reversed twice.
        self._set_aside = [group for group in self._set_aside if not self._holds(change.after, group)]
        self.standing.append(number)

    def drop(self, numbers: set[int]) -> None:
        self.standing = [number for number in self.standing if number not in numbers]

    def set_aside_since(self, entry: Entry | None) -> None:
        """If the path is back as it was before some of the changes, those are gone for now."""
        befores = [self._history[number].before for number in self.standing]
        if entry in befores and not is_unknown(entry):
            first = befores.index(entry)
            self._set_aside.append(self.standing[first:])
            del self.standing[first:]

    def take_up_present(self, entry: Entry | None) -> None:
        for group in [group for group in self._set_aside if self._holds(entry, group)]:
            self._set_aside.remove(group)
            self.standing = sorted(self.standing + group)

    def _holds(self, entry: Entry | None, group: list[int]) -> bool:
        return self._is_present([self._history[number] for number in group], entry)

    def _start_of_round_trip(self, change: PathChange) -> int | None:
        """Where an unbroken run of standing changes begins that this one exactly takes back."""
        state = change.before
        for place, number in reversed(list(enumerate(self.standing))):
            earlier = self._history[number]
            if earlier.after != state or is_unknown(state) or is_unknown(earlier.before):
                return None
            state = earlier.before
            if state == change.after:
                return place
        return None
