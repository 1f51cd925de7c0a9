"""The folders that a restore writes in: the workspace, and those outside it. Each gets a guard of its own."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import cached_property

from .._errors import StalePlanError
from .._message import Message
from .._paths import parents
from .._reserve.versions import Change, Version, is_outside
from .._state.entries import FILE, LINK, Entry
from .._state.view import Difference
from .._store.batch import Batch
from .._store.packing import BLOB, CHUNK_BYTES, object_id
from .._transactions.view import View
from .apply import Applier
from .guard import Guard, id_by_looks


class Site:
    """Also the source of the contents that are written there, from the store or from the reserve."""

    def __init__(self, view: View, root: bytes, edits: list[Difference]) -> None:
        self._view = view
        self.root = root
        self.edits = list(edits)
        self.uncovered: set[bytes] = set()
        self._versions: dict[str, Version] = {}

    def add(self, path: bytes, change: Change) -> None:
        self.uncovered.add(path)
        self.edits.append(Difference(path, self._entry(path, change.before), self._entry(path, change.after)))

    def guard(self) -> Guard:
        store, is_workspace = self._view.store, self.root == self._view.reserve.root
        if not is_workspace and os.path.realpath(self.root) != os.path.normpath(self.root):
            message = Message(
                "outside-moved", "{path} now leads elsewhere, so nothing was restored.", path=self.root
            )
            raise StalePlanError(message, "Put the folder back, or leave out `--also outside`.")
        return Guard(
            self.root,
            store.settings.ledger,
            store.objects.algorithm,
            self.uncovered,
            may_enter_git=not is_workspace,
            edited=(edit.path for edit in self.edits),
        )

    def applier(
        self,
        guard: Guard,
        edits: list[Difference],
        token: str,
        progress: Callable[[int, int], None],
        *,
        is_lenient: bool = False,
    ) -> Applier:
        mtimes = {oid: version.mtime_ns for oid, version in self._versions.items()}
        return Applier(guard, self, edits, token, progress, is_lenient=is_lenient, mtimes=mtimes)

    def is_sound(self, oid: str) -> bool:
        version = self._versions.get(oid)
        if not version or version.in_store:
            return self._view.store.objects.is_sound(version.oid if version else oid)
        if version.held:
            return self._view.reserve.holds.is_intact(version)
        return version.kind == LINK or self._reserve_batch.objects.is_sound(version.oid)

    def read(self, oid: str) -> bytes:
        return b"".join(self.stream(oid))

    def stream(self, oid: str) -> Iterator[bytes]:
        version = self._versions.get(oid)
        if not version or version.in_store:
            return self._view.batch.stream(version.oid if version else oid)
        if version.kind == LINK:
            return iter([version.target])
        return self._held(version) if version.held else self._reserve_batch.stream(version.oid)

    @cached_property
    def _reserve_batch(self) -> Batch:
        return self._view.reserve.batch()

    def _entry(self, path: bytes, version: Version | None) -> Entry | None:
        if not version:
            return None
        oid = ""
        if version.kind == FILE:
            oid = id_by_looks(path, version.size, version.mtime_ns)
        elif version.kind == LINK:
            oid = object_id(self._view.batch.algorithm, BLOB, version.target)
        if oid:
            self._versions[oid] = version
        return Entry(version.kind, version.mode, oid)

    def _held(self, version: Version) -> Iterator[bytes]:
        holds = self._view.reserve.holds
        with open(holds.path_of(version.held), "rb", buffering=0) as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk
        if not holds.is_intact(version):
            message = Message("held-file-changed", "A held file was written to while it was being restored.")
            raise StalePlanError(message, "Try again.")


def sites(view: View, edits: list[Difference], uncovered: list[Change]) -> list[Site]:
    """The workspace comes first. Outside it, a site is the nearest folder that the restore leaves as it is."""
    root = view.reserve.root
    found = {root: Site(view, root, edits)}
    edited = {change.path for change in uncovered}
    for change in uncovered:
        path, top = change.path, root
        if is_outside(path):
            above = next(folder for folder in parents(path) if folder not in edited)
            path, top = path[len(above) + 1 :], above + b"/"
        if top not in found:
            found[top] = Site(view, top, [])
        found[top].add(path, change)
    return list(found.values())
