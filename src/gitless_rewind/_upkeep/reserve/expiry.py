"""Which of the reserve's copies gc lets go of."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass

from ..._reserve.inventory import Inventory
from ..._reserve.versions import Change, Page
from .rewriting import copy_name, versions_in


@dataclass
class _Copy:
    size: int
    is_held: bool
    first_seen: float
    last_seen: float
    is_restless: bool = False


def folded(pages: list[Page], oldest_checkpoint: float) -> list[Page]:
    """Pages from before every checkpoint become one, which says only what was there then."""
    old = [page for page in pages if page.time < oldest_checkpoint]
    if not old:
        return pages
    changes = [Change(path, None, version) for path, version in inventory_of(old).items()]
    return [Page(old[-1].number, "", old[-1].time, changes), *pages[len(old) :]]


def inventory_of(pages: Iterable[Page]) -> Inventory:
    inventory = Inventory()
    for page in pages:
        inventory.take_in(page, "")
    return inventory


def expired_copies(
    pages: list[Page], turn_starts: list[float], *, oldest_time: float, safe_time: float, budget_bytes: int
) -> set[str]:
    """By name. A copy of what is on the disk never expires."""
    copies, last_of_path = _copies(pages)
    current = {version.oid for _, version in inventory_of(pages).items() if version.is_stored}
    expired = {name for name, copy in copies.items() if name not in current and copy.last_seen < oldest_time}
    # A held file is the only copy of something that was destroyed, so no budget takes it.
    counted = {name: copy for name, copy in copies.items() if name not in expired and not copy.is_held}
    excess = sum(copy.size for copy in counted.values()) - budget_bytes

    def begins_a_turn(copy: _Copy) -> bool:
        place = bisect_left(turn_starts, copy.first_seen)
        return place < len(turn_starts) and turn_starts[place] < copy.last_seen

    def worth(name: str) -> tuple[bool, bool, float]:
        copy = counted[name]
        return not copy.is_restless, begins_a_turn(copy), copy.last_seen

    for name in sorted(counted.keys() - current - set(last_of_path.values()), key=worth):
        copy = counted[name]
        is_safe = not copy.is_restless and begins_a_turn(copy) and copy.last_seen > safe_time
        if excess > 0 and not is_safe:
            expired.add(name)
            excess -= copy.size
    return expired


def _copies(pages: list[Page]) -> tuple[dict[str, _Copy], dict[bytes, str]]:
    """Each copy by its name, and the name of each path's last."""
    copies: dict[str, _Copy] = {}
    last_of_path = {}
    for page in pages:
        for path, version in versions_in(page):
            if name := copy_name(version):
                copy = copies.setdefault(name, _Copy(version.size, bool(version.held), page.time, page.time))
                copy.last_seen = page.time
                copy.is_restless = version.is_restless
                last_of_path[path] = name
    return copies, last_of_path
