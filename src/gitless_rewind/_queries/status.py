"""How a workspace stands against its history."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from .._failures import logged_failures
from .._log.log import PURGED
from .._message import Message
from .._model.checkpoints import PathNote
from .._model.plans import Change
from .._model.status import Failure, Status
from .._state.entries import SKIPPED, State, is_unknown
from .._store.store import Store
from .._transactions.view import View
from .changes import listed_changes
from .notices import recording_notices
from .presenter import Presenter
from .unprotected import reserve_notices

_NOTICE_SECONDS = 7 * 86400


def status(view: View) -> Status:
    store, log = view.store, view.log
    snapshot, latest = view.look(has_limits=True), log.newest()
    reasons = Counter(view.scanner.reasons_left_out(snapshot))
    return Status(
        workspace=store.root,
        store=store.path,
        latest=Presenter(log).checkpoint(latest) if latest else None,
        drift=_drift(view, snapshot.state),
        files=snapshot.files,
        bytes=snapshot.size,
        skipped=tuple(PathNote(*row) for row in snapshot.skipped),
        left_out={reason: count for reason, count in sorted(reasons.items()) if reason not in SKIPPED},
        purged=tuple(sorted(log.paths(PURGED))),
        disk_bytes=store.disk_bytes() + view.reserve.disk_bytes(),
        running=tuple(map(log.name_of, log.head.open)),
        notices=(*_notices(view), *reserve_notices(view, snapshot)),
        last_failure=_last_failure(store),
    )


def _drift(view: View, now: State) -> tuple[Change, ...]:
    base = State()
    if latest := view.log.newest():
        base = latest.state if view.log.head.journal else latest.outcome
    rows = view.states.differences(base, now)
    covered = [row for row in rows if not is_unknown(row.before) and not is_unknown(row.after)]
    return tuple(listed_changes(sorted(covered, key=lambda row: row.path)))


def _last_failure(store: Store) -> Failure | None:
    for row in logged_failures(store.settings.ledger):
        if row.concerns(store.root):
            return Failure(
                datetime.fromtimestamp(row.time, UTC), row.source, row.message, row.code, row.params
            )
    return None


def _notices(view: View) -> Iterator[str]:
    head = view.log.head
    if head.journal and view.store.is_locked():
        yield Message("restore-under-way", "A restore is under way.")
    elif head.journal:
        yield Message(
            "restore-interrupted",
            "A restore was interrupted. The next command that writes, such as `rewind snap`, rolls it back.",
        )
    yield from recording_notices(view, _NOTICE_SECONDS)
    if head.notice and time.time() - head.notice_time < _NOTICE_SECONDS:
        yield Message("last-recovery", "{text}", text=head.notice)
