"""Listing a store's objects by kind, whether or not a ref leads to them."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from .._debug import suppress
from .objects import MissingObjectError, Objects
from .pack import CORRUPTION, Pack

# A pack never changes, and gc asks a second time while snapshots wait for it.
_known: WeakKeyDictionary[Pack, dict[int, list[str]]] = WeakKeyDictionary()


def ids_of_kind(objects: Objects, kind: int) -> set[str]:
    found: set[str] = set()
    for pack in objects.packs:
        by_kind = _known.setdefault(pack, {})
        if kind not in by_kind:
            by_kind[kind] = _packed_ids(pack, kind)
        found.update(by_kind[kind])
    for oid in list(objects.loose_ids()):
        with suppress(MissingObjectError, ValueError):  # a stray file's name is no id
            if objects.describe(oid)[0] == kind:
                found.add(oid)
    return found


def _packed_ids(pack: Pack, kind: int) -> list[str]:
    """Reads only the entries' headers."""
    found: list[str] = []
    kinds: dict[int, int] = {}
    with suppress(*CORRUPTION):
        for oid, offset, _, _ in pack.spans():
            with suppress(*CORRUPTION):
                kinds[offset] = _kind_at(pack, offset, kinds)
                if kinds[offset] == kind:
                    found.append(oid)
    return found


def _kind_at(pack: Pack, offset: int, kinds: dict[int, int]) -> int:
    entry = pack.entry(offset)
    if entry.base is None:
        return entry.kind
    if entry.base in kinds:
        return kinds[entry.base]
    return pack.open(offset)[0]
