"""What a turn or a session did to each file."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from .._errors import InvalidInputError, NotFoundError
from .._log.log import Log
from .._message import Message
from .._queries import addresses
from .._queries.changes import path_histories
from .._queries.sessions import has_turns, latest_session, named_session, session_of
from .._queries.turn_time import intervals_of_turn, last_record
from .._restore.reverse_one import UNCERTAIN, Clash, is_present, reverse, runs_of
from .._sessions.claims import Claim
from .._sessions.lineage import Lineage
from .._sessions.names import session_name
from .._sessions.ownership import Interval, intervals_among, starting_point
from .._sessions.path_history import PathChange, changes_to_reverse
from .._sessions.records import TURN, Record, Session
from .._sessions.turns import last_turn
from .._state.entries import Entry, has_content, is_unknown
from .._state.view import Difference
from .._store.batch import Batch
from .._transactions.view import View


@dataclass
class OwnWork:
    session: Session
    turns: list[Record]
    """The checkpoints that began them, oldest first."""
    claim: Claim
    intervals: list[Interval]
    """All since the first of the turns began, also those in which no covered file changed."""
    last: Record | None
    """Where the work ends. None for the workspace as it is now."""
    files: list[Difference] = field(default_factory=list)
    """`after` has the session's lines, and `before` is the same without them. Other people's are in both."""
    tangled: dict[bytes, str] = field(default_factory=dict)
    """The files in which the session's lines cannot be told apart, each with a conflict's reason."""
    uncovered: dict[bytes, str] = field(default_factory=dict)
    """The files that the store holds on one side only, each with why."""
    histories: dict[bytes, list[PathChange]] = field(default_factory=dict)
    """Everyone's changes of each path that the session touched, oldest first."""
    changes: dict[bytes, list[PathChange]] = field(default_factory=dict)
    """Of those, the session's that stand."""
    versions: dict[bytes, Entry | None] = field(default_factory=dict)
    """The version that they could be taken out of."""


def own_work(
    view: View, checkpoint: str | None, session: str | None, *, whole: bool, paths: tuple[bytes, ...] = ()
) -> OwnWork:
    """A turn's, by default the one that `undo` would take. With `whole`, all that stands from that turn on,
    by default from the first.
    """
    log = view.log
    named = named_session(log, session) if session else None
    if checkpoint:
        record, named = addresses.resolve(log, checkpoint, named)
        lineage = Lineage(log, named or session_of(log, record))
        turn = _turn_of(log, record)
    else:
        lineage = Lineage(log, named or _latest(log))
        turn = _default_turn(log, lineage, whole=whole)
    return session_work(view, lineage, turn, paths) if whole else turn_work(view, lineage, turn, paths)


def turn_work(view: View, lineage: Lineage, turn: Record, paths: tuple[bytes, ...] = ()) -> OwnWork:
    """As it was when the turn ended, whatever has happened since."""
    last = last_record(view.log, turn)
    claim, during = Claim("revert", turn, lineage), intervals_of_turn(view, turn, last)
    return _with_files(view, OwnWork(lineage.session, [turn], claim, during, last), paths)


def turn_work_so_far(view: View, lineage: Lineage, turn: Record, paths: tuple[bytes, ...] = ()) -> OwnWork:
    """For watching: a turn that is known to be running has what it would have if it reported now."""
    if turn.id not in view.running_turns():
        return turn_work(view, lineage, turn, paths)
    during = intervals_of_turn(view, turn, None)
    for interval in during:
        interval.reports.last_events[turn.id] = view.log.head.count
    return _with_files(
        view, OwnWork(lineage.session, [turn], Claim("revert", turn, lineage), during, None), paths
    )


def session_work(view: View, lineage: Lineage, first: Record, paths: tuple[bytes, ...] = ()) -> OwnWork:
    """What restoring to `first` would reverse."""
    log = view.log
    records = list(log.records(starting_point(log, first).n))
    now = view.look(may_be_gone=True).state
    intervals = intervals_among(log.head, records, view.running_turns(), now, every=True)
    turns = [turn for turn in lineage.turns() if turn.n >= first.n]
    since = [one for one in intervals if one.comes_after(first)]
    work = OwnWork(lineage.session, turns, Claim("restore", first, lineage), since, None)
    return _with_files(view, work, paths)


def narrowed(batch: Batch, work: OwnWork, histories: dict[bytes, list[PathChange]]) -> OwnWork:
    """The same work, as far as it is in these parts of its histories."""
    part = OwnWork(work.session, work.turns, work.claim, work.intervals, work.last)
    for path, history in histories.items():
        _add_history(batch, part, path, history)
    return part


def _with_files(view: View, work: OwnWork, paths: tuple[bytes, ...]) -> OwnWork:
    for path, history in sorted(path_histories(view, work.intervals, paths).items()):
        _add_history(view.batch, work, path, history)
    return work


def _add_history(batch: Batch, work: OwnWork, path: bytes, history: list[PathChange]) -> None:
    is_touched = any(change.is_claimed_by(work.claim) for change in history)
    if not is_touched or any(change.owner.is_temporary for change in history):
        return
    work.histories[path] = history
    if own := changes_to_reverse(history, work.claim, partial(is_present, batch)):
        is_one_turn = work.claim.action == "revert"
        work.changes[path] = own
        _add_file(
            batch, work, path, own, [own[-1].after] if is_one_turn else [history[-1].after, own[-1].after]
        )


def _add_file(
    batch: Batch, work: OwnWork, path: bytes, own: list[PathChange], versions: list[Entry | None]
) -> None:
    """Uses the first of the `versions` that the session's lines can be taken out of."""
    sides = [entry for change in own for entry in (change.before, change.after)]
    if unknown := next(filter(is_unknown, sides), None):
        if any(map(has_content, sides)):
            work.uncovered[path] = unknown.reason
        return
    reason = UNCERTAIN
    for after in versions:
        before = after
        try:
            for run in reversed(runs_of(own)):
                before = reverse(batch, run, before)
        except Clash as clash:
            reason = clash.reason
            continue
        work.versions[path] = after
        if before != after:
            work.files.append(Difference(path, before, after))
        return
    if any(map(has_content, sides)):
        work.tangled[path] = reason


def _latest(log: Log) -> Session:
    if session := latest_session(log, has_turns):
        return session
    message = Message("no-turns", "No turn is recorded here.")
    raise NotFoundError(message, "Connect an agent with `rewind install`, or use `rewind run`.")


def _default_turn(log: Log, lineage: Lineage, *, whole: bool) -> Record:
    session = lineage.session
    if whole:
        turn = next((turn for turn in lineage.turns() if turn.tree), None)
    else:
        turn = lineage.find(session.cursor) or last_turn(log, session)
    if not turn:
        message = Message(
            "session-has-no-turn",
            "Session {name} has no turn.",
            session=session.id,
            name=str(session_name(session)),
        )
        raise NotFoundError(message, "See `rewind list --project`.")
    return addresses.usable(turn)


def _turn_of(log: Log, record: Record) -> Record:
    turn = log.find(record.start) or record
    if turn.kind != TURN:
        message = Message("not-in-a-turn", "{checkpoint} is no part of a turn.", checkpoint=record.id)
        raise InvalidInputError(message, f"To see what has changed since, use `rewind diff {record.id}`.")
    return addresses.usable(turn)
