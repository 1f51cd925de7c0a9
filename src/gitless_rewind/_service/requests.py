"""The requests that take a checkpoint. The request for a restore is the public `Restore`."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from .._model.checkpoints import Checkpoint
from .._model.sessions import SessionInfo
from .._workspace import Workspace


class Snap(Struct, frozen=True, kw_only=True):
    session: str | None = None
    message: str = ""
    strict: bool = False

    def record_in(self, workspace: Workspace) -> Checkpoint:
        return workspace.snap(self.message, session=self.session, strict=self.strict)


class BeginTurn(Struct, frozen=True, kw_only=True):
    session: str | None = None
    message: str = ""
    seq: int | None = None
    message_id: str = ""
    steps: bool = False
    title: str = ""
    parent: str = ""

    def record_in(self, workspace: Workspace) -> Checkpoint:
        return workspace.begin_turn(
            self.session or "",
            self.message,
            seq=self.seq,
            message_id=self.message_id,
            steps=self.steps,
            info=SessionInfo(title=self.title, parent=self.parent),
        )


class Step(Struct, frozen=True, kw_only=True):
    session: str | None = None
    paths: tuple[str, ...] = ()
    after: bool = False
    tool: str = ""
    call: str = ""
    message_id: str = ""
    command: str = ""
    cwd: str = ""
    environ: Mapping[str, str] | None = None

    def record_in(self, workspace: Workspace) -> Checkpoint:
        return workspace.step(
            self.session or "",
            self.paths,
            tool=self.tool,
            after=self.after,
            call=self.call,
            command=self.command,
            cwd=self.cwd,
            environ=self.environ,
            message_id=self.message_id,
        )


class EndTurn(Struct, frozen=True, kw_only=True):
    session: str | None = None
    message_id: str = ""

    def record_in(self, workspace: Workspace) -> Checkpoint:
        return workspace.end_turn(self.session or "", message_id=self.message_id)


RecordRequest = Snap | BeginTurn | Step | EndTurn
