"""Finding a session by its id, host or title, in any workspace of a project."""

from __future__ import annotations

from .._engine import Engine
from .._errors import NotFoundError
from .._model.sessions import SessionName
from .._queries.sessions import named_session, session_by_host_or_title
from .._sessions.names import session_name
from . import access


def find_session(engine: Engine, name: str) -> SessionName:
    """An id wins, even one that only another workspace knows."""
    try:
        session = access.read_anywhere(engine, lambda view: named_session(view.log, name))
    except NotFoundError:
        session = access.read_anywhere(engine, lambda view: session_by_host_or_title(view.log, name))
    return session_name(session)
