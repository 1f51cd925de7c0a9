"""Choosing which files get a copy, smallest first, and taking the copies."""

from __future__ import annotations

import time
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from .._capture.reading import Job, read_files
from .._capture.space import within_free_space
from .._settings import Settings
from .._state import entries
from .._store.batch import Batch
from .inventory import Inventory
from .versions import Version, looks_same, version_on_disk

MOST_FILES = 20_000
_SLICE_BYTES = 16 * 2**20
_SLICE_FILES = 1_000


class Copier(Struct):
    root: bytes
    batch: Batch
    settings: Settings
    inventory: Inventory
    deadline: float
    """By `time.monotonic`. What is not begun by then is put off."""

    def copy(self, wanted: dict[bytes, Version]) -> dict[bytes, Version]:
        """Each version with its copy's id, or with the reason why it has none."""
        done = {path: replace(version, reason=reason) for path, version, reason in self._refused(wanted)}
        chosen = sorted(wanted.keys() - done.keys(), key=lambda path: (wanted[path].size, path))
        for paths in _slices(chosen, wanted):
            if time.monotonic() < self.deadline:
                done |= self._read({path: wanted[path] for path in paths})
            else:
                done |= {path: replace(wanted[path], reason=entries.NOT_COPIED_YET) for path in paths}
        return done

    def _refused(self, wanted: dict[bytes, Version]) -> Iterator[tuple[bytes, Version, str]]:
        sizes = {}
        for path, version in wanted.items():
            if version.size > self.settings.reserve_file_bytes:
                yield path, version, entries.TOO_LARGE_TO_COPY
            else:
                sizes[path] = version.size
        if not sizes:
            return
        sizes = {path: known.size for path, known in self.inventory.items() if known.is_stored} | sizes
        if len(sizes) <= MOST_FILES and sum(sizes.values()) <= self.settings.reserve_bytes:
            return
        total = 0
        for count, path in enumerate(sorted(sizes, key=lambda path: (sizes[path], path)), start=1):
            total += sizes[path]
            if path in wanted and count > MOST_FILES:
                yield path, wanted[path], entries.TOO_MANY_FILES
            elif path in wanted and total > self.settings.reserve_bytes:
                yield path, wanted[path], entries.OVER_BUDGET

    def _read(self, versions: dict[bytes, Version]) -> dict[bytes, Version]:
        jobs = [
            Job(path, version.size, False, looks_same(version, self.inventory.get(path)))
            for path, version in versions.items()
        ]
        try:
            jobs = within_free_space(jobs, self.batch.objects.folder)
        except OSError:
            jobs = [replace(job, has_room=False) for job in jobs]
        limit = self.settings.reserve_file_bytes
        outcomes = read_files(self.root, jobs, self.batch, store=True, limit=limit, progress=lambda *_: None)
        done = {}
        for job, outcome in zip(jobs, outcomes, strict=True):
            version = versions[job.path]
            if outcome.oid and not outcome.link_target and self._is_as_surveyed(job.path, version):
                done[job.path] = replace(version, oid=outcome.oid, reason="")
            else:
                done[job.path] = replace(version, reason=outcome.reason or entries.CHANGING)
        return done

    def _is_as_surveyed(self, path: bytes, version: Version) -> bool:
        try:
            return looks_same(version, version_on_disk(self.root, path))
        except OSError:
            return False


def _slices(paths: list[bytes], versions: dict[bytes, Version]) -> Iterator[list[bytes]]:
    """Small enough that the deadline is looked at several times a second."""
    current: list[bytes] = []
    size = 0
    for path in paths:
        current.append(path)
        size += versions[path].size
        if size >= _SLICE_BYTES or len(current) >= _SLICE_FILES:
            yield current
            current, size = [], 0
    if current:
        yield current
