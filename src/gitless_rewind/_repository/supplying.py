"""Giving a repository the objects that it lacks. They are only ever added, and never taken back."""

from __future__ import annotations

import os
from contextlib import closing

from .._store.objects import MissingObjectError, Objects
from .._store.packing import PackWriter
from .._system.files import flush_folder
from . import packs
from .copies import copied_history
from .disk import remove_temporaries
from .history import History
from .results import Revision
from .site import Site
from .writing import hand_over, make_folders

_READ_ONLY = 0o444


def supply(site: Site, revision: Revision) -> None:
    if not revision.objects and not revision.takes_all_objects:
        return
    target = Objects(site.objects_folder(revision.repository), revision.algorithm)
    make_folders(os.fsencode(target.pack_folder))
    remove_temporaries(target.pack_folder)
    with closing(copied_history(site, revision.generations, revision.algorithm)) as copies:
        if revision.takes_all_objects:
            for source in copies.sources:
                _supply_files(source, target)
        else:
            _supply_pack(copies, revision.objects, target)
    flush_folder(target.pack_folder)


def _supply_files(source: Objects, target: Objects) -> None:
    for name in packs.pack_names(source.pack_folder) - packs.pack_names(target.pack_folder):
        stem = os.path.join(source.pack_folder, name)
        for suffix in packs.PACK_PARTS:
            if os.path.exists(stem + suffix):
                _supply_file(stem + suffix, os.path.join(target.pack_folder, name + suffix))
    for oid in source.loose_ids():
        path = target.loose_path(oid)
        make_folders(os.fsencode(os.path.dirname(path)))
        _supply_file(source.loose_path(oid), path)
        flush_folder(os.path.dirname(path))


def _supply_file(source: str, target: str) -> None:
    if not os.path.exists(target):
        if not packs.link_file(source, target):
            packs.copy_file(source, target)
        _make_theirs(target)


def _supply_pack(copies: History, oids: list[str], target: Objects) -> None:
    with PackWriter(target.pack_folder, target.algorithm) as writer:
        for oid in oids:
            source = next((source for source in copies.sources if source.is_sound(oid)), None)
            if source is None:
                raise MissingObjectError(oid)
            packs.copy_object(source, oid, writer)
        publish_as_theirs(writer)


def publish_as_theirs(writer: PackWriter) -> None:
    if finished := writer.finish():
        _make_theirs(finished.temporary)
        _make_theirs(finished.temporary + "_index")
        finished.publish()


def _make_theirs(path: str) -> None:
    os.chmod(path, _READ_ONLY)
    hand_over(os.fsencode(path))
