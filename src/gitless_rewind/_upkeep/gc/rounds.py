"""Choosing old packs whose copy fits in the free space."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..._store.pack import Pack
from ..reach import Needed

_INDEX_BYTES_PER_OBJECT = 48
_NOTABLE_ENTRY_BYTES = 2**20
# A guess. When it is wrong the disk fills, the copy is dropped, and the next round takes fewer packs.
_SHARE_THAT_A_DELTA_SAVES = 0.95


@dataclass
class Source:
    """An old pack."""

    stem: str
    ids: set[str]
    size: int
    cost: int = 0
    """About how many bytes it takes to copy what is needed from it."""
    savings: list[tuple[str, int]] = field(default_factory=list)
    """Earlier versions of its big objects that are in other packs, each with what a delta against it would save."""


def measure(pack: Pack, ids: set[str], needed: Mapping[str, Needed]) -> Source:
    source = Source(pack.stem, ids, pack.size)
    bases: set[int | None] = set()
    for oid, start, end, _ in reversed(pack.spans()):
        # A base that is not needed still costs: the first version after it is then stored whole.
        if oid in needed or start in bases:
            source.cost += end - start + _INDEX_BYTES_PER_OBJECT
            bases.add(pack.entry(start).base)
        if oid in needed and end - start > _NOTABLE_ENTRY_BYTES and needed[oid].similar not in ids:
            source.savings.append((needed[oid].similar, int((end - start) * _SHARE_THAT_A_DELTA_SAVES)))
    return source


class Round:
    """The first pack may take all the room. The others take half of what it leaves, so snapshots have some."""

    def __init__(self, room: int, most_bytes: int) -> None:
        self.sources: list[Source] = []
        self.cost = 0
        self._allowed = room
        self._most_bytes = most_bytes
        self._ids: set[str] = set()
        self._possible_savings: list[tuple[str, int]] = []

    def add_if_it_fits(self, source: Source) -> bool:
        savings = self._possible_savings + source.savings
        left = [(base, saved) for base, saved in savings if base not in self._ids and base not in source.ids]
        cost = self.cost + source.cost - sum(saved for _, saved in savings) + sum(saved for _, saved in left)
        if cost > self._allowed:
            return False
        if not self.sources:
            self._allowed = min((self._allowed + cost) // 2, self._most_bytes)
        self.sources.append(source)
        self.cost = cost
        self._ids |= source.ids
        self._possible_savings = left
        return True
