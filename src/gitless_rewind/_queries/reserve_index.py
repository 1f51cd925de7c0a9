"""Finding a few of the reserve's pages without reading all the later ones.

An entry is filed under its page's commit, so a page that gc or purge has rewritten has none.
"""

from __future__ import annotations

import math
from collections.abc import Collection

import msgspec

from .._paths import with_parents
from .._reserve.versions import Page, is_outside
from .._transactions.view import View
from . import index_files
from .index_files import RESERVE_INDEX, has_any, mark, packed_marks


class _Summary(msgspec.Struct, array_like=True, gc=False):
    parent: str
    time: float
    paths: bytes
    """Marks of the workspace's paths that it names, and of their folders."""


def reserve_pages(
    view: View, paths: Collection[bytes], *, since: float = -math.inf, until: float = math.inf
) -> list[Page]:
    """Those that may name something at or below the paths. Newest first."""
    pages, batch = view.reserve.pages, view.reserve.batch()
    saved = index_files.load(view.store, RESERVE_INDEX, dict[str, _Summary])
    marks, found, met = set(map(mark, paths)), [], {}
    commit = view.reserve.inventory(view.log).tip
    while commit:
        stored, summary = None, saved.get(commit)
        if not summary:
            stored = pages.read(batch, commit)
            named = with_parents(one.path for one in stored.page.changes if not is_outside(one.path))
            summary = _Summary(stored.parent, stored.page.time, packed_marks(named))
        met[commit] = summary
        if summary.time < since:
            break
        if summary.time <= until and has_any(summary.paths, marks):
            found.append((stored or pages.read(batch, commit)).page)
        commit = summary.parent
    # Only a walk to the very first page shows which entries are stale.
    kept = saved | met if commit else met
    if kept.keys() != saved.keys():
        index_files.save(view.store, RESERVE_INDEX, kept)
    return found
