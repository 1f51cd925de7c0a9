"""Finding the checkpoints that name missing or corrupt objects, and marking what they have lost."""

from __future__ import annotations

import os
from collections import defaultdict

from ..._locate import inside
from ..._message import Message
from ..._sessions.records import TURN, Record
from ..._state.entries import LOST
from ..._state.listing import pack_lines, unpack_lines, with_top_tree
from ..._store.packing import BLOB
from ..._transactions.view import View
from ..history import History, doubted
from ..results import LOST_CHECKPOINT, Problem
from .damaged_states import NAME, NOTES, OBJECT, Mender

_TEXT = "text"
_MESSAGES = {
    OBJECT: Message("stored-copy-damaged", "The stored copy is missing or corrupt."),
    NOTES: Message(
        "folder-notes-damaged", "This folder's permission bits and ignore rules are missing or corrupt."
    ),
    NAME: Message("forbidden-path-stored", "This path must not be in a checkpoint."),
    _TEXT: Message("record-text-damaged", "The prompt, or the list of skipped paths, is missing or corrupt."),
}


def mend_records(view: View, history: History) -> list[Problem]:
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
