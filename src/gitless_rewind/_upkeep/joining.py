"""Making one history out of several, which may share a past."""

from __future__ import annotations

from bisect import bisect_left

from .._sessions.records import TURN, Head, Record
from .._state.entries import State
from .history import History, doubted

_ACTIVE_SESSIONS = 8


def join_histories(histories: list[History]) -> History:
    """Ordered by time. Where they hold the same checkpoint, the earlier history's version counts.

    The first is this folder's own. Which paths stay purged is left to the caller.
    """
    joined = History()
    chosen, origins = _choose_records(histories)
    joined.records = sorted(chosen.values(), key=lambda record: record.time)
    places = {record.id: place for place, record in enumerate(joined.records)}
    for history in histories:
        _take_sessions(joined, history, places)
        joined.named |= history.named
        _take_head(joined.head, history.head)
    for record, before in _with_states_before(joined.records):
        record.n = places[record.id]
        if before != origins[record.id]:
            record.during = doubted(record.during)
    _renumber_turns(joined)
    own = histories[0]
    joined.head.missed = own.head.missed
    # The count tells the later of two logs, and if it fell, the refs that a killed adopt leaves would look newer.
    joined.head.count = own.head.count + len(_whole_ids(joined) - _whole_ids(own))
    has_leapt = bool(own.records) and _last_state(joined) != _last_state(own)
    joined.head.is_adopted = has_leapt or any(history.head.is_adopted for history in histories)
    latest = sorted(joined.sessions.values(), key=lambda session: session.time)[-_ACTIVE_SESSIONS:]
    joined.head.active = {session.key: session.time for session in latest}
    joined.head.time = joined.records[-1].time if joined.records else 0
    return joined


def _whole_ids(history: History) -> set[str]:
    return {record.id for record in history.records if record.tree}


def _take_head(joined: Head, head: Head) -> None:
    """Where two heads disagree, the one that was taken first counts."""
    joined.open = head.open | joined.open
    joined.tokens = head.tokens | joined.tokens
    joined.journal = joined.journal or head.journal
    joined.unseen += [work for work in head.unseen if work not in joined.unseen]
    joined.gaps += [gap for gap in head.gaps if gap not in joined.gaps]
    joined.gaps.sort(key=lambda gap: gap.time)
    if head.notice_time > joined.notice_time:
        joined.notice = head.notice
        joined.notice_time = head.notice_time


def _choose_records(histories: list[History]) -> tuple[dict[str, Record], dict[str, State]]:
    """By id: one version of each record, and the state that came before it in its own history."""
    chosen: dict[str, Record] = {}
    origins: dict[str, State] = {}
    for history in histories:
        for record, before in _with_states_before(history.records):
            if record.id not in chosen or (record.tree and not chosen[record.id].tree):
                chosen[record.id] = record
                origins[record.id] = before
    return chosen, origins


def _with_states_before(records: list[Record]) -> list[tuple[Record, State]]:
    pairs = []
    state = State()
    for record in records:
        pairs.append((record, state))
        if record.tree and not record.transient:
            state = record.outcome
    return pairs


def _last_state(history: History) -> State:
    records = (record for record in reversed(history.records) if record.tree and not record.transient)
    return next((record.outcome for record in records), State())


def _take_sessions(joined: History, history: History, places: dict[str, int]) -> None:
    old_places = [record.n for record in history.records]

    def moved(place: int) -> int:
        before = bisect_left(old_places, place)
        if before < len(old_places) and old_places[before] == place:
            return places[history.records[before].id]
        return places[history.records[before - 1].id] + 1 if before else 0

    for key, session in history.sessions.items():
        if key not in joined.sessions or session.time > joined.sessions[key].time:
            session.cut = moved(session.cut)
            session.born = moved(session.born)
            joined.sessions[key] = session


def _renumber_turns(history: History) -> None:
    """A session that went on in two places has two turns of one number."""
    last_turns: dict[str, int] = {}
    turns: dict[str, tuple[int, int]] = {}
    for record in history.records:
        session = history.sessions.get(record.session)
        if record.kind == TURN:
            record.turn = last_turns[record.session] = max(record.turn, last_turns.get(record.session, 0) + 1)
        elif record.start in turns:
            turn, last_step = turns[record.start]
            record.turn = turn
            record.step = max(record.step, last_step + 1)
        turns[record.start or record.id] = (record.turn, record.step)
        if session and record.turn >= session.turns:
            session.turns = record.turn
            if record.turn:
                session.steps = record.step
