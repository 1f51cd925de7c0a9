"""What a restore request means: its checkpoint, session and scope."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .._errors import AmbiguousError, InvalidInputError, NotFoundError, RefusedError
from .._log.log import Log
from .._message import Message
from .._model.restores import Restore
from .._queries import addresses
from .._queries.sessions import has_turns, latest_session, named_session, session_of
from .._sessions import stacks
from .._sessions.claims import Claim
from .._sessions.forks import check_fork_point
from .._sessions.lineage import Lineage
from .._sessions.names import session_name
from .._sessions.records import MANUAL, RESCUE, SESSION, WORKSPACE, Record, Session
from .._sessions.revivals import Revival, repetition_of
from .._sessions.turns import last_turn
from .._sessions.visits import home_of
from .._system.processes import is_alive
from .taking_back import already_taken_back, revival_for


@dataclass(frozen=True)
class Intent:
    request: Restore
    claim: Claim
    scope: str
    only_if_needed: bool = False
    """It gives way to the next reading of the request, unless it has something to do."""
    revival: Revival | None = None

    @property
    def target(self) -> Record:
        return self.claim.target

    @property
    def lineage(self) -> Lineage:
        return self.claim.lineage

    @property
    def session(self) -> Session:
        return self.lineage.session


def readings(log: Log, request: Restore) -> Iterator[Intent]:
    """What the request may mean, likeliest first. Raises when there is no further reading."""
    request.check()
    session = named_session(log, request.session) if request.session else None
    if request.action == "undo":
        yield from _undo_readings(log, request, session)
    elif request.action == "redo":
        yield _redo_reading(log, request, session)
    else:
        target, session = addresses.resolve(log, request.checkpoint or "", session, may_guess=False)
        if request.action == "revert":
            target = _reverted(log, target)
            if target.kind == RESCUE and (again := repetition_of(log, target)) and again.tree:
                yield replace(_revert_reading(log, request, again, session), only_if_needed=True)
            yield _revert_reading(log, request, target, session)
        else:
            yield _intent(log, request, target, Lineage(log, session or session_of(log, target)))


def leading_workspace(log: Log, request: Restore) -> tuple[bytes, Restore]:
    """If the request is about a visiting session: that session's own workspace, and the request to put there."""
    if request.action == "undelete":
        return b"", request
    session = named_session(log, request.session) if request.session else None
    if request.checkpoint:
        target, session = addresses.resolve(log, request.checkpoint, session, may_guess=False)
        if request.action == "revert":
            target = _reverted(log, target)
        return home_of(target), replace(
            request, checkpoint=target.id, session=session.id if session else None
        )
    if request.action == "redo" and not session and latest_session(log, _can_redo):
        return b"", request
    session = session or latest_session(log, has_turns, may_guess=request.action == "redo")
    if not session:
        raise _nothing_left(log, None, request)
    turn = last_turn(log, session)
    if not turn or (request.action == "redo" and session.redo):
        return b"", request
    return turn.home, replace(request, session=session.id)


def is_redo_ambiguous(log: Log) -> bool:
    try:
        latest_session(log, _can_redo, may_guess=False)
    except AmbiguousError:
        return True
    return False


def _undo_readings(log: Log, request: Restore, session: Session | None) -> Iterator[Intent]:
    # A session that is back at its start still counts: one more undo must not move on to another's work.
    session = session or latest_session(log, has_turns, may_guess=False)
    if session:
        lineage, running_turn = Lineage(log, session), _turn_of_caller(log, request, session)
        turns = stacks.turns_to_undo(lineage, running_turn)
        # After conflicts were skipped, naming their paths goes on with that turn. So does a lack of other turns.
        unfinished = _last_undone_turn(lineage)
        if unfinished and (request.paths or ((request.force or request.partial) and not session.cursor)):
            yield _intent(log, request, unfinished, lineage, running_turn, only_if_needed=True)
        for turn in turns:
            yield _intent(log, request, addresses.usable(turn), lineage, running_turn, request.skip_empty)
    raise _nothing_left(log, session, request)


def _revert_reading(log: Log, request: Restore, target: Record, session: Session | None) -> Intent:
    revival = revival_for(log, request, target, session)
    if not revival and not request.files:
        raise already_taken_back()
    if not revival:
        # One restore is the same changes, whichever heir of its session takes it back.
        session = session or session_of(log, target, may_guess=target.kind == RESCUE)
        return _intent(log, request, target, Lineage(log, session))
    for member in (revival.original, revival.fork):
        _check_idle(log, request, member)
    return replace(_intent(log, request, target, Lineage(log, revival.revived)), revival=revival)


def _redo_reading(log: Log, request: Restore, session: Session | None) -> Intent:
    if not session:
        session = latest_session(log, _can_redo, may_guess=False)
    elif session.archived:  # its restores went along to the relative that took over from it
        root = Lineage(log, session).root.key
        relative = latest_session(
            log, lambda other: _can_redo(other) and Lineage(log, other).root.key == root
        )
        session = relative or session
    rescue = stacks.last_restore(Lineage(log, session)) if session else None
    if not session or not rescue:
        raise _nothing_left(log, session, request)
    intent = _intent(log, request, addresses.usable(rescue), Lineage(log, session))
    revival = revival_for(log, request, rescue, session)
    if revival and revival.has_gone_on(log, revival.revived):  # then `redo` stays in its own session
        revival = None
    return replace(intent, revival=revival)


def _intent(
    log: Log,
    request: Restore,
    target: Record,
    lineage: Lineage,
    running_turn: str = "",
    only_if_needed: bool = False,
) -> Intent:
    is_whole = request.action == "restore" and target.kind in (MANUAL, RESCUE)
    scope = request.scope or (WORKSPACE if is_whole else SESSION)
    if target.turn and (scope == SESSION or request.fork) and not lineage.reaches(target):
        raise addresses.outside_lineage(log, f"Checkpoint {target.id}", target, lineage)
    if request.fork:
        check_fork_point(target)
    _check_idle(log, request, lineage.session)
    claim = Claim(request.action, target, lineage, running_turn, request.takes("background"))
    return Intent(request, claim, scope, only_if_needed)


def _check_idle(log: Log, request: Restore, session: Session) -> None:
    turn = log.head.open.get(session.key)
    if turn and is_alive(turn.process) and request.caller != session.id:
        template = "Session {name} is in the middle of a turn."
        message = Message("turn-running", template, session=session.id, name=str(session_name(session)))
        raise RefusedError(message, "Wait for the turn to end, or stop it, then try again.")


def _turn_of_caller(log: Log, request: Restore, session: Session) -> str:
    turn = log.head.open.get(session.key)
    if not turn or turn.has_ended or request.caller != session.id:
        return ""
    return turn.start if turn.tools or not turn.reports_tools else ""


def _last_undone_turn(lineage: Lineage) -> Record | None:
    rescue = stacks.last_restore(lineage)
    if not rescue or not rescue.restored or rescue.restored.action != "undo":
        return None
    turn = lineage.find(rescue.restored.target)
    return turn if turn and turn.tree and lineage.reaches(turn) else None


def _can_redo(session: Session) -> bool:
    return bool(session.redo) and not session.archived


def _nothing_left(log: Log, session: Session | None, request: Restore) -> NotFoundError:
    session_id, name = (session.id, str(session_name(session))) if session else (None, None)
    whose = "Session {name}" if session else "This workspace"
    if request.action == "redo":
        template = whose + " has no restore to redo (a new turn clears them)."
        message = Message("nothing-to-redo", template, session=session_id, name=name)
    elif request.skip_empty:
        message = Message(
            "nothing-to-undo", whose + " has no turn left that changed a file.", session=session_id, name=name
        )
    else:
        message = Message(
            "nothing-to-undo", whose + " has no turn left to undo.", session=session_id, name=name
        )
    if not log.head.count:
        hint = "Nothing is recorded here. Run it in the folder where the agent was started, or see `rewind doctor`."
        return NotFoundError(message, hint)
    return NotFoundError(message, "Choose a checkpoint from `rewind list`, and use `rewind restore`.")


def _reverted(log: Log, record: Record) -> Record:
    if record.kind == MANUAL:
        message = Message(
            "not-a-turn", "{checkpoint} is a manual checkpoint, not a turn.", checkpoint=record.id
        )
        raise InvalidInputError(message, f"Use `rewind restore {record.id}`.")
    return addresses.usable(log.find(record.start) or record)
