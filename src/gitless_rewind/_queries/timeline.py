"""Records in order, with their sessions. Damage costs a row, never the list."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from .._debug import suppress
from .._errors import DamagedStoreError
from .._log.log import Log
from .._model.timelines import Branch, Marker, Timeline
from .._sessions.lineage import Lineage
from .._sessions.records import PAGE_RECORDS, Record, Session
from .._text import one_line
from .presenter import Presenter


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
    records, has_more = _last_records(
        _newest_first(log, None if project else own, current), matching, last_turns
    )
    lineages = [
        presenter.lineage(key) for key in _session_keys(log, presenter, records, own, project, has_more)
    ]
    order = {lineage.session.key: place for place, lineage in enumerate(lineages)}
    lineages.sort(key=lambda lineage: [order[member.key] for member in reversed(lineage.members)])
    firsts = {record.session: record.id for record in reversed(records)}
    return Timeline(
        tuple(map(presenter.checkpoint, records)),
        tuple(_branch(lineage, own) for lineage in lineages),
        tuple(_marker(lineage, firsts) for lineage in lineages if lineage.session.parent),
        has_more,
    )


def _newest_first(log: Log, only: Lineage | None, current: Session | None) -> Iterator[Record]:
    pages = only.pages() if only else range(math.ceil(log.head.count / PAGE_RECORDS))
    for number in sorted(pages, reverse=True):
        for record in reversed(_page_or_placeholder(log, number, current)):
            if not only or only.holds(record):
                yield record


def _last_records(
    newest_first: Iterable[Record], matching: Callable[[Record], list[Record]], last_turns: int | None
) -> tuple[list[Record], bool]:
    """Oldest first, and whether the limit left any out."""
    records, turns, has_more = [], 0, False
    for record in chain.from_iterable(map(matching, newest_first)):
        if turns == last_turns:
            has_more = True
            break
        records.append(record)
        if not record.start:
            turns += 1
    return sorted(records, key=lambda record: record.n), has_more


def _session_keys(
    log: Log, presenter: Presenter, records: list[Record], own: Lineage | None, project: bool, has_more: bool
) -> list[str]:
    """The sessions to show, each with its ancestors, in the order in which they first appear."""
    keys = [record.session for record in records]
    if own:
        keys += [member.key for member in reversed(own.members)]
    if project and has_more:
        keys += log.head.active
    elif project:
        with suppress(DamagedStoreError):
            keys += log.session_keys()
    keys = list(dict.fromkeys(keys))
    ancestors = [member.key for key in keys for member in presenter.lineage(key).members]
    return list(dict.fromkeys(keys + ancestors))


def _page_or_placeholder(log: Log, number: int, current: Session | None) -> list[Record]:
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
