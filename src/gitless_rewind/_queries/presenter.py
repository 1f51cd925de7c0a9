"""A record as the library hands it out."""

from __future__ import annotations

from datetime import UTC, datetime

from .._debug import suppress
from .._errors import DamagedStoreError
from .._log.git_view import ref_name
from .._log.log import Log
from .._model.checkpoints import Checkpoint, PathNote
from .._sessions.lineage import Lineage
from .._sessions.records import Record, Session
from .._state.entries import INCOMPLETE
from .._state.listing import unpack_lines
from .._store.trees import EMPTY_TREES


class Presenter:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._lineages: dict[str, Lineage] = {}
        self._skipped: dict[str, tuple[PathNote, ...] | None] = {"": ()}

    def lineage(self, key: str) -> Lineage:
        if key not in self._lineages:
            session = self._log.readable_session(key) or Session(key, key)
            self._lineages[key] = Lineage(self._log, session)
        return self._lineages[key]

    def checkpoint(self, record: Record) -> Checkpoint:
        lineage, skipped = self.lineage(record.session), self._read_skipped(record.skipped)
        return Checkpoint(
            id=record.id,
            session=lineage.session.id,
            branch=lineage.root.id,
            kind=record.kind,
            turn=record.turn or None,
            step=record.step if record.turn else None,
            seq=record.seq,
            message_id=record.message_id or None,
            tool=record.tool or None,
            command=record.command or None,
            host=lineage.session.host or None,
            ref=ref_name(record) if record.commit else None,
            commit=record.commit or None,
            tree=record.tree or None,
            time=datetime.fromtimestamp(record.time, UTC),
            label=record.label or record.tool,
            files=record.files,
            bytes=record.size,
            skipped=skipped or (),
            condition=self._condition(record, skipped),
            action=record.restored.action if record.restored else None,
            target=(record.restored.target or None) if record.restored else None,
        )

    def _condition(self, record: Record, skipped: tuple[PathNote, ...] | None) -> str:
        if record.pruned:
            return "pruned"
        if skipped is None or not record.tree:
            return "damaged"
        if record.tree not in EMPTY_TREES and not self._log.batch.objects.has(record.tree):
            return "damaged"
        if record.stand_in:
            return "missed"
        return "partial" if any(note.reason in INCOMPLETE for note in skipped) else "whole"

    def _read_skipped(self, oid: str) -> tuple[PathNote, ...] | None:
        if oid not in self._skipped:
            self._skipped[oid] = None
            with suppress(DamagedStoreError):
                rows = (line.partition(b" ") for line in unpack_lines(self._log.batch.read(oid)))
                notes = (PathNote(path, reason.decode("latin-1")) for reason, _, path in rows)
                self._skipped[oid] = tuple(sorted(notes, key=lambda note: note.path))
        return self._skipped[oid]
