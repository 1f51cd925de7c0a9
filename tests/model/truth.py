"""Who really did what, and what reversing it should give. It knows nothing of the product.

A file is a row of slots, kept apart by fixed lines. Whatever changes a slot lays a `Layer` on it, so a slot's top
layer leads to its whole past. No text is written twice. Times are counts of moves, not readings of a clock.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

WRITE, STASH, POP, RESTORE = "write", "stash", "pop", "restore"


class Slot(NamedTuple):
    file: str
    number: int


@dataclass(eq=False)
class Session:
    id: str
    parent: Session | None = None
    born: int = 0
    points: list[Point] = field(default_factory=list)
    """Its turns, inherited ones too, and its snapshots."""
    next_undo: Point | None = None
    redo: list[Restoration] = field(default_factory=list)

    def owns(self, act):
        if act.session is self:
            return True
        return self.parent is not None and act.time < self.born and self.parent.owns(act)


@dataclass(eq=False)
class Point:
    """The start of a turn, or a snapshot."""

    session: Session
    time: int
    next_undo: Point | None
    states: list[dict[Slot, Layer]]
    """The files at that time. If its first event went astray, any of the states around it may stand for it."""
    message_id: str = ""
    checkpoint: str = ""

    @property
    def is_turn(self):
        return bool(self.message_id)


@dataclass(eq=False)
class Act:
    kind: str
    time: int
    session: Session | None = None
    """None for the user."""
    turn: Point | None = None
    is_shared: bool = False
    """Another session was at work too, so no record can tell them apart."""
    back_to: float = math.inf
    """For a restore, the time of its target."""
    is_sweeping: bool = False
    """A restore that does more than take its session's latest lines off the top."""


@dataclass(eq=False)
class Layer:
    lines: tuple[str, ...]
    act: Act
    under: Layer | None = None
    shows: Layer | None = None
    """The earlier layer that a stash, a pop or a restore brought back."""

    @property
    def writer(self):
        """The act that first wrote these lines."""
        return self.shows.writer if self.shows else self.act

    def since(self, time):
        """This layer and those under it that were laid after `time`."""
        layer = self
        while layer and layer.act.time > time:
            yield layer
            layer = layer.under

    def acts_since(self, time):
        return [layer.act for layer in self.since(time)]


@dataclass(eq=False)
class Restoration:
    act: Act
    before: dict[Slot, Layer]
    after: dict[Slot, Layer]
    session: Session
    next_undo: Point | None
    """As it was before."""
    undone_turn: Point | None


@dataclass
class Claim:
    """A session's work since a point or, with `one_turn`, in the turn that starts there."""

    session: Session
    point: Point
    one_turn: bool
    may_doubt: Callable[[Act], bool]

    def covers(self, act):
        if self.one_turn:
            return act.turn is self.point
        if act.time <= self.point.time or not self.session.owns(act):
            return False
        return act.kind != RESTORE or act.back_to < self.point.time

    def outcomes(self, state, slot):
        """What a restore with no conflict may leave on top.

        What lies there may stay if the session's stash of it has been overtaken since, or if a stash or a
        doubtful change has left the file as it was at the point.
        """
        layer, slots = state[slot], [other for other in state if other.file == slot.file]
        acts = [act for other in slots for act in state[other].acts_since(self.point.time)]
        stashes = [act for act in acts if act.kind == STASH]
        is_back = any(
            all(state[other].lines == then[other].lines for other in slots) for then in self.point.states
        )
        is_overtaken = any(
            act.time > stash.time and (act.kind == RESTORE or act is layer.act)
            for stash in stashes
            if self.covers(stash) and stash in layer.acts_since(self.point.time)
            for act in acts
        )
        is_unclear = bool(stashes) or any(map(self.may_doubt, acts))
        return self.without(layer) + [layer] * (is_overtaken or (is_back and is_unclear))

    def without(self, layer):
        """What may be on top once the claimed work is reversed. Only a round trip leaves a choice."""
        if layer.act.time <= self.point.time:
            return [layer]
        if self.covers(layer.act) and layer.act.kind != POP:
            may_be_its_own = layer.act.kind == STASH and self.may_doubt(layer.under.writer)
            return self.without(layer.under) + [layer] * may_be_its_own
        found = self.without(layer.shows) if layer.shows else [layer]
        found = [layer if other is layer.shows else other for other in found]
        if layer.shows:  # by law 2, a change of the session's that had gone may have come back with it
            for earlier in layer.since(self.point.time):
                if earlier.lines == layer.lines and earlier.shows and self.covers(earlier.act):
                    found += self.without(earlier.under)
        return found

    def blocker(self, layer):
        """Someone else's write that lies on claimed work, if there is one."""
        if layer.act.time <= self.point.time:
            return None
        if self.covers(layer.act):
            return self.blocker(layer.under)
        if layer.shows:
            return self.blocker(layer.shows)
        is_on_claimed = layer.under not in self.without(layer.under) or self.blocker(layer.under)
        return layer if is_on_claimed else None


@dataclass(eq=False)
class Shadow:
    """The time around a turn with a late or lost event. Here, and only here, doubt needs no second session."""

    start: int
    end: float = math.inf

    def covers(self, act):
        return self.start < act.time < self.end
