"""Taking over the history of a moved folder, or of a git remote."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from .._engine import Engine
from .._errors import DamagedStoreError, InvalidInputError, NotFoundError, RefusedError
from .._log.git_view import check_not_stale
from .._log.log import PURGED, Log, log_root
from .._state.view import States
from .._store.batch import Batch
from .._store.objects import Objects
from .._store.packing import TREE
from .._store.store import Store, abandoned_commits
from .._system.files import flush_folder, list_folder
from .history import (
    History,
    drop_work_in_progress,
    foreign_refs,
    read_history,
    read_listed,
    switch_to,
    write_history,
)
from .joining import join_histories
from .purge import Eraser
from .pushing import take_over_copies
from .reach import Reach
from .remotes import algorithm_of, fetch_ledgers, is_url, log_roots, without_file_scheme, without_secrets
from .repack import Repacker
from .results import Transfer
from .rewrite import revise_store, upkeep_lock
from .stores import ADOPTING, remove_store
from .vetting import vet_records, vet_tree


def adopt(engine: Engine, source: str) -> Transfer:
    store, place = engine.store, without_secrets(source)
    source = without_file_scheme(source)
    with engine.reading() as view:
        view.check_workspace()
    with engine.guarded(), ExitStack() as stack:
        stack.enter_context(upkeep_lock(store))
        scratch = store.path + ADOPTING
        shutil.rmtree(scratch, ignore_errors=True)
        os.makedirs(os.path.join(scratch, "pack"))
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        other = None if is_url(source) else _local_store(store, source)
        has_moved = other is not None and _has_moved(other.root, store.root)
        # A moved folder's store is about to be deleted, so all that it holds must come along.
        moved = other if has_moved else None
        if moved:
            stack.enter_context(upkeep_lock(moved))
            stack.enter_context(moved.locked())
        roots = _local_roots(other, place) if other else fetch_ledgers(source, os.path.join(scratch, "pack"))
        if not roots:
            raise RefusedError(
                f"{place} is a git repository with no rewind history.",
                "Give a place that `rewind push` wrote to.",
            )
        objects = other.objects if other else Objects(scratch, "")
        objects.close()
        objects.algorithm = algorithm_of(roots[0])
        stack.enter_context(closing(objects)).refresh()
        packer = Repacker(scratch, objects.algorithm, is_quick=True)
        tags = foreign_refs(moved) if moved else {}
        with _refusing_damage(place):
            if moved:
                _check_lists_everything(moved)
            histories = _read_and_pack(engine, Batch(objects), roots, tags, packer)
        if not moved:
            for history in histories:
                drop_work_in_progress(history)
        counts = _take_in(engine, histories, packer, objects.algorithm, has_moved, tags)
        take_over_copies(store, moved, other.path if other else place)
        if moved:
            _move_quarantine(engine, moved)
            remove_store(moved)
    return Transfer(place, *counts)


@contextmanager
def _refusing_damage(place: str) -> Iterator[None]:
    try:
        yield
    except DamagedStoreError as error:
        hint = "Nothing was changed. Run `rewind fsck --repair` where that history comes from."
        raise RefusedError(f"The history at {place} cannot be adopted. {error.message}", hint) from None


def _local_roots(other: Store, place: str) -> list[str]:
    other.refresh()
    if os.path.isdir(other.local):  # a store, which must have a ledger unless it is new
        with _refusing_damage(place):
            log_root(other.refs)
    return log_roots(other.refs.all())


def _check_lists_everything(store: Store) -> None:
    log = Log(Batch(store.objects), log_root(store.refs))
    check_not_stale(log, store.refs.all())
    read_history(log)


def _local_store(store: Store, source: str) -> Store:
    path, (folder, name) = os.path.realpath(source), os.path.split(source.rstrip(os.sep))
    # A link to the new place may have been left at the old path, or above it.
    roots = (path, os.path.normpath(os.path.join(os.path.realpath(folder), name)), os.path.abspath(source))
    candidates = sorted(
        (Store(store.settings, root) for root in roots), key=lambda one: one.path == store.path
    )
    candidates += [Store(store.settings, path, git) for git in (path, os.path.join(path, ".git"))]
    other = next((candidate for candidate in candidates if candidate.exists()), None)
    if not other:
        raise NotFoundError(
            f"There is no history for {source}.", "`rewind workspaces` lists the folders that have one."
        )
    if os.path.realpath(other.path) == os.path.realpath(store.path):
        raise InvalidInputError(
            "That is this workspace's own history.", "Give the folder's old path, or a git URL."
        )
    return other


def _has_moved(old: str, new: str) -> bool:
    return not os.path.lexists(old) or (old != new and os.path.realpath(old) == new)


def _read_and_pack(
    engine: Engine, batch: Batch, roots: list[str], tags: dict[str, str], packer: Repacker
) -> list[History]:
    histories = [read_listed(Log(batch, root)) for root in roots]
    reach = Reach()
    needed = []
    for history in histories:
        vet_records(history, len(roots[0]))
        for item in (item for record in history.records for item in reach.of_record(batch, record)):
            needed.append(item)
            if item.kind == TREE:
                vet_tree(batch, item.oid)
    needed += reach.of_refs(batch, tags.values())
    packer.add_pack(batch, needed, partial(engine.listener.progress, "Copying"))
    return histories


def _take_in(
    engine: Engine,
    histories: list[History],
    packer: Repacker,
    algorithm: str,
    has_moved: bool,
    tags: dict[str, str],
) -> tuple[int, int]:
    store = engine.store
    with engine.writing() as transaction:
        if store.objects.algorithm != algorithm:
            if store.exists():
                hint = f"Adopt it in another folder, or first delete this one's store, {store.path}."
                raise RefusedError(
                    f"That history uses {algorithm}, and this one {store.objects.algorithm}.", hint
                )
            store.objects.algorithm = transaction.batch.algorithm = algorithm
        own = read_listed(transaction.log)
        known = {record.id for record in own.records if record.tree}
        store.create()
        packer.publish(store.objects.pack_folder)
        flush_folder(store.objects.pack_folder)
        store.objects.refresh()
        theirs = frozenset[bytes]().union(*(history.purged for history in histories)) - {b""}
        has_erased = _erase_purged(transaction.states, own, histories)
        joined = join_histories([own, *histories])
        # A purge from elsewhere may be one that was lifted here.
        joined.purged = own.purged | theirs if has_moved or not own.records else own.purged
        log = write_history(transaction.batch, joined)
        # Until the switch, these are copies that the source still has.
        abandoned = abandoned_commits(store.objects)
        commits = {record.commit for record in joined.records if record.commit}
        store.set_abandoned(abandoned | {oid for oid in commits if not store.objects.has(oid)})
        transaction.batch.publish()
        switch_to(store, log, _joined_refs(foreign_refs(store), tags))
        store.set_abandoned(abandoned - commits)
    if has_erased:
        revise_store(engine, lambda *_: None, must_erase=True)
    elif joined.head.journal:
        with engine.writing():  # rolls back the restore that was interrupted before the move
            pass
    new = [record for record in joined.records if record.id not in known and record.tree]
    return len(new), len({record.session for record in new})


def _erase_purged(states: States, own: History, incoming: list[History]) -> bool:
    """What one history purged must not come in through another. Local checkpoints are never touched."""
    erasers = [
        Eraser(own.purged.union(*(other.purged for other in incoming if other is not history)) - {b""})
        for history in incoming
    ]
    for eraser, history in zip(erasers, incoming, strict=True):
        eraser.erase(states, history)
    return any(eraser.checkpoints for eraser in erasers)


def _joined_refs(own: dict[str, str], incoming: dict[str, str]) -> dict[str, str]:
    return own | {
        name if own.get(name, oid) == oid else f"{name}-adopted-{oid[:8]}": oid
        for name, oid in incoming.items()
    }


def _move_quarantine(engine: Engine, moved: Store) -> None:
    names = list_folder(moved.quarantine)
    # A path that was purged only here cannot be erased from it, so it goes as it would in a purge.
    if names and engine.read(lambda view: view.log.paths(PURGED)) <= _purged_in(moved):
        os.makedirs(engine.store.quarantine, exist_ok=True)
        for name in names:
            os.rename(os.path.join(moved.quarantine, name), os.path.join(engine.store.quarantine, name))
        flush_folder(engine.store.quarantine)
        flush_folder(engine.store.path)


def _purged_in(store: Store) -> frozenset[bytes]:
    return Log(Batch(store.objects), log_root(store.refs)).paths(PURGED)
