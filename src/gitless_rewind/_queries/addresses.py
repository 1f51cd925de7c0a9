"""Finding the checkpoint that a user means."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._errors import AmbiguousError, InvalidInputError, NotFoundError
from .._log.log import Log
from .._message import Message
from .._sessions.lineage import Lineage
from .._sessions.names import session_name
from .._sessions.records import END, ID_LETTERS, MANUAL, RESCUE, STEP, TURN, Record, Session
from .._text import one_line, well_formed
from .sessions import SEE_LIST, has_turns, latest_session, name_with_key, named_session, session_of

_NUMBER = re.compile(r"[0-9]{1,18}")
_MOST_NAMED = 8


class _TurnAddress(NamedTuple):
    field: str
    """Of a record."""
    value: int | str

    def matches(self, record: Record) -> bool:
        return record.kind == TURN and getattr(record, self.field) == self.value

    def __str__(self) -> str:
        noun = {"turn": "Turn", "seq": "Seq", "message_id": "Message"}[self.field]
        return f"{noun} {one_line(str(self.value))}"


def find_checkpoint(log: Log, address: str, session_id: str | None) -> Record:
    session = named_session(log, session_id) if session_id else None
    return resolve(log, address, session)[0]


def resolve(
    log: Log, address: str, session: Session | None, *, may_guess: bool = True
) -> tuple[Record, Session | None]:
    """The checkpoint at an address, and the session that it was looked for in, if that mattered."""
    text = well_formed(address).strip()
    is_id = bool(text) and not text.lower().strip(ID_LETTERS)
    if not log.head.count and not is_id:
        message = Message("no-checkpoints", "This workspace has no checkpoints yet.")
        raise NotFoundError(message, "Take one with `rewind snap`.")
    if text.lower() == "latest":
        record = _latest(log, session, may_guess)
    elif turn := _turn_address(text):
        session = session or _session_for_turn(log, turn, may_guess)
        record = _turn(log, session, turn)
    elif named := _by_whole_name(log, text):
        record = named
    elif is_id:
        record = _by_id(log, text.lower(), session)
    else:
        raise InvalidInputError(
            Message("bad-address", "There is no checkpoint '{address}'.", address=one_line(address)),
            "Give an id from `rewind list`, `latest`, a turn number, a snapshot's label, seq:N or msg:ID.",
        )
    return usable(record), session


def last_of_session(log: Log, session: Session) -> Record:
    """How its last turn left the workspace. A later restore or manual checkpoint is no part of that."""
    records = Lineage(log, session).newest_first()
    if record := next((record for record in records if record.kind in (TURN, STEP, END)), None):
        return usable(record)
    name = str(session_name(session))
    message = Message("session-has-no-turn", "Session {name} has no turn.", session=session.id, name=name)
    raise NotFoundError(message, SEE_LIST)


def usable(record: Record) -> Record:
    if record.tree:
        return record
    if record.pruned:
        template = "Checkpoint {checkpoint} (turn {turn}) was pruned by gc."
        message = Message("checkpoint-pruned", template, checkpoint=record.id, turn=record.turn)
    else:
        template = "Checkpoint {checkpoint} (turn {turn}) was lost from the store."
        message = Message("checkpoint-lost", template, checkpoint=record.id, turn=record.turn)
    hint = (
        "Choose a later one from `rewind list`. The settings keep, keep_days and quota_bytes say what stays."
    )
    raise NotFoundError(message, hint)


def outside_lineage(log: Log, what: str, record: Record, lineage: Lineage) -> NotFoundError:
    owner, asked = name_with_key(log, record.session), session_name(lineage.session)
    if any(member.key == record.session for member in lineage.members):
        template = (
            "{what} belongs to session {owner_name}, which took it after the point where {name} was forked."
        )
        message = Message(
            "after-fork-point",
            template,
            what=what,
            owner=owner.id,
            session=asked.id,
            owner_name=str(owner),
            name=str(asked),
        )
    else:
        template = "{what} belongs to session {owner_name}, not to {name} or its ancestors."
        message = Message(
            "other-sessions-checkpoint",
            template,
            what=what,
            owner=owner.id,
            session=asked.id,
            owner_name=str(owner),
            name=str(asked),
        )
    return NotFoundError(
        message, f"Pass --session {one_line(owner.id)}, or restore {record.id} with --scope workspace."
    )


def _latest(log: Log, session: Session | None, may_guess: bool) -> Record:
    records = Lineage(log, session).newest_first() if session else log.newest_first()
    record = next((record for record in records if record.kind != RESCUE and record.tree), None)
    if not record:
        raise NotFoundError(
            Message("session-has-no-checkpoints", "That session has no checkpoints yet."), SEE_LIST
        )
    if not session and record.kind != MANUAL:
        latest_session(log, has_turns, may_guess=may_guess)  # raises if several could be meant
    return record


def _by_whole_name(log: Log, text: str) -> Record | None:
    """An id, else the newest snapshot with this label. A label such as `ok` could also begin an id."""
    labelled = []
    for record in log.readable_records(reversed(log.page_numbers())):
        if record.id == text.lower():
            return record
        if text and record.kind == MANUAL and not record.prompt and record.label.strip() == text:
            labelled.append(record)
    return max(labelled, key=lambda record: record.n, default=None)


def _by_id(log: Log, prefix: str, session: Session | None) -> Record:
    records = log.readable_records(reversed(log.page_numbers()))
    found = [record for record in records if record.id.startswith(prefix)]
    if len(found) > 1 and (session := session or latest_session(log)):
        own = [record for record in found if record.session == session.key]
        found = own or list(filter(Lineage(log, session).holds, found)) or found
    if len(found) > 1:
        ids = [record.id for record in found[:_MOST_NAMED]]
        template = "Several checkpoints begin with {prefix}: {checkpoints}."
        message = Message("ambiguous-checkpoint", template, prefix=prefix, checkpoints=ids)
        raise AmbiguousError(message, "Give more letters of the id.")
    if not found:
        template = "There is no checkpoint {checkpoint}; gc may have pruned it."
        raise NotFoundError(Message("no-such-checkpoint", template, checkpoint=one_line(prefix)), SEE_LIST)
    return found[0]


def _turn_address(text: str) -> _TurnAddress | None:
    kind, _, value = text.partition(":")
    if _NUMBER.fullmatch(text):
        return _TurnAddress("turn", int(text))
    if kind.lower() == "seq" and _NUMBER.fullmatch(value):
        return _TurnAddress("seq", int(value))
    if kind.lower() == "msg" and value:
        return _TurnAddress("message_id", well_formed(value))
    return None


def _session_for_turn(log: Log, address: _TurnAddress, may_guess: bool) -> Session:
    if address.field == "message_id":
        anywhere = list(filter(address.matches, log.records()))
        if len(anywhere) == 1:
            return session_of(log, anywhere[0])
    if session := latest_session(log, has_turns, may_guess=may_guess):
        return session
    template = "{what} is not recorded: this workspace has no turns yet."
    raise NotFoundError(Message("no-turns-yet", template, what=str(address)), SEE_LIST)


def _turn(log: Log, session: Session, address: _TurnAddress) -> Record:
    lineage, what = Lineage(log, session), str(address)
    if address.field == "turn" and (found := lineage.guess_turn(int(address.value))):
        return found
    turns = lineage.turns()
    if found := next(filter(address.matches, turns), None):
        return found
    hint = f"See `rewind list --session {one_line(session.id)}` for the turns that can be restored."
    if _is_before_first(address, turns):
        template = "{what} is from before recording began, so it has no checkpoint."
        raise NotFoundError(Message("before-recording", template, what=what), hint)
    for other in filter(address.matches, log.newest_first()):
        owner = log.readable_session(other.session)
        is_relative = owner is not None and Lineage(log, owner).root.key == lineage.root.key
        if address.field == "message_id" or is_relative:
            raise outside_lineage(log, what, other, lineage)
    template = "{what} is not a recorded turn of session {name}."
    if address.field != "turn":
        template += " It may be from before recording began, or not open a turn."
    message = Message(
        "no-such-turn", template, what=what, session=session.id, name=str(session_name(session))
    )
    raise NotFoundError(message, hint)


def _is_before_first(address: _TurnAddress, turns: list[Record]) -> bool:
    if not isinstance(address.value, int) or address == ("turn", 0):
        return False
    values = [getattr(turn, address.field) for turn in turns]
    return address.value < min((value for value in values if value is not None), default=0)
