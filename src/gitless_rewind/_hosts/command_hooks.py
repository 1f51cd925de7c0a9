"""What Claude Code, Codex and Gemini CLI share: commands, listed by event in a JSON file."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import Any

from .._message import Message
from .._system.files import WINDOWS, read_file
from .._system.hook_commands import WindowsShell, harmless_command, is_harmless_command
from . import NAMES
from .base import Environ, FileEdit, Host, Payload, Reply, Setup, text
from .files import text_edit
from .json_text import JsonText
from .senders import sender_of

_SPARE_SECONDS = 5


class CommandHookHost(Host):
    hook_events: tuple[str, ...]
    passive_tools: tuple[str, ...] = ()
    """Tools that write nothing themselves."""
    tool_matcher = ""
    """A pattern for the tools that start the hook. It may leave out only passive ones."""
    blocking_decision = "block"
    """What keeps a prompt from the model."""
    hook_name = ""
    """For a host that would otherwise show the user the whole command."""
    windows_shell: WindowsShell = "powershell"
    names_windows_shell = False
    """For a host that would otherwise take whichever shell it was started from."""
    allows_comments = False
    off_switch: tuple[tuple[str, ...], bool] = ((), False)
    """The setting that turns all hooks off, and its value."""

    @abstractmethod
    def settings_file(self, setup: Setup) -> str: ...

    def timeout(self, event: str, seconds: int) -> int:
        """The hook's time limit, in the host's own unit."""
        return seconds

    def is_sender(self, payload: Payload, environ: Environ) -> bool:
        return sender_of(payload, environ) in (self.name, None)

    def output(self, payload: Payload, reply: Reply) -> dict[str, Any] | None:
        if reply.answer:
            return {"decision": self.blocking_decision, "reason": reply.answer}
        if reply.note:
            event = text(payload, "hook_event_name")
            return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": reply.note}}
        return {"systemMessage": reply.notice}

    def edits(self, setup: Setup, *, install: bool) -> list[FileEdit]:
        wanted = {event: self._group(event, setup) for event in self.hook_events} if install else {}
        return [text_edit(self.settings_file(setup), lambda old: self._with_groups(old, wanted))]

    def is_ours(self, command: object) -> bool:
        """Whether a command only runs our hook. One that also does something else is the user's.

        It may be another host's hook, since hosts import each other's settings.
        """
        arguments = f"hook ({'|'.join(NAMES)})( --reply)?"
        return isinstance(command, str) and is_harmless_command(command, "rewind", arguments)

    def disabled_remedy(self, setup: Setup) -> str | None:
        path = self.settings_file(setup)
        data = (read_file(path) or b"").decode("utf-8-sig")
        value: object = JsonText(data, allows_comments=self.allows_comments).value
        keys, off = self.off_switch
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if value is not off:
            return None
        return Message("remove-setting", "Remove {setting} from {path}.", setting=".".join(keys), path=path)

    def _group(self, event: str, setup: Setup) -> dict[str, Any]:
        seconds = math.ceil(setup.settings.hook_timeout) + _SPARE_SECONDS
        command = harmless_command([setup.program, "hook", self.name, "--reply"], self.windows_shell)
        group: dict[str, Any] = {}
        if self.tool_matcher and ("Tool" in event or event == "PermissionRequest"):
            group["matcher"] = self.tool_matcher
        group["hooks"] = [{"type": "command", "command": command, "timeout": self.timeout(event, seconds)}]
        if WINDOWS and self.names_windows_shell:
            group["hooks"][0]["shell"] = self.windows_shell
        if self.hook_name:
            group["hooks"][0]["name"] = self.hook_name
        return group

    def _with_groups(self, old: str, wanted: dict[str, Any]) -> str:
        """The settings, with `wanted` (a group for each event) as our only hooks."""
        document = JsonText(old, allows_comments=self.allows_comments)
        unedited = document.text
        hooks = document.value.get("hooks", {})
        if not isinstance(hooks, dict) or not all(
            isinstance(hooks.get(event, []), list) for event in self.hook_events
        ):
            raise ValueError(Message("hooks-not-lists", 'its "hooks" is not an object of lists'))
        # Codex keeps each approval by the hook's place in the list, so as few as possible are moved.
        for event, group in wanted.items():
            self._update_in_place(document, event, group)
        while stale := self._first_stale(document.value.get("hooks", {}), wanted):
            document.remove(stale)
        for event, group in wanted.items():
            if group not in document.value.get("hooks", {}).get(event, []):
                document.add(("hooks", event), group)
        return old if document.text == unedited else document.text

    def _update_in_place(self, document: JsonText, event: str, wanted: dict[str, Any]) -> None:
        groups = document.value.get("hooks", {}).get(event, [])
        if wanted in groups:
            return
        for number, group in enumerate(groups):
            if self._place_of_ours(group) is not None and len(group["hooks"]) == 1:
                document.replace(("hooks", event, number), wanted)
                return

    def _first_stale(self, hooks: dict[str, Any], wanted: dict[str, Any]) -> tuple[str | int, ...]:
        """What to remove to be rid of one unwanted hook of ours. Empty if there is none."""
        for event, groups in hooks.items():
            if not isinstance(groups, list):
                continue
            for number, group in enumerate(groups):
                place = self._place_of_ours(group)
                is_stale = group != wanted.get(event) or group in groups[:number]
                if place is not None and is_stale:
                    return _path_to_remove(hooks, event, number, place)
        return ()

    def _place_of_ours(self, group: object) -> int | None:
        if isinstance(group, dict) and isinstance(group.get("hooks"), list):
            for place, entry in enumerate(group["hooks"]):
                if isinstance(entry, dict) and self.is_ours(entry.get("command")):
                    return place
        return None


def _path_to_remove(hooks: dict[str, Any], event: str, number: int, place: int) -> tuple[str | int, ...]:
    """One hook's path, widened to take in whatever its removal would leave empty."""
    if len(hooks[event][number]["hooks"]) > 1:
        return ("hooks", event, number, "hooks", place)
    if len(hooks[event]) > 1:
        return ("hooks", event, number)
    if len(hooks) > 1:
        return ("hooks", event)
    return ("hooks",)
