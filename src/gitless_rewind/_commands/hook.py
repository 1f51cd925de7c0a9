"""The command that hosts call."""

from __future__ import annotations

import json

from msgspec import Struct

from .._errors import InvalidInputError
from .._failures import log_failure
from .._hosts.base import host_named
from .._hosts.recording import note_seen, record
from .._message import Message
from .caller import DONE, Caller


class HookCommand(Struct, frozen=True):
    host: str

    def run(self, caller: Caller) -> int:
        if self.record(caller):
            caller.start_gc_if_due()
        return DONE

    def record(self, caller: Caller) -> bool:
        """Whether there were events, and all were recorded. A failure goes to the failure log."""
        root = ""
        try:
            host = host_named(self.host)
            note_seen(caller.settings.ledger, self.host)
            for event in host.events(_payload(caller), caller.environ):
                caller.directory = caller.directory or event.folder
                root = caller.workspace.root
                record(caller.workspace, self.host, event, caller.started)
        except Exception as error:  # whatever it is, the agent must go on
            log_failure(caller.settings.ledger, root, f"hook {self.host}", error)
            return False
        return bool(root)


def _payload(caller: Caller) -> dict[str, object]:
    try:
        payload = json.loads(caller.stdin.read())
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise InvalidInputError(
            Message("bad-hook-input", "The hook's input is not a JSON object of at most 64 MiB."),
            "Run `rewind doctor`.",
        )
    return payload
