"""Building the trees of the folders that changed, from the bottom up."""

from __future__ import annotations

import hashlib
import stat
from collections.abc import Mapping

from .._paths import join, split
from .._state.entries import FILE, FOLDER, LINK, SKIPPED, Entry, State, unknown
from .._state.listing import Listing, RuleTexts, write_listing
from .._store.batch import Batch
from .._store.packing import BLOB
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
        draft = by_path[parent]
        if outcome.link_target:
            batch.put(BLOB, outcome.link_target)
        if outcome.reason:
            draft.folder.unknown[name] = outcome.reason
        if outcome.stamp:
            draft.files[name] = (outcome.stamp, outcome.oid)
        else:
            draft.folder.stamp = b""  # look again next time
    fresh: dict[bytes, Folder] = {}
    needed: set[str] = set()
    for draft in reversed(drafts):
        if draft.is_gone:
            parent, name = split(draft.path)
            above = by_path[parent].folder
            above.subfolders = {other: why for other, why in above.subfolders.items() if other != name}
            above.stamp = b""
            continue
        children = {
            name: fresh.get(path) or cached[path]
            for name in draft.folder.subfolders
            if (path := join(draft.path, name))
        }
        _complete(batch, draft, children)
        fresh[draft.path] = draft.folder
        needed.update(old.objects if (old := cached.get(draft.path)) else ())
    for oid in needed:  # the store has these already
        batch.unsaved.pop(oid, None)
    return fresh


def _complete(batch: Batch, draft: Draft, children: dict[bytes, Folder]) -> None:
    folder = draft.folder
    texts = zip(RuleTexts._fields, folder.texts, strict=True)
    listing = Listing(rules={name.encode(): batch.put(BLOB, text) for name, text in texts if text})
    folder.files = folder.size = 0
    folder.skipped = []
    for name, (stamp, oid) in draft.files.items():
        if oid:
            mode, size, _, _, _ = STAMP.unpack(stamp)
            listing.entries[name] = (
                Entry(LINK, 0, oid) if stat.S_ISLNK(mode) else Entry(FILE, mode & 0o7777, oid)
            )
            folder.files += 1
            folder.size += size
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
    (folder.tree, folder.meta), folder.objects = write_listing(batch, listing)
    blank = "00" * hashlib.new(batch.algorithm).digest_size
    folder.names = b"\0".join(draft.files)
    folder.stamps = b"".join([stamp for stamp, _ in draft.files.values()])
    folder.ids = bytes.fromhex("".join([oid or blank for _, oid in draft.files.values()]))
