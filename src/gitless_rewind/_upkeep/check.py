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
from .._message import Message
from .._sessions.records import TURN, Record
from .._state.entries import LOST, State
from .._state.listing import pack_lines, unpack_lines, with_top_tree
from .._store.objects import Objects
from .._store.pack import Pack
from .._store.packing import BLOB
from .._store.store import Store
from .._transactions.view import View
from .._transactions.write import Write
from .erasing import Eraser
from .history import History, doubted, foreign_refs
from .mending import NAME, NOTES, OBJECT, Mender
from .reach import Reach
from .results import LOST_CHECKPOINT, Check, Problem
from .rewrite import Rewrite, upkeep_lock
from .salvage import Salvage, salvage

_TEXT = "text"
_MESSAGES = {
    OBJECT: Message("stored-copy-damaged", "The stored copy is missing or corrupt."),
    NOTES: Message(
        "folder-notes-damaged", "This folder's permission bits and ignore rules are missing or corrupt."
    ),
    NAME: Message("forbidden-path-stored", "This path must not be in a checkpoint."),
    _TEXT: Message("record-text-damaged", "The prompt, or the list of skipped paths, is missing or corrupt."),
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
            history = found.history
            problems = found.problems
            wrong_refs = _check_refs(store, history)
        # A writer that was killed leaves refs behind, but never a log that cannot be read.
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
    return Problem(
        "cache",
        Message(
            "index-rebuilt", "The index of {pack} was missing or corrupt, and has been rebuilt.", pack=name
        ),
    )


def _repair(engine: Engine) -> list[Problem]:
    store = engine.store
    with store.locked():
        store.break_seal()
        store.sweep()
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(store.local, CACHE_FILE))
        write = Write(store, Scanner(store), engine.listener, new_epoch(), root="")
        store.refs.clear_way_to(LOG_REF)
        found = salvage(store, write.batch)
        history = found.history
        # Checking again marks the corrupt copies, so that healing does not take them for stored.
        problems = _mend_records(write, salvage(store, write.batch).history)
        write.batch.discard()
        wanted = [path for problem in problems if problem.kind == OBJECT for path in problem.paths]
        if wanted:
            _heal_from_workspace(write, history, frozenset(filter(None, wanted)))
        lost = [problem for problem in found.problems if problem.kind == LOST_CHECKPOINT]
        lost += _mend_records(write, history)
        _erase_purged(write, found)
        others = {name: oid for name, oid in foreign_refs(store).items() if _is_whole(write, oid)}
        drops_refs = any(not git_view.is_ours(name) and name not in others for name in store.refs.all())
        drops_checkpoints = any(problem.kind == LOST_CHECKPOINT for problem in lost)
        if found.problems or found.has_unlisted or drops_refs or drops_checkpoints:
            set_aside = _all_places(store.objects)
        else:
            set_aside = store.objects.failing_packs(Pack.matches_checksums)
        with closing(Rewrite(store, trusts_old_packs=False)) as rewrite:
            rewrite.finish(write, rewrite.pack(write, history, others), others, set_aside)
        store.seal(write.epoch)
    return lost


def _erase_purged(view: View, found: Salvage) -> None:
    """A checkpoint that no sound log listed may be a copy from before a purge."""
    records = [record for record in found.history.records if record.id in found.recovered]
    Eraser(found.history.purged).erase(view.states, History(records=records))


def _all_places(objects: Objects) -> list[str]:
    """Every pack and folder of loose objects. What no sound log accounts for may be in any of them."""
    folders = {os.path.dirname(objects.loose_path(oid)) for oid in objects.loose_ids()}
    return [*objects.unreadable_packs, *(pack.stem for pack in objects.packs), *folders]


def _heal_from_workspace(write: Write, history: History, paths: frozenset[bytes]) -> None:
    """A snapshot with no cache stores again whatever the workspace has and the store has no sound copy of."""
    write.log.set_paths(NAMED, history.named)
    write.log.set_paths(PURGED, history.purged)
    try:
        with suppress(NotFoundError, RefusedError):
            write.snapshot(has_limits=False)
            write.batch.publish()
            write.snapshot(forced=paths, has_limits=False)
        with_top_tree(write.batch, State())
        write.batch.publish()
    finally:
        write.batch.discard()
    write.store.objects.close()
    write.store.refresh()


def _mend_records(view: View, history: History) -> list[Problem]:
    """Make the history in memory sound, and say what that took."""
    store = view.store
    batch = view.batch
    total = sum(pack.count for pack in store.objects.packs)
    ledger_path = inside(store.root, os.path.realpath(store.settings.ledger))
    mender = Mender(
        batch,
        os.fsencode(store.root),
        ledger_path,
        lambda done: view.listener.progress("Checking", min(done, total), total),
    )
    found: dict[tuple[str, bytes], list[str]] = defaultdict(list)
    kept: list[Record] = []
    dropped: list[str] = []
    follows_gap = False
    for record in history.records:
        if record.tree:
            if follows_gap:
                record.during = doubted(record.during)
            for fault in _mend_record(view, mender, record):
                found[fault].append(record.id)
            follows_gap = not record.tree
            if follows_gap:
                dropped.append(record.id)
        if record.tree or record.kind == TURN:
            kept.append(record)
    history.records = kept
    problems = [_fault_problem(kind, path, ids) for (kind, path), ids in sorted(found.items())]
    if dropped:
        message = Message("top-folder-lost", "The whole checkpoint is lost: its top folder cannot be read.")
        problems.insert(0, Problem(LOST_CHECKPOINT, message, tuple(dropped)))
    return problems


def _fault_problem(kind: str, path: bytes, checkpoints: list[str]) -> Problem:
    paths = () if kind == _TEXT else (path,)
    return Problem(NAME if kind == NAME else OBJECT, _MESSAGES[kind], tuple(checkpoints), paths)


def _mend_record(view: View, mender: Mender, record: Record) -> set[tuple[str, bytes]]:
    batch = view.batch
    before = mender.mend(record.state)
    after = mender.mend(record.outcome)
    faults = {*before.faults, *after.faults}
    if not mender.is_sound(record.prompt):
        faults.add((_TEXT, b""))
        record.prompt = ""
    if not mender.is_sound(record.skipped):
        faults.add((_TEXT, b""))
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
    wanted: list[tuple[str, str, tuple[str, ...]]] = []
    for record in history.records:
        wanted.append((git_view.ref_name(record), record.commit, (record.id,)))
    for key, session in history.sessions.items():
        wanted.append((git_view.branch_name(key), session.tip, ()))
    problems = []
    for name, oid, checkpoints in wanted:
        if oid and found.pop(name, None) != oid:
            message = Message("ref-wrong", "{ref} is missing or wrong.", ref=name)
            problems.append(Problem("ref", message, checkpoints))
    for name in found:
        message = Message("ref-without-checkpoint", "{ref} belongs to no checkpoint.", ref=name)
        problems.append(Problem("ref", message))
    return problems


def _check_commits(view: View, history: History) -> list[Problem]:
    bad = tuple(
        record.id
        for record in history.records
        if record.commit and not view.store.objects.is_sound(record.commit)
    )
    problems = []
    if bad:
        problems.append(Problem("ref", Message("commit-damaged", "The commit is missing or corrupt."), bad))
    broken = [name for name, oid in foreign_refs(view.store).items() if not _is_whole(view, oid)]
    return problems + [
        Problem(
            "ref",
            Message("own-ref-broken", "Your own ref {ref} leads to objects that are missing.", ref=name),
        )
        for name in broken
    ]


def _check_files(objects: Objects, damaged_packs: list[str]) -> list[Problem]:
    """Damage where no checkpoint looks would still fail `git fsck`."""
    bad = [oid for oid in objects.loose_ids() if not objects.is_sound(oid)]
    bad += map(os.path.basename, damaged_packs)
    return [
        Problem(OBJECT, Message("object-file-corrupt", "The file of {name} is corrupt.", name=name))
        for name in bad
    ]


def _check_local_files(store: Store, history: History) -> list[Problem]:
    problems = []
    if history.head.journal:
        problems.append(
            Problem(
                "journal",
                Message("rollback-pending", "A restore was interrupted, and will be rolled back."),
                (history.head.journal,),
            )
        )
    if os.path.exists(os.path.join(store.local, CACHE_FILE)) and not load_cache(store).algorithm:
        problems.append(
            Problem("cache", Message("stat-cache-damaged", "The stat cache is damaged, and will be rebuilt."))
        )
    return problems


def _is_whole(view: View, oid: str) -> bool:
    with suppress(DamagedStoreError):
        return all(view.store.objects.is_sound(item.oid) for item in Reach().of_refs(view.batch, [oid]))
    return False
