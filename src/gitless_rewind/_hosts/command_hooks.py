"""What Claude Code, Codex and Gemini CLI share: commands, listed by event in a JSON file."""

from __future__ import annotations

import math
import re
from abc import abstractmethod
from typing import Any

from .._system.files import read_file
from .._system.processes import silent_shell_command
from .base import FileEdit, Host, Setup
from .files import text_edit
from .json_text import JsonText

_SPARE_SECONDS = 5


class CommandHookHost(Host):
    hook_events: tuple[str, ...]
    passive_tools: tuple[str, ...] = ()
    """Tools that write nothing themselves, for which the hook is not even started."""
    allows_comments = False
    off_switch: tuple[tuple[str, ...], bool] = ((), False)
    """The setting that turns all hooks off, and its value."""

    @abstractmethod
    def settings_file(self, setup: Setup) -> str: ...

    def timeout(self, event: str, seconds: int) -> int:
        return seconds

    def edits(self, setup: Setup, *, install: bool) -> list[FileEdit]:
        wanted = {event: self._group(event, setup) for event in self.hook_events} if install else {}
        return [text_edit(self.settings_file(setup), lambda old: self._with_groups(old, wanted))]

    def is_ours(self, command: object) -> bool:
        """A command that also does something else is the user's."""
        program = r"""('([^']|'"'"')*|"[^"]*|[^\s;&|]*)rewind(\.exe)?['"]?"""
        whole = rf"\s*{program} hook {self.name}( >/dev/null 2>&1)?( \|\| true)?\s*"
        return isinstance(command, str) and re.fullmatch(whole, command, re.IGNORECASE) is not None

    def hindrance(self, setup: Setup) -> str | None:
        path = self.settings_file(setup)
        data = (read_file(path) or b"").decode("utf-8-sig")
        value: object = JsonText(data, allows_comments=self.allows_comments).value
        keys, off = self.off_switch
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return f"Remove {'.'.join(keys)} from {path}." if value is off else None

    def _group(self, event: str, setup: Setup) -> dict[str, Any]:
        seconds = math.ceil(setup.settings.hook_timeout) + _SPARE_SECONDS
        command = silent_shell_command([setup.program, "hook", self.name])
        matcher = (
            {"matcher": f"^(?!(?:{'|'.join(self.passive_tools)})$)"}
            if ("Tool" in event or event == "PermissionRequest") and self.passive_tools
            else {}
        )
        return matcher | {
            "hooks": [{"type": "command", "command": command, "timeout": self.timeout(event, seconds)}]
        }

    def _with_groups(self, old: str, wanted: dict[str, Any]) -> str:
        document = JsonText(old, allows_comments=self.allows_comments)
        hooks, blank = document.value.get("hooks", {}), document.text
        if not isinstance(hooks, dict) or not all(
            isinstance(hooks.get(event, []), list) for event in self.hook_events
        ):
            raise ValueError('its "hooks" is not an object of lists')
        # One that is already right stays in its place, or Codex would ask for approval again.
        while stale := self._first_stale(document.value.get("hooks", {}), wanted):
            document.remove(stale)
        for event, group in wanted.items():
            if group not in document.value.get("hooks", {}).get(event, []):
                document.add(("hooks", event), group)
        return old if document.text == blank else document.text

    def _first_stale(self, hooks: dict[str, Any], wanted: dict[str, Any]) -> tuple[str | int, ...]:
        """The path of a hook of ours that is not wanted, or of the most around it that holds nothing else."""
        for event, groups in hooks.items():
            for number, group in enumerate(groups if isinstance(groups, list) else ()):
                entries = (
                    group.get("hooks") if isinstance(group, dict) and group != wanted.get(event) else None
                )
                for place, entry in enumerate(entries if isinstance(entries, list) else ()):
                    if entries and isinstance(entry, dict) and self.is_ours(entry.get("command")):
                        depth = next(
                            (
                                depth
                                for depth, held in ((5, entries), (3, groups), (2, hooks))
                                if len(held) > 1
                            ),
                            1,
                        )
                        return ("hooks", event, number, "hooks", place)[:depth]
        return ()
