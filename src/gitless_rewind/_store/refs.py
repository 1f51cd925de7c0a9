"""Refs, loose or packed. They are written under the store's lock, so no `.lock` file can be left behind."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice

from .._debug import suppress
from .._system.files import flush_folder, move_over, read_file
from .._system.flushing import UnflushedFile
from .naming import LOG_REF as LOG_REF
from .packing import temporary_path

FIRST_BRANCH = b"main"
"""Where HEAD points until a checkpoint has been taken."""
_MOST_DRAFTS = 8
_OBJECT_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")


class Refs:
    def __init__(self, store: str, scratch: str) -> None:
        self._store = store
        self._scratch = scratch
        self._drafts: dict[tuple[str, bytes], UnflushedFile] = {}
        """By the ref's name and contents."""

    def read(self, name: str) -> str | None:
        """The id that a ref names: None if there is no such ref, and empty if it is garbled."""
        data = read_file(os.path.join(self._store, name))
        if data is None:
            packed = read_file(os.path.join(self._store, "packed-refs")) or b""
            before, found, _ = packed.partition(b" %s\n" % name.encode())
            if not found:
                return None
            data = before[before.rfind(b"\n") + 1 :]
        return _as_id(data)

    def all(self) -> dict[str, str]:
        # Loose ones first: `git pack-refs` moves them from there to the other place.
        loose = {name: self.read(name) or "" for name in self._loose_names()}
        packed = {}
        for line in (read_file(os.path.join(self._store, "packed-refs")) or b"").splitlines():
            oid, _, name = line.partition(b" ")
            if name.startswith(b"refs/"):
                packed[os.fsdecode(name)] = _as_id(oid)
        return packed | loose

    def were_ever_written(self) -> bool:
        """False for a new store, also if its first writer was killed.

        HEAD moves just after the first log's ref is written, so it still tells when all refs are lost.
        """
        if self.is_loose(LOG_REF):
            return True
        if not os.path.isdir(self._store):
            return False
        if read_file(os.path.join(self._store, "HEAD")) != b"ref: refs/heads/%s\n" % FIRST_BRANCH:
            return True
        return os.path.exists(os.path.join(self._store, "packed-refs")) or bool(self._loose_names())

    def is_loose(self, name: str) -> bool:
        return os.path.exists(os.path.join(self._store, name))

    def unpack(self, name: str) -> None:
        if not self.is_loose(name) and (oid := self.read(name)):
            self.write(name, oid)
            self.flush(name)

    def clear_way_to(self, name: str) -> None:
        """Remove a file that stands where a folder above this ref belongs."""
        while name := os.path.dirname(name):
            if os.path.isfile(os.path.join(self._store, name)):
                os.unlink(os.path.join(self._store, name))

    def write(self, name: str, oid: str) -> None:
        self._replace(name, _contents(oid))

    @contextmanager
    def drafted(self, refs: Mapping[str, str]) -> Iterator[None]:
        """Send these values to the disk ahead of their `write`, which is then quicker. No ref changes by this."""
        try:
            with suppress(OSError):  # `write` will try again
                for name, oid in islice(refs.items(), _MOST_DRAFTS):
                    self._drafts[name, _contents(oid)] = self._draft(_contents(oid))
            yield
        finally:
            while self._drafts:
                self._drafts.popitem()[1].discard()

    def flush(self, name: str) -> None:
        flush_folder(os.path.dirname(os.path.join(self._store, name)))

    def point_head(self, name: str) -> None:
        content = b"ref: %s\n" % name.encode()
        if read_file(os.path.join(self._store, "HEAD")) != content:
            self._replace("HEAD", content)

    def replace_all(self, refs: Mapping[str, str]) -> None:
        """Make these the only refs. An interruption leaves each at its old value or its new.

        All are packed but the log's: if its file were lost, a packed value would pass for the newest.
        """
        from dulwich.objects import ObjectID
        from dulwich.refs import Ref, write_packed_refs

        others = dict(refs)
        root = others.pop(LOG_REF)
        if not self.is_loose(LOG_REF) or self.read(LOG_REF) != root:
            self.write(LOG_REF, root)
            self.flush(LOG_REF)
        packed = io.BytesIO()
        write_packed_refs(
            packed, {Ref(os.fsencode(name)): ObjectID(oid.encode()) for name, oid in others.items()}
        )
        self._replace("packed-refs", packed.getvalue())
        flush_folder(self._store)
        for name in self._loose_names():
            if name != LOG_REF:
                with suppress(FileNotFoundError):
                    os.unlink(os.path.join(self._store, name))
        top = os.path.join(self._store, "refs")
        for folder, _, _ in os.walk(top, topdown=False):
            # The loose refs must stay gone, since the objects that they named may go next.
            with suppress(FileNotFoundError):
                flush_folder(folder)
            if top not in (folder, os.path.dirname(folder)):
                with suppress(OSError):
                    os.rmdir(folder)

    def _loose_names(self) -> list[str]:
        return [
            f"{folder[len(self._store) + 1 :].replace(os.sep, '/')}/{name}"
            for folder, _, names in os.walk(os.path.join(self._store, "refs"))
            for name in names
            if not name.endswith(".lock")
        ]

    def _draft(self, content: bytes) -> UnflushedFile:
        return UnflushedFile(temporary_path(self._scratch), content)

    def _replace(self, name: str, content: bytes) -> None:
        draft = self._drafts.pop((name, content), None) or self._draft(content)
        draft.flush()
        temporary, path = draft.path, os.path.join(self._store, name)
        try:
            move_over(temporary, path)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            move_over(temporary, path)
            # Any folder on the way to it may be new.
            above = os.path.dirname(name)
            while above := os.path.dirname(above):
                flush_folder(os.path.join(self._store, above))


def _contents(oid: str) -> bytes:
    return oid.encode() + b"\n"


def _as_id(data: bytes) -> str:
    text = data.strip().decode("latin-1")
    return text if _OBJECT_ID.fullmatch(text) else ""
