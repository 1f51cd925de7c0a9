"""Reads a repository's items from its files. It writes nothing there, and takes no lock."""

from __future__ import annotations

import hashlib
import os
import re

from .._capture.git_config_syntax import parse_config
from .._capture.git_reftable import read_reftable_refs
from .._paths import join
from .._system.disk import folder_identity
from . import items as names
from .cache import KnownIndexes
from .index_file import read_entries
from .indexes import Indexes
from .items import Items, bundle, file_content, is_ref, set_item
from .locating import Tops, dot_git, git_path, is_inside, leads_to, top_named_by
from .looking import Look
from .site import Matcher

OPERATION_FILES = re.compile(
    rb"MERGE_(HEAD|MSG|MODE|AUTOSTASH)|(CHERRY_PICK|REVERT)_HEAD|SQUASH_MSG|BISECT_[A-Z_]+"
    rb"|rebase-merge|rebase-apply|sequencer"
)
COMPANIONS = (b"ORIG_HEAD", b"REBASE_HEAD", b"AUTO_MERGE", b"MERGE_RR")
"""An operation needs these, but they also outlast it."""
_OPERATION_REFS = (b"refs/bisect/", b"refs/rewritten/")
_WORKTREE_REFS = (*_OPERATION_REFS, b"refs/worktree/")
_PATCHED_PATH = re.compile(rb'^(?:---|\+\+\+) "?[ab]/([^\t\n"]+)|^diff --git a/.* b/(.+)', re.MULTILINE)


class Reader:
    def __init__(self, root: bytes, indexes: Indexes, known: KnownIndexes, is_purged: Matcher | None) -> None:
        self._root = root
        self._indexes = indexes
        self._is_purged = is_purged
        self._known_indexes = known

    def read(self, repository: bytes, tops: Tops, look: Look) -> Items:
        """Raises OSError, ValueError or LookupError if git is changing it, or it is damaged."""
        folder = git_path(self._root, repository)
        items = self._tops(folder, tops, look)
        present = look.names(folder)
        if names.HEAD not in present or b"objects" not in present or b"refs" not in present:
            return items
        look.status(folder + b"objects")
        look.names(folder + b"objects/pack")  # so that the user's gc is noticed
        items |= _shared_files(folder, look)
        items |= _facts(folder, items, look)
        refs = _refs(folder, b"", items, look)
        items |= {name: value for name, value in refs.items() if name.startswith(b"refs/")}
        for name in [name for name in items if name.startswith(_WORKTREE_REFS)]:
            del items[name]
        if names.STASH in refs:
            items[names.STASH] = _stash(folder, refs[names.STASH], look)
        for prefix in [b"", *(b"worktrees/%s/" % name for name in look.names(folder + b"worktrees"))]:
            own_refs = _refs(folder, prefix, items, look) if prefix else refs
            if names.HEAD not in own_refs:
                continue
            items[prefix + names.HEAD] = own_refs[names.HEAD]
            # Of the others, it is enough to know what they have checked out.
            if is_inside(repository) or prefix in tops.values():
                found = self._worktree(folder + prefix, own_refs, items, look, tops)
                items |= {prefix + name: value for name, value in found.items()}
        return items | self._inner_pointers(folder, items, look)

    def _inner_pointers(self, folder: bytes, items: Items, look: Look) -> Items:
        """The `.git` files of all worktrees in the workspace, even those in ignored folders."""
        pointers: Items = {}
        for prefix in names.heads_of(items):
            top = top_named_by(self._root, folder + prefix, file_content(items.get(prefix + b"gitdir")))
            if top is not None and leads_to(self._root, top, folder + prefix):
                set_item(pointers, names.POINTER + top, look.file(dot_git(self._root, top)))
        return pointers

    def _tops(self, folder: bytes, tops: Tops, look: Look) -> Items:
        """A worktree stays the workspace's for as long as either of its two ends is there."""
        items: Items = {}
        for top, prefix in tops.items():
            path = dot_git(self._root, top)
            pointer = look.file(path)
            if pointer and leads_to(self._root, top, folder + prefix):
                items[names.POINTER + top] = pointer
            if names.POINTER + top in items or look.status(folder + prefix + names.HEAD):
                items[names.TOP + top] = prefix
        return items

    def _worktree(self, folder: bytes, refs: Items, shared: Items, look: Look, tops: Tops) -> Items:
        present = look.names(folder)
        look.status(folder + b"info")
        items = _files(folder, (*names.WORKTREE_LAYOUT, *names.WORKTREE_SETTINGS), look)
        items |= {name: value for name, value in refs.items() if name.startswith(b"refs/worktree/")}
        set_item(items, names.INDEX, self.index(folder + names.INDEX, names.algorithm_of(shared), look))
        operation = {name: value for name, value in refs.items() if name.startswith(_OPERATION_REFS)}
        for name in filter(OPERATION_FILES.fullmatch, present):
            operation |= _files(folder, tuple(look.files_below(folder, name)), look)
        operation.pop(b"rebase-merge/patch", None)  # only for show, and holds the contents of files
        if operation:
            value = bundle(operation | _files(folder, COMPANIONS, look))
            items[names.OPERATION] = without_purged(value, in_repository(self._is_purged, list(tops)))
        return items

    def index(self, path: bytes, algorithm: str, look: Look) -> bytes | None:
        stamp = look.stamp_of(path)
        known_stamp, index = self._known_indexes.get(path, (None, None))
        if stamp != known_stamp or not look.is_settled(path):
            index = self._indexes.add(read_entries(path, hashlib.new(algorithm).digest_size))
            self._known_indexes[path] = (stamp, index)
        return index


def in_repository(is_purged: Matcher | None, tops: list[bytes]) -> Matcher | None:
    """The same question for paths as a repository spells them."""
    if is_purged is None:
        return None
    return lambda path: any(is_purged(join(top, path)) for top in tops or [b""])


def without_purged(operation: bytes, is_purged: Matcher | None) -> bytes:
    """`git am` keeps its patches among its files."""
    if is_purged is None:
        return operation
    files = names.unbundle(operation)
    for name, value in list(files.items()):
        if any(is_purged(first or second) for first, second in _PATCHED_PATH.findall(file_content(value))):
            del files[name]
    return bundle(files)


def packed_refs(data: bytes) -> Items:
    rows = [line.partition(b" ") for line in data.splitlines() if not line.startswith((b"#", b"^"))]
    return {name: oid for oid, _, name in rows if name}


def _files(folder: bytes, wanted: tuple[bytes, ...], look: Look) -> Items:
    values = {name: look.file(folder + name) for name in wanted}
    return {name: value for name, value in values.items() if value is not None}


def _shared_files(folder: bytes, look: Look) -> Items:
    look.status(folder + b"info")
    look.status(folder + b"objects/info")
    hooks = [] if os.path.islink(folder + b"hooks") else look.names(folder + b"hooks")
    paths = [names.HOOKS + name for name in hooks if not name.endswith(b".sample")]
    return _files(folder, (*names.SHARED_SETTINGS, *names.PASSIVE_FILES, *paths), look)


def _facts(folder: bytes, items: Items, look: Look) -> Items:
    config = dict(parse_config(file_content(items.get(b"config"))))
    algorithm = (config.get(b"extensions.objectformat") or b"sha1").lower()
    if algorithm not in (b"sha1", b"sha256"):
        raise ValueError("its objects are of an unknown format")
    # A new folder may get an old one's inode. `git init` also writes a description, which then stays.
    description = look.status(folder + b"description")
    identity = (
        folder,
        folder_identity(os.fsdecode(folder + b"objects")),
        description and description.st_mtime_ns,
    )
    facts = {
        names.GENERATION: hashlib.sha256(repr((identity, algorithm)).encode()).hexdigest()[:16].encode(),
        names.ALGORITHM: algorithm,
    }
    for name in (b"lfs", b"annex"):
        if look.status(folder + name) and look.names(folder + name + b"/objects"):
            facts[names.LARGE_FILES] = name
    storage = (config.get(b"extensions.refstorage") or b"files").lower()
    if storage not in (b"files", b"reftable"):
        raise ValueError("its refs are of an unknown format")
    return facts | ({names.REFTABLE: b"yes"} if storage == b"reftable" else {})


def _refs(folder: bytes, prefix: bytes, facts: Items, look: Look) -> Items:
    """Those that one worktree's folder holds, HEAD among them."""
    folder += prefix
    look.status(folder)
    if names.REFTABLE in facts:
        look.names(folder + b"reftable")
        look.status(folder + b"reftable/tables.list")
        return {name: value for name, value in read_reftable_refs(folder).items() if is_ref(name)}
    # Loose ones first: git packs a ref before it deletes the file.
    inner = [b"refs/" + name for name in look.names(folder + b"refs")]
    paths = [names.HEAD, *(path for name in inner for path in look.files_below(folder, name))]
    loose = {name: look.loose_ref(folder + name) for name in paths}
    refs = packed_refs(look.content(folder + b"packed-refs") or b"")
    return refs | {name: value for name, value in loose.items() if value is not None}


def _stash(folder: bytes, newest: bytes, look: Look) -> bytes:
    look.names(folder + b"logs/refs")
    return bundle({names.STASH: newest} | _files(folder, (names.STASH_LOG,), look))
