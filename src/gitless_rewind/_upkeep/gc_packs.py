"""The list of "tight" packs: those that gc wrote, and so compressed well. Without it, gc only takes longer."""

from __future__ import annotations

import os
from collections.abc import Collection

from .._debug import suppress
from .._store.store import Store
from .._system.files import read_file

_LIST = "tight-packs"


def tight_packs(store: Store) -> set[str]:
    """Their stems."""
    names = os.fsdecode(read_file(os.path.join(store.local, _LIST)) or b"").split()
    return {pack.stem for pack in store.objects.packs if os.path.basename(pack.stem) in names}


def note_tight_packs(store: Store, stems: Collection[str]) -> None:
    names = [os.path.basename(pack.stem) for pack in store.objects.packs if pack.stem in stems]
    with suppress(OSError):
        store.write_local(_LIST, os.fsencode("\n".join(names)))
