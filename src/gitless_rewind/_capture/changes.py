"""Finding the folders that may have changed, by checking every stamp in the cache."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .._system.cores import core_count, in_parallel
from .._system.files import OpenFolder, stamp
from .cache import Folder

_FILES_PER_WORKER = 8_000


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
                # A folder's own stamp vouches for its names, and for nothing about their contents.
                if (
                    stamp(folder.status()) != known.stamp
                    or folder.stamps(known.watched_names()) != known.stamps
                ):
                    changed.add(path)
        except OSError:
            changed.add(path)
    return changed
