"""Who really did what, and what reversing it should give. It knows nothing of the product.

A file is a row of slots, kept apart by fixed lines. Whatever changes a slot lays a `Layer` on it, so a slot's top
layer leads to its whole past. No text is written twice. Times are counts of moves, not readings of a clock.
"""

from __future__ import annotations

import math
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

    def acts_since(self, time):
        layer = self
        while layer and layer.act.time > time:
            yield layer.act
            layer = layer.under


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
    one_turn: bool = False

    def covers(self, act):
        if self.one_turn:
            return act.turn is self.point
        if act.time <= self.point.time or not self.session.owns(act):
            return False
        return act.kind != RESTORE or act.back_to < self.point.time

    def without(self, layer):
        """What may be on top once the claimed work is reversed. Only a pop leaves a choice."""
        if layer.act.time <= self.point.time:
            return [layer]
        is_claimed = self.covers(layer.act)
        if is_claimed and layer.act.kind != POP:
            return self.without(layer.under)
        found = self.without(layer.shows) if layer.shows else [layer]
        found = [layer if other is layer.shows else other for other in found]
        return found + self.without(layer.under) if is_claimed else found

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
