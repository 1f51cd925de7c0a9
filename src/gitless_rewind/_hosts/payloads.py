"""Reading what a host sends to its hook."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import NamedTuple

from .._errors import InvalidInputError
from .._message import Message
from .base import Environ, Host, HostEvent, Payload

_TEXT_FIELD = re.compile(rb'(?<=[{, ])"\w+": ?"(?:[^"\\\0]|\\.){0,4096}"')


class HookInput(NamedTuple):
    host: Host
    payload: Payload
    is_cut: bool
    """It was too large, and only its ends are left."""

    def events(self, environ: Environ) -> list[HostEvent]:
        events = self.host.events(self.payload, environ)
        # What a cut payload said of the work is unknown, so that work is in doubt.
        return [replace(event, is_late=True, is_typed=False) for event in events] if self.is_cut else events


def read_input(host: Host, data: bytes) -> HookInput:
    is_cut = b"\0" in data
    if is_cut:
        data = b"{%s}" % b", ".join(reversed(_TEXT_FIELD.findall(data)))
    try:
        payload = json.loads(data)
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise InvalidInputError(
            Message("bad-hook-input", "The hook's input is not a JSON object."),
            "Run `rewind doctor`.",
        )
    return HookInput(host, payload, is_cut)
