"""Recording one event: a snapshot if the rules need one, then the rules, then one commit."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TypeVar

from .._capture.scanner import Snapshot
from .._errors import RefusedError, RewindError
from .._log.log import NAMED
from .._message import Message
from .._model import SessionInfo
from .._sessions import checkpoints, tools, turns
from .._sessions.events import Begin, End, Event, Step
from .._sessions.records import MANUAL, Record, Session, session_key
from .._state.entries import explain
from .._text import counted
from .._transactions.write import Write
from .evidence import DiskEvidence

TOO_LATE = "too-late"
_REMEMBERED_TOKENS = 32

AnyEvent = TypeVar("AnyEvent", bound=Event)


class Recorder:
    def __init__(self, write: Write, token: str = "", clock_offset: float = float("-inf")) -> None:
        """`token` names this run of the command. `clock_offset` is from `wall_clock_offset`, when the call began."""
        self._write = write
        self.log = write.log
        self._token = token
        self._clock_offset = clock_offset

    def already_recorded(self) -> Record | None:
        """The checkpoint that another process took for the same run."""
        return self.log.find(self.log.head.tokens.get(self._token, ""))

    def snap(self, session: Session, label: str, strict: bool) -> Record:
        snapshot = self._write.snapshot()
        if strict and snapshot.skipped:
            raise _would_skip(snapshot)
        seen = self._write.observe(snapshot)
        record = checkpoints.draft(self.log, session, MANUAL, seen, label)
        checkpoints.add(self.log, record, session, seen.time)
        return self._commit(record, snapshot)

    def begin(self, event: Begin) -> Record:
        session = turns.described_session(self.log, event.session, event.info)
        if known := turns.begin_without_snapshot(self.log, session, event, time.time()):
            self._commit_edits()
            return known
        try:
            snapshot = self._snapshot_in_time(event)
        except RefusedError as error:
            if error.code == TOO_LATE:
                turns.postpone_begin(self.log, session, event, time.time())
                self._commit_edits()
            raise
        record = turns.begin(self.log, session, event, self._write.observe(snapshot))
        is_repeat = bool(record.commit)
        return record if is_repeat else self._commit(record, snapshot)

    def step(self, event: Step) -> Record:
        session = turns.described_session(self.log, event.session, event.info)
        named = self.log.paths(NAMED)
        if not named.issuperset(event.tool.paths):
            self.log.set_paths(NAMED, named.union(event.tool.paths))
        snapshot = self._snapshot_in_time(event)
        seen, evidence = self._write.observe(snapshot), DiskEvidence(self._write)
        return self._commit(turns.step(self.log, session, self._judged(event), seen, evidence), snapshot)

    def end(self, event: End) -> Record:
        session = turns.described_session(self.log, event.session, event.info)
        if ended := turns.end_without_snapshot(self.log, session, event):
            return ended
        try:
            snapshot = self._snapshot_in_time(event)
        except RewindError:
            self._release_turn(session)
            raise
        seen, evidence = self._write.observe(snapshot), DiskEvidence(self._write)
        return self._commit(turns.end(self.log, session, self._judged(event), seen, evidence), snapshot)

    def await_approval(self, session_id: str, tool: str) -> None:
        turn = self.log.head.open.get(session_key(session_id))
        if turn and tools.await_approval(turn, tool):
            self._write.commit()

    def describe(self, session_id: str, info: SessionInfo | None) -> None:
        known = checkpoints.session_named(self.log, session_id)
        before = (known.host, known.title) if known.time else None
        session = turns.described_session(self.log, session_id, info)
        if (session.host, session.title) != before:
            self._write.check_workspace()
            checkpoints.touch(self.log, session, time.time())
            self._write.commit()

    def _snapshot_in_time(self, event: Event) -> Snapshot:
        snapshot = self._write.snapshot()
        if event.deadline is not None and self._now() > event.deadline:
            self._write.batch.publish()  # so that the next snapshot need not read it all again
            self._write.scanner.keep(snapshot)
            raise RefusedError(
                Message(
                    "too-late",
                    "The snapshot took longer than hook_timeout, so the agent went on without a checkpoint.",
                ),
                "The next one will be quicker. If this repeats, raise REWIND_HOOK_TIMEOUT.",
            )
        return snapshot

    def _judged(self, event: AnyEvent) -> AnyEvent:
        """An event is late if the host has stopped waiting for it."""
        if event.sent is not None and self._now() > event.sent + self._write.store.settings.hook_timeout:
            return replace(event, is_late=True)
        return event

    def _now(self) -> float:
        """The time of day, as it would be had no one set the clock back since the call began."""
        return max(time.time(), time.monotonic() + self._clock_offset)

    def _release_turn(self, session: Session) -> None:
        """Or a turn whose end broke a limit could not be undone while its host lives."""
        turn = self.log.head.open.get(session.key)
        if turn and turn.process:
            turn.process = ""
            self._write.batch.discard()
            self._write.commit()

    def _commit(self, record: Record, snapshot: Snapshot) -> Record:
        if self._token:
            tokens = self.log.head.tokens | {self._token: record.id}
            self.log.head.tokens = dict(list(tokens.items())[-_REMEMBERED_TOKENS:])
        self._write.commit(snapshot)
        return record

    def _commit_edits(self) -> None:
        if self.log.has_edits():
            self._write.commit()


def wall_clock_offset() -> float:
    return time.time() - time.monotonic()


def _would_skip(snapshot: Snapshot) -> RefusedError:
    path, reason = snapshot.skipped[0]
    message = Message(
        "would-skip",
        "{paths} would be skipped, so no checkpoint was stored. The first is {path} ({explanation}).",
        paths=counted(len(snapshot.skipped), "path"),
        count=len(snapshot.skipped),
        path=path,
        reason=reason,
        explanation=explain(reason),
    )
    return RefusedError(
        message, "See them all with `rewind status`. List them in .rewindignore, or leave out --strict."
    )
