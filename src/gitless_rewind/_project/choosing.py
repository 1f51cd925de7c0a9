"""Which workspace a command means, where both a folder and its project's top may have a history."""

from __future__ import annotations

import os
from contextlib import closing
from typing import NamedTuple

from .._debug import suppress
from .._engine import Engine
from .._errors import RewindError
from .._locate import has_history, inside, nearest_workspace
from .._model.listener import Listener
from .._places import work_tree_of, workspace_for_agent
from .._queries.sessions import has_turns, latest_session
from .._sessions.records import session_key
from .._sessions.turns import last_turn
from .._settings import Settings
from .._store.store import Store
from .._transactions.view import View


class _Activity(NamedTuple):
    newest_checkpoint: float = 0
    newest_turn: float = 0
    start_folders: tuple[bytes, ...] = ()
    open_turns: tuple[str, ...] = ()


def workspace_for_command(folder: str, settings: Settings, *, is_named: bool, by_turns: bool) -> str:
    """The nearest history, or the named folder, unless the project's top has a newer one that holds it.

    A named folder gives way only if an agent was started there. `by_turns` compares turns, not checkpoints.
    """
    own = os.path.realpath(folder) if is_named else nearest_workspace(folder, settings.ledger)
    top = _top_above(own, settings)
    if not top:
        return own
    theirs, ours = _activity(top, settings), _activity(own, settings)
    if is_named and inside(top, own) not in theirs.start_folders:
        return own
    if by_turns:
        return top if theirs.newest_turn > ours.newest_turn else own
    return top if theirs.newest_checkpoint > ours.newest_checkpoint else own


def home_of_session(folder: str, session: str, settings: Settings, *, is_new_turn: bool) -> str:
    """A turn stays in its workspace even if it removes the `.git`, or the whole folder, that led there."""
    usual = workspace_for_agent(folder, settings)
    if is_new_turn:
        return usual
    for root in _known_at_or_above(os.path.realpath(folder), settings):
        if root != usual and session_key(session) in _activity(root, settings).open_turns:
            is_also_in_usual = session_key(session) in _activity(usual, settings).open_turns
            return usual if is_also_in_usual else root
    return usual


def _top_above(folder: str, settings: Settings) -> str | None:
    git = work_tree_of(folder)
    if git:
        top = workspace_for_agent(folder, settings)
    else:  # it may have been deleted with its repository
        top = folder if os.path.lexists(folder) else nearest_workspace(folder, settings.ledger)
    return top if top != folder and has_history(settings.ledger, top) else None


def _known_at_or_above(folder: str, settings: Settings) -> list[str]:
    found = []
    while os.path.dirname(folder) != folder:
        if os.path.isdir(Store(settings, folder).path):
            found.append(folder)
        folder = os.path.dirname(folder)
    return found


def _activity(root: str, settings: Settings) -> _Activity:
    with suppress(RewindError), closing(Engine(Store(settings, root), Listener())) as engine:
        return engine.read(_read_activity)
    return _Activity()


def _read_activity(view: View) -> _Activity:
    head = view.log.head
    session = latest_session(view.log, has_turns)
    turn = last_turn(view.log, session) if session else None
    return _Activity(head.time, turn.time if turn else 0, tuple(head.start_folders), tuple(head.open))
