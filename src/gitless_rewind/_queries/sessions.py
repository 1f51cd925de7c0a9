"""Finding the session that a user means."""

from __future__ import annotations

import re
import time
from collections.abc import Callable

from .._errors import AmbiguousError, NotFoundError
from .._log.log import Log
from .._message import Message
from .._model.sessions import DEFAULT_SESSIONS, SessionName
from .._sessions.checkpoints import ACTIVE_SECONDS
from .._sessions.lineage import Lineage
from .._sessions.names import session_name
from .._sessions.records import Record, Session, session_key
from .._text import one_line, well_formed

SEE_LIST = "See `rewind list --project`."
HOST_NAMES = ("claude-code", "codex", "copilot-cli", "dsh", "gemini-cli", "opencode", "qwen-code")
_SHORTEST_PREFIX = 4
_SHORTEST_PART_OF_TITLE = 3
_LEAST_LEFT_OUT = 16
_MOST_NAMED = 8


def named_session(log: Log, session_id: str) -> Session:
    """By its id, the start of a long one, or the short form that listings show, which ends with an ellipsis."""
    session_id = well_formed(session_id)
    if session := log.session(session_key(session_id)):
        return session
    prefix = session_id.removesuffix("…")
    close = [other for other in _all_sessions(log) if other.id.startswith(prefix)]
    if prefix == session_id:  # `job-1` must never stand for `job-12`
        close = [
            other for other in close if _SHORTEST_PREFIX <= len(prefix) <= len(other.id) - _LEAST_LEFT_OUT
        ]
    if not close:
        raise _no_such_session(session_id)
    if len(close) > 1:
        template = "Several sessions begin with {prefix}: {names}."
        raise _ambiguous(
            Message("ambiguous-session", template, prefix=prefix, sessions=_ids(close), names=_names(close)),
            close,
        )
    return close[0]


def session_by_host_or_title(log: Log, name: str) -> Session:
    """A host's latest session, else the only one with that title or that part of one."""
    text = _comparable(well_formed(name).removesuffix("…"))
    if text and (session := latest_session(log, lambda one: has_turns(one) and one.host.casefold() == text)):
        return session
    if (
        not text or text in HOST_NAMES or text in DEFAULT_SESSIONS
    ):  # `codex` never means "fix the codex parser"
        raise _no_such_session(name)
    sessions = sorted(_all_sessions(log), key=lambda session: -session.time)
    fitting = [session for session in sessions if _comparable(session.title).removesuffix("…") == text]
    if not fitting and len(text) >= _SHORTEST_PART_OF_TITLE:
        # It ends where a number ends, since `job-1` must never stand for `job-12`.
        part = re.compile(
            r"(?<![0-9])" * text[0].isdigit() + re.escape(text) + r"(?![0-9])" * text[-1].isdigit()
        )
        fitting = [session for session in sessions if part.search(_comparable(session.title))]
    if not fitting:
        raise _no_such_session(name)
    if len(fitting) > 1:
        template = "Several sessions have '{text}' in their title: {names}."
        message = Message(
            "ambiguous-title", template, text=name, sessions=_ids(fitting), names=_names(fitting)
        )
        raise _ambiguous(message, fitting)
    return fitting[0]


def name_with_key(log: Log, key: str) -> SessionName:
    session = log.readable_session(key)
    return session_name(session) if session else SessionName(log.name_of(key))


def name_with_id(log: Log, session_id: str) -> SessionName:
    session = log.readable_session(session_key(session_id))
    return session_name(session) if session else SessionName(session_id)


def latest_session(
    log: Log, fits: Callable[[Session], bool] = lambda _: True, *, may_guess: bool = True
) -> Session | None:
    """The latest session that fits, and that is not archived if there is such a one."""
    recent = [session for key in reversed(log.head.active) if (session := log.readable_session(key))]
    fitting = list(filter(fits, recent))
    if not fitting:
        fitting = sorted(filter(fits, _all_sessions(log)), key=lambda session: -session.time)
    fitting = [session for session in fitting if not session.archived] or fitting
    active = [session for session in fitting if time.time() - session.time < ACTIVE_SECONDS]
    if len(active) > 1 and not may_guess:
        template = "Several sessions were active in the last hour: {names}."
        raise _ambiguous(
            Message("several-sessions-active", template, sessions=_ids(active), names=_names(active)), active
        )
    return fitting[0] if fitting else None


def session_of(log: Log, record: Record, *, may_guess: bool = False) -> Session:
    """A checkpoint's own session or, if that is archived, the live fork that took over from it."""
    own = log.session(record.session) or Session(record.session, record.session)
    if not own.archived:
        return own

    def is_heir(session: Session) -> bool:
        return not session.archived and Lineage(log, session).reaches(record)

    return latest_session(log, is_heir, may_guess=may_guess) or own


def has_turns(session: Session) -> bool:
    return session.turns > 0 or bool(session.parent)


def _all_sessions(log: Log) -> list[Session]:
    return [session for key in log.session_keys() if (session := log.readable_session(key))]


def _comparable(text: str) -> str:
    return " ".join(text.casefold().split())


def _ids(sessions: list[Session]) -> list[str]:
    return [one_line(session.id, 48) for session in sessions[:_MOST_NAMED]]


def _names(sessions: list[Session]) -> list[str]:
    """Each with its id, which is what tells them apart."""
    names = [
        f"{one_line(session.id, 48)} " * bool(session.host and session.title) + str(session_name(session))
        for session in sessions[:_MOST_NAMED]
    ]
    return names + [f"and {len(sessions) - _MOST_NAMED} more"] * (len(sessions) > _MOST_NAMED)


def _no_such_session(name: str) -> NotFoundError:
    message = Message("no-such-session", "This workspace has no session {session}.", session=name)
    return NotFoundError(message, SEE_LIST)


def _ambiguous(message: Message, sessions: list[Session]) -> AmbiguousError:
    choices = tuple(session.id for session in sessions)
    return AmbiguousError(message, f"Say which with --session. {SEE_LIST}", choices)
