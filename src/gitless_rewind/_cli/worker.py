"""The process that does a hook's work where there is no resident process. `_hosts/waiting.py` starts it."""

from __future__ import annotations

from functools import partial

from .._commands.caller import DONE, Caller
from .._commands.hook import HookCommand
from .._debug import suppress
from .._errors import RewindError
from .._hosts.waiting import WORKER, is_waiter_gone


def run_hook(command: HookCommand, caller: Caller) -> int:
    """A worker answers first, and only then starts the resident process and gc."""
    if WORKER not in caller.environ:
        return command.run(caller)
    caller.is_gone = partial(is_waiter_gone, caller.environ[WORKER])
    root, output = command.handle(caller)
    with suppress(OSError):  # the process that started this worker waits for one line
        caller.say(output)
        caller.stdout.flush()
    if root:
        if caller.settings.daemon:
            from .._daemon import control

            with suppress(RewindError, OSError):  # gc is due with or without it
                control.start(caller.settings.ledger, caller.background_environ, root)
        with caller.opened(root) as workspace:
            workspace.start_gc_if_due(caller.background_environ)
    return DONE
