"""fsck: checking a store, and repairing it."""

from __future__ import annotations

import os

from ..._capture.cache import load_cache
from ..._capture.cache_file import CACHE_FILE
from ..._debug import suppress
from ..._engine import Engine
from ..._errors import NotFoundError
from ..._log import git_view
from ..._log.log import LOG_REF
from ..._message import Message
from ..._store.objects import Objects
from ..._store.pack import Pack
from ..._store.store import Store
from ..._transactions.view import View
from ..history import History, foreign_refs
from ..housekeeping import upkeep_lock
from ..reserve.checking import check_reserve
from ..results import Check, Problem
from .damaged_log import salvage
from .damaged_records import mend_records
from .damaged_states import OBJECT
from .rebuild import is_whole_ref, rebuild_store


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
        problems += mend_records(view, history)
        lost = rebuild_store(engine) if repair and (problems or harmless) else None
        in_reserve, lost_in_reserve = check_reserve(engine, repair=repair)
        problems += in_reserve
        if repair and in_reserve:
            lost = [*(lost or ()), *lost_in_reserve]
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
    broken = [name for name, oid in foreign_refs(view.store).items() if not is_whole_ref(view, oid)]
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
