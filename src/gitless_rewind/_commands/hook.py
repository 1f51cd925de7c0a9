"""The command that hosts call."""

from __future__ import annotations

import json
import os
import re
from dataclasses import replace

from msgspec import Struct

from .._errors import InvalidInputError
from .._failures import log_failure
from .._hosts.base import Host, HostEvent, host_named
from .._hosts.recording import Recording, note_seen
from .._message import Message
from .caller import DONE, Caller

_TEXT_FIELD = re.compile(rb'(?<=[{, ])"\w+": ?"(?:[^"\\\0]|\\.){0,4096}"')


class HookCommand(Struct, frozen=True):
    host: str

    def run(self, caller: Caller) -> int:
        if root := self.record(caller):
            with caller.opened(root) as workspace:
                workspace.start_gc_if_due(caller.background_environ)
        return DONE

    def record(self, caller: Caller) -> str:
        """The workspace that was written last; empty if none was, or on a failure, which goes to the failure log."""
        recording = None
        try:
            host = host_named(self.host)
            fixed = os.path.realpath(caller.here) if caller.directory else ""
            for event in _events(host, caller):
                recording = Recording(
                    caller.opened, caller.settings, self.host, event, caller.started, fixed, caller.environ
                )
                recording.record()
        except Exception as error:  # whatever it is, the agent must go on
            log_failure(
                caller.settings.ledger, recording.home if recording else "", f"hook {self.host}", error
            )
            return ""
        return recording.last_place if recording else ""


def _events(host: Host, caller: Caller) -> list[HostEvent]:
    data = caller.stdin.read()
    is_cut = b"\0" in data  # it was too large, and only its ends are left
    if is_cut:
        data = b"{%s}" % b", ".join(reversed(_TEXT_FIELD.findall(data)))
    payload = _payload(data)
    if not host.is_sender(payload, caller.environ):
        return []
    note_seen(caller.settings.ledger, host.name)
    events = host.events(payload, caller.environ)
    # What a cut payload said of the work is unknown, so that work is in doubt.
    return [replace(event, is_late=True) for event in events] if is_cut else events


def _payload(data: bytes) -> dict[str, object]:
    try:
        payload = json.loads(data)
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise InvalidInputError(
            Message("bad-hook-input", "The hook's input is not a JSON object."),
            "Run `rewind doctor`.",
        )
    return payload
