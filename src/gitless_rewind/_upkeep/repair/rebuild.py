"""The repair itself: writing a sound store from what can be read of a damaged one."""

from __future__ import annotations

import os
from contextlib import closing

from ..._capture.cache_file import CACHE_FILE
from ..._capture.scanner import Scanner
from ..._debug import suppress
from ..._engine import Engine, new_epoch
from ..._errors import DamagedStoreError, NotFoundError, RefusedError
from ..._log import git_view
from ..._log.log import LOG_REF, NAMED, PURGED
from ..._state.entries import State
from ..._state.listing import with_top_tree
from ..._store.objects import Objects
from ..._store.pack import Pack
from ..._transactions.view import View
from ..._transactions.write import Write
from ..erasing import Eraser
from ..history import History, foreign_refs
from ..reach import Reach
from ..results import LOST_CHECKPOINT, Problem
from .damaged_log import Salvage, salvage
from .damaged_records import mend_records
from .damaged_states import OBJECT
from .rewrite import Rewrite


def rebuild_store(engine: Engine) -> list[Problem]:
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
        problems = mend_records(write, salvage(store, write.batch).history)
        write.batch.discard()
        wanted = [path for problem in problems if problem.kind == OBJECT for path in problem.paths]
        if wanted:
            _heal_from_workspace(write, history, frozenset(filter(None, wanted)))
        lost = [problem for problem in found.problems if problem.kind == LOST_CHECKPOINT]
        lost += mend_records(write, history)
        _erase_purged(write, found)
        others = {name: oid for name, oid in foreign_refs(store).items() if is_whole_ref(write, oid)}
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


def is_whole_ref(view: View, oid: str) -> bool:
    with suppress(DamagedStoreError):
        return all(view.store.objects.is_sound(item.oid) for item in Reach().of_refs(view.batch, [oid]))
    return False
