"""Records as the library hands them out, one by one or as a timeline. Damage costs a row, never the list."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime

from .._errors import DamagedStoreError
from .._log.git_view import ref_name
from .._log.log import PAGE_RECORDS, Log
from .._sessions.records import Record, Session
from .._model import Branch, Checkpoint, Marker, PathNote, Timeline
from .._state.entries import INCOMPLETE
from .._state.listing import unpack_lines
from .._store.trees import EMPTY_TREES
from .._text import one_line
from .._sessions.lineage import Lineage, readable_session


class Presenter:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._lineages: dict[str, Lineage] = {}
        self._skipped: dict[str, tuple[PathNote, ...] | None] = {"": ()}

    def lineage(self, key: str) -> Lineage:
        if key not in self._lineages:
            session = readable_session(self._log, key) or Session(key, key)
            self._lineages[key] = Lineage(self._log, session)
        return self._lineages[key]

    def checkpoint(self, record: Record) -> Checkpoint:
        lineage, skipped = self.lineage(record.session), self._read_skipped(record.skipped)
        is_there = record.tree in EMPTY_TREES or (
            bool(record.tree) and self._log.batch.objects.has(record.tree)
        )
        if record.pruned:
            condition = "pruned"
        elif skipped is None or not is_there:
            condition = "damaged"
        elif record.stand_in:
            condition = "missed"
        else:
            condition = "partial" if any(note.reason in INCOMPLETE for note in skipped) else "whole"
        return Checkpoint(
            id=record.id,
            session=lineage.session.id,
            branch=lineage.root.id,
            kind=record.kind,
            turn=record.turn or None,
            step=record.step if record.turn else None,
            seq=record.seq,
            message_id=record.message_id or None,
            tool=record.tool or None,
            host=lineage.session.host or None,
            ref=ref_name(record) if record.commit else None,
            commit=record.commit or None,
            tree=record.tree or None,
            time=datetime.fromtimestamp(record.time, UTC),
            label=record.label or record.tool,
            files=record.files,
            bytes=record.size,
            skipped=skipped or (),
            condition=condition,
        )

    def _read_skipped(self, oid: str) -> tuple[PathNote, ...] | None:
        if oid not in self._skipped:
            self._skipped[oid] = None
            with suppress(DamagedStoreError):
                rows = (line.partition(b" ") for line in unpack_lines(self._log.batch.read(oid)))
                notes = (PathNote(path, reason.decode("latin-1")) for reason, _, path in rows)
                self._skipped[oid] = tuple(sorted(notes, key=lambda note: note.path))
        return self._skipped[oid]


def readable_records(log: Log, pages: Iterable[int]) -> Iterator[Record]:
    for number in pages:
        with suppress(DamagedStoreError):
            yield from log.page(number)


def timeline(
    log: Log,
    current: Session | None,
    *,
    project: bool,
    last_turns: int | None = None,
    matching: Callable[[Record], list[Record]] = lambda record: [record],
) -> Timeline:
    presenter = Presenter(log)
    own = presenter.lineage(current.key) if current else None
    every = range(-(-log.head.count // PAGE_RECORDS))
    pages = sorted(own.pages() if own and not project else every, reverse=True)
    newest_first = (
        record for number in pages for record in reversed(_page_or_stand_in(log, number, current))
    )
    shown = (
        row for record in newest_first if project or not own or own.holds(record) for row in matching(record)
    )
    records, turns, has_more = [], 0, False
    for record in shown:
        if has_more := turns == last_turns:
            break
        records.append(record)
        turns += not record.start
    records.sort(key=lambda record: (record.time, record.n))
    keys = dict.fromkeys(record.session for record in records)
    keys |= dict.fromkeys(member.key for member in reversed(own.members)) if own else {}
    if project and not has_more:
        with suppress(DamagedStoreError):
            keys |= dict.fromkeys(log.session_keys())
    elif project:
        keys |= dict.fromkeys(log.head.active)
    keys |= dict.fromkeys(member.key for key in keys for member in presenter.lineage(key).members)
    order = {key: place for place, key in enumerate(keys)}
    lineages = sorted(
        map(presenter.lineage, keys), key=lambda one: [order[member.key] for member in one.members[::-1]]
    )
    firsts = {record.session: record.id for record in reversed(records)}
    return Timeline(
        tuple(map(presenter.checkpoint, records)),
        tuple(_branch(lineage, own) for lineage in lineages),
        tuple(_marker(lineage, firsts) for lineage in lineages if lineage.session.parent),
        has_more,
    )


def _page_or_stand_in(log: Log, number: int, current: Session | None) -> list[Record]:
    try:
        return log.page(number)
    except DamagedStoreError:
        label = "unreadable checkpoints: run `rewind fsck --repair`"
        return [
            Record("", number * PAGE_RECORDS, current.key if current else "unknown", "manual", 0, label=label)
        ]


def _branch(lineage: Lineage, own: Lineage | None) -> Branch:
    session = lineage.session
    return Branch(
        id=lineage.root.id,
        session=session.id,
        title=session.title or one_line(session.id),
        current=own is not None and own.session.key == session.key,
        root=len(lineage.members) == 1,
        parent=_parent_id(lineage) if session.parent else None,
        host=session.host or None,
        archived=session.archived,
        side=own is not None and own.root.key != lineage.root.key,
    )


def _marker(lineage: Lineage, firsts: dict[str, str]) -> Marker:
    session = lineage.session
    if len(lineage.members) > 1:
        return Marker(session.fork_point or firsts.get(session.key), "fork", _parent_id(lineage), session.id)
    return Marker(firsts.get(session.key), "root-missing", _parent_id(lineage), session.id)


def _parent_id(lineage: Lineage) -> str:
    session = lineage.session
    return lineage.members[1].id if len(lineage.members) > 1 else session.parent_id or session.parent
