"""A hook's output, and what it says when the work failed or did not finish in time."""

from __future__ import annotations

import json

from .._debug import suppress
from .._text import one_line
from .base import Environ, HostEvent, Reply, host_named
from .payloads import HookInput, read_input
from .typed import command_in


def output_of(hook: HookInput, reply: Reply) -> str:
    """One line of JSON, or nothing."""
    document = hook.host.output(hook.payload, reply) if any(reply) else None
    return json.dumps(document) if document else ""


def not_recorded(cause: str) -> str:
    return f"rewind: This turn was not recorded. {one_line(cause, 200)} Run `rewind doctor` in a terminal."


def reply_after_failure(events: list[HostEvent], cause: str, *, with_notice: bool) -> Reply:
    """A command is still kept from the model. Every other prompt goes through."""
    if any(map(command_in, events)):
        advice = "`rewind list` shows whether a restore took place. The command also works in a terminal."
        return Reply(answer=f"rewind could not finish. {one_line(cause, 200)}\n{advice}")
    if with_notice and any(event.kind == "end" for event in events):
        notice = f"rewind: This turn may not be fully recorded. {one_line(cause, 200)}"
        return Reply(notice=f"{notice} Run `rewind status` in a terminal.")
    return Reply()


def output_after_failure(host: str, stdin: bytes, environ: Environ, cause: str, *, with_notice: bool) -> str:
    """For the process that the host started, when the one that did the work gave no answer. Never raises."""
    with suppress(Exception):
        hook = read_input(host_named(host), stdin)
        if hook.host.is_sender(hook.payload, environ):
            return output_of(hook, reply_after_failure(hook.events(environ), cause, with_notice=with_notice))
    return ""
