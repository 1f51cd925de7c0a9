"""What has changed among the uncovered files since the reserve's last page."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from .._capture.scanner import Scanner, Snapshot
from .._log.log import PURGED, Log
from .._state.entries import UNKNOWN
from .holds import Hold, Settlement
from .inventory import Inventory
from .reserve import Reserve
from .survey import Findings
from .versions import Change, looks_same


class Sighting(Struct):
    """Nothing is read or written yet, so new versions have no ids."""

    inventory: Inventory
    findings: Findings
    changes: dict[bytes, Change]
    holds: dict[str, Hold]

    def with_held(self, settlement: Settlement) -> dict[bytes, Change]:
        """The changes, with the copies that were held, and with the held paths that no survey follows."""
        changes = dict(self.changes)
        for path, held in settlement.changes.items():
            seen = changes.get(path)
            if not seen:
                changes[path] = held
            elif looks_same(seen.before, held.before) or (seen.before and seen.before.kind == UNKNOWN):
                changes[path] = replace(seen, before=held.before, threatened_by=held.threatened_by)
        return changes


def sight(reserve: Reserve, log: Log, scanner: Scanner, snapshot: Snapshot) -> Sighting:
    inventory = reserve.inventory(log)
    findings = reserve.surveyor.survey(scanner, snapshot, log.paths(PURGED), reserve.settings)
    return Sighting(inventory, findings, reserve.surveyor.changes(findings, inventory), reserve.holds.all())
