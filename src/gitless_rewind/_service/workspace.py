"""A workspace as the front ends use it, and how they open one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from .._capture.head_start import HeadStart
from .._debug import suppress
from .._errors import NotFoundError, RefusedError, RewindError
from .._failures import log_failure
from .._message import Message
from .._model.checkpoints import Checkpoint
from .._model.listener import Listener
from .._model.sessions import SessionInfo
from .._project import access
from .._recording import inputs
from .._recording.recorder import Recorder
from .._sessions.events import Event, Visit
from .._sessions.records import session_key
from .._settings import Settings
from .._transactions.view import View
from .._upkeep.schedule import start_gc_if_due
from .._workspace import Workspace
from .requests import RecordRequest

if TYPE_CHECKING:
    from .._model.plans import Plan
    from .._model.restores import Restore


class Whereabouts(Struct, frozen=True):
    """What a session is doing in one workspace."""

    is_in_turn: bool
    has_background: bool
    calls: tuple[str, ...]
    """Of the tools that are running."""
    other_places: tuple[str, ...]


class ServedWorkspace(Workspace):
    """Adds what a command needs and the public interface does not offer."""

    def record(self, request: RecordRequest) -> Checkpoint:
        """A failure is also logged for `status`, since whoever records a turn seldom shows its errors."""
        try:
            return request.record_in(self)
        except RewindError as error:
            self.log_failure("snapshot", error)
            raise

    def log_failure(self, source: str, error: RewindError) -> None:
        log_failure(self.settings.ledger, self.root, source, error)

    def use_repeat_token(self, token: str) -> None:
        """Mark the checkpoints to come, so that a second run with the same token finds them and adds none."""
        self._tokens = (f"{token}.{number}" for number in count())

    def start_gc_if_due(self, environ: Mapping[str, str]) -> None:
        """Call it after a checkpoint. It never fails, and never waits."""
        # These variables are one process's orders to its own child, and would mislead another.
        chosen = {name: value for name, value in environ.items() if not name.startswith("_REWIND_")}
        if not self._engine.count:  # the checkpoint was taken through another object
            with suppress(RewindError):
                self._engine.count = self._engine.read(lambda view: view.log.head.count)
        start_gc_if_due(self._engine, chosen)
        if self._engine.reserve.has_work_left:
            from .._upkeep.catch_up import start_catch_up

            start_catch_up(self._engine, chosen)

    def whereabouts(self, session: str) -> Whereabouts:
        def read(view: View) -> Whereabouts:
            key, head = session_key(session), view.log.head
            turn, known = head.open.get(key), view.log.readable_session(key)
            return Whereabouts(
                is_in_turn=turn is not None,
                has_background=key in head.background,
                calls=tuple(tool.call for tool in turn.tools) if turn else (),
                other_places=tuple(map(os.fsdecode, known.places)) if known else (),
            )

        return self._engine.read(read)

    def send_visitor(self, session: str, message_id: str, info: SessionInfo, place: str) -> Visit:
        """Note that a turn goes on in another workspace, and give what that one must know of it."""
        event = _tool_event(session, message_id, info)
        with access.writing(self._engine) as write:
            return Recorder(write).visit(event, os.fsencode(place))

    def receive_visitor(self, visit: Visit) -> None:
        """The steps that follow belong to that turn."""
        self._visit = visit

    def share_command(self, is_held_elsewhere: Callable[[str], bool]) -> None:
        """Other workspaces record the next step's command too, and each holds its own paths."""
        self._is_held_elsewhere = is_held_elsewhere

    def begin_visit(self, session: str, info: SessionInfo, deadline: float) -> None:
        """Take the visiting turn's first checkpoint now, and not at its first tool."""
        event = replace(_tool_event(session, "", info), visit=self._visit, deadline=deadline)
        self._record(lambda recorder: recorder.arrive(event))

    def restore_while(self, is_awaited: Callable[[], bool], request: Restore, plan: str) -> Plan:
        """A restore that is called off, and rolled back, once no one waits for its result."""

        def check() -> None:
            if not is_awaited():
                message = Message(
                    "restore-too-slow", "The restore was not done in time, so nothing was changed."
                )
                raise RefusedError(message, "Run it in a terminal, or raise hook_timeout.")

        before, self._engine.check_restore = self._engine.check_restore, check
        try:
            return self.restore(request, plan=plan)
        finally:
            self._engine.check_restore = before

    def note_unarchived(self, session: str) -> None:
        """The host has this conversation open, though a rewind may have archived it."""
        key = session_key(inputs.session_id(session))
        known = self._engine.read(lambda view: view.log.readable_session(key))
        if not known or not known.archived:
            return
        with access.writing(self._engine) as write:
            if known := write.log.session(key):
                known.archived = False
                write.log.put_session(known)
                write.commit()

    def ignored_in_store(self) -> list[bytes]:
        """What a push would carry though git ignores it, or did."""
        from .._queries.ignored_in_store import ignored_in_store  # a snapshot does not need it

        return self._engine.read(ignored_in_store)

    def is_redo_ambiguous(self) -> bool:
        """Whether `redo` would have to be told the session."""
        from .._restore.intent import is_redo_ambiguous  # a snapshot does not need it

        return self._engine.read(lambda view: is_redo_ambiguous(view.log))


def _tool_event(session: str, message_id: str, info: SessionInfo) -> Event:
    return Event(
        session=inputs.session_id(session),
        message_id=inputs.name(message_id),
        info=inputs.session_info(info),
        reports_tools=True,
    )


Opener = Callable[[str, Settings, Listener], AbstractContextManager[ServedWorkspace]]
"""`ServedWorkspace` itself, or a function that makes one or borrows one from the resident process."""


def with_head_start(
    head_start: HeadStart, root: str, settings: Settings, listener: Listener
) -> ServedWorkspace:
    """An `Opener`, once it has been given a head start."""
    workspace = ServedWorkspace(root, settings, listener)
    if workspace.root == head_start.root:
        workspace._engine.scanner.head_start = head_start
    return workspace


@contextmanager
def open_workspace(
    opener: Opener, root: str, settings: Settings, listener: Listener, repeat_token: str
) -> Iterator[ServedWorkspace]:
    """A folder that is gone can still be opened, if it has a history."""
    with opener(root, settings, listener) as workspace:
        if not os.path.isdir(root) and not os.path.isdir(workspace.store):
            message = Message("no-such-folder", "There is no folder {path}.", path=root)
            raise NotFoundError(message, "Check the path after -C.")
        if repeat_token:
            workspace.use_repeat_token(repeat_token)
        yield workspace
