"""A session that works in other workspaces than its own. Each of those holds its turns under the same ids."""

from __future__ import annotations

from .events import Relative, Visit
from .lineage import Lineage
from .records import TURN, Record, Session
from .session_log import SessionLog

_REMEMBERED_PLACES = 16


def note_visit(log: SessionLog, session: Session, turn: Record, place: bytes) -> None:
    if place not in turn.places:
        turn.places = [*turn.places, place]
        log.put(turn)
        session.places = [*(other for other in session.places if other != place), place][-_REMEMBERED_PLACES:]
        log.put_session(session)


def visit_of(log: SessionLog, session: Session, turn: Record, home: bytes) -> Visit:
    return Visit(
        home=home,
        checkpoint=turn.id,
        number=turn.turn,
        prompt=log.prompt_of(turn),
        message_id=turn.message_id,
        lineage=relatives(log, Lineage(log, session)),
    )


def relatives(log: SessionLog, lineage: Lineage) -> tuple[Relative, ...]:
    found = []
    for member in reversed(lineage.members):
        later = log.records(member.born) if member.parent else []
        turns = (record.id for record in later if record.kind == TURN and record.session == member.parent)
        found.append(Relative(member, frozenset(turns)))
    return tuple(found)


def copy_lineage(log: SessionLog, lineage: tuple[Relative, ...]) -> Session:
    """Make sure that this log knows a visiting session and its ancestors. Gives the session."""
    for relative in lineage:
        known, original = log.session(relative.session.key), relative.session
        if not known:
            known = Session(
                original.key, original.id, original.host, original.title, original.parent, original.parent_id
            )
            known.cut = known.born = _first_place_of(log, relative.parents_later_turns)
            log.put_session(known)
    assert known is not None
    return known


def places_since(log: SessionLog, lineage: Lineage, target: Record) -> dict[bytes, str]:
    """The workspaces that the session has worked in since a checkpoint, each with its first checkpoint there."""
    firsts: dict[bytes, str] = {}
    for record in log.records(target.n):
        if lineage.owns(record.session, record.n):
            for place in places_of(record):
                firsts.setdefault(place, record.id)
    return firsts


def places_of(record: Record) -> list[bytes]:
    return record.restored.places if record.restored else record.places


def home_of(record: Record) -> bytes:
    return record.restored.home if record.restored else record.home


def _first_place_of(log: SessionLog, checkpoints: frozenset[str]) -> int:
    if not checkpoints:
        return log.head.count
    return next((record.n for record in log.records() if record.id in checkpoints), log.head.count)
