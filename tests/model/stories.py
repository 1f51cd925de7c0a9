"""Dealing a seed's moves. Each move has dice of its own, so a failing story can be cut down to those that matter."""

import tempfile
from pathlib import Path
from random import Random

from . import laws
from .rewinds import Rewinds, some_options
from .stage import FILES, Stage
from .work import Work

MOVES = 22


class Story:
    def __init__(self, folder, seed):
        chance = Random(seed)
        self.seed = seed
        self.stage = Stage(folder)
        self.work = Work(self.stage, trouble=chance.choice([0, 0, 0.08, 0.2]))
        self.rewinds = Rewinds(self.work)
        self.overlap = chance.choice([0, 0.2, 0.5])
        """The share of turns that go on while others move."""
        self.stashing = chance.choice([0, 0.1, 0.3])

    def play(self, moves):
        with self.stage.running():
            for move in moves:
                self._move(Random(f"{self.seed} {move}"), is_early=move < MOVES // 4)
            self._finish(Random(f"{self.seed} end"))

    def _move(self, chance, is_early):
        work = self.work
        agent = chance.choice([*work.agents, work.agents[0], work.user])
        if work.turns and chance.random() < 0.3:
            agent = chance.choice([other for other in work.agents if other.turn])
        if agent is work.user:
            self._by_hand(chance)
        elif agent.turn:
            self._go_on(agent, chance)
        elif is_early or not agent.session.points or work.is_news_on_the_way or chance.random() < 0.4:
            self._take_turn(agent, chance)
        else:
            self._rewind(agent, chance)
        if agent.turn and not agent.turn.is_recorded:
            work.finish_unheard_tool(agent, chance)
        if agent.turn and (agent.turn.late_ends or agent.turn.has_ended_at):
            work.edit(work.user, chance)  # what a late snapshot must not claim

    def _by_hand(self, chance):
        work, roll = self.work, chance.random()
        if roll < 0.55:
            self._change(work.user, chance)
        elif roll < 0.75:
            work.snap(chance.choice([agent for agent in (*work.agents, work.user) if not agent.turn]))
        elif roll < 0.82:
            work.commit()
        elif roll < 0.88:
            work.set_clock_back()
        elif not work.is_news_on_the_way:
            self._rewind(work.user, chance)

    def _change(self, agent, chance):
        if chance.random() < self.stashing * (2 if self.work.stash or agent is self.work.user else 0.5):
            self.work.stash_or_pop(agent)
        else:
            self.work.edit(agent, chance)

    def _take_turn(self, agent, chance):
        self.work.begin_turn(agent, chance)
        if agent.turn.has_steps:
            self.work.start_tool(agent, chance)
        for _ in range(chance.choice([1, 2, 2])):
            self._change(agent, chance)
        if chance.random() >= self.overlap:
            self.work.end_turn(agent, chance)

    def _go_on(self, agent, chance):
        work, turn, roll = self.work, agent.turn, chance.random()
        if turn.has_ended_at or roll < 0.35:
            work.end_turn(agent, chance)
            return
        if turn.late_ends and roll < 0.5:
            work.deliver_late_end(agent, chance)
        elif turn.tools and roll < 0.7:
            work.finish_tool(agent, chance.choice(turn.tools), chance)
        elif turn.has_steps:
            work.start_tool(agent, chance)
        self._change(chance.choice([agent, agent, work.user]), chance)

    def _rewind(self, agent, chance):
        roll = chance.random()
        if roll < 0.08:
            self.rewinds.there_and_back(agent, chance)
        elif roll < (0.45 if agent.session.redo else 0.1):
            self.rewinds.redo(agent, some_options(chance))
        else:
            self.rewinds.go_back(agent, chance)

    def _finish(self, chance):
        for agent in self.work.agents:
            while agent.turn:
                self.work.end_turn(agent, chance)
        for file in FILES:
            laws.check_blame(self.stage, file)
        laws.check_search(self.stage, chance.choice(["app", "lib", "old"]))
        for agent in self.work.agents:
            self.rewinds.go_back(agent, Random(f"{self.seed} last of {agent.name}"))


def play(folder, seed, moves=range(MOVES)):
    """Gives the stage as it was left, and what went wrong, if anything did."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        story = Story(Path(scratch), seed)
        try:
            story.play(moves)
        except AssertionError as failure:
            return story.stage, failure
        return story.stage, None


def shortest_failure(folder, seed):
    """The story of a failing seed, less the moves that it fails without."""
    moves = list(range(MOVES))
    for move in reversed(range(MOVES)):
        fewer = [other for other in moves if other != move]
        if play(folder, seed, fewer)[1]:
            moves = fewer
    stage, failure = play(folder, seed, moves)
    return "\n".join([f"seed {seed}:", *stage.story, str(failure)])
