"""The command that hosts call."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from msgspec import Struct

from .._failures import log_failure
from .._hosts.base import HostEvent, Reply, host_named, text
from .._hosts.chat_memory import SHOWN_PLAN, ChatMemory
from .._hosts.payloads import HookInput, read_input
from .._hosts.recording import Recording, note_seen
from .._hosts.replies import output_of, reply_after_failure
from .._hosts.typed import command_in
from .caller import DONE, Caller


class Handled(NamedTuple):
    root: str
    """The workspace that was written last; empty if none was."""
    output: str


class HookCommand(Struct, frozen=True):
    host: str
    may_reply: bool = False
    """Without it the hook prints nothing, and takes no prompt for a command."""

    def run(self, caller: Caller) -> int:
        root, output = self.handle(caller)
        if output:
            caller.say(output)
        if root:
            with caller.opened(root) as workspace:
                workspace.start_gc_if_due(caller.background_environ)
        return DONE

    def handle(self, caller: Caller) -> Handled:
        """Never raises, since the agent must go on. A failure goes to the failure log."""
        hook, recording, reply = None, None, Reply()
        events: list[HostEvent] = []
        try:
            hook = read_input(host_named(self.host), caller.stdin.read())
            if not hook.host.is_sender(hook.payload, caller.environ):
                return Handled("", "")
            note_seen(caller.settings.ledger, self.host)
            events = hook.events(caller.environ)
            fixed = os.path.realpath(caller.here) if caller.directory else ""
            for event in events:
                recording = Recording(
                    caller.opened, caller.settings, self.host, event, caller.started, fixed, caller.environ
                )
                if self.may_reply and (answer := _answer(caller, hook, event, recording.home)):
                    return Handled("", output_of(hook, Reply(answer=answer)))
                recording.record()
        except Exception as error:
            self._log(caller, recording.home if recording else "", error)
            if not hook or not self.may_reply:
                return Handled("", "")
            reply = reply_after_failure(events, str(error), with_notice=caller.settings.notes)
            return Handled("", output_of(hook, reply))
        if not recording:
            return Handled("", "")
        if self.may_reply:
            try:
                reply = _news(caller, events[-1], recording.home)
            except Exception as error:
                self._log(caller, recording.home, error)
        return Handled(recording.last_place, output_of(hook, reply))

    def _log(self, caller: Caller, root: str, error: Exception) -> None:
        log_failure(caller.settings.ledger, root, f"hook {self.host}", error)


def _answer(caller: Caller, hook: HookInput, event: HostEvent, home: str) -> str:
    """Empty unless the event is a command that the user typed."""
    command = command_in(event)
    if not command:
        return ""
    from .chat.answering import Chat  # most prompts do not need it

    # Two hooks that got the same prompt agree on this. So do two processes that took on the same hook.
    delivery = event.message_id or text(hook.payload, "timestamp") or caller.token or str(caller.started)
    return Chat(caller, hook.host.name, event, home, delivery).answer(command)


def _news(caller: Caller, event: HostEvent, home: str) -> Reply:
    if event.kind == "begin":  # a `rewind yes` after this would answer a question that has scrolled away
        ChatMemory(caller.settings.ledger, event.session).take(SHOWN_PLAN)
    if event.kind not in ("begin", "continue", "end") or not caller.settings.notes:
        return Reply()
    from .._hosts import telling  # a tool's hook does not need it

    with caller.opened(home) as workspace:
        if event.kind == "end":
            return Reply(notice=telling.notice_for_user(workspace, event.session))
        # A subagent's prompt must not use up the note. Nor must one that has gone on without us.
        is_main = event.is_typed or event.takes_note or event.kind == "continue"
        is_awaited = time.time() < caller.started + caller.settings.hook_timeout and not caller.is_gone()
        return Reply(note=telling.note_for_model(workspace, event.session) if is_main and is_awaited else "")
