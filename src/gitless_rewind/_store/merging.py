"""Joining small packs. Each checkpoint adds one, and each pack slows every lookup."""

from __future__ import annotations

import os
from collections.abc import Iterable

from .._debug import suppress
from .._system.compression import fast_zlib
from .._system.deleting import delete_file, delete_tree
from .._system.files import flush_folder, list_folder
from .objects import Objects
from .pack import CORRUPTION, Pack
from .packing import KIND_NAMES, PackWriter

_MOST_SMALL_PACKS = 12
_SMALL_PACK_BYTES = 2 * 2**20


def merge_small_packs(objects: Objects) -> None:
    """Copy the smallest packs into one. An object is copied again only when its pack can double."""
    small = sorted(
        (pack for pack in objects.packs if pack.size < _SMALL_PACK_BYTES), key=lambda pack: pack.size
    )
    if len(small) <= _MOST_SMALL_PACKS:
        return
    merged: list[str] = []
    with PackWriter(objects.pack_folder, objects.algorithm) as writer:
        for pack in small:
            if writer.size > _SMALL_PACK_BYTES or (len(merged) > 1 and pack.size > 2 * writer.size):
                break
            with suppress(*CORRUPTION):  # a damaged pack stays as it is, for fsck
                _copy(pack, writer)
                merged.append(pack.stem)
        finished = writer.finish()
    if finished:
        finished.publish()
        flush_folder(objects.pack_folder)
        remove_packs(objects, (stem for stem in merged if stem != finished.final))


def remove_packs(objects: Objects, stems: Iterable[str]) -> None:
    doomed = set(stems)
    for pack in objects.packs:
        if pack.stem in doomed:
            pack.close()
    objects.packs = [pack for pack in objects.packs if pack.stem not in doomed]
    _remove_multi_pack_indexes(objects.pack_folder)
    paths = [stem + suffix for stem in doomed for suffix in (".bitmap", ".rev", ".idx", ".mtimes", ".pack")]
    for path in paths:
        with suppress(FileNotFoundError, PermissionError):  # Windows keeps what a reader has open
            delete_file(path)
    objects.refresh()


def remove_loose_objects(objects: Objects) -> None:
    for name in list_folder(objects.folder):
        if len(name) == 2:
            delete_tree(os.path.join(objects.folder, name))
    flush_folder(objects.folder)


def _remove_multi_pack_indexes(folder: str) -> None:
    """Stock git's own indexes over several packs would name what is about to go."""
    names = [name for name in list_folder(folder) if name.startswith("multi-pack-index")]
    if not names:
        return
    layers = os.path.join(folder, "multi-pack-index.d")
    # The list of an incremental index's layers goes before the layers that it names.
    paths = [os.path.join(layers, "multi-pack-index-chain")]
    paths += [os.path.join(layers, name) for name in list_folder(layers)]
    paths += [os.path.join(folder, name) for name in names if name != os.path.basename(layers)]
    for path in paths:
        with suppress(FileNotFoundError, PermissionError):
            delete_file(path)
    with suppress(OSError):
        os.rmdir(layers)
    flush_folder(folder)


def _copy(pack: Pack, writer: PackWriter) -> None:
    if not pack.is_whole():
        raise ValueError("the pack does not match its index")
    spans = pack.spans()
    ids = {start: oid for oid, start, _, _ in spans}
    whole = pack.raw(0, pack.size)
    for oid, start, end, crc in spans:
        data = whole[start:end]
        if fast_zlib.crc32(data) != crc:
            raise ValueError("an entry does not match its checksum")
        if data[0] >> 4 & 7 in KIND_NAMES:  # not a delta, so it means the same anywhere
            writer.add_entry(oid, data, crc)
            continue
        entry = pack.entry(start)
        base = "" if entry.base is None else ids[entry.base]
        writer.add_compressed(entry.kind, oid, entry.size, [data[entry.start - start :]], base)
