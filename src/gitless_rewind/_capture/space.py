"""Keeping a snapshot from using up the ledger's disk."""

from __future__ import annotations

import errno
import os

from msgspec.structs import replace

from .._system.disk import disk_space
from .reading import Job

_LARGE_FILE_BYTES = 256 * 1024
_MOST_SPARE_BYTES = 512 * 2**20
_SPARE_SHARE = 0.05
_LAST_SHARE = 0.1
"""Small files may use the spare room, but for this part of it."""
_ALWAYS_TRIED_BYTES = 64 * 1024


def within_free_space(jobs: list[Job], ledger: str) -> list[Job]:
    """The jobs, with the largest files marked as having no room until the rest leaves some of the disk spare.

    Sizes count before compression. What a restore is about to overwrite is always copied.
    """
    optional = [job for job in jobs if not job.is_forced]
    needed = sum(job.size for job in optional)
    if needed <= _ALWAYS_TRIED_BYTES:
        return jobs
    free, total = disk_space(ledger)
    spare = min(_MOST_SPARE_BYTES, total * _SPARE_SHARE)
    if not total or needed <= free - spare:  # some network file systems give no size
        return jobs
    left_out = set()
    for job in sorted(optional, key=lambda job: -job.size):
        if needed <= free - spare or job.size < _LARGE_FILE_BYTES:
            break
        left_out.add(job.path)
        needed -= job.size
    if needed > max(free - spare * _LAST_SHARE, _ALWAYS_TRIED_BYTES):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), ledger)
    return [replace(job, has_room=job.path not in left_out) for job in jobs]
