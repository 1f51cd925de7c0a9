"""How a workspace stands against its history."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from .._failures import logged_failures
from .._log.log import PURGED
from .._model import Failure, PathNote, Status
from .._restore.planner import listed_changes
from .._state.entries import SKIPPED, State, is_unknown
from .._transactions.view import View
from .notices import recording_notices
from .timeline import Presenter

_NOTICE_SECONDS = 7 * 86400


def status(transaction: View) -> Status:
    store, log, states = transaction.store, transaction.log, transaction.states
    snapshot, latest = transaction.scan(store=False), log.newest()
    base = State() if not latest else latest.state if log.head.journal else latest.outcome
    drift = [
        row
        for row in states.differences(base, snapshot.state)
        if not is_unknown(row.before) and not is_unknown(row.after)
    ]
    reasons = Counter(transaction.scanner.reasons_left_out(snapshot))
    failure = next(
        (row for row in logged_failures(store.settings.ledger) if row[1] in ("", store.root)), None
    )
    return Status(
        workspace=store.root,
        store=store.path,
        latest=Presenter(log).checkpoint(latest) if latest else None,
        drift=tuple(listed_changes(sorted(drift, key=lambda row: row.path))),
        files=snapshot.files,
        bytes=snapshot.size,
        skipped=tuple(PathNote(*row) for row in snapshot.skipped),
        left_out={reason: count for reason, count in sorted(reasons.items()) if reason not in SKIPPED},
        purged=tuple(sorted(log.paths(PURGED))),
        disk_bytes=store.disk_bytes(),
        running=tuple(map(log.name_of, log.head.open)),
        notices=tuple(_notices(transaction)),
        last_failure=Failure(datetime.fromtimestamp(failure[0], UTC), *failure[2:]) if failure else None,
    )


def _notices(transaction: View) -> Iterator[str]:
    head = transaction.log.head
    if head.journal and transaction.store.is_locked():
        yield "A restore is under way."
    elif head.journal:
        yield "A restore was interrupted. The next command that writes, such as `rewind snap`, rolls it back."
    yield from recording_notices(transaction, _NOTICE_SECONDS)
    if head.notice and time.time() - head.notice_time < _NOTICE_SECONDS:
        yield head.notice
