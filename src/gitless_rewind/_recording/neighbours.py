"""Learning who is at work in the workspaces that overlap this one."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache

from .._debug import suppress
from .._errors import RewindError
from .._locate import inside
from .._log.log import Log, log_root
from .._paths import join
from .._places import overlapping
from .._sessions.checkpoints import ACTIVE_SECONDS
from .._sessions.records import Head, Work
from .._sessions.tools import at_work
from .._store.batch import Batch
from .._store.store import Store
from .._system.processes import is_alive
from .._transactions.view import View

_REMEMBERED_SESSIONS = 32


def note_neighbours_work(view: View) -> None:
    """Add them to those who may have changed files since the newest checkpoint."""
    store = view.store
    with suppress(FileNotFoundError):
        stores = os.stat(os.path.dirname(store.path))
        for root in _overlapping(store.root, store.settings.ledger, (stores.st_mtime_ns, stores.st_nlink)):
            neighbour = Store(store.settings, root)
            with suppress(RewindError, OSError), closing(neighbour.objects):
                neighbour.refresh()
                _take_in(view, neighbour, Log(Batch(neighbour.objects), log_root(neighbour.refs)))


@lru_cache(maxsize=64)
def _overlapping(root: str, ledger: str, _version: tuple[int, int]) -> list[str]:
    return overlapping(root, ledger)


def _take_in(view: View, neighbour: Store, theirs: Log) -> None:
    head = view.log.head
    for work in _works_since(theirs, head.neighbours.get(neighbour.name), head.time):
        is_ours = work.session in head.open  # as when our own work comes back through their records
        local = None if is_ours else _seen_from(view.store.root, neighbour.root, work)
        if local and local not in head.unseen:
            head.unseen.append(local)
            names = head.neighbour_sessions | {work.session: theirs.name_of(work.session)}
            head.neighbour_sessions = dict(list(names.items())[-_REMEMBERED_SESSIONS:])
    head.neighbours[neighbour.name] = theirs.head.count


def _works_since(theirs: Log, first: int | None, moment: float) -> Iterator[Work]:
    """From the record at `first` on or, the first time that they are looked at, from `moment` on."""
    for record in theirs.newest_first():
        is_old = record.time <= moment if first is None else record.n < first
        if is_old:
            break
        yield from (work for work in record.during if work.start)
        if record.restored and not record.restored.by_hand:
            yield Work(record.session)
    yield from (work for work in at_work(theirs.head) if work.start and _is_going(theirs.head, work))


def _is_going(head: Head, work: Work) -> bool:
    turn = head.open.get(work.session)
    if not turn:
        return False
    return is_alive(turn.process) if turn.process else time.time() - turn.time < ACTIVE_SECONDS


def _seen_from(root: str, their_root: str, work: Work) -> Work | None:
    """With its paths as this workspace names them, and with no turn of this log. None for background work."""
    if work.in_background:
        return None
    within = inside(root, their_root) or b""
    if within:
        named = [join(within, path) for path in work.named]
    else:
        named = [
            found
            for path in work.named
            if (found := inside(root, os.path.join(os.fsencode(their_root), path)))
        ]
    return Work(work.session, named=named, doubtful=work.doubtful, only_named=work.only_named, within=within)
