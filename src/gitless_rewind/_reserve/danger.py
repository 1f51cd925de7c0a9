"""Holding what a tool says that it is about to destroy."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field

from .._debug import suppress
from .._locate import inside
from .._log.log import PURGED, Log
from .._paths import is_within, join
from .._sessions.records import Record
from .._state.entries import is_unknown
from .._state.view import States
from .._system.files import full_path_of, with_slashes
from .holds import Hold
from .inventory import Inventory
from .reserve import Reserve

if TYPE_CHECKING:
    from .._shell.findings import Threat

Shell = Literal["posix", "powershell", "cmd"]
SHELLS = ("posix", "powershell", "cmd")


class Danger(Struct, frozen=True):
    """What a tool is about to do: write to some absolute paths, or run a command in a folder."""

    paths: tuple[str, ...] = ()
    command: str = ""
    cwd: str = ""
    shell: Shell = "posix"
    environ: Mapping[str, str] = field(default_factory=dict)
    is_held_elsewhere: Callable[[str], bool] | None = None
    """For a command that several workspaces record: whether a path is another one's to hold."""


def hold_endangered(
    reserve: Reserve,
    log: Log,
    inventory: Inventory,
    danger: Danger,
    *,
    record: Record,
    work: str,
    tops: Iterable[bytes],
    deadline: float,
    states: States,
) -> None:
    """`work` is the checkpoint at which the tool began. `tops` are the folders that have a `.git`."""
    threats = _threats(reserve, log, inventory, danger, record)
    if not threats:
        return
    from .endangered import Endangered  # most tools threaten nothing

    turn_began = (log.find(record.start) or record).time

    def is_no_loss(path: bytes) -> bool:
        entry, full_path = states.entry(record.state, path), full_path_of(reserve.root, path)
        with suppress(OSError):
            if os.path.isfile(full_path) and os.path.getmtime(full_path) > turn_began:
                return True
        return entry is not None and not is_unknown(entry)

    endangered = Endangered(
        reserve.root, reserve.settings, inventory, log.paths(PURGED), deadline, is_no_loss
    )
    endangered.add(threats)
    repositories = [top for top in tops if is_within(join(top, b".git"), endangered.inner)]
    if not endangered.versions and not repositories:
        return
    named = [path for path in map(_as_recorded, danger.paths) if path in endangered.versions]
    hold = Hold(record.session, endangered.versions, work, list(filter(os.path.isabs, named)), repositories)
    reserve.holds.hold(record.id, hold, endangered.in_place, deadline)
    for top in repositories:
        reserve.keeper(log).hold(top, deadline)


def _threats(
    reserve: Reserve, log: Log, inventory: Inventory, danger: Danger, record: Record
) -> list[Threat]:
    root = os.fsdecode(reserve.root)
    # A write to a covered file needs no hold, and that is what most write tools do.
    written = [path for path in danger.paths if inventory.folders or inside(root, path) is None]
    if not written and not danger.command:
        return []
    from .._shell import Threat, threats

    found = threats(danger.command, danger.cwd, danger.environ, danger.shell) if danger.command else []
    if danger.is_held_elsewhere:
        found = [threat for threat in found if not danger.is_held_elsewhere(threat.path)]
    if found:
        turn = log.find(record.start) or record
        found = [
            threat for threat in found if not _is_scratch(reserve, threat.path, danger.environ, turn.time)
        ]
    return found + [Threat(path, in_place=True) for path in written]


def _is_scratch(reserve: Reserve, path: str, environ: Mapping[str, str], turn_began: float) -> bool:
    """A temporary file that this turn wrote. Offering it back would make most plans incomplete."""
    kept = (os.fsdecode(reserve.root), os.path.realpath(reserve.settings.home))
    if any(inside(folder, path) is not None for folder in kept):
        return False
    temporary = os.path.realpath(environ.get("TMPDIR") or environ.get("TEMP") or "/tmp")
    with suppress(OSError):
        is_new = os.path.isfile(path) and os.path.getmtime(path) > turn_began
        return is_new and inside(temporary, path) is not None
    return False


def _as_recorded(path: str) -> bytes:
    return with_slashes(os.fsencode(path))
