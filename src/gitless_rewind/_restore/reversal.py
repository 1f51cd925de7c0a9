"""Reversing one session's changes, and no one else's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .._diff.blobs import read_text
from .._diff.merge import merge
from .._queries.attribution import Interval, intervals
from .._sessions.records import Work
from .._model import Conflict
from .._paths import split
from .._state.entries import FILE, IGNORED, REWINDIGNORE, Entry, State, is_folder, is_unknown
from .._store.packing import BLOB
from .._transactions.view import View
from .intent import SESSION, Intent
from .goals import Goals

OVERLAP, BINARY, DELETED, REPLACED, UNCERTAIN = "overlap", "binary", "deleted", "replaced", "uncertain"


class Transition(NamedTuple):
    """A change that is, or may be, the session's."""

    place: int
    """Of the first checkpoint that shows it."""
    before: Entry | None
    after: Entry | None
    is_certain: bool
    is_vouched: bool


class _ConflictError(Exception):
    pass


class Reversal:
    def __init__(self, transaction: View, intent: Intent, now: State) -> None:
        self._log, self._states, self._intent = transaction.log, transaction.states, intent
        self._intervals = list(intervals(transaction, intent.target, now))
        self.transitions: dict[bytes, list[Transition]] = defaultdict(list)
        self._reversed: dict[bytes, list[Transition]] = {}
        self._cancelled: dict[bytes, list[tuple[int, int]]] = defaultdict(list)
        places = {record.id: record.n for record in self._sessions.records(intent.target.n)}
        for interval in self._intervals:
            if self._is_ours(interval.works, interval):
                self._collect(interval, places)
            elif self.transitions:
                for path, _, after in self._states.differences(
                    interval.before, interval.after, self.transitions
                ):
                    self._note_others_change(path, after, interval)
        self._parents = {split(path)[0] for path, changes in self.transitions.items() if changes}

    def goals(self, now: State) -> Goals:
        goals = Goals()
        for path, transitions in self.transitions.items():
            found = self._states.entry(now, path)
            known = [change for change in transitions if not is_unknown(change.before)]
            if known and not known[0].before and known[0].is_vouched:
                goals.known_new.add(path)
            if not known:
                if transitions:
                    goals.want(path, found, transitions[0].before)
            elif (
                (left := known[-1].after)
                and left.reason in (IGNORED, REWINDIGNORE)
                and not known[-1].is_vouched
            ):
                # The session had it ignored, so no one knows who has changed it since.
                if is_unknown(found):
                    goals.want(path, found, known[0].before)
                elif found != known[0].before:
                    goals.kept[path] = left.reason
            elif is_unknown(found):
                goals.want(path, found, known[0].before)
            else:
                self._reverse_path(goals, path, known, found)
        return goals

    def _is_ours(self, works: Sequence[Work], interval: Interval) -> bool:
        if self._intent.is_one_restore:
            return interval.rescue is not None and interval.rescue.id == self._intent.target.id
        if self._intent.request.action == "revert":
            return any(work.start == self._intent.target.id for work in works)
        return any(self._intent.lineage.owns(work.session, interval.place) for work in works)

    def _note_others_change(self, path: bytes, entry: Entry | None, interval: Interval) -> None:
        """Once the path is back as it was, the same change made afresh is not the session's. A redo of it is."""
        if interval.rescue and path in self._reversed:
            self.transitions[path] = sorted(
                self.transitions[path] + self._reversed.pop(path), key=lambda change: change.place
            )
        befores = [change.before for change in self.transitions.get(path, ())]
        if entry in befores and not is_unknown(entry):
            first, changes = befores.index(entry), self.transitions[path]
            self.transitions[path], self._reversed[path] = (
                changes[:first],
                changes[first:] + self._reversed.get(path, []),
            )

    def _collect(self, interval: Interval, places: dict[str, int]) -> None:
        restored = interval.rescue.restored if interval.rescue else None
        undone_from = None
        if restored and restored.scope == SESSION and restored.action in ("restore", "undo"):
            undone_from = None if self._intent.is_one_restore else places.get(restored.target)
        for path, before, after in self._states.differences(
            interval.before, interval.after, self._intent.request.paths
        ):
            owner = interval.owner(path)
            if undone_from is not None and not any(
                first < undone_from <= last for first, last in self._cancelled[path]
            ):
                # That restore and the changes that it reversed cancel out, unless some of those already have.
                self._cancelled[path].append((undone_from, interval.place))
                self.transitions[path] = [
                    change for change in self.transitions[path] if change.place <= undone_from
                ]
            elif self._is_ours(owner.works, interval):
                is_vouched = owner.is_named or restored is not None
                change = Transition(
                    interval.place + bool(restored), before, after, owner.is_certain, is_vouched
                )
                self.transitions[path].append(change)
            else:
                self._note_others_change(path, after, interval)

    def _reverse_path(
        self, goals: Goals, path: bytes, transitions: list[Transition], found: Entry | None
    ) -> None:
        wanted, runs = found, _runs(transitions)
        original = self._states.entry(self._intent.target.state, path)
        original = transitions[0].before if is_unknown(original) else original
        try:
            for run in reversed(runs):
                wanted = self._reverse(path, run, wanted)
        except _ConflictError as conflict:
            if found == original:
                return
            goals.conflicts[path] = Conflict(path, conflict.args[0], self._others(path))
            wanted = original if self._intent.request.force else found
        if wanted and wanted.oid not in {
            entry.oid for entry in (found, original, *(run.before for run in runs)) if entry
        }:
            goals.merged.add(path)
        goals.want(path, found, wanted)

    def _reverse(self, path: bytes, run: Transition, found: Entry | None) -> Entry | None:
        before, after = run.before, run.after
        if found == before:
            return found
        if not run.is_certain or is_unknown(after):
            # A folder that merely holds changed files comes and goes with them.
            if not before and is_folder(found) and is_folder(after) and path in self._parents:
                return None
            if is_folder(before) and not after and not found and path in self._parents:
                return before if self._intent.request.force else None
            raise _ConflictError(UNCERTAIN)
        if found == after:
            return before
        if is_folder(found) and not (before and after) and (is_folder(before) or is_folder(after)):
            return found
        if not found:
            if is_folder(before) and is_folder(after):
                return None
            raise _ConflictError(DELETED)
        if not before or not after or len({before.kind, after.kind, found.kind}) > 1:
            raise _ConflictError(
                OVERLAP if not before and after and after.kind == found.kind == FILE else REPLACED
            )
        mode = found.mode ^ ((before.mode ^ after.mode) & ~(found.mode ^ after.mode))
        return Entry(found.kind, mode, self._merged(before, after, found))

    def _merged(self, before: Entry, after: Entry, found: Entry) -> str:
        if found.oid == after.oid:
            return before.oid
        if before.oid in (after.oid, found.oid):
            return found.oid
        if found.kind != FILE:
            raise _ConflictError(REPLACED)
        base, ours, theirs = (read_text(self._states.batch, entry.oid) for entry in (after, found, before))
        if base is None or ours is None or theirs is None:
            raise _ConflictError(BINARY)
        if (merged := merge(base, ours, theirs).text) is None:
            raise _ConflictError(OVERLAP)
        return self._states.batch.put(BLOB, merged)

    def _others(self, path: bytes) -> tuple[str, ...]:
        keys = dict.fromkeys(
            work.session
            for interval in self._intervals
            if (
                others := [work for work in interval.owner(path).works if not self._is_ours([work], interval)]
            )
            and self._states.entry(interval.before, path) != self._states.entry(interval.after, path)
            for work in others
        )
        return tuple(map(self._log.name_of, keys))


def _runs(transitions: list[Transition]) -> list[Transition]:
    """Join the changes that follow on from each other with no one else's in between."""
    runs: list[Transition] = []
    for change in transitions:
        if runs and runs[-1].after == change.before and runs[-1].is_certain == change.is_certain:
            runs[-1] = runs[-1]._replace(after=change.after)
        else:
            runs.append(change)
    return [run for run in runs if run.before != run.after]
