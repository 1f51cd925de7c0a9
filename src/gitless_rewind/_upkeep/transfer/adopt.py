"""Taking over the history of a moved folder, or of a git remote."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial

from ..._engine import Engine
from ..._errors import DamagedStoreError, InvalidInputError, NotFoundError, RefusedError
from ..._log.git_view import check_not_stale
from ..._log.log import PURGED, Log, log_root
from ..._message import Message
from ..._recording.missed import move_missed
from ..._reserve.reserve import Reserve
from ..._sessions.records import Record
from ..._state.view import States
from ..._store.batch import Batch
from ..._store.by_kind import ids_of_kind
from ..._store.objects import Objects
from ..._store.packing import COMMIT, TREE
from ..._store.store import Store
from ..._system.deleting import delete_tree
from ..._system.files import flush_folder, list_folder
from ..._transactions.write import Write
from ..erasing import Eraser
from ..gc.revision import revise_store
from ..history import (
    History,
    drop_work_in_progress,
    foreign_refs,
    read_history,
    read_listed,
    switch_to,
    write_history,
)
from ..housekeeping import upkeep_lock
from ..joining import join_histories
from ..reach import Reach
from ..repack import Repacker
from ..reserve.moving import take_over_reserve
from ..results import Transfer
from ..stores import ADOPTING, remove_store
from .push import take_over_copies
from .remotes import algorithm_of, fetch_logs, is_url, log_roots, without_file_scheme, without_secrets
from .validation import validate_records, validate_tree


@dataclass
class _Incoming:
    """What was read from the source. Its objects are packed in the scratch folder."""

    histories: list[History]
    packer: Repacker
    algorithm: str
    has_moved: bool
    tags: dict[str, str]
    """The refs that the user made in a moved folder's store."""
    tagged_commits: set[str]


def adopt(engine: Engine, source: str) -> Transfer:
    store = engine.store
    place = without_secrets(source)
    source = without_file_scheme(source)
    with engine.reading() as view:
        view.check_workspace()
    with engine.guarded(), ExitStack() as stack:
        stack.enter_context(upkeep_lock(store))
        scratch = stack.enter_context(_scratch_folder(store))
        other = None if is_url(source) else _local_store(store, source)
        # A moved folder's store is about to be deleted, so all that it holds must come along.
        moved = other if other and _has_moved(other.root, store.root) else None
        if moved:
            stack.enter_context(upkeep_lock(moved))
            stack.enter_context(moved.locked())
        objects, roots = _open_source(other, source, place, scratch)
        stack.enter_context(closing(objects)).refresh()
        with _refusing_damage(place):
            incoming = _read_and_pack(engine, Batch(objects), roots, moved, scratch)
        new_records = _take_in(engine, incoming, moved)
        take_over_copies(store, moved, other.path if other else place)
        if moved:
            _move_quarantine(engine, moved)
            move_missed(moved, store, _log_of(moved).head.missed)
            remove_store(moved)
    return Transfer(place, len(new_records), len({record.session for record in new_records}))


@contextmanager
def _scratch_folder(store: Store) -> Iterator[str]:
    scratch = store.path + ADOPTING
    delete_tree(scratch, ignore_errors=True)
    os.makedirs(os.path.join(scratch, "pack"))
    try:
        yield scratch
    finally:
        delete_tree(scratch, ignore_errors=True)


def _open_source(other: Store | None, url: str, place: str, scratch: str) -> tuple[Objects, list[str]]:
    """The source's objects, and the roots of its logs. A remote's are fetched into the scratch folder."""
    if other:
        roots = _local_roots(other, place)
        objects = other.objects
    else:
        roots = fetch_logs(url, os.path.join(scratch, "pack"))
        objects = Objects(scratch, "")
    if not roots:
        raise RefusedError(
            Message(
                "no-history-to-adopt", "{place} is a git repository with no rewind history.", place=place
            ),
            "Give a place that `rewind push` wrote to.",
        )
    objects.close()
    objects.algorithm = algorithm_of(roots[0])
    return objects, roots


@contextmanager
def _refusing_damage(place: str) -> Iterator[None]:
    try:
        yield
    except DamagedStoreError as error:
        hint = "Nothing was changed. Run `rewind fsck --repair` where that history comes from."
        message = Message(
            "source-damaged",
            "The history at {place} cannot be adopted. {cause}",
            place=place,
            cause=error.message,
        )
        raise RefusedError(message, hint) from None


def _local_roots(other: Store, place: str) -> list[str]:
    other.refresh()
    if os.path.isdir(other.local):  # a store, which must have a log unless it is new
        with _refusing_damage(place):
            log_root(other.refs)
    return log_roots(other.refs.all())


def _check_lists_everything(store: Store) -> None:
    log = _log_of(store)
    check_not_stale(log, store.refs.all())
    read_history(log)


def _local_store(store: Store, source: str) -> Store:
    path = os.path.realpath(source)
    folder, name = os.path.split(source.rstrip(os.sep))
    # A link to the new place may have been left at the old path, or above it.
    roots = (path, os.path.normpath(os.path.join(os.path.realpath(folder), name)), os.path.abspath(source))
    candidates = sorted(
        (Store(store.settings, root) for root in roots), key=lambda one: one.path == store.path
    )
    candidates += [Store(store.settings, path, git) for git in (path, os.path.join(path, ".git"))]
    other = next((candidate for candidate in candidates if candidate.exists()), None)
    if not other:
        raise NotFoundError(
            Message("no-such-history", "There is no history for {place}.", place=source),
            "`rewind workspaces` lists the folders that have one.",
        )
    if os.path.realpath(other.path) == os.path.realpath(store.path):
        raise InvalidInputError(
            Message("own-history", "That is this workspace's own history."),
            "Give the folder's old path, or a git URL.",
        )
    return other


def _has_moved(old: str, new: str) -> bool:
    return not os.path.lexists(old) or (old != new and os.path.realpath(old) == new)


def _read_and_pack(
    engine: Engine, batch: Batch, roots: list[str], moved: Store | None, scratch: str
) -> _Incoming:
    if moved:
        _check_lists_everything(moved)
    histories = [read_listed(Log(batch, root)) for root in roots]
    reach = Reach()
    needed = []
    for history in histories:
        validate_records(history, len(roots[0]))
        for item in (item for record in history.records for item in reach.of_record(batch, record)):
            needed.append(item)
            if item.kind == TREE:
                validate_tree(batch, item.oid)
        if not moved:
            drop_work_in_progress(history)
            _detach_from_reserve(history)
    tags = foreign_refs(moved) if moved else {}
    needed += reach.of_refs(batch, tags.values())
    packer = Repacker(scratch, batch.algorithm, is_quick=True)
    packer.add_pack(batch, needed, partial(engine.listener.progress, "Copying"))
    tagged_commits = {item.oid for item in needed if item.kind == COMMIT}
    return _Incoming(histories, packer, batch.algorithm, moved is not None, tags, tagged_commits)


def _detach_from_reserve(history: History) -> None:
    """A reserve stays where it was made."""
    for record in history.records:
        record.in_reserve = False
        if record.restored:
            record.restored.with_reserve = record.restored.with_git = False


def _take_in(engine: Engine, incoming: _Incoming, moved: Store | None) -> list[Record]:
    """Gives the checkpoints that are new here."""
    store = engine.store
    with engine.writing() as write:
        _agree_on_algorithm(write, incoming.algorithm)
        store.create()
        own = read_history(write.log)
        known = {record.id for record in own.records if record.tree}
        # The join renumbers the records. After it, nothing else tells an old commit from a lost one.
        unlisted = ids_of_kind(store.objects, COMMIT) | incoming.tagged_commits
        unlisted -= {record.commit for record in own.records}
        store.set_abandoned(unlisted)
        incoming.packer.publish(store.objects.pack_folder)
        flush_folder(store.objects.pack_folder)
        store.objects.refresh()
        has_erased = _erase_purged(write.states, own, incoming.histories)
        joined = join_histories([own, *incoming.histories])
        joined.purged = _joined_purges(own, incoming)
        log = write_history(write.batch, joined)
        commits = {record.commit for record in joined.records if record.commit}
        # Until the switch, the new commits are copies of what the source still has.
        store.set_abandoned(unlisted | {oid for oid in commits if not store.objects.has(oid)})
        write.batch.publish()
        switch_to(store, log, _joined_refs(foreign_refs(store), incoming.tags))
        store.set_abandoned(ids_of_kind(store.objects, COMMIT) - commits)
        if moved:
            with closing(Reserve(moved)) as old:
                take_over_reserve(old, _log_of(moved), engine.reserve, _log_of(store))
    if has_erased:
        revise_store(engine, lambda *_: None, must_erase=True)
    elif joined.head.journal:
        with engine.writing():  # rolls back the restore that was interrupted before the move
            pass
    return [record for record in joined.records if record.id not in known and record.tree]


def _agree_on_algorithm(write: Write, algorithm: str) -> None:
    """A store that does not exist yet takes the source's hash."""
    store = write.store
    if store.objects.algorithm == algorithm:
        return
    if store.exists():
        raise RefusedError(
            Message(
                "different-hash",
                "That history uses {theirs}, and this one {ours}.",
                theirs=algorithm,
                ours=store.objects.algorithm,
            ),
            f"Adopt it in another folder, or first delete this one's store, {store.path}.",
        )
    store.objects.algorithm = algorithm
    write.batch.algorithm = algorithm


def _joined_purges(own: History, incoming: _Incoming) -> frozenset[bytes]:
    if own.records and not incoming.has_moved:
        return own.purged  # a purge from elsewhere may be one that was lifted here
    return own.purged.union(*(history.purged for history in incoming.histories)) - {b""}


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
    if names and engine.read(lambda view: view.log.paths(PURGED)) <= _log_of(moved).paths(PURGED):
        os.makedirs(engine.store.quarantine, exist_ok=True)
        for name in names:
            os.rename(os.path.join(moved.quarantine, name), os.path.join(engine.store.quarantine, name))
        flush_folder(engine.store.quarantine)
        flush_folder(engine.store.path)


def _log_of(store: Store) -> Log:
    return Log(Batch(store.objects), log_root(store.refs))
