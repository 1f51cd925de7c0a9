"""How a scanner learns which folders may have changed, and the plain way: checking every stamp in the cache."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Set
from typing import NamedTuple, Protocol

from .._system.cores import core_count, in_parallel
from .._system.files import OpenFolder, stamp
from .cache import Cache, Folder

_FILES_PER_WORKER = 8_000


class Suspects(NamedTuple):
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


def changed_folders(root: bytes, folders: Mapping[bytes, Folder]) -> set[bytes]:
    rows = list(folders.items())
    files = folders[b""].files if b"" in folders else 0
    shares = max(1, min(core_count(), files // _FILES_PER_WORKER))
    return set().union(*in_parallel(lambda share: changed_among(root, rows[share::shares]), shares))


def changed_among(root: bytes, rows: Iterable[tuple[bytes, Folder]]) -> set[bytes]:
    changed = set()
    for path, known in rows:
        try:
            with OpenFolder(root + b"/" + path if path else root) as folder:
                # A folder's own stamp moves when its names change, but not when a file's contents do.
                if (
                    stamp(folder.status()) != known.stamp
                    or folder.stamps(known.watched_names()) != known.stamps
                ):
                    changed.add(path)
        except OSError:  # gone or unreadable, which listing it will tell
            changed.add(path)
    return changed
