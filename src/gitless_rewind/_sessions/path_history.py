"""Which changes of one path still stand, and which of those a plan must reverse.

A restore cancels what it reversed, and a redo cancels its restore. A change that went away in another manner is set
aside, and taken up again if the same bytes come back.
"""

from __future__ import annotations

from collections.abc import Callable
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
    is_partial: bool = False
    """The restore reversed only some hunks. It cancels nothing, and is one more change on top of the others."""

    def is_claimed_by(self, claim: Claim) -> bool:
        if self.restoration and self.is_partial and claim.covers_partial_restore(self.restoration):
            return True
        if self.restoration:
            return claim.covers_restore(self.restoration)
        return claim.covers(self.interval, self.owner.works)


IsPresent = Callable[[list[PathChange], Entry | None], bool]
"""Whether an entry holds what these changes made, or some of it."""


def without_redone(history: list[PathChange]) -> list[PathChange]:
    """Less each restore that a redo reversed exactly, with nothing in between, and less that redo."""
    kept: list[PathChange] = []
    for change in history:
        if kept and _is_redo_of(change, kept[-1]):
            kept.pop()
        else:
            kept.append(change)
    return kept


def _is_redo_of(change: PathChange, earlier: PathChange) -> bool:
    if not change.restoration or not earlier.restoration:
        return False
    is_exact = (change.before, change.after) == (earlier.after, earlier.before)
    return is_exact and change.restoration.target.id == earlier.restoration.rescue.id


def standing_changes(history: list[PathChange], claim: Claim) -> list[PathChange]:
    """Everyone's changes that no restore has taken back. A restore is one only if it went back past the claim."""
    return [
        change
        for change in _Standing(history, claim).at_the_end()
        if not change.restoration or change.restoration.target.n < claim.target.n
    ]


def changes_to_reverse(history: list[PathChange], claim: Claim, is_present: IsPresent) -> list[PathChange]:
    """Those that are, or may be, the claim's and that are still there. Oldest first."""
    return _StandingWithRoundTrips(history, claim, is_present).claimed_at_the_end()


class _Effect(NamedTuple):
    """What one change did to the set of those that stand. Changes are given by their number in the history."""

    added: set[int]
    removed: set[int]

    def reverse_in(self, standing: set[int]) -> None:
        standing -= self.added
        standing |= self.removed


class _Standing:
    """Follows a history. A restore removes what it reversed, and reversing a restore puts that back."""

    def __init__(self, history: list[PathChange], claim: Claim) -> None:
        self._history = history
        self._claim = claim
        self._claimed = {number for number, change in enumerate(history) if change.is_claimed_by(claim)}
        self._standing: set[int] = set()
        self._effects: list[_Effect] = []

    def at_the_end(self) -> list[PathChange]:
        for number in range(len(self._history)):
            standing = self._after(number)
            self._effects.append(_Effect(standing - self._standing, self._standing - standing))
            self._standing = standing
        return [self._history[number] for number in sorted(self._standing)]

    def _after(self, number: int) -> set[int]:
        change = self._history[number]
        # A restore that the plan reverses cancels nothing: reversing it brings all that back.
        if not change.restoration or change.is_partial or number in self._claimed:
            return self._standing | {number}
        if change.is_reset:
            return self._after_reset(change.restoration, change.after) | {number}
        standing = set(self._standing)
        for earlier in reversed(range(self._first_after(change.restoration), number)):
            other = self._history[earlier]
            if earlier not in standing or not other.is_claimed_by(change.restoration.claim):
                continue
            if other.restoration:
                self._effects[earlier].reverse_in(standing)
            standing.discard(earlier)
        return standing | {number}

    def _after_reset(self, reset: Restoration, outcome: Entry | None) -> set[int]:
        """As at its target, and the restores that can still be reversed."""
        first = self._first_after(reset)
        oldest = self._history[first]
        came_late = oldest.interval.place == reset.target.n and not oldest.interval.rescue
        if came_late and oldest.after == outcome:  # the target already holds that change
            first += 1
        at_target = self._before(first)
        restores = {number for number in self._standing if self._outlasts(number, reset, at_target)}
        # A claimed restore is reversed along with the claimed work that it took back, or that work would return.
        last_claimed = max(restores & self._claimed, default=0)
        taken_back = {number for number in self._standing & self._claimed if number < last_claimed}
        return at_target | restores | taken_back

    def _outlasts(self, number: int, reset: Restoration, at_target: set[int]) -> bool:
        """Whether this is a restore that the reset does not cancel."""
        change = self._history[number]
        if not change.restoration:
            return False
        if self._claim.is_one_restore and number in self._claimed:  # the file shows what is left of it
            return True
        if change.is_partial and not self._claim.is_one_restore:  # it goes with the work that it changed
            return False
        if change.restoration.target.n >= reset.target.n:
            return True
        if number in self._claimed and reset.took_only_own_work and not change.is_claimed_by(reset.claim):
            return True  # the file equals the reset's target only thanks to this restore
        removed = self._effects[number].removed
        return bool(removed) and removed.isdisjoint(at_target)

    def _first_after(self, restoration: Restoration) -> int:
        """The first change since its target."""
        intervals = (change.interval for change in self._history)
        return next(n for n, interval in enumerate(intervals) if interval.comes_after(restoration.target))

    def _before(self, number: int) -> set[int]:
        standing = set(self._standing)
        for effect in reversed(self._effects[number:]):
            effect.reverse_in(standing)
        return standing


class _StandingWithRoundTrips(_Standing):
    """Also sets a claimed change aside when its bytes go away, and takes it up when they come back."""

    def __init__(self, history: list[PathChange], claim: Claim, is_present: IsPresent) -> None:
        super().__init__(history, claim)
        self._is_present = is_present
        self._set_aside: list[set[int]] = []
        """Groups of changes that have gone away together at some time."""
        self._undone_by: dict[int, set[int]] = {}
        self._last_left: dict[Entry | None, int] = {}
        """For each version of the path, the last change that started from it."""

    def claimed_at_the_end(self) -> list[PathChange]:
        self.at_the_end()
        return [self._history[number] for number in sorted(self._standing & self._claimed)]

    def _after(self, number: int) -> set[int]:
        change = self._history[number]
        self._last_left[change.before] = number
        if number in self._claimed:
            return self._after_claimed(number)
        standing = super()._after(number)
        if change.restoration:
            first = self._first_after(change.restoration)
            self._note_undone(number, {other for other in self._standing - standing if other >= first})
        if change.is_reset:
            return standing
        own = self._own_after(number, standing)
        self._put_aside((standing & self._claimed) - own)
        return (standing - self._claimed) | own

    def _note_undone(self, restore: int, gone: set[int]) -> None:
        """A restore has not undone what was away at the time, as in a stash."""
        own = gone & self._claimed
        if own and not self._holds(self._history[restore].before, own):
            self._put_aside(own)
            gone = gone - own
        self._undone_by[restore] = gone

    def _after_claimed(self, number: int) -> set[int]:
        change = self._history[number]
        gone = self._round_trip_ended_by(change)
        if gone and change.restoration:  # it only undid claimed changes, so there is nothing in it to reverse
            self._claimed.remove(number)
            self._undone_by[number] = gone
            return (self._standing - gone) | {number}
        if gone:  # it took its own changes away, as with a stash
            self._put_aside(gone)
            return self._standing - gone
        # What it brings back by itself is in this change, and must not be reversed twice.
        self._set_aside = [group for group in self._set_aside if not self._brings_back(change, group)]
        return self._standing | {number}

    def _own_after(self, number: int, standing: set[int]) -> set[int]:
        """The claimed changes that someone else's change leaves in the path, or brings back."""
        change = self._history[number]
        # Whoever makes an undone change again is its new owner, unless it comes out of a stash.
        undone = set[int]().union(*(gone for restore, gone in self._undone_by.items() if restore in standing))
        may_bring_back = change.after in self._last_left or self._set_aside
        if may_bring_back and self._is_pop_of(number, (undone & self._claimed) - standing):
            undone -= self._claimed
        if change.after in self._last_left and not is_unknown(change.after):
            as_it_was = self._before(self._last_left[change.after]) & self._claimed
            return as_it_was if as_it_was.isdisjoint(undone - standing) else standing & self._claimed
        if restoration := change.restoration:  # it brings back none of the work that it is meant to reverse
            aside = set[int]().union(*self._set_aside)
            undone |= {other for other in aside if self._history[other].is_claimed_by(restoration.claim)}
        groups = (group - undone for group in self._set_aside)
        return (standing & self._claimed).union(
            *(group for group in groups if self._brings_back(change, group))
        )

    def _is_pop_of(self, number: int, group: set[int]) -> bool:
        """Whether this edit brings back what an earlier edit took away. A stash outlasts any restore in between."""
        change = self._history[number]
        if not group or change.restoration or not self._brings_back(change, group):
            return False
        for earlier in reversed(self._history[min(group) + 1 : number]):
            if not earlier.restoration:
                held_before = self._holds(earlier.before, group)
                if held_before != self._holds(earlier.after, group):
                    return held_before
        return False

    def _put_aside(self, group: set[int]) -> None:
        if group and group not in self._set_aside:
            self._set_aside.append(group)

    def _brings_back(self, change: PathChange, group: set[int]) -> bool:
        return self._holds(change.after, group) and not self._holds(change.before, group)

    def _holds(self, entry: Entry | None, group: set[int]) -> bool:
        return self._is_present([self._history[number] for number in sorted(group)], entry)

    def _round_trip_ended_by(self, change: PathChange) -> set[int]:
        """An unbroken run of claimed changes that this one exactly takes back, if there is one."""
        if change.after not in self._last_left:
            return set()
        run, state = set(), change.before
        for number in sorted(self._standing & self._claimed, reverse=True):
            earlier = self._history[number]
            if earlier.after != state or is_unknown(state) or is_unknown(earlier.before):
                break
            run.add(number)
            state = earlier.before
            if state == change.after:
                return run
        return set()
