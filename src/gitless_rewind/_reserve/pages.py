"""The reserve's repository: one branch, with a commit for each page. A commit's tree holds the page's new copies."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from .._debug import suppress
from .._errors import DamagedStoreError
from .._message import Message
from .._store import trees
from .._store.batch import Batch
from .._store.commits import commit_bytes, commit_parent
from .._store.merging import merge_small_packs
from .._store.packing import BLOB, COMMIT
from .._store.store import Store
from .versions import Page

BRANCH = "refs/heads/reserve"
_PAGE = b"page"
_DECODER = msgspec.msgpack.Decoder(Page)


class StoredPage(Struct, frozen=True):
    commit: str
    parent: str
    page: Page
    copies: frozenset[str]
    structure: tuple[str, ...]
    """The ids of the commit, its tree and the page itself."""


class Pages:
    def __init__(self, store: Store) -> None:
        self.store = store

    def branch(self) -> str | None:
        return self.store.refs.read(BRANCH)

    def tip(self) -> str:
        """Empty if there is no page."""
        tip = self.branch()
        if not tip and (tip is not None or self.store.refs.were_ever_written()):
            raise damaged("its branch is lost")
        return tip or ""

    def batch(self) -> Batch:
        """For reading. To write, call `prepare` first."""
        self.store.refresh()
        return Batch(self.store.objects)

    def prepare(self) -> None:
        if not self.store.exists():
            os.makedirs(os.path.dirname(self.store.path), 0o700, exist_ok=True)
            self.store.create()

    def newest_first(self, batch: Batch, tip: str) -> Iterator[StoredPage]:
        while tip:
            stored = self.read(batch, tip)
            yield stored
            tip = stored.parent

    def read(self, batch: Batch, commit: str) -> StoredPage:
        try:
            data = batch.read(commit)
            tree = data[len(b"tree ") : data.index(b"\n")].decode()
            rows = dict(trees.read_tree(batch, tree))
            _, page_id = rows.pop(_PAGE)
            page = _DECODER.decode(batch.read(page_id))
        except (DamagedStoreError, KeyError, ValueError, msgspec.DecodeError) as error:
            raise damaged("a page cannot be read") from error
        copies = frozenset(oid for _, oid in rows.values())
        return StoredPage(commit, commit_parent(data), page, copies, (commit, tree, page_id))

    def put(self, batch: Batch, parent: str, page: Page, copies: Iterable[str]) -> str:
        """Gives the new commit, which counts once it is published."""
        rows = {oid.encode(): (trees.FILE, oid) for oid in copies}
        rows[_PAGE] = (trees.FILE, batch.put(BLOB, msgspec.msgpack.encode(page)))
        tree = trees.write_tree(batch, rows)
        return batch.put(COMMIT, commit_bytes(tree, parent, int(page.time), f"Page {page.number}\n", b"page"))

    def go_back_to(self, tip: str) -> None:
        if tip and tip != self.branch():
            self.store.refs.write(BRANCH, tip)
            self.store.refs.flush(BRANCH)

    def publish(self, batch: Batch, tip: str) -> None:
        batch.publish()
        self.store.refs.write(BRANCH, tip)
        self.store.refs.flush(BRANCH)
        with suppress(OSError):  # the page is safe without these
            self.store.refs.point_head(BRANCH)
            merge_small_packs(self.store.objects)


def stored_ids(page: Page) -> set[str]:
    """The copies that a page names."""
    versions = (version for change in page.changes for version in (change.before, change.after))
    return {version.oid for version in versions if version and version.is_stored}


def damaged(cause: str) -> DamagedStoreError:
    return DamagedStoreError(Message("reserve-damaged", "The reserve is damaged: {cause}.", cause=cause))
