"""What a restore request means: its checkpoint, session and scope."""

from __future__ import annotations

from dataclasses import dataclass

from .._errors import AmbiguousError, InvalidInputError, NotFoundError, RefusedError
from .._queries import addresses
from .._queries.forks import check_fork_point
from .._sessions.lineage import Lineage
from .._log.log import Log
from .._sessions.records import MANUAL, RESCUE, Record, Session
from .._model import Restore
from .._system.processes import is_alive
from .._text import one_line

SESSION, WORKSPACE = "session", "workspace"


@dataclass(frozen=True)
class Intent:
    request: Restore
    target: Record
    lineage: Lineage
    scope: str

    @property
    def session(self) -> Session:
        return self.lineage.session

    @property
    def is_one_restore(self) -> bool:
        """Whether it reverses the restore that followed the target, and nothing else."""
        return self.request.action in ("redo", "revert") and self.target.kind == RESCUE


def understand(log: Log, request: Restore) -> Intent:
    request.check()
    session = addresses.named_session(log, request.session) if request.session else None
    if request.action in ("undo", "redo"):
        target, session = _from_stack(log, request.action, session)
    else:
        target, session = addresses.resolve(log, request.checkpoint or "", session, may_guess=False)
    if request.action == "revert":
        target = _reverted(log, target)
    is_whole = request.action == "restore" and target.kind in (MANUAL, RESCUE)
    scope = request.scope or (WORKSPACE if is_whole else SESSION)
    lineage = Lineage(log, session or addresses.session_of(log, target))
    if target.turn and (scope == SESSION or request.fork) and not lineage.reaches(target):
        raise addresses.outside_lineage(log, f"Checkpoint {target.id}", target, lineage)
    if request.fork:
        check_fork_point(target)
    turn = log.head.open.get(lineage.session.key)
    if turn and is_alive(turn.process):
        raise RefusedError(
            f"Session {one_line(lineage.session.id)} is in the middle of a turn.",
            "Wait for the turn to end, or stop it, then try again.",
        )
    return Intent(request, target, lineage, scope)


def is_redo_ambiguous(log: Log) -> bool:
    try:
        addresses.latest_session(log, lambda session: bool(session.redo), may_guess=False)
    except AmbiguousError:
        return True
    return False


def _from_stack(log: Log, action: str, session: Session | None) -> tuple[Record, Session]:
    def top(session: Session) -> str:
        return session.cursor if action == "undo" else "".join(session.redo[-1:])

    # For undo, a session that is back at its start still counts: one more must not move on to another's work.
    fits = addresses.has_turns if action == "undo" else lambda session: bool(session.redo)
    session = session or addresses.latest_session(log, fits, may_guess=False)
    record = Lineage(log, session).find(top(session)) if session else None
    if not session or not record:
        whose = f"Session {one_line(session.id)}" if session else "This workspace"
        what = "no turn left to undo" if action == "undo" else "no restore to redo (a new turn clears them)"
        hint = "Choose a checkpoint from `rewind list`, and use `rewind restore`."
        if not log.head.count:
            hint = "Nothing is recorded here. Run it in the folder where the agent was started, or see `rewind doctor`."
        raise NotFoundError(f"{whose} has {what}.", hint)
    return addresses.usable(record), session


def _reverted(log: Log, record: Record) -> Record:
    if record.kind == MANUAL:
        raise InvalidInputError(
            f"{record.id} is a manual checkpoint, not a turn.", f"Use `rewind restore {record.id}`."
        )
    return addresses.usable(log.find(record.start) or record)
