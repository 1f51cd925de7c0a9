"""fsck: checking a store, and repairing it."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import closing

from .._capture.cache import CACHE_FILE, load_cache
from .._capture.scanner import Scanner
from .._debug import suppress
from .._engine import Engine, new_epoch
from .._errors import DamagedStoreError, NotFoundError, RefusedError
from .._locate import inside
from .._log import git_view
from .._log.log import LOG_REF, NAMED, PURGED
from .._sessions.records import TURN, Record
from .._state.entries import LOST, State
from .._state.listing import pack_lines, unpack_lines, with_top_tree
from .._store.objects import Objects
from .._store.pack import Pack
from .._store.packing import BLOB
from .._store.store import Store
from .._transactions.view import View
from .._transactions.write import Write
from .history import History, doubted, foreign_refs
from .mending import NAME, NOTES, OBJECT, Mender
from .purge import Eraser
from .reach import Reach
from .results import LOST_CHECKPOINT, Check, Problem
from .rewrite import Rewrite, upkeep_lock
from .salvage import Salvage, salvage

_MESSAGES = {
    OBJECT: "The stored copy is missing or corrupt.",
    NOTES: "This folder's permission bits and ignore rules are missing or corrupt.",
    NAME: "This path must not be in a checkpoint.",
    "text": "The prompt, or the list of skipped paths, is missing or corrupt.",
}


def check(engine: Engine, *, repair: bool) -> Check:
    store = engine.store
    if not store.exists():
        return Check(0, (), ())
    with engine.guarded(), upkeep_lock(store):
        with store.locked():
            is_sealed = bool(store.epoch())
            # First, or all that a pack holds would count as missing for want of its index.
            suspect = store.mend_indexes(Pack.matches_checksums)
            damaged = store.objects.failing_packs(
                lambda pack: pack.stem not in suspect or pack.matches_checksums()
            )
            view = View(store, engine.scanner, engine.listener, "", root="")
            found = salvage(store, view.batch)
            history, problems = found.history, found.problems
            wrong_refs = _check_refs(store, history)
        # A writer that was killed leaves refs behind, but never a ledger that cannot be read.
        harmless = _check_local_files(store, history)
        if not is_sealed and not problems:
            harmless += wrong_refs
        else:
            problems += wrong_refs
        harmless += [_rebuilt_index(stem) for stem in suspect if stem not in damaged]
        problems += _check_commits(view, history) + _check_files(store.objects, damaged)
        problems += _mend_records(view, history)
        lost = _repair(engine) if repair and (problems or harmless) else None
    if repair:
        with suppress(NotFoundError), engine.writing():  # rolls back an interrupted restore
            pass
    quarantine = store.quarantine if os.path.isdir(store.quarantine) else ""
    return Check(
        len(history.records),
        tuple(problems),
        tuple(harmless),
        lost is not None,
        tuple(lost or ()),
        quarantine,
    )


def _rebuilt_index(stem: str) -> Problem:
    name = os.path.basename(stem)
    return Problem("cache", f"The index of {name} was missing or corrupt, and has been rebuilt.")


def _repair(engine: Engine) -> list[Problem]:
    store = engine.store
    with store.locked():
        store.break_seal()
        store.sweep()
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(store.local, CACHE_FILE))
        transaction = Write(store, Scanner(store), engine.listener, new_epoch(), root="")
        store.refs.clear_way_to(LOG_REF)
        found = salvage(store, transaction.batch)
        history = found.history
        # Checking again marks the corrupt copies, so that healing does not take them for stored.
        problems = _mend_records(transaction, salvage(store, transaction.batch).history)
        transaction.batch.discard()
        if wanted := [path for problem in problems if problem.kind == OBJECT for path in problem.paths]:
            _heal_from_workspace(transaction, history, frozenset(filter(None, wanted)))
        lost = [problem for problem in found.problems if problem.kind == LOST_CHECKPOINT]
        lost += _mend_records(transaction, history)
        _erase_purged(transaction, found)
        others = {name: oid for name, oid in foreign_refs(store).items() if _is_whole(transaction, oid)}
        drops_refs = any(not git_view.is_ours(name) and name not in others for name in store.refs.all())
        if (
            found.problems
            or found.has_strays
            or drops_refs
            or any(row.kind == LOST_CHECKPOINT for row in lost)
        ):
            set_aside = _all_places(store.objects)
        else:
            set_aside = store.objects.failing_packs(Pack.matches_checksums)
        with closing(Rewrite(store, trusts_old_packs=False)) as rewrite:
            rewrite.finish(transaction, rewrite.pack(transaction, history, others), others, set_aside)
        store.seal(transaction.epoch)
    return lost


def _erase_purged(transaction: View, found: Salvage) -> None:
    """A checkpoint that no sound ledger listed may be a copy from before a purge."""
    records = [record for record in found.history.records if record.id in found.recovered]
    Eraser(found.history.purged).erase(transaction.states, History(records=records))


def _all_places(objects: Objects) -> list[str]:
    """Every pack and folder of loose objects. What no sound ledger accounts for may be in any of them."""
    folders = {os.path.dirname(objects.loose_path(oid)) for oid in objects.loose_ids()}
    return [*objects.unreadable_packs, *(pack.stem for pack in objects.packs), *folders]


def _heal_from_workspace(transaction: Write, history: History, paths: frozenset[bytes]) -> None:
    """A snapshot with no cache stores again whatever the workspace has and the store has no sound copy of."""
    transaction.log.set_paths(NAMED, history.named)
    transaction.log.set_paths(PURGED, history.purged)
    try:
        with suppress(NotFoundError, RefusedError):
            transaction.snapshot(has_limits=False)
            transaction.batch.publish()
            transaction.snapshot(forced=paths, has_limits=False)
        with_top_tree(transaction.batch, State())
        transaction.batch.publish()
    finally:
        transaction.batch.discard()
    transaction.store.objects.close()
    transaction.store.refresh()


def _mend_records(transaction: View, history: History) -> list[Problem]:
    """Make the history in memory sound, and say what that took."""
    store, batch = transaction.store, transaction.batch
    total = sum(pack.count for pack in store.objects.packs)
    ledger_path = inside(store.root, os.path.realpath(store.settings.ledger))
    mender = Mender(
        batch,
        os.fsencode(store.root),
        ledger_path,
        lambda done: transaction.listener.progress("Checking", min(done, total), total),
    )
    found: dict[tuple[str, bytes], list[str]] = defaultdict(list)
    kept: list[Record] = []
    dropped: list[str] = []
    follows_gap = False
    for record in history.records:
        if record.tree:
            if follows_gap:
                record.during = doubted(record.during)
            for fault in _mend_record(transaction, mender, record):
                found[fault].append(record.id)
            follows_gap = not record.tree
            if follows_gap:
                dropped.append(record.id)
        if record.tree or record.kind == TURN:
            kept.append(record)
    history.records = kept
    problems = [_fault_problem(kind, path, ids) for (kind, path), ids in sorted(found.items())]
    if dropped:
        message = "The whole checkpoint is lost: its top folder cannot be read."
        problems.insert(0, Problem(LOST_CHECKPOINT, message, tuple(dropped)))
    return problems


def _fault_problem(kind: str, path: bytes, checkpoints: list[str]) -> Problem:
    paths = () if kind == "text" else (path,)
    return Problem(NAME if kind == NAME else OBJECT, _MESSAGES[kind], tuple(checkpoints), paths)


def _mend_record(transaction: View, mender: Mender, record: Record) -> set[tuple[str, bytes]]:
    batch = transaction.batch
    before = mender.mend(record.state)
    after = mender.mend(record.outcome)
    faults = {*before.faults, *after.faults}
    if not mender.is_sound(record.prompt):
        faults.add(("text", b""))
        record.prompt = ""
    if not mender.is_sound(record.skipped):
        faults.add(("text", b""))
        record.skipped = ""
    if before.state is None:
        record.tree = record.meta = record.prompt = record.skipped = ""
        record.restored = None
    elif faults:
        record.tree, record.meta = with_top_tree(batch, before.state)
        record.files = before.files
        lines = unpack_lines(batch.read(record.skipped)) if record.skipped else []
        lines += [b"%s %s" % (LOST.encode(), path) for kind, path in before.faults if kind == OBJECT and path]
        record.skipped = batch.put(BLOB, pack_lines(lines)) if lines else ""
        if record.restored and after.state is not None:
            record.restored.tree, record.restored.meta = with_top_tree(batch, after.state)
        else:
            record.restored = None
    return faults


def _check_refs(store: Store, history: History) -> list[Problem]:
    found = {name: oid for name, oid in store.refs.all().items() if git_view.is_ours(name)}
    found.pop(LOG_REF, None)
    wanted = [
        (git_view.ref_name(record), record.commit, (record.id,))
        for record in history.records
        if record.commit
    ]
    tips = [
        (git_view.branch_name(key), session.tip) for key, session in history.sessions.items() if session.tip
    ]
    problems = [
        Problem("ref", f"{name} is missing or wrong.", ids)
        for name, oid, ids in wanted
        if found.pop(name, None) != oid
    ]
    problems += [
        Problem("ref", f"{name} is missing or wrong.") for name, oid in tips if found.pop(name, None) != oid
    ]
    return problems + [Problem("ref", f"{name} belongs to no checkpoint.") for name in found]


def _check_commits(view: View, history: History) -> list[Problem]:
    bad = tuple(
        record.id
        for record in history.records
        if record.commit and not view.store.objects.is_sound(record.commit)
    )
    problems = []
    if bad:
        problems.append(Problem("ref", "The commit is missing or corrupt.", bad))
    broken = [name for name, oid in foreign_refs(view.store).items() if not _is_whole(view, oid)]
    return problems + [
        Problem("ref", f"Your own ref {name} leads to objects that are missing.") for name in broken
    ]


def _check_files(objects: Objects, damaged_packs: list[str]) -> list[Problem]:
    """Damage where no checkpoint looks would still fail `git fsck`."""
    bad = [oid for oid in objects.loose_ids() if not objects.is_sound(oid)]
    bad += map(os.path.basename, damaged_packs)
    return [Problem(OBJECT, f"The file of {name} is corrupt.") for name in bad]


def _check_local_files(store: Store, history: History) -> list[Problem]:
    problems = []
    if history.head.journal:
        problems.append(
            Problem("journal", "A restore was interrupted, and will be rolled back.", (history.head.journal,))
        )
    if os.path.exists(os.path.join(store.local, CACHE_FILE)) and not load_cache(store).algorithm:
        problems.append(Problem("cache", "The stat cache is damaged, and will be rebuilt."))
    return problems


def _is_whole(transaction: View, oid: str) -> bool:
    with suppress(DamagedStoreError):
        return all(
            transaction.store.objects.is_sound(item.oid) for item in Reach().of_refs(transaction.batch, [oid])
        )
    return False
