"""How a scanner learns which folders may have changed, and the plain way: checking every stamp in the cache."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Set
from typing import Protocol

from msgspec import Struct

from .._system.stamp_sharing import Helpers, changed_on_all_cores
from .cache import Cache, Folder, known_folders


class Suspects(Struct, frozen=True):
    folders: set[bytes]
    """To list again."""
    files: Collection[bytes] = ()
    """To read again, whatever their stamps say."""


class ChangeSource(Protocol):
    @property
    def may_miss_changes(self) -> bool:
        """Whether checking every stamp could find more than `find` does."""

    def find(self, cache: Cache, known: Set[bytes]) -> Suspects:
        """What may differ from the cache. The `known` folders will be listed anyway."""

    def before_listing(self, folder: bytes) -> None:
        """The scan is about to list this folder."""

    def after_listing(self, listed: Cache) -> None:
        """These folders' records have gone into the cache."""


class EveryStamp:
    """The `ChangeSource` that needs nothing but the cache."""

    may_miss_changes = False

    def __init__(self, root: bytes) -> None:
        self._root = root

    def find(self, cache: Cache, known: Set[bytes]) -> Suspects:
        return Suspects(changed_folders(self._root, cache.folders))

    def before_listing(self, folder: bytes) -> None:
        pass

    def after_listing(self, listed: Cache) -> None:
        pass


def changed_folders(
    root: bytes, folders: Mapping[bytes, Folder], helpers: Helpers | None = None
) -> set[bytes]:
    return changed_on_all_cores(root, known_folders(folders), helpers)
