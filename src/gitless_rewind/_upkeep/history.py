"""A whole log in memory, to be revised and written afresh."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from .._log import git_view
from .._log.log import LOG_REF, NAMED, PURGED, Log
from .._sessions.records import FORMAT, PAGE_RECORDS, Head, Record, Session, Work
from .._store.batch import Batch
from .._store.store import Store
from .unlisted import check_nothing_lost

_NO_SESSION = "refs/heads/no-session"


@dataclass
class History:
    head: Head = field(default_factory=lambda: Head(FORMAT))
    records: list[Record] = field(default_factory=list)
    sessions: dict[str, Session] = field(default_factory=dict)
    named: frozenset[bytes] = frozenset()
    purged: frozenset[bytes] = frozenset()


def read_history(log: Log) -> History:
    """A store's history, for a caller that may delete all else. Refuses if the store holds more."""
    history = read_listed(log)
    check_nothing_lost(log, history.records)
    return history


def read_listed(log: Log) -> History:
    """What a log lists, whatever else is stored beside it."""
    records = [record for number in log.page_numbers() for record in log.page(number)]
    sessions = {session.key: session for session in log.sessions()}
    return History(log.head, records, sessions, log.paths(NAMED), log.paths(PURGED))


def write_history(batch: Batch, history: History) -> Log:
    """A new log in the batch, with its commits. Links to what is gone are dropped."""
    log, head = Log(batch, ""), history.head
    log.head = head
    whole = {record.id for record in history.records if record.tree}
    known = {record.id for record in history.records}
    pages: dict[str, set[int]] = {}
    for record in history.records:
        log.put(record)
        history.sessions.setdefault(record.session, Session(record.session, record.session, time=record.time))
        pages.setdefault(record.session, set()).add(record.n // PAGE_RECORDS)
    for session in history.sessions.values():
        session.pages = sorted(pages.get(session.key, ()))
        session.redo = [rescue for rescue in session.redo if rescue in whole]
        session.recent = [turn for turn in session.recent if turn[0] in known]
        log.put_session(session)
    head.open = {key: turn for key, turn in head.open.items() if turn.start in whole}
    head.active = {key: when for key, when in head.active.items() if key in history.sessions}
    log.set_paths(NAMED, history.named)
    log.set_paths(PURGED, history.purged)
    git_view.write_all_commits(log)
    log.write()
    return log


def switch_to(store: Store, log: Log, foreign_refs: dict[str, str]) -> None:
    """Make a log whose objects are durable the store's own."""
    store.break_seal()
    store.refs.write(LOG_REF, log.root)
    store.refs.flush(LOG_REF)
    store.refs.replace_all(git_view.wanted_refs(log) | foreign_refs)
    sessions = [session for session in log.sessions() if session.tip]
    sessions.sort(key=lambda session: session.time)
    # Even with no session, HEAD must leave the branch that marks a new store.
    store.refs.point_head(git_view.branch_name(sessions[-1].key) if sessions else _NO_SESSION)


def drop_work_in_progress(history: History) -> None:
    """For a history whose open turns and journal are not about the files that are there now."""
    for record in history.records:
        if record.id == history.head.journal:
            record.restored = None
    history.head.open = {}
    history.head.journal = ""
    history.head.is_adopted = False
    history.head.unseen = []
    history.head.gaps = []
    history.head.tokens = {}
    history.head.notice = ""
    history.head.notice_time = 0


def foreign_refs(store: Store) -> dict[str, str]:
    return {name: oid for name, oid in store.refs.all().items() if oid and not git_view.is_ours(name)}


def doubted(works: Iterable[Work]) -> list[Work]:
    """The same sessions, where what else happened in the interval is no longer known."""
    turns = dict.fromkeys((work.session, work.start) for work in works)
    return [Work(session, start, doubtful=True) for session, start in turns]
