"""A workspace as the front ends use it, and how they open one."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from itertools import count

from .._errors import NotFoundError, RewindError
from .._failures import log_failure
from .._message import Message
from .._model import Checkpoint, Listener
from .._settings import Settings
from .._upkeep.schedule import start_gc_if_due
from .._workspace import Workspace
from .requests import RecordRequest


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
        start_gc_if_due(self._engine, chosen)

    def is_redo_ambiguous(self) -> bool:
        """Whether `redo` would have to be told the session."""
        from .._restore.intent import is_redo_ambiguous  # a snapshot does not need it

        return self._engine.read(lambda view: is_redo_ambiguous(view.log))


Opener = Callable[[str, Settings, Listener], ServedWorkspace]
"""`ServedWorkspace` itself, or a function that borrows one from the resident process."""


def open_workspace(
    opener: Opener, root: str, settings: Settings, listener: Listener, repeat_token: str
) -> ServedWorkspace:
    """A folder that is gone can still be opened, if it has a history."""
    workspace = opener(root, settings, listener)
    if not os.path.isdir(root) and not os.path.isdir(workspace.store):
        raise NotFoundError(
            Message("no-such-folder", "There is no folder {folder}.", folder=root), "Check the path after -C."
        )
    if repeat_token:
        workspace.use_repeat_token(repeat_token)
    return workspace
