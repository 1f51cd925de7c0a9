"""Reading as much of a damaged ledger as can be read."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec

from .._errors import DamagedStoreError
from .._ledger.git_view import check_not_stale, is_ours, read_note, ref_name
from .._ledger.ledger import NAMED, PAGE_RECORDS, PURGED, Ledger, ledger_root
from .._ledger.records import FORMAT, TURN, Head, Record, Session
from .._paths import join
from .._state import entries
from .._state.listing import read_listing
from .._store.batch import Batch
from .._store.store import Store
from .._text import one_line, printable
from .history import History, doubted
from .results import LOST_CHECKPOINT, Problem

T = TypeVar("T")


class _HeadlessLedger(Ledger):
    def _read_head(self) -> Head:
        return Head(FORMAT)


def salvage(store: Store, batch: Batch) -> tuple[History, list[Problem]]:
    """What the ledger lacks is taken from the copies of the records in the commits."""
    problems: list[Problem] = []

    def attempt(what: str, read: Callable[[], T], fallback: T) -> T:
        try:
            return read()
        except DamagedStoreError:
            problems.append(Problem("record", f"{what} cannot be read."))
            return fallback

    root = attempt("The ledger's ref", lambda: ledger_root(store.refs), "")
    ledger = attempt("The ledger's head", lambda: Ledger(batch, root), None) or _HeadlessLedger(batch, root)
    history = History(ledger.head)
    history.named = attempt("The list of files that tools named", lambda: ledger.paths(NAMED), frozenset())
    purged = attempt("The list of purged paths", lambda: ledger.paths(PURGED), None)
    is_purged_lost = purged is None or (not root and bool(problems))
    history.purged = purged or frozenset()
    read_pages = set()
    for number in attempt("The list of pages", ledger.page_numbers, list[int]()):
        page = attempt(f"Page {number} of the checkpoints", lambda: ledger.page(number), None)  # noqa: B023
        read_pages |= set() if page is None else {number}
        history.records += page or []
    for key in attempt("The list of sessions", ledger.session_keys, list[str]()):
        if session := attempt(f"Session {key}", lambda: ledger.session(key), None):  # noqa: B023
            history.sessions[key] = session
    if root and not isinstance(ledger, _HeadlessLedger):
        try:
            check_not_stale(ledger, store.refs.all())
        except DamagedStoreError as error:
            problems.append(Problem("record", error.message))
    if problems:
        _fill_from_commits(store, batch, history, read_pages)
        problems += _lost_checkpoints(store, history)
    if is_purged_lost:
        history.purged = _noted_as_purged(batch, history)
        names = ", ".join(map(printable, sorted(history.purged))) or "none"
        message = f"The list of purged paths is lost. A repair takes those that the newest checkpoint notes: {names}."
        problems.append(Problem("record", f"{message} Purge any others again."))
    return history, problems


def _noted_as_purged(batch: Batch, history: History) -> frozenset[bytes]:
    """A purged path is noted only where it was in the workspace."""
    found, has_read = set[bytes](), False
    for record in reversed(history.records):
        pending = [(b"", record.state)] if record.tree and not has_read else []
        while pending:
            path, state = pending.pop()
            with suppress(DamagedStoreError):
                listing, has_read = read_listing(batch, state), True
                found |= {
                    join(path, name)
                    for name, entry in listing.entries.items()
                    if entry.reason == entries.PURGED
                }
                pending += [(join(path, name), child) for name, child in listing.children.items()]
    return frozenset(found)


def _lost_checkpoints(store: Store, history: History) -> list[Problem]:
    """Those of which only a ref is left."""
    known = {ref_name(record) for record in history.records}
    return [
        Problem(
            LOST_CHECKPOINT, f"The checkpoint at {name} is lost: its record and its commit cannot be read."
        )
        for name in sorted(store.refs.all().keys() - known)
        if is_ours(name) and not name.startswith(("refs/heads/", "refs/rewind/"))
    ]


def _fill_from_commits(store: Store, batch: Batch, history: History, read_pages: set[int]) -> None:
    records, lineages = {record.id: record for record in history.records}, {}
    for name, oid in store.refs.all().items():
        if oid and is_ours(name) and (note := read_note(batch, oid)):
            records.setdefault(note.record.id, msgspec.structs.replace(note.record, commit=oid))
            lineages[note.session.key] = note.session
    history.records = sorted(records.values(), key=lambda record: record.n)
    rebuilt, previous = set(), -1
    for record in history.records:
        if record.n - 1 != previous and (record.n - 1) // PAGE_RECORDS not in read_pages:
            record.during = doubted(record.during)
        previous = record.n
        if record.session not in history.sessions:
            history.sessions[record.session] = lineages.get(record.session) or Session(
                record.session, record.session
            )
            rebuilt.add(record.session)
        is_unlisted = record.n >= history.head.count
        if is_unlisted:  # what the head says is under way may have ended since
            history.head.open, history.head.journal = {}, ""
            history.named |= {path for work in record.during for path in work.named}
        if is_unlisted or record.session in rebuilt:
            _replay(history.sessions[record.session], record)
    if history.records:
        history.head.count, history.head.time = (
            max(history.head.count, previous + 1),
            history.records[-1].time,
        )


def _replay(session: Session, record: Record) -> None:
    session.time = record.time
    if record.turn:
        session.turns, session.steps, session.cursor = record.turn, record.step, record.start or record.id
    if record.kind == TURN:
        session.redo, session.archived = [], False
        session.title, session.recent = (
            session.title or one_line(record.label),
            [(record.id, record.message_id, record.seq)],
        )
