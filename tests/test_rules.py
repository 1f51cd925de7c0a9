"""The session rules as tables of events, with no disk: a log in memory, and states that are only names."""

import shlex

import pytest

from gitless_rewind._sessions import gaps, ownership, stacks, tools, turns
from gitless_rewind._sessions.events import Begin, End, Missed, Observation, Step
from gitless_rewind._sessions.forks import start_fork
from gitless_rewind._sessions.lineage import Lineage
from gitless_rewind._sessions.records import FORMAT, TURN, Head, Tool, session_key
from gitless_rewind._state.entries import State


class MemoryLog:
    def __init__(self):
        self.head, self._records, self._sessions = Head(FORMAT), {}, {}

    def records(self, first=0):
        return (record for n, record in sorted(self._records.items()) if n >= first)

    def newest_first(self, pages=None):
        return reversed(list(self.records()))

    def find(self, checkpoint, pages=None):
        return next((record for record in self.records() if record.id == checkpoint), None)

    def newest(self):
        return next(self.newest_first(), None)

    def put(self, record):
        self._records[record.n] = record
        self.head.count = len(self._records)

    def session(self, key):
        return self._sessions.get(key)

    readable_session = session

    def session_keys(self):
        return list(self._sessions)

    def put_session(self, session):
        self._sessions[session.key] = session

    def prompt_of(self, record):
        return record.label


class Story:
    """Events are written `SESSION VERB WORD... FLAG=VALUE`. `write PATH` changes a file."""

    def __init__(self, text):
        self.log, self.clock, self.writes = MemoryLog(), 0, []
        for line in text.split(";"):
            self.clock += 1
            name, verb, *words = shlex.split(line)
            flags = dict(word.split("=") for word in words if "=" in word)
            if name == "write":
                self.writes.append((verb.encode(), self.clock))
            else:
                session = turns.described_session(self.log, name, None)
                getattr(self, verb)(session, *(word for word in words if "=" not in word), **flags)

    def seen(self):
        state = State(str(len(self.writes)))
        return Observation(seed=str(self.clock), time=self.clock, uptime=self.clock, state=state)

    def change_times(self, before, after):
        return dict(self.writes[int(before.tree) : int(after.tree)])

    def has_changed(self, before, after, paths):
        return not self.change_times(before, after).keys().isdisjoint(paths)

    def begins(self, session, prompt="", id="", steps="yes"):
        event = Begin(session=session.id, prompt=prompt, message_id=id, reports_tools=steps == "yes")
        if not turns.begin_without_snapshot(self.log, session, event, self.clock):
            turns.begin(self.log, session, event, self.seen())

    def starts(self, session, call, *paths, id=""):
        tool = Tool("tool", call, [path.encode() for path in paths], only_paths=bool(paths))
        event = Step(session=session.id, tool=tool, message_id=id, reports_tools=True)
        turns.step(self.log, session, event, self.seen(), self)

    def asks(self, session):
        tools.await_approval(self.log.head.open[session.key], "")

    def finishes(self, session, call, late="", sent=None, ran_since=None):
        times = {"sent": sent and float(sent), "ran_since": ran_since and float(ran_since)}
        event = Step(session=session.id, tool=Tool("tool", call), after=True, is_late=bool(late), **times)
        turns.step(self.log, session, event, self.seen(), self)

    def ends(self, session, how="", id=""):
        options = {"interrupted": how == "interrupted", "in_background": how == "background"}
        event = End(session=session.id, message_id=id, **options)
        if not turns.end_without_snapshot(self.log, session, event):
            turns.end(self.log, session, event, self.seen(), self)

    def misses(self, session, kind):
        facts = {"name": str(self.clock), "session_key": session.key, "time": self.clock}
        gaps.take_in(self.log, [Missed(kind=kind, reports_tools=True, cause="disk-full", **facts)])

    def forks(self, session, name, turn):
        point = Lineage(self.log, session).turns()[int(turn) - 1]
        self.log.put_session(start_fork(self.log, session, point, name, with_files=False, archives=True))

    def lineage(self, name):
        return Lineage(self.log, self.log.session(session_key(name)))

    def owners(self):
        found = {}
        for interval in ownership.intervals(
            self.log, next(self.log.records()), self.seen().state, frozenset()
        ):
            for path in self.change_times(interval.before, interval.after):
                owner = interval.owner(path)
                names = sorted({self.log.session(work.session).id for work in owner.works})
                found[path.decode()] = " ".join(["+".join(names) or "user", owner.doubt]).strip()
        return found


OWNERS = {
    "a whole turn": ("A begins steps=no; write f; A ends; write g", {"f": "A", "g": "user"}),
    "between tools": (
        "A begins; write g; A starts 1; write f; A finishes 1; A ends",
        {"f": "A", "g": "user"},
    ),
    "a write tool": ("A begins; A starts 1 f; write f; write g; A finishes 1", {"f": "A", "g": "user"}),
    "a write tool, with a checkpoint halfway": (
        "A begins; A starts 1 f; write f; B begins; write g; A finishes 1",
        {"f": "A", "g": "user"},
    ),
    "a write tool that wrote elsewhere": ("A begins; A starts 1 f; write g; A finishes 1", {"g": "A"}),
    "a write tool's temporary file": (
        "A begins; A starts 1 f; write .f.41.9f1c.tmpdir/f; write f.tmp; B begins; write f; A finishes 1",
        {"f": "A", ".f.41.9f1c.tmpdir/f": "A", "f.tmp": "user"},
    ),
    "two shells": (
        "A begins; B begins; A starts 1; B starts 1; write f; A finishes 1; B finishes 1",
        {"f": "A+B several-at-work"},
    ),
    "a shell and a write tool": (
        "A begins; B begins; A starts 1; B starts 1 g; write f; write g; B finishes 1; A finishes 1",
        {"f": "A", "g": "B"},
    ),
    "a build beside short tools": (
        "A begins; A starts make; A starts 1; A finishes 1; write f; A starts 2; A finishes 2; A finishes make",
        {"f": "A"},
    ),
    "a lost end": ("A begins; A starts 1; write f; A ends", {"f": "A end-unreported"}),
    "a lost end before another tool": (
        "A begins; A starts 1; write f; A starts 2; write g; A finishes 2; A ends",
        {"f": "A end-unreported", "g": "A"},
    ),
    "a lost start": ("A begins; write f; A finishes 1", {"f": "A start-unreported"}),
    "an interruption": ("A begins; A starts 1; write f; A ends interrupted", {"f": "A"}),
    "a silent turn": ("A begins steps=no; write f", {"f": "A fell-silent"}),
    "a silent turn beside a live one": ("A begins steps=no; B begins steps=no; write f; B ends", {"f": "B"}),
    "work in the background": ("A begins; A starts 1; A ends background; write f; A finishes 1", {"f": "A"}),
    "a late end": ("A begins; A starts 1; write f; A finishes 1 late=yes", {"f": "A late"}),
    "a late end that another checkpoint got ahead of": (
        "A begins; A starts 1; write f; B begins; A finishes 1 late=yes sent=2.5",
        {"f": "A late"},
    ),
    "a slow snapshot": (
        "A begins; A starts 1; write f; write g; A finishes 1 sent=3.5",
        {"f": "A", "g": "A late"},
    ),
    "a refusal": ("A begins; A starts 1; A asks; write f; A ends interrupted", {"f": "A awaited-approval"}),
    "an approval, with a checkpoint while it ran": (
        "A begins; A starts 1; A asks; write g; write f; B begins; write h; A finishes 1 ran_since=6.5",
        {"g": "user", "f": "A", "h": "A"},
    ),
    "a missed turn": (
        "A begins; A ends; A misses turn; A misses step; write f; A misses end",
        {"f": "A missed"},
    ),
    "a missed step in another's time": (
        "A begins; B begins; B starts 1; A misses step; write f; B finishes 1",
        {"f": "A+B several-at-work"},
    ),
}


@pytest.mark.parametrize(("events", "owners"), OWNERS.values(), ids=OWNERS)
def test_who_owns_a_change(events, owners):
    assert Story(events).owners() == owners


TURNS = {
    "two turns": ("A begins one; A ends; A begins two", ["one", "two"]),
    "a repeated id": ("A begins one id=1; write f; A begins one id=1", ["one"]),
    "a repeat with no id": ("A begins one; A begins one", ["one"]),
    "the same prompt again": ("A begins one; write f; A begins one", ["one", "one"]),
    "a step ahead of its prompt": ("A begins one id=1; A starts 1 id=2; A begins two id=2", ["one", "two"]),
    "a queued prompt": ("A begins one id=1; A begins two id=1; A ends id=1; A ends id=2", ["one", "two"]),
    "a prompt taken in mid-turn": ("A begins one id=1; A begins two id=1; A starts 1 id=1; A ends", ["one"]),
    "a missed prompt": ("A begins one; A ends; A misses turn; A starts 1", ["one", ""]),
}


@pytest.mark.parametrize(("events", "prompts"), TURNS.values(), ids=TURNS)
def test_which_turns_there_are_and_the_order_of_undo(events, prompts):
    story = Story(events)
    assert [record.label for record in story.log.records() if record.kind == TURN] == prompts
    assert [turn.label for turn in stacks.turns_to_undo(story.lineage("A"))] == prompts[::-1]


@pytest.mark.parametrize(
    ("session", "prompts"), [("A", ["one", "two", "later"]), ("B", ["one", "other"]), ("C", ["third"])]
)
def test_a_fork_holds_the_turns_before_it(session, prompts):
    story = Story(
        "A begins one; A begins two; A forks B 2; B begins other; A begins later; B forks C 1; C begins third"
    )
    assert [turn.label for turn in story.lineage(session).turns()] == prompts
