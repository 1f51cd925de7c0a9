"""Going back to the conversation that a rewind left, when that rewind is taken back."""

from __future__ import annotations

from dataclasses import dataclass

from .._debug import suppress
from .._errors import DamagedStoreError
from .checkpoints import touch
from .records import RESCUE, Record, Session
from .session_log import SessionLog
from .turns import last_turn


@dataclass(frozen=True)
class Revival:
    original: Session
    fork: Session
    rescue: Record | None
    """Of the restore that made the fork. A fork of the chat alone has none."""
    to_fork: bool = False
    """What is taken back had itself taken the rewind back."""

    @property
    def revived(self) -> Session:
        return self.fork if self.to_fork else self.original

    def abandoned(self, log: SessionLog) -> Session | None:
        """The session to archive. One that has gone on since the fork stays, with its later work."""
        session = self.original if self.to_fork else self.fork
        return None if session.archived or self.has_gone_on(log, session) else session

    def carry_out(self, log: SessionLog, now: float, *, with_files: bool) -> None:
        if abandoned := self.abandoned(log):
            abandoned.archived = True
        self.revived.archived = False
        if with_files:
            self._move_cursors(log)
        log.put_session(self.original)
        log.put_session(self.fork)
        touch(log, self.revived, now)

    def _move_cursors(self, log: SessionLog) -> None:
        """So that the next `undo` takes the newest turn that is on disk."""
        point = log.find(self.fork.fork_point)
        if not self.rescue or not point:
            return
        if not self.has_gone_on(log, self.original):
            self.original.cursor = point.cursor if self.to_fork else self.rescue.cursor
        if not self.has_gone_on(log, self.fork):
            self.fork.cursor = point.cursor if self.to_fork else point.id

    def has_gone_on(self, log: SessionLog, session: Session) -> bool:
        turn = last_turn(log, session)
        return turn is not None and turn.n >= self.fork.born


def revival_by_reversing(log: SessionLog, rescue: Record) -> Revival | None:
    """None if the restore neither forked nor took a fork back, or has been taken back already."""
    first, to_fork = rescue, False
    while earlier := _reversed_by(log, first):
        first, to_fork = earlier, not to_fork
    original = log.readable_session(first.session)
    fork = _fork_made_by(log, first)
    if not original or not fork:
        return None
    revival = Revival(original, fork, first, to_fork)
    return revival if revival.revived.archived or not _reversal_of(log, rescue) else None


def repetition_of(log: SessionLog, rescue: Record) -> Record | None:
    """If the restore was taken back and that was taken back in turn, the restore that now stands in its place."""
    found = None
    while (back := _reversal_of(log, found or rescue)) and (again := _reversal_of(log, back)):
        found = again
    return found


def rescue_that_made(log: SessionLog, fork: Session) -> Record | None:
    rescue = next(log.records(fork.born - 1), None) if fork.parent and fork.born else None
    return rescue if rescue and _is_made_by(fork, rescue) else None


def _fork_made_by(log: SessionLog, rescue: Record) -> Session | None:
    keys = list(log.head.active)
    with suppress(DamagedStoreError):  # which must not keep the files from coming back
        keys = list(log.session_keys())
    sessions = filter(None, map(log.readable_session, keys))
    forks = [session for session in sessions if _is_made_by(session, rescue)]
    return max(forks, key=lambda session: session.time, default=None)


def _is_made_by(fork: Session, rescue: Record) -> bool:
    """A fork is born right after its rescue, at the checkpoint that was restored."""
    if not rescue.restored or fork.without_files:
        return False
    return (fork.born, fork.parent, fork.fork_point) == (rescue.n + 1, rescue.session, rescue.restored.target)


def _reversed_by(log: SessionLog, rescue: Record) -> Record | None:
    """The rescue of the earlier restore that this one took back."""
    if not rescue.restored or not _takes_back(rescue):
        return None
    target = log.find(rescue.restored.target)
    return target if target and target.kind == RESCUE and target.n < rescue.n else None


def _reversal_of(log: SessionLog, rescue: Record) -> Record | None:
    """The rescue of the newest restore that took back all of this one."""
    found = None
    for record in log.records(rescue.n + 1):
        if _takes_back(record) and record.restored and record.restored.target == rescue.id:
            found = found if record.restored.some_paths else record
    return found


def _takes_back(record: Record) -> bool:
    return record.restored is not None and record.restored.action in ("redo", "revert")
