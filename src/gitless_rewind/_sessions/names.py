"""What a session is called."""

from __future__ import annotations

import re
from itertools import count

from .._model.sessions import SessionName
from .lineage import Lineage
from .records import Session
from .session_log import SessionLog

_FORK_MARK = r"^fork(?: [0-9]+)?: "


def session_name(session: Session) -> SessionName:
    return SessionName(session.id, session.title or None, session.host or None)


def set_title(log: SessionLog, session: Session, title: str) -> None:
    """A fork never bears an ancestor's title, even where its host copies that or its prompt repeats it."""
    inherited = {member.title for member in Lineage(log, session).members[1:]}
    if not title or title not in inherited:
        session.title = title
        return
    plain = re.sub(_FORK_MARK, "", title)
    if session.title not in inherited and re.sub(_FORK_MARK, "", session.title) == plain:
        return
    taken = {other.title for key in log.session_keys() if (other := log.readable_session(key))}
    # The mark goes first, where a listing cannot cut it off.
    titles = (f"fork {number}: {plain}" if number > 1 else f"fork: {plain}" for number in count(1))
    session.title = next(title for title in titles if title not in taken)
