"""Finding the versions of the log among a store's objects, with no ref to go by."""

from __future__ import annotations

from ..._debug import suppress
from ..._errors import DamagedStoreError
from ..._log.git_view import stored_notes
from ..._log.log import NAMED, PURGED, Log
from ..._store import trees
from ..._store.batch import Batch
from ..._store.by_kind import ids_of_kind
from ..._store.packing import TREE

_LOG_NAMES = {b"head", b"log", b"sessions", NAMED, PURGED}


def stored_logs(batch: Batch) -> list[Log]:
    """Every version of the log that is still stored, newest first."""
    logs = []
    for root in _log_roots(batch):
        with suppress(DamagedStoreError):
            logs.append(Log(batch, root))
    logs.sort(key=_age, reverse=True)
    tied = [log for log in logs if _age(log) == _age(logs[0])]
    return sorted(tied, key=_erasures, reverse=True) + logs[len(tied) :]


def _log_roots(batch: Batch) -> list[str]:
    """A workspace's folder may look like a log, but some other tree or a checkpoint names it."""
    candidates: set[str] = set()
    named = {note.record.tree for note in stored_notes(batch)}
    for oid in ids_of_kind(batch.objects, TREE):
        with suppress(DamagedStoreError):
            rows = trees.read_tree(batch, oid)
            named.update(child for mode, child in rows.values() if mode == trees.FOLDER)
            if b"head" in rows and rows.keys() <= _LOG_NAMES:
                candidates.add(oid)
    return sorted(candidates - named)


def _age(log: Log) -> tuple[float, int, float, bool]:
    head = log.head
    return head.time, head.count, max(head.active.values(), default=0), not head.journal


def _erasures(log: Log) -> tuple[int, int]:
    """purge and gc leave no time in a log. Of two that are as old, the one that has less is the later."""
    try:
        return len(log.paths(PURGED)), -sum(1 for record in log.records() if record.tree)
    except DamagedStoreError:
        return -1, 0
