"""What a typed command asks of the library."""

from __future__ import annotations

import os
from dataclasses import replace

import msgspec

from ..._hosts.typed import TypedCommand
from ..._model.restores import Restore


def request_for(command: TypedCommand, session: str | None) -> Restore:
    """The command's paths must be absolute."""
    paths = tuple(map(os.fsencode, command.paths))
    if command.name == "undelete":
        return Restore(action="undelete", paths=paths, session=session)
    flags = command.flags
    fields = {
        "action": command.name,
        "checkpoint": command.checkpoint,
        "session": session,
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


def with_full_paths(command: TypedCommand, folder: str, home: str) -> TypedCommand:
    """A path starts in the agent's folder. But the user may have copied it from a plan, where it starts at `home`."""
    paths = []
    for typed in command.paths:
        near, far = os.path.join(folder, typed), os.path.join(home, typed)
        if not os.path.isdir(os.path.dirname(near)):
            is_from_plan = os.path.isdir(os.path.dirname(far))
        else:
            is_from_plan = command.name != "undelete" and os.path.lexists(far) and not os.path.lexists(near)
        paths.append(os.path.normpath(far if is_from_plan else near))
    return command._replace(paths=paths)
