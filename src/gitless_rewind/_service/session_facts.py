"""What the chat's commands must know of a session, beyond what the public interface tells."""

from __future__ import annotations

import os
from typing import Literal

from .._sessions.records import session_key
from .._sessions.turns import known_turn
from .._transactions.view import View
from .workspace import ServedWorkspace

OpenTurn = Literal["none", "running", "abandoned"]


def is_known(workspace: ServedWorkspace, session_id: str) -> bool:
    return workspace._engine.read(lambda view: view.log.readable_session(session_key(session_id))) is not None


def open_turn(workspace: ServedWorkspace, session_id: str, message_id: str) -> OpenTurn:
    """`running` if the prompt with this id was typed while the agent was at work. Hosts give it that turn's id."""

    def read(view: View) -> OpenTurn:
        session = view.log.readable_session(session_key(session_id))
        unended = view.log.head.open.get(session_key(session_id))
        if not session or not unended or unended.has_ended:
            return "none"
        turn = known_turn(view.log, session, message_id, None)
        return "running" if turn and turn.id == unended.start else "abandoned"

    return workspace._engine.read(read)


def time_of_last_restore(workspace: ServedWorkspace, session_id: str) -> float:
    """Of the one that `redo` would reverse here. 0 if there is none."""

    def read(view: View) -> float:
        session = view.log.readable_session(session_key(session_id))
        rescue = view.log.find(session.redo[-1]) if session and session.redo else None
        return rescue.time if rescue else 0

    return workspace._engine.read(read)


def finished_restores(workspace: ServedWorkspace, rescues: list[str]) -> set[str]:
    """Those of the rescue checkpoints whose restore was not rolled back."""

    def read(view: View) -> set[str]:
        records = (view.log.find(rescue) for rescue in rescues if rescue != view.log.head.journal)
        return {record.id for record in records if record and record.restored}

    return workspace._engine.read(read)


def other_places_of_turn(workspace: ServedWorkspace, turn: str) -> tuple[str, ...]:
    record = workspace._engine.read(lambda view: view.log.find(turn))
    return tuple(map(os.fsdecode, record.places)) if record else ()
