"""Recording one event: a snapshot if the rules need one, then the rules, then one commit."""

from __future__ import annotations

import os
import time
from typing import TypeVar

from msgspec.structs import replace

from .._capture.scanner import Snapshot
from .._errors import RefusedError, RewindError
from .._locate import inside
from .._log.log import NAMED
from .._message import Message
from .._model.sessions import SessionInfo
from .._reserve.danger import Danger
from .._sessions import checkpoints, tools, turns, visits
from .._sessions.events import Begin, End, Event, Step, Visit
from .._sessions.records import MANUAL, Record, Session, session_key
from .._state.entries import explain
from .._text import counted
from .._transactions.write import Write
from .evidence import DiskEvidence
from .reserving import NO_DEADLINE, Reserving

TOO_LATE = "too-late"
_REMEMBERED_TOKENS = 32
_REMEMBERED_FOLDERS = 32

AnyEvent = TypeVar("AnyEvent", bound=Event)


class Recorder:
    def __init__(self, write: Write, token: str = "", clock_offset: float = float("-inf")) -> None:
        """`token` names this run of the command. `clock_offset` is from `wall_clock_offset`, when the call began."""
        self._write = write
        self.log = write.log
        self._token = token
        self._clock_offset = clock_offset
        self._reserving = Reserving(write)
        self._copying_deadline = NO_DEADLINE
        self._holding_deadline = NO_DEADLINE

    def already_recorded(self) -> Record | None:
        """The checkpoint that another process took for the same run."""
        return self.log.find(self.log.head.tokens.get(self._token, ""))

    def snap(self, session: Session, label: str, strict: bool) -> Record:
        snapshot = self._write.snapshot()
        if strict and snapshot.skipped:
            raise _would_skip(snapshot)
        self._reserving.look(snapshot)
        seen = self._write.observe(snapshot)
        record = checkpoints.draft(self.log, session, MANUAL, seen, label)
        checkpoints.add(self.log, record, session, seen.time)
        return self._commit(record, snapshot)

    def begin(self, event: Begin, danger: Danger | None = None) -> Record:
        session = turns.session_of_event(self.log, event)
        self._note_start_folder(event.info)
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
        return record if is_repeat else self._commit(record, snapshot, danger, record.id)

    def step(self, event: Step, danger: Danger | None = None) -> Record:
        session = turns.session_of_event(self.log, event)
        named = self.log.paths(NAMED)
        if not named.issuperset(event.tool.paths):
            self.log.set_paths(NAMED, named.union(event.tool.paths))
        snapshot = self._snapshot_in_time(event)
        seen, evidence = (
            self._write.observe(snapshot),
            DiskEvidence(self._write, self._reserving.lately_changed),
        )
        record = turns.step(self.log, session, self._judged(event), seen, evidence)
        if not danger or event.after:
            return self._commit(record, snapshot)
        running = tools.same_call(self.log.head.open[session.key].tools, event.tool)
        return self._commit(record, snapshot, danger, running.start if running else record.id)

    def end(self, event: End) -> Record:
        session = turns.session_of_event(self.log, event)
        if ended := turns.end_without_snapshot(self.log, session, event):
            return ended
        try:
            snapshot = self._snapshot_in_time(event)
        except RewindError:
            self._release_turn(session)
            raise
        seen, evidence = (
            self._write.observe(snapshot),
            DiskEvidence(self._write, self._reserving.lately_changed),
        )
        return self._commit(turns.end(self.log, session, self._judged(event), seen, evidence), snapshot)

    def visit(self, event: Event, place: bytes) -> Visit:
        """Note that the event's turn goes on in another workspace. If it has not begun here, it does so now."""
        session = turns.session_of_event(self.log, event)
        turn = turns.known_turn(self.log, session, event.message_id, None) or turns.last_turn(
            self.log, session
        )
        unrecorded, snapshot = turns.unrecorded_begin(self.log, session, event), None
        if unrecorded or not turn:
            snapshot = self._write.snapshot()
            self._look_for_reserve(event, snapshot)
            turn = turns.open_turn(
                self.log, session, unrecorded or turns.bare_begin(event), self._write.observe(snapshot)
            )
        visits.note_visit(self.log, session, turn, place)
        if self.log.has_edits():
            self._reserving.record(self._write.new_records(), self._copying_deadline)
            self._write.commit(snapshot)
        return visits.visit_of(self.log, session, turn, os.fsencode(self._write.store.root))

    def arrive(self, event: Event) -> Record:
        """Begin a visiting turn here, ahead of its first tool."""
        session = turns.session_of_event(self.log, event)
        if unrecorded := turns.unrecorded_begin(self.log, session, event):
            snapshot = self._snapshot_in_time(event)
            return self._commit(
                turns.open_turn(self.log, session, unrecorded, self._write.observe(snapshot)), snapshot
            )
        known = turns.last_turn(self.log, session)
        assert known is not None
        return known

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
        # A tool may have deleted the whole folder. That is a change like any other.
        is_in_turn = not isinstance(event, Begin) and session_key(event.session) in self.log.head.open
        snapshot = self._write.snapshot(may_be_gone=is_in_turn)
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
        self._look_for_reserve(event, snapshot)
        return snapshot

    def _look_for_reserve(self, event: Event, snapshot: Snapshot) -> None:
        """Copying gets half of the time that is left. The rest is for holding, and for the commit."""
        self._reserving.look(snapshot)
        seconds = self._write.store.settings.hook_timeout
        if event.deadline is not None:
            seconds = event.deadline - self._now()
        elif event.sent is not None:
            seconds -= self._now() - event.sent
        self._copying_deadline = time.monotonic() + seconds / 2
        self._holding_deadline = time.monotonic() + seconds * 3 / 4

    def _note_start_folder(self, info: SessionInfo | None) -> None:
        if info and info.folder and (folder := inside(self._write.store.root, info.folder)):
            others = [other for other in self.log.head.start_folders if other != folder]
            self.log.head.start_folders = [*others, folder][-_REMEMBERED_FOLDERS:]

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

    def _commit(
        self, record: Record, snapshot: Snapshot, danger: Danger | None = None, work: str = ""
    ) -> Record:
        """`work` is the checkpoint at which the dangerous tool or command began."""
        self._reserving.record(self._write.new_records(), self._copying_deadline)
        if danger:
            self._reserving.hold(danger, record, work, self._holding_deadline)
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
