"""Erasing paths from a whole history."""

from __future__ import annotations

import os
import shutil

from .._capture.cache import CACHE_FILE
from .._debug import suppress
from .._engine import Engine
from .._errors import InvalidInputError, NotFoundError
from .._log.log import PURGED as PURGED_LIST
from .._paths import is_within, split
from .._state.entries import PURGED, State, has_content, unknown
from .._state.listing import pack_lines, unpack_lines
from .._state.view import States
from .._store.packing import BLOB
from .._system.files import flush_folder
from .._text import printable
from .._transactions.view import View
from .history import History, foreign_refs
from .pushing import pushed_places
from .results import Purge
from .rewrite import revise_store, upkeep_lock
from .stores import summaries, sweep_leftovers

_MOST_NAMED_COPIES = 20


class Eraser:
    def __init__(self, paths: frozenset[bytes]) -> None:
        self._paths = paths
        self.contents: set[str] = set()
        self.checkpoints: set[str] = set()
        self.matched: set[bytes] = set()

    def erase(self, states: States, history: History) -> None:
        done: dict[State, tuple[State, int, int]] = {}

        def without(state: State) -> tuple[State, int, int]:
            if state not in done:
                done[state] = self._without(states, state)
            return done[state]

        for record in (record for record in history.records if record.tree):
            before = (record.state, record.outcome)
            (record.tree, record.meta), files, size = without(record.state)
            record.files, record.size = record.files - files, record.size - size
            if record.restored:
                record.restored.tree, record.restored.meta = without(record.restored.state)[0]
            self.checkpoints |= {record.id} if before != (record.state, record.outcome) else set()
            if record.skipped:
                lines = unpack_lines(states.batch.read(record.skipped))
                rest = [line for line in lines if not is_within(line.partition(b" ")[2], self._paths)]
                record.skipped = states.batch.put(BLOB, pack_lines(rest)) if rest else ""
            for work in record.during:
                work.named = [path for path in work.named if not is_within(path, self._paths)]
                work.unsure = [path for path in work.unsure if not is_within(path, self._paths)]
                work.spared = [path for path in work.spared if not is_within(path, self._paths)]
        history.named = frozenset(path for path in history.named if not is_within(path, self._paths))
        history.purged |= self._paths

    def _without(self, states: States, state: State) -> tuple[State, int, int]:
        present = [
            path
            for path in self._paths
            if states.folder(state, split(path)[0]).entries.get(split(path)[1]) not in (None, unknown(PURGED))
        ]
        if not present:
            return state, 0, 0
        self.matched.update(present)
        blobs = [entry.oid for _, entry in states.walk(state, present) if has_content(entry)]
        sizes = [states.batch.size(oid) for oid in blobs]
        self.contents |= {oid for oid, size in zip(blobs, sizes, strict=True) if size}
        return states.edit(state, dict.fromkeys(present, unknown(PURGED))), len(blobs), sum(sizes)


def purge(engine: Engine, paths: frozenset[bytes]) -> Purge:
    store = engine.store
    if not paths or b"" in paths:
        raise InvalidInputError(
            "purge needs paths inside the workspace.", f"To erase its whole history, delete {store.path}."
        )
    eraser, copies = Eraser(paths), set[bytes]()

    def revise(transaction: View, history: History) -> None:
        eraser.erase(transaction.states, history)
        previous = State()
        for state in (
            state for record in history.records if record.tree for state in (record.state, record.outcome)
        ):
            changes = transaction.states.differences(previous, state) if eraser.contents else ()
            copies.update(path for path, _, entry in changes if entry and entry.oid in eraser.contents)
            previous = state

    with engine.guarded(), upkeep_lock(store):
        with engine.writing() as transaction:
            if not transaction.log.root:
                transaction.check_workspace()
                transaction.commit()
        stuck = revise_store(engine, revise, must_erase=True)
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(store.local, CACHE_FILE))
        with suppress(FileNotFoundError):
            shutil.rmtree(store.quarantine)
            flush_folder(store.path)
        places = [
            f"the same contents at {printable(path)}, in this history"
            for path in sorted(copies)[:_MOST_NAMED_COPIES]
        ]
        places += [f"your own ref {printable(name)} in the store" for name in foreign_refs(store)]
        places += [f"{stem}.pack, which another program has open" for stem in stuck]
        places += [f"{path}, which could not be deleted" for path in sweep_leftovers(store)]
        places += [f"the remote {place}, and its clones" for place in pushed_places(store)]
        roots = [
            row.workspace for row in summaries(store.settings) if row.workspace and row.store != store.path
        ]
        wholes = [os.path.join(store.root, os.fsdecode(path)) for path in paths]
        places += [
            f"the history of the workspace {root}"
            for root in roots
            if any(_overlap(root, whole) for whole in wholes)
        ]
    return Purge(
        tuple(sorted(paths)), len(eraser.checkpoints), tuple(places), tuple(sorted(paths - eraser.matched))
    )


def lift(engine: Engine, paths: frozenset[bytes]) -> None:
    with engine.writing() as transaction:
        purged = transaction.log.paths(PURGED_LIST)
        if strangers := sorted(paths - purged):
            raise NotFoundError(
                f"{printable(strangers[0])} is not purged.", "`rewind status` lists the paths that are."
            )
        transaction.log.set_paths(PURGED_LIST, purged - paths)
        transaction.commit()


def _overlap(first: str, second: str) -> bool:
    shorter, longer = sorted((os.path.join(first, ""), os.path.join(second, "")), key=len)
    return longer.startswith(shorter)
