"""Reading as much of a damaged log as can be read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from ..._debug import debug, suppress
from ..._errors import DamagedStoreError
from ..._log.git_view import CommitNote, check_not_stale, is_ours, read_note, ref_name, stored_notes
from ..._log.log import NAMED, PURGED, Log, log_root
from ..._message import Message
from ..._paths import join
from ..._sessions.records import FORMAT, PAGE_RECORDS, TURN, Head, Record, Session
from ..._state import entries
from ..._state.listing import Listing, read_listing
from ..._store.batch import Batch
from ..._store.commits import commit_parent
from ..._store.store import Store
from ..._text import counted, one_line
from ..history import History, doubted, drop_work_in_progress
from ..joining import join_histories
from ..results import LOST_CHECKPOINT, Problem
from ..unlisted import Sequence, find_unlisted
from .stored_logs import stored_logs

T = TypeVar("T")


@dataclass
class Salvage:
    history: History = field(default_factory=History)
    problems: list[Problem] = field(default_factory=list)
    recovered: set[str] = field(default_factory=set)
    """The checkpoints that the log did not list. They may hold what it has purged."""
    has_unlisted: bool = False
    """Whether the store has commits that the log does not account for."""
    read_pages: set[int] = field(default_factory=set)
    unread_pages: set[int] = field(default_factory=set)
    gaps: int = 0
    knows_pages: bool = False
    knows_purged: bool = False

    def lacks_page_of(self, place: int) -> bool:
        return not self.knows_pages or place // PAGE_RECORDS in self.unread_pages

    def note(self, message: Message) -> None:
        self.problems.append(Problem("record", message))

    def attempt(self, failure: Message, read: Callable[[], T]) -> T | None:
        try:
            return read()
        except DamagedStoreError as error:
            debug("%s %r", failure, error)
            self.note(failure)
            return None


class _HeadlessLog(Log):
    def _read_head(self) -> Head:
        return Head(FORMAT)


def salvage(store: Store, batch: Batch) -> Salvage:
    """What the log lacks is taken from its other versions, and from the records' copies in the commits."""
    found = Salvage()
    log = _best_log(store, batch, found)
    is_newest = not found.problems
    if log:
        _read_log(log, found)
    if found.problems:
        notes = _without_replaced(batch, found.history, _all_notes(store, batch))
        _fill_from_commits(found, _missing_notes(notes, found, is_newest), _lineages(notes))
        if not found.knows_purged:
            _guess_purged(batch, found, notes)
    _take_in_lost_histories(batch, found)
    if found.problems:
        found.problems += _lost_checkpoints(store, found.history) or _unnamed_losses(found)
    return found


def _best_log(store: Store, batch: Batch, found: Salvage) -> Log | None:
    """The one that the ref names, unless that is unreadable or out of date."""
    root = found.attempt(
        Message("log-ref-unreadable", "The log's ref cannot be read."), lambda: log_root(store.refs)
    )
    if root is None:
        return _newest_stored(batch, found)
    log = found.attempt(
        Message("log-head-unreadable", "The log's head cannot be read."), lambda: Log(batch, root)
    )
    if log is None:
        headless = _HeadlessLog(batch, root)
        if batch.objects.is_sound(root):
            return headless
        return _newest_stored(batch, found) or headless
    try:
        if root:
            check_not_stale(log, store.refs.all())
    except DamagedStoreError as error:
        found.problems.append(Problem("record", error.message))
        return _newest_stored(batch, found) or log
    return log


def _newest_stored(batch: Batch, found: Salvage) -> Log | None:
    logs = stored_logs(batch)
    if not logs:
        return None
    purged: list[bytes] = []
    with suppress(DamagedStoreError):
        purged = sorted(logs[0].paths(PURGED))
    template = "A repair takes the newest log among the store's objects."
    if purged:
        template += " It keeps out these purged paths: {paths}."
    found.note(Message("taking-newest-log", template, paths=purged))
    return logs[0]


def _read_log(log: Log, found: Salvage) -> None:
    history = found.history = History(log.head)
    named = found.attempt(
        Message("named-list-unreadable", "The list of files that tools named cannot be read."),
        partial(log.paths, NAMED),
    )
    history.named = named or frozenset()
    purged = found.attempt(
        Message("purged-list-unreadable", "The list of purged paths cannot be read."),
        partial(log.paths, PURGED),
    )
    history.purged = purged or frozenset()
    found.knows_purged = purged is not None
    numbers = found.attempt(
        Message("page-list-unreadable", "The list of pages cannot be read."), log.page_numbers
    )
    found.knows_pages = numbers is not None
    for number in numbers or []:
        failure = Message("page-unreadable", "Page {page} of the checkpoints cannot be read.", page=number)
        page = found.attempt(failure, partial(log.page, number))
        if page is None:
            found.unread_pages.add(number)
        else:
            found.read_pages.add(number)
            history.records += page
    for key in (
        found.attempt(
            Message("session-list-unreadable", "The list of sessions cannot be read."), log.session_keys
        )
        or []
    ):
        failure = Message("session-unreadable", "Session {session} cannot be read.", session=key)
        if session := found.attempt(failure, partial(log.session, key)):
            history.sessions[key] = session


def _all_notes(store: Store, batch: Batch) -> list[CommitNote]:
    """The most trusted come last. A killed writer's record is older than the one that took its place."""
    notes = stored_notes(batch)
    for name, oid in store.refs.all().items():
        if oid and is_ours(name) and (note := read_note(batch, oid)):
            notes.append(note)
    return notes


def _without_replaced(batch: Batch, history: History, notes: list[CommitNote]) -> list[CommitNote]:
    """An old pack may still hold commits that gc pruned or purge rewrote. No session's branch leads to those."""
    branches = {key: _branch_commits(batch, session.tip) for key, session in history.sessions.items()}

    def is_replaced(record: Record) -> bool:
        branch = branches.get(record.session)
        return branch is not None and record.n < history.head.count and record.commit not in branch

    return [note for note in notes if not is_replaced(note.record)]


def _branch_commits(batch: Batch, tip: str) -> set[str] | None:
    """None if the branch cannot be followed to its beginning."""
    commits = set()
    with suppress(DamagedStoreError):
        while tip:
            commits.add(tip)
            tip = commit_parent(batch.read(tip))
        return commits
    return None


def _lineages(notes: list[CommitNote]) -> dict[str, Session]:
    return {note.session.key: note.session for note in notes}


def _missing_notes(notes: list[CommitNote], found: Salvage, is_newest: bool) -> list[CommitNote]:
    """One note for each place in the sequence that the log cannot speak for."""
    count = found.history.head.count
    taken = {record.n for record in found.history.records}

    def is_missing(record: Record) -> bool:
        if record.n in taken:
            return False
        if record.n >= count:
            return not is_newest
        return found.lacks_page_of(record.n)

    return list({note.record.n: note for note in notes if is_missing(note.record)}.values())


def _take_in_lost_histories(batch: Batch, found: Salvage) -> None:
    """Join the histories whose ref was lost before this log was begun, or carried on."""
    own = found.history
    sequence = Sequence(own.records, own.head.count)
    unlisted = find_unlisted(batch, sequence)
    found.has_unlisted = bool(unlisted.notes)
    if not unlisted.lost:
        return
    others = _histories_of(batch, unlisted.lost)
    for other in others:
        other.records = [record for record in other.records if not sequence.has_pruned(record)]
        drop_work_in_progress(other)
    listed = {record.id for record in own.records}
    found.history = join_histories([own, *others])
    found.history.purged = own.purged.union(*(other.purged for other in others))
    added = tuple(record.id for record in found.history.records if record.tree and record.id not in listed)
    found.recovered.update(added)
    message = Message(
        "unlisted-checkpoints",
        "The store holds {checkpoints} that its log does not list.",
        checkpoints=counted(len(added), "checkpoint"),
        count=len(added),
    )
    found.problems.append(Problem("record", message, added))


def _histories_of(batch: Batch, lost: list[CommitNote]) -> list[History]:
    """The newest logs that list these records. Those that none lists make a history of their own."""
    histories = []
    for log in stored_logs(batch):
        if not _lists_any(log, lost):
            continue
        other = Salvage()
        _read_log(log, other)
        histories.append(other.history)
        # A page that cannot be read must not pass for a gap that gc left.
        listed = {record.id for record in other.history.records}
        sequence = Sequence(other.history.records, log.head.count)
        lost = [
            note
            for note in lost
            if note.record.id not in listed and (other.unread_pages or sequence.has_lost(note.record))
        ]
    if lost:
        rest = Salvage()
        _fill_from_commits(rest, lost, _lineages(lost))
        histories.append(rest.history)
    return histories


def _lists_any(log: Log, notes: list[CommitNote]) -> bool:
    """Looks only at the log's last record, since each write leaves a version of the log."""
    with suppress(DamagedStoreError):
        newest = next(log.newest_first(), None)
        return newest is not None and any(note.record.id == newest.id for note in notes)
    return False


def _guess_purged(batch: Batch, found: Salvage, notes: list[CommitNote]) -> None:
    found.history.purged = _noted_as_purged(batch, found.history, notes)
    paths = sorted(found.history.purged)
    found.note(
        Message(
            "purged-list-lost",
            "The list of purged paths is lost. A repair takes those that the newest checkpoint notes: "
            "{names}. Purge any others again.",
            names=paths or "none",
            paths=paths,
        )
    )


def _noted_as_purged(batch: Batch, history: History, notes: list[CommitNote]) -> frozenset[bytes]:
    """What the newest checkpoint that can be read notes as purged, which is only what was in the workspace."""
    for record in reversed(history.records):
        # The version that was recovered may be one from before the purge.
        versions = [record, *(note.record for note in notes if note.record.id == record.id)]
        found = []
        for state in {version.state for version in versions if version.tree}:
            with suppress(DamagedStoreError):
                found.append(_purged_below(batch, read_listing(batch, state)))
        if found:
            return frozenset[bytes]().union(*found)
    return frozenset()


def _purged_below(batch: Batch, top: Listing) -> frozenset[bytes]:
    found: set[bytes] = set()
    pending = [(b"", top)]
    while pending:
        path, listing = pending.pop()
        found.update(
            join(path, name) for name, entry in listing.entries.items() if entry.reason == entries.PURGED
        )
        for name, child in listing.children.items():
            with suppress(DamagedStoreError):
                pending.append((join(path, name), read_listing(batch, child)))
    return frozenset(found)


def _lost_checkpoints(store: Store, history: History) -> list[Problem]:
    """Those of which only a ref is left."""
    known = {ref_name(record) for record in history.records}
    return [
        Problem(
            LOST_CHECKPOINT,
            Message(
                "only-ref-left",
                "The checkpoint at {ref} is lost: its record and its commit cannot be read.",
                ref=name,
            ),
        )
        for name in sorted(store.refs.all().keys() - known)
        if is_ours(name) and not name.startswith(("refs/heads/", "refs/rewind/"))
    ]


def _unnamed_losses(found: Salvage) -> list[Problem]:
    """With no ref left either, only a gap in the sequence shows that a checkpoint was there."""
    if not found.history.records and not found.knows_pages:
        return [
            Problem(
                LOST_CHECKPOINT,
                Message("no-checkpoint-found", "No checkpoint can be found among the store's objects."),
            )
        ]
    if not found.gaps:
        return []
    message = Message(
        "checkpoints-without-trace",
        "No record or commit is left of {checkpoints}, which gc may have pruned.",
        checkpoints=counted(found.gaps, "checkpoint"),
        count=found.gaps,
    )
    return [Problem(LOST_CHECKPOINT, message)]


def _count_gaps(found: Salvage, listed_count: int) -> int:
    """The places in the sequence that are empty, where no page of the log says that they should be."""
    taken = {record.n for record in found.history.records}
    empty = (place for place in range(found.history.head.count) if place not in taken)
    return sum(1 for place in empty if place >= listed_count or found.lacks_page_of(place))


def _fill_from_commits(found: Salvage, notes: list[CommitNote], lineages: dict[str, Session]) -> None:
    history = found.history
    records = {record.id: record for record in history.records}
    for note in notes:
        if note.record.id not in records:
            records[note.record.id] = note.record
            found.recovered.add(note.record.id)
    history.records = sorted(records.values(), key=lambda record: record.n)
    previous = -1
    for record in history.records:
        if record.n - 1 != previous and (record.n - 1) // PAGE_RECORDS not in found.read_pages:
            record.during = doubted(record.during)
        previous = record.n
    listed_count = history.head.count
    _catch_up(history, lineages)
    found.gaps = _count_gaps(found, listed_count)


def _catch_up(history: History, lineages: dict[str, Session]) -> None:
    """Bring the sessions and the head into line with the records."""
    head = history.head
    rebuilt = set()
    for record in history.records:
        key = record.session
        if key not in history.sessions:
            history.sessions[key] = lineages.get(key) or Session(key, key)
            rebuilt.add(key)
        is_unlisted = record.n >= head.count
        if is_unlisted:  # what the head says is under way may have ended since
            head.open = {}
            head.journal = ""
            history.named |= {path for work in record.during for path in work.named}
        if is_unlisted or key in rebuilt:
            _replay(history.sessions[key], record)
    if history.records:
        head.count = max(head.count, history.records[-1].n + 1)
        head.time = history.records[-1].time


def _replay(session: Session, record: Record) -> None:
    session.time = record.time
    if record.turn:
        session.turns = record.turn
        session.steps = record.step
        session.cursor = record.start or record.id
    if record.kind == TURN:
        session.redo = []
        session.archived = False
        session.title = session.title or one_line(record.label)
        session.recent = [(record.id, record.message_id, record.seq)]
