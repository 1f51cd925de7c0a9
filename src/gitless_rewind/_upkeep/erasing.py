"""Taking paths out of every checkpoint of a history in memory."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .._paths import is_within, split
from .._sessions.records import Record
from .._state.entries import PURGED, State, has_content, unknown
from .._state.listing import pack_lines, unpack_lines
from .._state.view import States
from .._store.packing import BLOB
from .history import History


class _Erased(NamedTuple):
    """A state without the paths, and how much it lost."""

    state: State
    files: int = 0
    size: int = 0


class Eraser:
    def __init__(self, paths: frozenset[bytes]) -> None:
        self._paths = paths
        self.contents: set[str] = set()
        """The blobs that the paths held, apart from empty ones."""
        self.checkpoints: set[str] = set()
        self.matched: set[bytes] = set()

    def erase(self, states: States, history: History) -> None:
        records = [record for record in history.records if record.tree]
        distinct = dict.fromkeys(state for record in records for state in (record.state, record.outcome))
        erased = {state: self._without(states, state) for state in distinct}
        for record in records:
            self._replace_states(record, erased)
            self._erase_mentions(states, record)
        history.named = frozenset(self._others(history.named))
        history.purged |= self._paths

    def _replace_states(self, record: Record, erased: dict[State, _Erased]) -> None:
        before = erased[record.state]
        after = erased[record.outcome]
        if before.state != record.state or after.state != record.outcome:
            self.checkpoints.add(record.id)
        record.tree, record.meta = before.state
        record.files -= before.files
        record.size -= before.size
        if record.restored:
            record.restored.tree, record.restored.meta = after.state
            record.restored.partial = self._others(record.restored.partial)

    def _erase_mentions(self, states: States, record: Record) -> None:
        if record.skipped:
            lines = unpack_lines(states.batch.read(record.skipped))
            rest = [line for line in lines if not is_within(line.partition(b" ")[2], self._paths)]
            record.skipped = states.batch.put(BLOB, pack_lines(rest)) if rest else ""
        for work in record.during:
            work.named = self._others(work.named)
            work.unsure = self._others(work.unsure)
            work.spared = self._others(work.spared)

    def _others(self, paths: Iterable[bytes]) -> list[bytes]:
        return [path for path in paths if not is_within(path, self._paths)]

    def _without(self, states: States, state: State) -> _Erased:
        present = [path for path in self._paths if _is_present(states, state, path)]
        if not present:
            return _Erased(state)
        self.matched.update(present)
        blobs = [entry.oid for _, entry in states.walk(state, present) if has_content(entry)]
        sizes = [states.batch.size(oid) for oid in blobs]
        self.contents |= {oid for oid, size in zip(blobs, sizes, strict=True) if size}
        return _Erased(states.edit(state, dict.fromkeys(present, unknown(PURGED))), len(blobs), sum(sizes))


def _is_present(states: States, state: State, path: bytes) -> bool:
    folder, name = split(path)
    return states.folder(state, folder).entries.get(name) not in (None, unknown(PURGED))
