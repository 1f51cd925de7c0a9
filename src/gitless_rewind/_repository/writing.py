"""Changing files in the user's git folder, under git's own lock files.

A lock of ours holds a mark, so that after a kill it can be told from one of git's. For that reason the new
contents go through a draft, and not through the lock file.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .._capture.git_files import read_or_empty
from .._debug import suppress
from .._errors import RefusedError
from .._message import Message
from .._store.packing import TEMPORARY_PREFIX
from .._system.files import CREATE_FLAGS, OpenFolder, flush_folder, move_over, read_file, write_all
from .._system.holding import hard_link
from . import items as names
from .edits import Edit, Value, current_value
from .index_file import index_bytes
from .locating import is_plain_way
from .site import Site

_LOCK_PATIENCE_SECONDS = 1.0
_PAUSE_SECONDS = 0.02
_LASTING_FOLDERS = (b"refs", b"refs/heads", b"refs/tags", b"objects", b"objects/info")


def make_folders(path: bytes) -> None:
    """Each gets its parent's owner."""
    path = path.rstrip(b"/")
    if not os.path.isdir(path):
        parent = os.path.dirname(path)
        make_folders(parent)
        os.mkdir(path)
        hand_over(path)
        flush_folder(os.fsdecode(parent))


def hand_over(path: bytes) -> None:
    with OpenFolder(os.path.realpath(os.path.dirname(path))) as folder:
        folder.hand_over(os.path.basename(path), folder.status())


class Writer:
    def __init__(self, site: Site, folder: bytes, algorithm: str, rescue_id: str) -> None:
        self._site = site
        self._folder = folder
        self._algorithm = algorithm
        self._mark = b"held by rewind for %s\n" % rescue_id.encode()
        self._mark_path = folder + TEMPORARY_PREFIX.encode() + b"mark"
        self._draft_path = folder + TEMPORARY_PREFIX.encode() + b"draft"
        self._held: set[bytes] = set()

    def read(self, edit: Edit) -> Value:
        return current_value(self._site, self._folder, edit, self._algorithm)

    @contextmanager
    def working(self, edits: list[Edit]) -> Iterator[None]:
        """Keeps git's commands out of the main worktree, and of those whose index changes, all the while."""
        indexes = [edit.lock for edit in edits if edit.form == "index" and os.path.exists(edit.path)]
        self.clean_up(edits)
        try:
            self._write_new(self._mark_path, self._mark, 0o644)
            for path in indexes:
                self._lock(path)
            yield
        finally:
            self.clean_up(edits)

    def clean_up(self, edits: Iterable[Edit]) -> None:
        """Our locks and drafts, also those that a killed process left."""
        edits = list(edits)
        for path in {self._folder + b"packed-refs", *(edit.lock for edit in edits if edit.lock)}:
            if read_or_empty(path + b".lock") == self._mark:
                os.unlink(path + b".lock")
        self._held.clear()
        for path in (self._draft_path, self._mark_path):
            with suppress(FileNotFoundError, NotADirectoryError):
                os.unlink(path)
        for edit in edits:
            self._remove_empty_folders(edit.path)
        # Or a power cut could bring back a lock that no journal knows of.
        folders = {
            os.path.dirname(path) for edit in edits for path in (edit.lock, os.path.dirname(edit.path))
        }
        for folder in filter(os.path.isdir, {self._folder, *folders}):
            flush_folder(os.fsdecode(folder))

    def swap(self, edit: Edit, expected: Value, value: Value) -> bool:
        """False, with nothing changed, unless it has the expected value."""
        if not is_plain_way(os.path.dirname(edit.path)):
            template = "{path} is behind a link, so nothing was changed."
            raise RefusedError(
                Message("git-behind-link", template, path=edit.path), "Leave out `--also git`."
            )
        with self._locked(edit.lock):
            is_expected = self.read(edit) == expected
            if is_expected:
                self._set(edit, value)
        self._remove_empty_folders(edit.path)
        self._remove_empty_folders(edit.lock)
        return is_expected

    def _set(self, edit: Edit, value: Value) -> None:
        if edit.form == "reflog":
            content = read_file(edit.path) or b""
            content = content + value if value else content.removesuffix(edit.new or b"")
            self._put(edit.path, content or None)
        elif value is None:
            if edit.form == "ref":
                self._unpack(edit.path.removeprefix(self._folder))
            self._put(edit.path, None)
        elif edit.form == "ref":
            self._put(edit.path, value + b"\n")
        elif edit.form == "index":
            self._put(edit.path, index_bytes(self._site.indexes.entries(value), edit.path, self._algorithm))
        else:
            self._put(edit.path, names.file_content(value), names.file_mode(value))

    def _unpack(self, name: bytes) -> None:
        """Takes a ref out of `packed-refs`. It is locked in any case, or git might be packing the ref just now."""
        path = self._folder + b"packed-refs"
        with self._locked(path):
            old = read_file(path) or b""
            new = re.sub(rb"(?m)^[0-9a-f]+ %s\n(\^[0-9a-f]+\n)?" % re.escape(name), b"", old)
            if new != old:
                self._put(path, new)

    def _put(self, path: bytes, content: bytes | None, mode: int | None = None) -> None:
        parent = os.path.dirname(path)
        if content is None:
            with suppress(FileNotFoundError, NotADirectoryError):
                os.unlink(path)
                flush_folder(os.fsdecode(parent))
            return
        make_folders(parent)
        if os.path.isdir(path):  # git leaves the folder of a deleted ref
            for inner, _, _ in os.walk(path, topdown=False):
                os.rmdir(inner)
        self._write_new(self._draft_path, content, os.stat(parent).st_mode & 0o666 if mode is None else mode)
        move_over(self._draft_path, path)
        flush_folder(os.fsdecode(parent))

    def _write_new(self, path: bytes, content: bytes, mode: int) -> None:
        fd = os.open(path, CREATE_FLAGS, 0o600)
        try:
            write_all(fd, content)
            os.chmod(path, mode)
            os.fsync(fd)
        finally:
            os.close(fd)
        hand_over(path)

    @contextmanager
    def _locked(self, path: bytes) -> Iterator[None]:
        if not path or path in self._held:
            yield
            return
        self._lock(path)
        try:
            yield
        finally:
            self._held.discard(path)
            os.unlink(path + b".lock")

    def _lock(self, path: bytes) -> None:
        make_folders(os.path.dirname(path))
        deadline = time.monotonic() + _LOCK_PATIENCE_SECONDS
        while not self._try_lock(path + b".lock"):
            if time.monotonic() > deadline:
                message = Message(
                    "git-locked", "Git holds {path}, so nothing was changed.", path=path + b".lock"
                )
                raise RefusedError(message, "Let git finish, or delete that file if no git is running.")
            time.sleep(_PAUSE_SECONDS)
        self._held.add(path)

    def _try_lock(self, lock: bytes) -> bool:
        if hard_link(self._mark_path, lock):  # so that it never exists without its mark
            return True
        with suppress(FileExistsError):
            self._write_new(lock, self._mark, 0o644)
            return True
        return False

    def _remove_empty_folders(self, path: bytes) -> None:
        """An empty `rebase-merge` would still stand for a rebase."""
        folder = os.path.dirname(path)
        while folder.startswith(self._folder) and folder.removeprefix(self._folder) not in _LASTING_FOLDERS:
            if os.path.lexists(folder):
                if os.path.islink(folder) or not os.path.isdir(folder) or os.listdir(folder):
                    return
                os.rmdir(folder)
            folder = os.path.dirname(folder)
