"""Moving objects between the user's repository and our copies: one by one, or as whole packs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .._debug import suppress
from .._errors import DamagedStoreError
from .._store.merging import merge_small_packs, remove_packs
from .._store.objects import Objects
from .._store.packing import CHUNK_BYTES, TEMPORARY_PREFIX, PackWriter, deflate
from .._system.files import CREATE_FLAGS, READ_FLAGS, WINDOWS, flush_folder, list_folder, move_over, write_all
from .._system.holding import clone, hard_link
from .disk import is_past, make_folder, remove, remove_temporaries

# Readers find a pack by its index, so that comes last. A partial clone marks its packs as promised.
PACK_PARTS = (".promisor", ".pack", ".idx")
_UNFINISHED = ".part"


@contextmanager
def new_pack(objects: Objects, *, replacing: Iterable[str] = ()) -> Iterator[PackWriter]:
    """One more pack in a folder of ours, durable when the block ends. The packs that it replaces then go."""
    make_folder(objects.pack_folder)
    remove_temporaries(objects.pack_folder)
    with PackWriter(objects.pack_folder, objects.algorithm) as writer:
        yield writer
        finished = writer.finish()
    if finished:
        finished.publish()
        flush_folder(objects.pack_folder)
    if doomed := [stem for stem in replacing if not finished or stem != finished.final]:
        remove_packs(objects, doomed)
    if finished:
        objects.refresh()
        merge_small_packs(objects)


def copy_object(source: Objects, oid: str, writer: PackWriter) -> None:
    """Raises MissingObjectError, with nothing added, unless it reads back whole."""
    kind, size = source.describe(oid)
    if size <= CHUNK_BYTES:
        writer.add(kind, oid, source.read(oid))
        return
    start = writer.size
    try:
        writer.add_compressed(kind, oid, size, deflate(source.stream(oid)))
    except BaseException:
        writer.take_back(oid, start)
        raise


def gather(
    sources: list[Objects], oids: Iterable[str], target: Objects, replacing: Iterable[str] = ()
) -> None:
    """Copies the objects into one pack. One that is missing or damaged is passed over."""
    with new_pack(target, replacing=replacing) as writer:
        for oid in oids:
            for source in (source for source in sources if source.has(oid)):
                with suppress(DamagedStoreError):
                    copy_object(source, oid, writer)
                    break


def keep_only(sources: list[Objects], oids: set[str], target: Objects) -> None:
    """Afterwards `target` holds these objects and no others."""
    if oids == target.all_ids():
        return
    files = set(target.loose_ids())
    gather(sources, sorted(oids - files), target, [pack.stem for pack in target.packs])
    for oid in files - oids:
        remove(target.loose_path(oid))


def move_packs(stems: Iterable[str], folder: str) -> None:
    """Within the keeper's folder. At each moment one of the two places has a whole pack."""
    make_folder(folder)
    for stem in stems:
        target = os.path.join(folder, os.path.basename(stem))
        if not link_pack(stem, target):
            copy_pack(stem, target)
        flush_folder(folder)
        discard_linked(stem)


def unfinished_bytes(stem: str) -> int:
    """How much of a pack an earlier `copy_pack` has left."""
    paths = [stem + ".pack", stem + ".pack" + _UNFINISHED]
    return sum(os.stat(path).st_size for path in paths if os.path.exists(path))


def remove_unfinished(folder: str, wanted: set[str]) -> None:
    """What is left of copies that will never be finished."""
    spared = wanted | pack_names(folder)
    for name in list_folder(folder):
        if name.partition(".")[0] not in spared:
            remove(os.path.join(folder, name))


def pack_names(folder: str) -> set[str]:
    """Those of the packs that are finished, without a suffix."""
    names = set(list_folder(folder))
    stems = {name.removesuffix(".idx") for name in names if name.endswith(".idx")}
    return {stem for stem in stems if stem + ".pack" in names and not stem.startswith((".", "tmp_"))}


def link_file(source: str, target: str) -> bool:
    """Git never changes an object's file, and `git clone` shares them in this way too.

    Not on Windows, where a second name shares the first one's read-only mark and open handles.
    """
    return not WINDOWS and hard_link(source, target)


def link_pack(source: str, target: str) -> bool:
    """Both are paths without a suffix. The caller flushes the target's folder."""
    for suffix in _parts(source):
        remove(target + suffix)
        if not link_file(source + suffix, target + suffix):
            discard_linked(target)
            return False
    _flush_contents(target)
    return True


def discard_linked(stem: str) -> None:
    for suffix in reversed(PACK_PARTS):
        remove(stem + suffix)


def copy_pack(source: str, target: str, deadline: float | None = None) -> bool:
    """False if time ran out. The next call then goes on from there."""
    return all(
        os.path.exists(target + suffix) or copy_file(source + suffix, target + suffix, deadline)
        for suffix in _parts(source)
    )


def copy_file(source: str, target: str, deadline: float | None = None) -> bool:
    """For files that never change. What was flushed before time ran out waits in `target.part`."""
    draft = os.path.join(os.path.dirname(target), TEMPORARY_PREFIX + os.path.basename(target))
    remove(draft)
    with open(os.open(source, READ_FLAGS), "rb", buffering=0) as reader:
        if os.path.exists(target + _UNFINISHED):
            os.rename(target + _UNFINISHED, draft)
        elif not clone(reader.fileno(), draft):
            os.close(os.open(draft, CREATE_FLAGS, 0o600))
        with open(draft, "ab", buffering=0) as writer:
            reader.seek(os.fstat(writer.fileno()).st_size)
            while chunk := reader.read(CHUNK_BYTES):
                write_all(writer.fileno(), chunk)
                if is_past(deadline):
                    break
            os.fsync(writer.fileno())
        is_done = not reader.read(1)
    move_over(draft, target if is_done else target + _UNFINISHED)
    return is_done


def pack_bytes(stem: str) -> int:
    return sum(os.stat(stem + suffix).st_size for suffix in _parts(stem))


def _parts(stem: str) -> tuple[str, ...]:
    return PACK_PARTS if os.path.exists(stem + PACK_PARTS[0]) else PACK_PARTS[1:]


def _flush_contents(stem: str) -> None:
    """Git may be set not to flush its packs."""
    for suffix in PACK_PARTS[1:]:
        fd = os.open(stem + suffix, READ_FLAGS)
        try:
            os.fsync(fd)
        finally:
            os.close(fd)
