"""Finding the checkpoint and the session that a user means."""

from __future__ import annotations

import re
import time
from collections.abc import Callable

from .._errors import AmbiguousError, InvalidInputError, NotFoundError
from .._log.log import Log
from .._sessions.records import ID_LETTERS, MANUAL, RESCUE, TURN, Record, Session, session_key
from .._text import one_line, well_formed
from .._transaction import ACTIVE_SECONDS
from .._sessions.lineage import Lineage, readable_session

_SEE_LIST = "See `rewind list --project`."
_SHORTEST_PREFIX = 4
_LEAST_LEFT_OUT = 16


def named_session(log: Log, session_id: str) -> Session:
    """By its id, the start of a long one, or the short form that listings show, which ends with an ellipsis."""
    session_id = well_formed(session_id)
    if session := log.session(session_key(session_id)):
        return session
    prefix = session_id.removesuffix("…")
    close = [other for other in _sessions(log) if other.id.startswith(prefix)]
    if prefix == session_id:  # `job-1` must never stand for `job-12`
        close = [
            other for other in close if _SHORTEST_PREFIX <= len(prefix) <= len(other.id) - _LEAST_LEFT_OUT
        ]
    if close:
        return _only(close, f"Several sessions begin with {one_line(prefix)}")
    raise NotFoundError(f"This workspace has no session {one_line(session_id)}.", _SEE_LIST)


def latest_session(
    log: Log, fits: Callable[[Session], bool] = lambda _: True, *, may_guess: bool = True
) -> Session | None:
    """The latest session that fits, a live one if there is any."""
    recent = [session for key in reversed(log.head.active) if (session := readable_session(log, key))]
    fitting = [session for session in recent if fits(session)]
    fitting = fitting or sorted(filter(fits, _sessions(log)), key=lambda session: -session.time)
    fitting = [session for session in fitting if not session.archived] or fitting
    active = [session for session in fitting if time.time() - session.time < ACTIVE_SECONDS]
    if active and not may_guess:
        return _only(active, "Several sessions were active in the last hour")
    return fitting[0] if fitting else None


def session_of(log: Log, record: Record) -> Session:
    """A checkpoint's own session or, if that is archived, the live fork that took over from it."""
    own = log.session(record.session) or Session(record.session, record.session)
    if not own.archived:
        return own

    def is_heir(session: Session) -> bool:
        return not session.archived and Lineage(log, session).reaches(record)

    return latest_session(log, is_heir, may_guess=False) or own


def resolve(
    log: Log, address: str, session: Session | None, *, may_guess: bool = True
) -> tuple[Record, Session | None]:
    """The checkpoint at an address, and the session that it was looked for in, if that mattered."""
    text = address.strip()
    kind, _, value = text.partition(":")
    kind = kind.lower()
    if not log.head.count:
        raise NotFoundError("This workspace has no checkpoints yet.", "Take one with `rewind snap`.")
    if text.lower() == "latest":
        records = Lineage(log, session).newest_first() if session else log.newest_first()
        record = next((record for record in records if record.kind != RESCUE and record.tree), None)
        if not record:
            raise NotFoundError("That session has no checkpoints yet.", _SEE_LIST)
        if not session and record.kind != MANUAL:
            latest_session(log, has_turns, may_guess=may_guess)
    elif re.fullmatch(r"[0-9]{1,18}", text):
        record, session = _turn(log, session, may_guess, "turn", int(text))
    elif kind == "seq" and re.fullmatch(r"[0-9]{1,18}", value):
        record, session = _turn(log, session, may_guess, "seq", int(value))
    elif kind == "msg" and value:
        record, session = _turn(log, session, may_guess, "message_id", well_formed(value))
    elif text and not text.lower().strip(ID_LETTERS):
        record = _by_id(log, text.lower(), session)
    else:
        raise InvalidInputError(
            f"There is no checkpoint {one_line(address)!r}.",
            "Give an id from `rewind list`, `latest`, a turn number, seq:N or msg:ID.",
        )
    return usable(record), session


def usable(record: Record) -> Record:
    if not record.tree:
        cause = "was pruned by gc" if record.pruned else "was lost from the store"
        hint = "Choose a later one from `rewind list`. The settings keep, keep_days and quota_bytes say what stays."
        raise NotFoundError(f"Checkpoint {record.id} (turn {record.turn}) {cause}.", hint)
    return record


def has_turns(session: Session) -> bool:
    return session.turns > 0 or bool(session.parent)


def outside_lineage(log: Log, what: str, record: Record, lineage: Lineage) -> NotFoundError:
    owner, asked = one_line(log.name_of(record.session)), one_line(lineage.session.id)
    is_ancestor = any(member.key == record.session for member in lineage.members)
    relation = (
        f"which took it after the point where {asked} was forked"
        if is_ancestor
        else f"not to {asked} or its ancestors"
    )
    return NotFoundError(
        f"{what} belongs to session {owner}, {relation}.",
        f"Pass --session {owner}, or restore {record.id} with --scope workspace.",
    )


def _sessions(log: Log) -> list[Session]:
    return [session for key in log.session_keys() if (session := readable_session(log, key))]


def _only(sessions: list[Session], problem: str) -> Session:
    if len(sessions) == 1:
        return sessions[0]
    names = ", ".join(one_line(session.id, 48) for session in sessions[:8])
    choices = tuple(session.id for session in sessions)
    raise AmbiguousError(f"{problem}: {names}.", f"Say which with --session. {_SEE_LIST}", choices)


def _by_id(log: Log, prefix: str, session: Session | None) -> Record:
    from .timeline import readable_records

    found = []
    for record in readable_records(log, reversed(log.page_numbers())):
        if record.id == prefix:
            return record
        if record.id.startswith(prefix):
            found.append(record)
    if len(found) > 1 and (session := session or latest_session(log)):
        own = [record for record in found if record.session == session.key]
        found = own or list(filter(Lineage(log, session).holds, found)) or found
    if len(found) > 1:
        ids = ", ".join(record.id for record in found[:8])
        raise AmbiguousError(
            f"Several checkpoints begin with {prefix}: {ids}.", "Give more letters of the id."
        )
    if not found:
        raise NotFoundError(f"There is no checkpoint {one_line(prefix)}; gc may have pruned it.", _SEE_LIST)
    return found[0]


def _turn(
    log: Log, session: Session | None, may_guess: bool, field: str, value: int | str
) -> tuple[Record, Session]:
    def matches(record: Record) -> bool:
        return record.kind == TURN and getattr(record, field) == value

    what = {"turn": "Turn", "seq": "Seq", "message_id": "Message"}[field] + f" {one_line(str(value))}"
    if not session and field == "message_id":
        anywhere = list(filter(matches, log.records()))
        session = session_of(log, anywhere[0]) if len(anywhere) == 1 else None
    session = session or latest_session(log, has_turns, may_guess=may_guess)
    if not session:
        raise NotFoundError(f"{what} is not recorded: this workspace has no turns yet.", _SEE_LIST)
    lineage = Lineage(log, session)
    turns = lineage.turns()
    if found := next(filter(matches, turns), None):
        return found, session
    known = [getattr(record, field) for record in turns if getattr(record, field) is not None]
    hint = f"See `rewind list --session {one_line(session.id)}` for the turns that can be restored."
    if isinstance(value, int) and known and (field == "seq" or value > 0) and value < min(known):
        raise NotFoundError(f"{what} is from before recording began, so it has no checkpoint.", hint)
    for other in filter(matches, log.newest_first()):
        owner = readable_session(log, other.session)
        if field == "message_id" or (owner and Lineage(log, owner).root.key == lineage.root.key):
            raise outside_lineage(log, what, other, lineage)
    maybe = " It may be from before recording began, or not open a turn." if field != "turn" else ""
    raise NotFoundError(f"{what} is not a recorded turn of session {one_line(session.id)}.{maybe}", hint)
