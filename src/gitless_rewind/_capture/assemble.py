"""Building the trees of the folders that changed, from the bottom up."""

from __future__ import annotations

import hashlib
import stat
from collections.abc import Mapping

from .._paths import join, split
from .._state.entries import FILE, FOLDER, LINK, SKIPPED, Entry, State, unknown
from .._state.listing import Listing, RuleTexts, write_listing
from .._store import trees
from .._store.batch import Batch
from .._store.objects import MissingObjectError
from .._store.packing import BLOB, TREE
from .._system.files import STAMP
from .cache import Folder
from .reading import Job, Outcome
from .walk import Draft


def assemble(
    batch: Batch, cached: Mapping[bytes, Folder], drafts: list[Draft], read: list[tuple[Job, Outcome]]
) -> dict[bytes, Folder]:
    """The new records of all drafted folders that still exist."""
    by_path = {draft.path: draft for draft in drafts}
    for job, outcome in read:
        parent, name = split(job.path)
        _note_outcome(batch, by_path[parent], name, outcome)
    fresh: dict[bytes, Folder] = {}
    new_children: dict[bytes, dict[bytes, Folder]] = {path: {} for path in by_path}
    already_stored: set[str] = set()
    for draft in reversed(drafts):
        parent, name = split(draft.path)
        if draft.is_gone:
            _forget_subfolder(by_path[parent].folder, name)
            continue
        if draft.is_listed:
            _complete(batch, draft, _children(draft, fresh, cached))
        elif not _swap_subtrees(batch, draft, new_children[draft.path], cached):
            draft.files = draft.folder.known_files()
            _complete(batch, draft, _children(draft, fresh, cached))
        fresh[draft.path] = new_children[parent][name] = draft.folder
        if draft.path in cached:
            already_stored.update(cached[draft.path].objects)
    for oid in already_stored:
        batch.unsaved.pop(oid, None)
    return fresh


def _children(
    draft: Draft, fresh: Mapping[bytes, Folder], cached: Mapping[bytes, Folder]
) -> dict[bytes, Folder]:
    children = {}
    for name in draft.folder.subfolders:
        path = join(draft.path, name)
        children[name] = fresh.get(path) or cached[path]
    return children


def _note_outcome(batch: Batch, draft: Draft, name: bytes, outcome: Outcome) -> None:
    if outcome.link_target:
        batch.put(BLOB, outcome.link_target)
    if outcome.reason:
        draft.folder.unknown[name] = outcome.reason
    if outcome.stamp:
        draft.files[name] = (outcome.stamp, outcome.oid)
    else:
        draft.folder.stamp = b""  # look again next time


def _forget_subfolder(folder: Folder, name: bytes) -> None:
    # A new dict, since the cache's record may share the old one.
    folder.subfolders = {other: why for other, why in folder.subfolders.items() if other != name}
    folder.stamp = b""


def _swap_subtrees(
    batch: Batch, draft: Draft, new_children: dict[bytes, Folder], cached: Mapping[bytes, Folder]
) -> bool:
    """The short way for a folder that was not listed: put its subfolders' new ids into its old tree.

    False, with nothing done, if anything else about them has changed.
    """
    folder, old_folder = draft.folder, cached[draft.path]
    if not folder.tree or not folder.objects or folder.subfolders != old_folder.subfolders:
        return False
    try:
        tree = batch.read(folder.tree)
    except MissingObjectError:
        return False
    files, size = folder.files, folder.size
    for name, new in new_children.items():
        old = cached.get(join(draft.path, name))
        if not old or not _differ_only_in_tree(old, new) or tree.count(_row(name, old)) != 1:
            return False
        tree = tree.replace(_row(name, old), _row(name, new))
        files += new.files - old.files
        size += new.size - old.size
    oid = batch.put(TREE, tree)
    folder.objects = [oid, *folder.objects[1:]]  # the tree comes first
    folder.tree, folder.files, folder.size = oid, files, size
    return True


def _differ_only_in_tree(old: Folder, new: Folder) -> bool:
    if not old.tree or not new.tree or old.left_out or new.left_out:
        return False
    return (old.mode, old.meta, old.skipped) == (new.mode, new.meta, new.skipped)


def _row(name: bytes, child: Folder) -> bytes:
    return trees.tree_bytes([(name, trees.FOLDER, bytes.fromhex(child.tree))])


def _complete(batch: Batch, draft: Draft, children: dict[bytes, Folder]) -> None:
    """Write the folder's trees, and fill in the rest of its record."""
    folder = draft.folder
    folder.files = 0
    folder.size = 0
    folder.skipped = []
    texts = zip(RuleTexts._fields, folder.texts, strict=True)
    listing = Listing(rules={name.encode(): batch.put(BLOB, text) for name, text in texts if text})
    _list_files(listing, draft)
    left_out = dict(folder.unknown)
    for name, child in children.items():
        if child.left_out:
            left_out[name] = child.left_out
            continue
        listing.entries[name] = Entry(FOLDER, child.mode)
        listing.children[name] = State(child.tree, child.meta)
        folder.files += child.files
        folder.size += child.size
        folder.skipped += child.skipped
    for name, reason in left_out.items():
        listing.entries[name] = unknown(reason)
        if reason in SKIPPED:
            folder.skipped.append((join(draft.path, name), reason))
    state, folder.objects = write_listing(batch, listing)
    folder.tree = state.tree
    folder.meta = state.meta
    folder.set_known_files(draft.files, hashlib.new(batch.algorithm).digest_size)


def _list_files(listing: Listing, draft: Draft) -> None:
    folder = draft.folder
    for name, (stamp, oid) in draft.files.items():
        if not oid:
            continue
        mode, size, _, _, _ = STAMP.unpack(stamp)
        if stat.S_ISLNK(mode):
            listing.entries[name] = Entry(LINK, 0, oid)
        else:
            listing.entries[name] = Entry(FILE, mode & 0o7777, oid)
        folder.files += 1
        folder.size += size
