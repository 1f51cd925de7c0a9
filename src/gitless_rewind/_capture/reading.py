"""Hashing and storing the files that a walk found changed."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable, Iterator

from msgspec import Struct

from .._debug import debug, suppress
from .._state.entries import CHANGING, NO_SPACE, TOO_LARGE, UNREADABLE
from .._store.batch import Batch
from .._store.packing import BLOB, CHUNK_BYTES, FinishedPack, PackWriter, hasher, object_id
from .._system.cores import core_count, in_parallel
from .._system.files import READ_FLAGS, is_same_version, long_path, settled_stamp

_WHOLE_FILE_BYTES = 4 * 2**20
_COST_OF_A_FILE = 8_000
"""Opening a file takes about as long as hashing and compressing this many bytes."""
_BYTES_PER_WORKER = 8 * 2**20
_ATTEMPTS = 3


class Job(Struct, frozen=True):
    path: bytes
    size: int
    is_forced: bool
    """A restore will overwrite it: no limit applies, and a stored copy counts only if it reads back."""
    is_likely_known: bool
    """The store may well have these bytes, so a large file is hashed before it is compressed."""
    has_room: bool = True
    """If not, the file is covered only if the store has these bytes already."""


class Outcome(Struct, frozen=True):
    """All empty if the file is gone."""

    stamp: bytes = b""
    oid: str = ""
    reason: str = ""
    link_target: bytes = b""


class _NotReadError(Exception):
    """Kept apart from OSError: an unreadable file is a warning, while a failed store ends the snapshot."""


def read_files(
    root: bytes,
    jobs: list[Job],
    batch: Batch,
    *,
    store: bool,
    limit: int,
    progress: Callable[[int, int], None],
) -> list[Outcome]:
    """One outcome for each job. Much work is spread over all cores, each with a pack of its own."""
    shares = _share_out(jobs, _worker_count(jobs, store))
    is_alone = len(shares) == 1
    first_load = sum(_cost(jobs[number]) for number in shares[0])

    def work(share: int) -> tuple[list[Outcome], FinishedPack | None]:
        writer = None
        if store:
            writer = batch.writer if is_alone else batch.new_writer()
        reader = _Reader(root, batch, writer, limit)
        outcomes = []
        done = 0
        try:
            for number in shares[share]:
                outcomes.append(reader.read(jobs[number]))
                if share == 0:  # the shares are about equal, so the first stands for all
                    done += _cost(jobs[number])
                    progress(done, first_load)
            pack = writer.finish() if writer and not is_alone else None
            return outcomes, pack
        except BaseException:
            if writer:
                writer.discard()
            raise

    results = [Outcome()] * len(jobs)
    for numbers, (outcomes, pack) in zip(shares, in_parallel(work, len(shares)), strict=True):
        if pack:
            batch.finished.append(pack)
        for number, outcome in zip(numbers, outcomes, strict=True):
            results[number] = outcome
    return results


def _cost(job: Job) -> int:
    return job.size + _COST_OF_A_FILE


def _worker_count(jobs: list[Job], store: bool) -> int:
    # A forced job reads stored objects back. Workers share the position in each open pack, so only one may.
    if store and any(job.is_forced for job in jobs):
        return 1
    return max(1, min(core_count(), len(jobs), sum(map(_cost, jobs)) // _BYTES_PER_WORKER))


def _share_out(jobs: list[Job], workers: int) -> list[list[int]]:
    """For each worker, the numbers of its jobs."""
    shares: list[list[int]] = [[] for _ in range(workers)]
    loads = [0] * workers
    for number, job in enumerate(jobs):
        lightest = loads.index(min(loads))
        shares[lightest].append(number)
        loads[lightest] += _cost(job)
    return shares


class _Reader:
    def __init__(self, root: bytes, batch: Batch, writer: PackWriter | None, limit: int) -> None:
        self._root = root + b"/"
        self._objects = batch.objects
        self._algorithm = batch.algorithm
        self._writer = writer
        self._limit = limit

    def read(self, job: Job) -> Outcome:
        if not job.has_room and not job.is_likely_known:
            return Outcome(reason=NO_SPACE)
        reason = CHANGING
        for _ in range(_ATTEMPTS):
            try:
                return self._read_once(job)
            except _NotReadError as error:
                reason = error.args[0]
                debug("could not read %r: %s (%r)", job.path, reason, error.__context__)
        return Outcome(reason=reason)

    def _read_once(self, job: Job) -> Outcome:
        path = long_path(self._root + job.path)
        started_ns = time.time_ns()
        try:
            status = os.lstat(path)
            stamp = settled_stamp(status, started_ns)
            if stat.S_ISLNK(status.st_mode):
                target = os.readlink(path)
                return Outcome(stamp, object_id(self._algorithm, BLOB, target), link_target=target)
            if not stat.S_ISREG(status.st_mode):
                raise _NotReadError(CHANGING)
            if status.st_size > self._limit and not job.is_forced:
                return Outcome(stamp, reason=TOO_LARGE)
            fd = os.open(path, READ_FLAGS)
        except (FileNotFoundError, NotADirectoryError):
            debug("%r went before it was read", job.path)
            return Outcome()
        except OSError:
            raise _NotReadError(UNREADABLE) from None
        try:
            if job.has_room:
                return Outcome(stamp, self._take(job, fd, status))
            oid = self._hash(fd, status)
            return Outcome(stamp, oid) if self._objects.has(oid) else Outcome(reason=NO_SPACE)
        finally:
            with suppress(OSError):
                os.close(fd)

    def _take(self, job: Job, fd: int, status: os.stat_result) -> str:
        is_stored = self._objects.is_sound if job.is_forced else self._objects.has
        if status.st_size <= _WHOLE_FILE_BYTES:
            data = b"".join(_chunks(fd, status, _WHOLE_FILE_BYTES))
            oid = object_id(self._algorithm, BLOB, data)
            if self._writer and not is_stored(oid):
                self._writer.add(BLOB, oid, data)
            return oid
        if not self._writer or job.is_likely_known:
            oid = self._hash(fd, status)
            if not self._writer or is_stored(oid):
                return oid
            os.lseek(fd, 0, os.SEEK_SET)
        return self._writer.add_stream(status.st_size, _chunks(fd, status, CHUNK_BYTES), is_stored)

    def _hash(self, fd: int, status: os.stat_result) -> str:
        digest = hasher(self._algorithm, BLOB, status.st_size)
        for chunk in _chunks(fd, status, CHUNK_BYTES):
            digest.update(chunk)
        return digest.hexdigest()


def _chunks(fd: int, status: os.stat_result, step: int) -> Iterator[bytes]:
    left = status.st_size
    try:
        while left:
            chunk = os.read(fd, min(left, step))
            if not chunk:
                break
            left -= len(chunk)
            yield chunk
        after = os.fstat(fd)
    except OSError:
        raise _NotReadError(UNREADABLE) from None
    if left or not is_same_version(status, after):
        raise _NotReadError(CHANGING)
