"""Which checkpoints gc prunes, and what stays of them. The rules are in docs/upkeep.md."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from .._history.lineage import Lineage
from .._ledger.ledger import Ledger
from .._ledger.records import MANUAL, RESCUE, TURN, Record, Work
from .._settings import Settings
from .._state.entries import State
from .._system.processes import is_alive
from .._text import one_line
from .history import History, doubted

COUNT, AGE, QUOTA = "count", "age", "quota"


def unit_of(record: Record) -> str:
    """A turn's checkpoints stay or go together."""
    return record.start or record.id


def choose(
    ledger: Ledger, history: History, settings: Settings, now: float, weigh: Callable[[Iterable[Record]], int]
) -> dict[str, str]:
    """The units to prune, each with the reason. `weigh` gives the bytes that records add to those weighed before."""
    oldest = now - settings.keep_days * 86400 if settings.keep_days else float("-inf")
    whole = [record for record in history.records if record.tree]
    turns = [record for record in whole if record.kind == TURN]
    kept = {key for key, session in history.sessions.items() if session.time >= oldest}
    newest = {record.session: record for record in turns}
    spared = {
        record.id
        for record in whole
        if record.kind == MANUAL or (record.kind == RESCUE and record.time >= oldest)
    }
    spared |= {history.head.journal, *map(unit_of, whole[-1:])}
    spared |= {
        turn.start for turn in history.head.open.values() if turn.time >= oldest or is_alive(turn.process)
    }
    spared |= {
        record.id for key, record in newest.items() if key in kept and not history.sessions[key].archived
    }
    forks = [Lineage(ledger, history.sessions[key]) for key in kept if history.sessions[key].parent]
    for fork in forks:
        spared |= {record.id for record in fork.turns() if record.session != fork.session.key}
    doomed, counts = {}, Counter[str]()
    for record in reversed(turns):
        counts[record.session] += 1
        if record.id not in spared and record.session not in kept:
            doomed[record.id] = AGE
        elif record.id not in spared and 0 < settings.keep < counts[record.session]:
            doomed[record.id] = COUNT
    if settings.quota_bytes:
        units: dict[str, list[Record]] = {}
        for record in whole:
            units.setdefault(unit_of(record), []).append(record)
        total = weigh(record for record in whole if unit_of(record) in spared)
        for record in reversed(turns):
            if record.id not in spared and record.id not in doomed:
                total += weigh(units[record.id])
                doomed |= {record.id: QUOTA} if total > settings.quota_bytes else {}
    # An old rescue stays while a kept turn comes before it, since it says what a restore changed.
    firsts = {record.session: record.n for record in reversed(turns) if record.id not in doomed}
    for fork in forks:
        firsts[fork.session.key] = min(firsts.get(member.key, history.head.count) for member in fork.members)
    for record in whole:
        if (
            record.kind == RESCUE
            and record.id not in spared
            and record.n < firsts.get(record.session, record.n + 1)
        ):
            doomed[record.id] = AGE
    return doomed


def prune(ledger: Ledger, history: History, doomed: dict[str, str]) -> None:
    last_events = {record.start: record.n for record in history.records if record.start}
    survivors: list[Record] = []
    spans: list[list[Work]] = []
    state, has_gap = State(), False
    for record in history.records:
        is_doomed = unit_of(record) in doomed
        if record.tree and not record.transient:
            record.during = [
                replace(work, start="", doubtful=True) if work.start in doomed else work
                for work in record.during
                if work.start not in doomed
                or last_events.get(work.start, -1) >= record.n
                or len(record.during) == 1
            ]
            spans += [record.during] * (record.state != state)
            state = record.outcome
            if is_doomed:
                spans += [[Work(record.session, doubtful=True)]] * (record.outcome != record.state)
            else:
                record.during, spans = _joined(spans) if has_gap else record.during, []
            has_gap = is_doomed
        if not is_doomed:
            survivors.append(record)
        elif record.kind == TURN:
            survivors.append(_tombstone(record))
    _forget_expired(ledger, history, survivors, doomed)
    if doomed:
        works = [work.named for record in history.records for work in record.during]
        works += [tool.paths for turn in history.head.open.values() for tool in turn.tools]
        history.named &= {path for paths in works for path in paths}


def _forget_expired(
    ledger: Ledger, history: History, survivors: list[Record], doomed: dict[str, str]
) -> None:
    expired = {
        record.session for record in history.records if record.kind == TURN and doomed.get(record.id) == AGE
    }
    expired -= {record.session for record in survivors if record.turn and record.tree}
    history.records = [record for record in survivors if record.tree or record.session not in expired]
    in_use = {record.session for record in history.records}
    ids = {record.id for record in history.records}
    in_use |= {
        key for key, session in history.sessions.items() if key not in expired and session.fork_point in ids
    }
    needed = {
        member.key
        for key in in_use
        if key in history.sessions
        for member in Lineage(ledger, history.sessions[key]).members
    }
    history.sessions = {key: session for key, session in history.sessions.items() if key in needed}


def _joined(spans: list[list[Work]]) -> list[Work]:
    """Who was at work in several intervals that have become one."""
    if all(works == spans[0] for works in spans):
        return spans[0] if spans else []
    throughout = [work for work in spans[0] if work.named and all(work in works for works in spans)]
    rest = doubted(work for works in spans for work in works if work not in throughout)
    return throughout + (rest or doubted(throughout))


def _tombstone(record: Record) -> Record:
    """Enough for a row in the timeline, and to say that the turn was pruned."""
    stone = Record(record.id, record.n, record.session, record.kind, record.time, pruned=True)
    stone.label, stone.turn, stone.seq, stone.message_id = (
        one_line(record.label),
        record.turn,
        record.seq,
        record.message_id,
    )
    return stone
