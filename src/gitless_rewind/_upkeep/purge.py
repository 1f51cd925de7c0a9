"""Erasing paths from a whole history."""

from __future__ import annotations

import os
from collections.abc import Iterator

from .._capture.cache_file import CACHE_FILE
from .._debug import suppress
from .._engine import Engine
from .._errors import InvalidInputError, NotFoundError
from .._log.log import PURGED
from .._message import Message
from .._queries.index_files import LOG_INDEX, RESERVE_INDEX
from .._state.entries import State
from .._state.view import States
from .._store.store import Store
from .._system.deleting import delete_tree
from .._system.files import flush_folder
from .._transactions.view import View
from .erasing import Eraser
from .gc.revision import revise_store
from .history import History, foreign_refs
from .housekeeping import upkeep_lock
from .reserve.jobs import purge_reserve
from .results import Purge
from .stores import summaries, sweep_leftovers
from .transfer.push import pushed_places

_MOST_NAMED_COPIES = 20


def purge(engine: Engine, paths: frozenset[bytes]) -> Purge:
    store = engine.store
    if not paths or b"" in paths:
        raise InvalidInputError(
            Message("no-paths-to-purge", "purge needs paths inside the workspace."),
            f"To erase its whole history, delete {store.path}.",
        )
    eraser = Eraser(paths)
    copies: set[bytes] = set()

    def revise(view: View, history: History) -> None:
        eraser.erase(view.states, history)
        copies.update(_paths_holding(view.states, history, eraser.contents))

    with engine.guarded(), upkeep_lock(store):
        with engine.writing() as write:
            if not write.log.root:
                write.check_workspace()
                write.commit()
        stuck_packs = revise_store(engine, revise, must_erase=True)
        for cache in (CACHE_FILE, LOG_INDEX, RESERVE_INDEX):
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(store.local, cache))
        with suppress(FileNotFoundError):
            delete_tree(store.quarantine)
            flush_folder(store.path)
        matched = eraser.matched | purge_reserve(engine, paths)
        stuck_folders = sweep_leftovers(store)
        places = (*_copies_here(store, copies, stuck_packs, stuck_folders), *_copies_elsewhere(store, paths))
    return Purge(tuple(sorted(paths)), len(eraser.checkpoints), places, tuple(sorted(paths - matched)))


def lift(engine: Engine, paths: frozenset[bytes]) -> None:
    with engine.writing() as write:
        purged = write.log.paths(PURGED)
        if strangers := sorted(paths - purged):
            raise NotFoundError(
                Message("not-purged", "{path} is not purged.", path=strangers[0]),
                "`rewind status` lists the paths that are.",
            )
        write.log.set_paths(PURGED, purged - paths)
        write.commit()


def _paths_holding(states: States, history: History, contents: set[str]) -> set[bytes]:
    """Where any checkpoint has one of these blobs."""
    found: set[bytes] = set()
    if not contents:
        return found
    previous = State()
    for record in history.records:
        if not record.tree:
            continue
        for state in (record.state, record.outcome):
            changes = states.differences(previous, state)
            found.update(path for path, _, entry in changes if entry and entry.oid in contents)
            previous = state
    return found


def _copies_here(
    store: Store, copies: set[bytes], stuck_packs: list[str], stuck_folders: list[str]
) -> Iterator[Message]:
    for path in sorted(copies)[:_MOST_NAMED_COPIES]:
        yield Message("copy-at-other-path", "the same contents at {path}, in this history", path=path)
    for name in foreign_refs(store):
        yield Message("copy-in-own-ref", "your own ref {ref} in the store", ref=name)
    for stem in stuck_packs:
        yield Message("copy-in-open-pack", "{path}, which another program has open", path=f"{stem}.pack")
    for folder in stuck_folders:
        yield Message("copy-not-deleted", "{path}, which could not be deleted", path=folder)


def _copies_elsewhere(store: Store, paths: frozenset[bytes]) -> Iterator[Message]:
    for place in pushed_places(store):
        yield Message("copy-in-remote", "the remote {place}, and its clones", place=place)
    full_paths = [os.path.normpath(os.path.join(store.root, os.fsdecode(path))) for path in paths]
    for other in summaries(store.settings):
        if not other.workspace or other.store == store.path:
            continue
        if any(_overlap(other.workspace, path) for path in full_paths):
            yield Message(
                "copy-in-other-workspace",
                "the history of the workspace {workspace}",
                workspace=other.workspace,
            )


def _overlap(first: str, second: str) -> bool:
    shorter, longer = sorted((os.path.join(first, ""), os.path.join(second, "")), key=len)
    return longer.startswith(shorter)
