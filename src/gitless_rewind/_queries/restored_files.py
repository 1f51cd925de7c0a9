"""Which of a session's files were changed by restores, so that its agent can be told."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from .._log.log import Log
from .._sessions import ownership
from .._sessions.claims import reached_others
from .._sessions.lineage import Lineage
from .._sessions.records import TURN, Record, Session
from .._state.entries import is_folder
from .._transactions.view import View

_TURNS_TO_LOOK_BACK = 3
"""So that a note which came too late for one prompt still reaches the next."""


class RestoredFile(NamedTuple):
    path: bytes
    before: object
    after: object
    """Each is None for no file. Two of them are equal if the file is the same."""


def recent_restores(log: Log, session: Session) -> list[Record]:
    """The rescue checkpoints of anyone's restores since the session's last few turns. Oldest first."""
    turns = session.recent[-_TURNS_TO_LOOK_BACK:]
    if session.parent and len(turns) < _TURNS_TO_LOOK_BACK:
        records = _unheard_of_by_fork(log, session)
    elif turns and (first := log.find(turns[0][0], session.pages)):
        records = log.records(first.n)
    else:
        return []
    return [record for record in records if record.restored and record.id != log.head.journal]


def _unheard_of_by_fork(log: Log, fork: Session) -> Iterator[Record]:
    """A note that came after its last inherited turn is not in its conversation.

    It does not remember the turns that it dropped, so what happened from there until it was made is no news.
    """
    inherited = (record for record in Lineage(log, fork).newest_first() if record.n < fork.cut)
    last_turn = next((record for record in inherited if record.kind == TURN), None)
    for record in log.records(last_turn.n if last_turn else fork.born):
        if not fork.cut <= record.n < fork.born:
            yield record


def is_own(rescue: Record, session: Session) -> bool:
    """Whether the restore was about this session, so that all of it concerns its agent."""
    restored = rescue.restored
    if not restored or restored.by_hand or restored.action == "undelete":
        return False
    return rescue.session == session.key


def all_files(view: View, rescue: Record) -> list[RestoredFile]:
    return [*_covered_files(view, rescue), *_files_in_reserve(view, rescue)]


def files_of_session(view: View, rescue: Record, session: Session) -> list[RestoredFile]:
    """Of someone else's restore: the files in which it may have taken this session's work."""
    log = view.log
    if not _may_reach(log, rescue, session):
        return []
    files = _covered_files(view, rescue)
    paths = {file.path for file in files}
    lineage = Lineage(log, session)
    records = [record for record in log.records(_earliest_place(log, rescue)) if record.n <= rescue.n]
    written = set()
    for interval in ownership.intervals_among(log.head, records, frozenset()) if paths else ():
        if interval.rescue:
            continue
        for path, _, _ in view.states.differences(interval.before, interval.after, paths):
            if any(lineage.owns(work.session, interval.place) for work in interval.owner(path).works):
                written.add(path)
    return [file for file in files if file.path in written]


def _may_reach(log: Log, rescue: Record, session: Session) -> bool:
    if reached_others(log, rescue) or (rescue.restored and rescue.restored.action == "undelete"):
        return True
    restorer = log.readable_session(rescue.session)
    # A fork and its original share the work of their common turns.
    return restorer is not None and Lineage(log, restorer).root.key == Lineage(log, session).root.key


def _earliest_place(log: Log, rescue: Record) -> int:
    """How far back the restore reached, also by way of the restores that it reversed."""
    record = rescue
    while record.restored:
        target = log.find(record.restored.target)
        if not target or target.n >= record.n:
            return 0
        record = target
    return record.n


def _covered_files(view: View, rescue: Record) -> list[RestoredFile]:
    if not rescue.tree:
        return []
    files = []
    for path, before, after in view.states.differences(rescue.state, rescue.outcome):
        old = None if is_folder(before) else before
        new = None if is_folder(after) else after
        if old != new:
            files.append(RestoredFile(path, old, new))
    return files


def _files_in_reserve(view: View, rescue: Record) -> Iterator[RestoredFile]:
    if not rescue.restored or not rescue.restored.with_reserve:
        return
    reserve = view.reserve
    pages = (stored.page for stored in reserve.pages.newest_first(reserve.batch(), reserve.pages.tip()))
    for page in takewhile(lambda page: page.time >= rescue.time, pages):
        if page.is_restore and page.checkpoint == rescue.id:
            for change in page.changes:
                old, new = (
                    version and (version.kind, version.mode, version.size, version.mtime_ns)
                    for version in (change.before, change.after)
                )
                yield RestoredFile(change.path, old, new)
