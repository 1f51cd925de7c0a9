"""Checking a history that comes from outside, before any of it is taken in."""

from __future__ import annotations

import re

from ..._errors import DamagedStoreError
from ..._message import Message
from ..._paths import is_forbidden
from ..._sessions.records import END, MANUAL, RESCUE, STEP, TURN
from ..._store import trees
from ..._store.batch import Batch
from ..history import History

# These become parts of ref names, and so of paths.
_KEY = re.compile(r"[a-z0-9-]{1,24}-[0-9a-f]{12}")
_ID = re.compile(r"[k-z]{10}")
_LATEST_SECONDS = 2**35


def validate_records(history: History, id_length: int) -> None:
    oid = re.compile(rf"([0-9a-f]{{{id_length}}})?")
    for record in history.records:
        is_sound = (
            _ID.fullmatch(record.id)
            and _KEY.fullmatch(record.session)
            and record.kind in (TURN, STEP, END, MANUAL, RESCUE)
            and 0 <= record.time < _LATEST_SECONDS
            and all(0 <= number < 2**53 for number in (record.turn, record.step))
            and all(map(oid.fullmatch, (*record.state, *record.outcome, record.prompt, record.skipped)))
        )
        if not is_sound:
            raise DamagedStoreError(Message("malformed-checkpoint", "One of its checkpoints is malformed."))
    if not all(_KEY.fullmatch(key) and session.key == key for key, session in history.sessions.items()):
        raise DamagedStoreError(Message("malformed-session", "One of its sessions is malformed."))


def validate_tree(batch: Batch, oid: str) -> None:
    rows = trees.read_tree(batch, oid)
    for name, (mode, _) in rows.items():
        is_plain = name not in (b"", b".", b"..") and b"/" not in name
        if not is_plain or is_forbidden(name, is_link=mode == trees.LINK, is_folder=mode == trees.FOLDER):
            raise DamagedStoreError(
                Message(
                    "forbidden-name-in-tree",
                    "One of its trees holds the name '{name}', which no checkpoint may.",
                    name=name,
                )
            )
        if mode not in (trees.FOLDER, trees.FILE, trees.EXECUTABLE, trees.LINK):
            raise DamagedStoreError(
                Message(
                    "bad-mode-in-tree",
                    "One of its trees gives {name} the mode {mode:o}.",
                    name=name,
                    mode=mode,
                )
            )
    in_order = trees.tree_bytes((name, mode, bytes.fromhex(child)) for name, (mode, child) in rows.items())
    if in_order != batch.read(oid):
        raise DamagedStoreError(
            Message("disordered-tree", "One of its trees has a name twice, or its names out of order.")
        )
