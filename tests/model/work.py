"""Agents and a user at work, and the events that a host sends about it.

No move is made that docs/sessions.md lists under "What cannot be told", since no record could show who made it.
"""

import os
import time
from dataclasses import dataclass, field

import pytest

from gitless_rewind import RefusedError

from .stage import EMPTY_AT_FIRST, FILES, SLOTS, slots_of
from .truth import POP, STASH, WRITE, Act, Layer, Point, Session, Shadow

# What becomes of an event. A missed one reaches rewind but cannot be recorded; a lost one never arrives.
SENT, LATE, MISSED, LOST = "sent", "late", "missed", "lost"


@dataclass(eq=False)
class Tool:
    call: str
    file: str | None
    """What a write tool names. None for a shell command."""
    start: str
    end: str


@dataclass(eq=False)
class Turn:
    point: Point
    has_steps: bool
    end: str
    shadow: Shadow
    is_recorded: bool = False
    tools: list[Tool] = field(default_factory=list)
    late_ends: list[tuple[Tool, float]] = field(default_factory=list)
    has_ended_at: float | None = None
    """Set while its end is on the way."""
    has_lost_an_end: bool = False

    @property
    def can_write_anywhere(self):
        if self.has_ended_at:
            return False
        return not self.has_steps or any(not tool.file for tool in self.tools)


@dataclass(eq=False)
class Agent:
    name: str
    session: Session
    turn: Turn | None = None


class Work:
    def __init__(self, stage, trouble):
        """`trouble` is the share of events that go astray."""
        self.stage, self.trouble = stage, trouble
        self.agents = [Agent(name, Session(name)) for name in "ABC"]
        self.user = Agent("user", Session("user"))
        self.head = stage.state
        self.stash = {}
        self._emptied = set(EMPTY_AT_FIRST)
        self._fading = []
        """Shadows that end with the next checkpoint: of anyone's, or of one session's."""

    @property
    def turns(self):
        return [agent.turn for agent in self.agents if agent.turn]

    @property
    def is_news_on_the_way(self):
        """Whether a session is at work, and rewind cannot know it yet."""
        return any(tool.start == LOST for turn in self.turns for tool in turn.tools)

    def note_checkpoint(self, session=None):
        self.stage.note_checkpoint()
        for shadow, waits_for in list(self._fading):
            if waits_for in (None, session):
                shadow.end = self.stage.now
                self._fading.remove((shadow, waits_for))

    def begin_turn(self, agent, chance):
        stage, session = self.stage, agent.session
        has_steps = chance.random() < 0.7
        point = Point(session, stage.tick(), session.next_undo, [stage.state], f"m{stage.now}")
        fate = self._fate(chance, MISSED)
        end = self._fate(chance, LATE, MISSED, LOST)
        agent.turn = Turn(point, has_steps, end, Shadow(stage.last_seen))
        session.points.append(point)
        session.next_undo, session.redo = point, []
        if fate != SENT:
            point.states.append(stage.seen_state)
        if end != SENT:
            self._cast_shadow(agent.turn)
        stage.tell(f"{session.id} begins {point.message_id}, steps={has_steps}: {fate}")
        pid = None if end == LOST else os.getpid()
        self._send(agent, fate, stage.ws.begin_turn, prompt=point.message_id, steps=has_steps, pid=pid)

    def start_tool(self, agent, chance):
        self.finish_unheard_tool(agent, chance)
        turn = agent.turn
        free = [file for file in FILES if not self._is_named(file)]
        file = chance.choice(free) if free and chance.random() < 0.35 else None
        start = self._fate(chance, MISSED, LOST)
        end = SENT if start == LOST else self._fate(chance, LATE, MISSED, LOST)
        tool = Tool(f"t{self.stage.tick()}", file, start, end)
        turn.tools.append(tool)
        counted = ["parallel tools"] * (len(turn.tools) > 1)
        self.stage.tell(f"{agent.session.id} starts {tool.call} {file or 'shell'}: {start}", *counted)
        self._send_step(agent, tool, start)
        return tool

    def finish_unheard_tool(self, agent, chance):
        """One whose start was lost is taken to have begun after its turn's previous event. So it ends first."""
        for tool in [tool for tool in agent.turn.tools if tool.start == LOST]:
            self.finish_tool(agent, tool, chance)

    def finish_tool(self, agent, tool, chance):
        turn = agent.turn
        if tool.start != LOST:
            self.finish_unheard_tool(agent, chance)
        if tool.file and self._can_be_told(agent):
            self._write(agent, chance.choice(slots_of(tool.file)), chance, is_named=True)
        elif tool.file:
            tool.file, tool.end = None, LOST  # it was refused
        turn.tools.remove(tool)
        self.stage.tell(f"{agent.session.id} finishes {tool.call}: {tool.end}")
        turn.has_lost_an_end |= tool.end == LOST
        if tool.end == LATE:
            self._cast_shadow(turn)
            turn.late_ends.append((tool, time.time()))
        else:
            self._send_step(agent, tool, tool.end, after=True)

    def deliver_late_end(self, agent, chance):
        self.finish_unheard_tool(agent, chance)
        tool, sent = agent.turn.late_ends.pop(0)
        self.stage.tell(f"the end of {tool.call} arrives")
        self._send_step(agent, tool, LATE, after=True, late=True, sent=sent)

    def end_turn(self, agent, chance):
        """A late end takes two calls: the turn stops, and then its event arrives."""
        self.finish_unheard_tool(agent, chance)
        turn = agent.turn
        is_cut_short = turn.end == SENT and not turn.has_lost_an_end and chance.random() < 0.2
        for tool in list(turn.tools):
            if tool.file or tool.start != SENT or not is_cut_short:
                self.finish_tool(agent, tool, chance)
        while turn.late_ends:
            self.deliver_late_end(agent, chance)
        if turn.end == LATE and not turn.has_ended_at:
            self.stage.tell(f"{agent.session.id} stops")
            turn.has_ended_at = time.time()
            return
        if turn.tools and turn.has_lost_an_end:
            self.end_turn(agent, chance)
            return
        if turn.tools:  # one that a later tool has overtaken may have been refused
            self._cast_shadow(turn)
        fate = SENT if turn.end == LOST and not turn.is_recorded else turn.end
        self.stage.tell(f"{agent.session.id} ends, interrupted={bool(turn.tools)}: {fate}")
        options = {"late": True, "sent": turn.has_ended_at} if fate == LATE else {}
        self._send(agent, fate, self.stage.ws.end_turn, interrupted=bool(turn.tools), **options)
        if fate in (SENT, LATE):
            turn.shadow.end = self.stage.now
        else:
            self._fading.append((turn.shadow, agent.session if fate == LOST else None))
        agent.turn = None

    def edit(self, agent, chance):
        slot = chance.choice(SLOTS)
        if self._may_change(agent, [slot]):
            self._write(agent, slot, chance)

    def commit(self):
        if self.stage.state is self.stage.seen_state and not self.stash:
            self.stage.tell("the user commits")
            self.head = self.stage.state

    def commit_restored(self, before):
        """Or a stash would write an undone line again, which makes it the stasher's."""
        for slot, layer in self.stage.state.items():
            if layer.lines != before[slot].lines and self.head[slot].writer.time:
                self.head = self.head | {slot: layer}

    def forget_redone(self, restore):
        """By law 1, a stash that goes back to the lines of a redone restore is not that restore's work."""
        for slot, layer in self.head.items():
            if layer.act is restore and layer.lines != self.stage.state[slot].lines:
                self.head = self.head | {slot: layer.shows}

    def stash_or_pop(self, agent):
        stage = self.stage
        dirty = [slot for slot in SLOTS if stage.state[slot].lines != self.head[slot].lines]
        if self.stash:
            kind, layers = POP, self.stash
        else:
            kind, layers = STASH, {slot: self.head[slot] for slot in dirty}
        is_in_the_way = kind == POP and any(slot in self.stash for slot in dirty)
        is_unheard = agent.turn and not agent.turn.is_recorded
        if not layers or is_in_the_way or is_unheard or not self._may_change(agent, layers):
            return
        if kind == STASH and stage.state is not stage.seen_state:
            self.snap(self.user)
        self.stash = {slot: stage.state[slot] for slot in layers} if kind == STASH else {}
        stage.tell(f"{agent.session.id}: {kind} {[tuple(slot) for slot in layers]}", kind)
        stage.show(stage.bring_back(self._act(agent, kind), layers))

    def snap(self, agent):
        stage, session = self.stage, agent.session
        checkpoint = stage.ws.snap(session=session.id).id
        session.points.append(Point(session, stage.tick(), session.next_undo, [stage.state], "", checkpoint))
        stage.tell(f"snapshot s{stage.now} in {session.id}", "snapshot")
        self.note_checkpoint()

    def set_clock_back(self):
        self.stage.tell("the clock is set back", "clock set back")
        self.stage.clock_shift -= 100

    def _write(self, agent, slot, chance, is_named=False):
        stage = self.stage
        act = self._act(agent, WRITE, is_named)
        lines = tuple(f"{agent.name} {act.time}{part}" for part in "ab"[: chance.choice([1, 1, 2])])
        if not is_named and slot not in self._emptied and chance.random() < 0.15:
            self._emptied.add(slot)  # only once, or two deletions would be the same bytes
            lines = ()
        stage.tell(f"{agent.session.id} writes {slot.file} {slot.number}: {lines}", f"edit by {agent.name}")
        stage.show({slot: Layer(lines, act, stage.state[slot])})

    def _act(self, agent, kind, is_named=False):
        if agent is self.user:
            return Act(kind, self.stage.tick())
        is_shared = not is_named and bool(self._others_at_work(agent))
        return Act(kind, self.stage.tick(), agent.session, agent.turn.point, is_shared)

    def _others_at_work(self, agent):
        return [turn for turn in self.turns if turn is not agent.turn and turn.can_write_anywhere]

    def _is_named(self, file):
        return any(tool.file == file for turn in self.turns for tool in turn.tools)

    def _can_be_told(self, agent):
        """The user's change, or that of a turn which falls silent, counts as that of whoever else is at work."""
        if agent is self.user:
            return not self._others_at_work(agent)
        seem_at_work = [
            turn for turn in self.turns if turn.has_ended_at or turn.late_ends or turn.has_lost_an_end
        ]
        others = {*self._others_at_work(agent), *seem_at_work} - {agent.turn}
        return agent.turn.end != LOST or not others

    def _may_change(self, agent, slots):
        if agent is not self.user and not agent.turn.can_write_anywhere:
            return False
        return self._can_be_told(agent) and not any(self._is_named(slot.file) for slot in slots)

    def _fate(self, chance, *mishaps):
        return chance.choice(mishaps) if chance.random() < self.trouble else SENT

    def _cast_shadow(self, turn):
        if turn.shadow not in self.stage.shadows:
            self.stage.shadows.append(turn.shadow)

    def _send_step(self, agent, tool, fate, **options):
        named = {"paths": [tool.file], "only_paths": True} if tool.file else {}
        self._send(agent, fate, self.stage.ws.step, call=tool.call, steps=True, **named, **options)

    def _send(self, agent, fate, method, **options):
        turn, session = agent.turn, agent.session
        options["message_id"] = turn.point.message_id
        if fate != SENT:
            self._cast_shadow(turn)
            self.stage.counts[f"{fate} event"] += 1
        if not turn.is_recorded and fate != LOST:
            turn.point.states += [self.stage.state, self.stage.seen_state]
        if fate == MISSED:
            with pytest.raises(RefusedError):
                method(session.id, deadline=time.time(), **options)
        elif fate != LOST:
            method(session.id, **options)
            turn.is_recorded = True
            self.note_checkpoint(session)
