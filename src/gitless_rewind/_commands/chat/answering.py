"""Carrying out a typed command, for that chat's session."""

from __future__ import annotations

import os
import time
from dataclasses import replace

import msgspec

from ..._debug import suppress
from ..._errors import ConflictError, NotFoundError, RewindError, StalePlanError
from ..._hosts.base import HostEvent
from ..._hosts.chat_memory import SHOWN_PLAN, ChatMemory
from ..._hosts.recording import Recording
from ..._hosts.typed import TypedCommand
from ..._model.plans import Plan
from ..._model.restores import Restore
from ..._service import following, news
from ..._service.workspace import ServedWorkspace
from ..caller import Caller
from . import looking, wording

_SHARE_OF_TIMEOUT = 0.9
"""The rest of `hook_timeout` is for the answer to reach the host."""


class _ShownPlan(msgspec.Struct):
    command: TypedCommand
    folder: str
    digest: str


class Chat:
    def __init__(self, caller: Caller, host: str, event: HostEvent, home: str, delivery: str) -> None:
        """`home` is the session's own workspace. `delivery` tells this prompt from a later one with the same words."""
        self._caller = caller
        self._host = host
        self._event = event
        self._home = home
        self._folder = event.cwd or event.folder
        self._memory = ChatMemory(caller.settings.ledger, event.session)
        self._result_name = f"result {delivery} {event.prompt}"

    def answer(self, command: TypedCommand) -> str:
        try:
            return "\n".join(self._lines(command))
        except RewindError as error:
            return wording.refusal(error)

    def _lines(self, command: TypedCommand) -> list[str]:
        if command.name in ("list", "changes") or (command.name == "undelete" and not command.paths):
            return self._look(command)
        if command.name != "yes" and "--yes" not in command.flags:
            self._memory.take(SHOWN_PLAN)
            return self._restore(command, digest=None)
        if not self._memory.claim(self._result_name):
            return [self._result_of_other_hook()]
        lines = [wording.INTERRUPTED]
        try:
            lines = self._confirmed(command)
        except RewindError as error:
            lines = [wording.refusal(error)]
        finally:
            with suppress(OSError):
                self._memory.put(self._result_name, lines[-1].encode())
        return lines

    def _look(self, command: TypedCommand) -> list[str]:
        with self._caller.opened(self._root_for(command)) as workspace:
            if command.name == "undelete":
                return looking.deleted_files(workspace, self._folder)
            if command.name == "list":
                return looking.turns(workspace, self._event.session, command)
            return looking.changes(workspace, self._event.session, command, self._paths(command))

    def _confirmed(self, command: TypedCommand) -> list[str]:
        stored = self._memory.take(SHOWN_PLAN)
        if command.name != "yes":
            return self._restore(command, digest=None)
        try:
            shown = msgspec.json.decode(stored, type=_ShownPlan)
        except msgspec.DecodeError:
            return [wording.NOTHING_TO_CONFIRM]
        self._folder = shown.folder
        return self._restore(shown.command, shown.digest)

    def _restore(self, command: TypedCommand, digest: str | None) -> list[str]:
        """With `digest`, the user has seen that plan and said yes."""
        with self._caller.opened(self._home) as workspace:
            turn = news.open_turn(workspace, self._event.session, self._event.message_id)
        if turn == "running":
            return [wording.STILL_AT_WORK]
        if turn == "abandoned":
            self._end_turn()
        with self._caller.opened(self._root_for(command)) as workspace:
            request = self._request(command, workspace)
            workspace.recover()
            plan = workspace.preview(request)
            lines = []
            is_agreed = digest is not None or ("--yes" in command.flags and "--dry-run" not in command.flags)
            if is_agreed and not wording.is_empty(plan):
                try:
                    done = workspace.restore_while(self._is_awaited, request, digest or plan.plan)
                    return wording.result(request, done, was_shown=digest is not None)
                except StalePlanError:
                    lines, plan = [wording.STALE], workspace.preview(request)
                except ConflictError as error:
                    plan = error.plan
            return lines + self._offer(command, request, plan, workspace)

    def _end_turn(self) -> None:
        """Some hosts report no interruption. What was saved since must not pass as the interrupted tool's work."""
        caller = self._caller
        end = replace(self._event, kind="end", message_id="", is_late=True)
        Recording(caller.opened, caller.settings, self._host, end, caller.started, self._home).record()

    def _offer(
        self, command: TypedCommand, request: Restore, plan: Plan, workspace: ServedWorkspace
    ) -> list[str]:
        turn = None
        with suppress(NotFoundError):  # an undelete has no checkpoint
            turn = workspace.checkpoint(plan.checkpoint).turn if plan.checkpoint else None
        lines = wording.preview(request, plan, turn)
        if plan.blocked or (request.strict and not plan.complete):
            return [*lines, wording.way_past_refusal(command, plan)]
        if wording.is_empty(plan):
            return [*lines, wording.nothing_to_apply(command, plan)]
        if "--dry-run" in command.flags:
            return lines
        self._memory.put(SHOWN_PLAN, msgspec.json.encode(_ShownPlan(command, self._folder, plan.plan)))
        return [*lines, wording.question(command, plan)]

    def _request(self, command: TypedCommand, workspace: ServedWorkspace) -> Restore:
        flags = command.flags
        paths = tuple(map(os.fsencode, self._paths(command)))
        if command.name == "undelete":
            # It also works in a chat that has had no turn.
            session = self._event.session if news.is_known(workspace, self._event.session) else None
            return Restore(action="undelete", paths=paths, session=session)
        fields = {
            "action": command.name,
            "checkpoint": command.checkpoint,
            "session": self._event.session,
            "scope": flags["--scope"][-1] if "--scope" in flags else None,
            "force": "--force" in flags,
            "skip_conflicts": "--skip-conflicts" in flags,
            "partial": "--partial" in flags,
            "strict": "--strict" in flags,
            "skip_empty": command.name == "undo",
            "also": flags.get("--also", []),
        }
        request = replace(msgspec.convert(fields, Restore), paths=paths)
        request.check()
        return request

    def _paths(self, command: TypedCommand) -> list[str]:
        return [os.path.join(self._folder, path) for path in command.paths]

    def _root_for(self, command: TypedCommand) -> str:
        if command.name == "undelete":  # it is about where the agent is, not about its turns
            return following.place_of_folder(self._home, self._folder, self._caller.settings)
        return self._home

    def _is_awaited(self) -> bool:
        deadline = self._caller.started + self._caller.settings.hook_timeout * _SHARE_OF_TIMEOUT
        return time.time() < deadline and not self._caller.is_gone()

    def _result_of_other_hook(self) -> str:
        """rewind may be installed twice, for the user and for the project. Only one hook acts."""
        while not (result := self._memory.get(self._result_name)) and self._is_awaited():
            time.sleep(0.05)
        return result.decode() or wording.INTERRUPTED
