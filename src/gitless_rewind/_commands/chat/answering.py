"""Carrying out a typed command, for that chat's session."""

from __future__ import annotations

import os
import time
from dataclasses import replace

import msgspec

from ..._debug import suppress
from ..._errors import ConflictError, RewindError, StalePlanError
from ..._hosts.base import HostEvent
from ..._hosts.chat_memory import SHOWN_PLAN, ChatMemory
from ..._hosts.recording import Recording
from ..._hosts.telling import last_cause
from ..._hosts.typed import TypedCommand
from ..._model.plans import Plan
from ..._model.restores import Restore
from ..._service import following, session_facts
from ..._service.workspace import ServedWorkspace
from ..._system.processes import is_alive, process_token
from ..caller import Caller
from . import looking, wording
from .changes import changes
from .requests import request_for, with_full_paths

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
        """Empty if it proves to be no command after all."""
        try:
            return "\n".join(self._lines(command))
        except RewindError as error:
            return self._refusal(command, error)

    def _refusal(self, command: TypedCommand, error: RewindError) -> str:
        if command.may_be_sentence and error.code == "no-deletion-recorded":
            return ""
        if error.code == "no-such-session":
            return wording.no_turns(last_cause(self._caller.settings.ledger, self._home))
        return wording.refusal(command, error)

    def _lines(self, command: TypedCommand) -> list[str]:
        if command.name in ("list", "changes") or (command.name == "undelete" and not command.paths):
            return self._look(command)
        if command.name != "yes" and "--yes" not in command.flags:
            self._memory.take(SHOWN_PLAN)
            return self._restore(command, digest=None)
        if not self._memory.claim(self._result_name):
            return [self._result_of_other_hook()]
        self._memory.put(f"process of {self._result_name}", process_token(os.getpid()).encode())
        lines = [wording.INTERRUPTED]
        try:
            lines = self._confirmed(command)
        except RewindError as error:
            lines = [self._refusal(command, error)]
        finally:
            with suppress(OSError):
                self._memory.put(self._result_name, lines[-1].encode())
        return lines

    def _look(self, command: TypedCommand) -> list[str]:
        if command.name == "changes":
            command = with_full_paths(command, self._folder, self._home)
            return changes(self._caller.opened, self._home, self._event.session, command)
        with self._caller.opened(self._root_for(command)) as workspace:
            workspace.recover()
            if command.name == "undelete":
                return looking.deleted_files(workspace, self._folder)
            return looking.turns(workspace, self._event.session, command)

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
            turn = session_facts.open_turn(workspace, self._event.session, self._event.message_id)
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
        target = None
        if request.action in ("undo", "restore"):
            target = workspace.checkpoint(plan.checkpoint)
        lines = wording.preview(request, plan, target)
        if plan.blocked or (request.strict and not plan.complete):
            return [*lines, wording.way_past_refusal(command, plan)]
        if wording.is_empty(plan):
            return [*lines, wording.nothing_to_apply(command, plan, target)]
        if "--dry-run" in command.flags:
            return lines
        self._memory.put(SHOWN_PLAN, msgspec.json.encode(_ShownPlan(command, self._folder, plan.plan)))
        return [*lines, wording.question(command, plan, target)]

    def _request(self, command: TypedCommand, workspace: ServedWorkspace) -> Restore:
        session: str | None = self._event.session
        if command.name == "undelete" and not session_facts.is_known(workspace, self._event.session):
            session = None  # it also works in a chat that has had no turn
        return request_for(with_full_paths(command, self._folder, self._home), session)

    def _root_for(self, command: TypedCommand) -> str:
        """An undelete is about where the agent is, such as a worktree. So is the redo that reverses one."""
        if command.name not in ("undelete", "redo"):
            return self._home
        place = following.place_of_folder(self._home, self._folder, self._caller.settings)
        if command.name == "undelete" or place == self._home:
            return place
        return max(self._home, place, key=self._time_of_last_restore)

    def _time_of_last_restore(self, root: str) -> float:
        with self._caller.opened(root) as workspace:
            return session_facts.time_of_last_restore(workspace, self._event.session)

    def _is_awaited(self) -> bool:
        deadline = self._caller.started + self._caller.settings.hook_timeout * _SHARE_OF_TIMEOUT
        return time.time() < deadline and not self._caller.is_gone()

    def _result_of_other_hook(self) -> str:
        """rewind may be installed twice, for the user and for the project. Only one hook acts."""
        while not (result := self._memory.get(self._result_name)) and self._is_awaited():
            process = self._memory.get(f"process of {self._result_name}").decode()
            if process and not is_alive(process):
                with self._caller.opened(self._home) as workspace:
                    workspace.recover()
                break
            time.sleep(0.05)
        return result.decode() or wording.INTERRUPTED
