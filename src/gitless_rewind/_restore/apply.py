"""Carrying out edits on the disk."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Protocol

from .._debug import suppress
from .._errors import StalePlanError, StorageError
from .._message import Message
from .._paths import join, split
from .._state.entries import LINK, Entry, has_content, is_folder
from .._state.view import Difference
from .._system import files
from .._system.files import NEW_FOLDER_MODE, is_disk_fault, with_slashes
from .._system.links import NO_LINK_ERRORS, make_link
from .._system.names import UNFIT_NAME_ERRORS
from .._system.open_files import is_held_open
from .._system.spelling import folded_bytes
from . import obstacles
from .guard import NO_FOLDER, Guard, is_same

_MOST_SINGLE_FLUSHES = 500
_NOT_EMPTY = (errno.ENOTEMPTY, errno.EEXIST)


def staging_prefix(token: str) -> bytes:
    return f".rewind-{token}-".encode()


class Contents(Protocol):
    def read(self, oid: str) -> bytes: ...

    def stream(self, oid: str) -> Iterator[bytes]: ...


class Applier:
    """Writes every new file under a temporary name first, so that a full disk stops it before any change.

    The disk is checked just before each path is replaced. A write that lands between that check and the
    rename is the one race left open.
    """

    def __init__(
        self,
        guard: Guard,
        contents: Contents,
        edits: list[Difference],
        token: str,
        progress: Callable[[int, int], None],
        *,
        is_lenient: bool = False,
        is_durable: bool = True,
        mtimes: Mapping[str, int] | None = None,
    ) -> None:
        """`mtimes` are in nanoseconds, by the id of a file's contents. Other files get the present time."""
        self._guard = guard
        self._contents = contents
        self._mtimes = mtimes or {}
        self._edits = sorted(edits, key=lambda edit: edit.path)
        self._prefix = staging_prefix(token)
        self._progress = progress
        self._is_lenient = is_lenient
        self._in_bulk = is_durable and len(edits) > _MOST_SINGLE_FLUSHES and files.can_flush_whole_disk()
        self._flushes_singly = is_durable and not self._in_bulk
        self._homes: dict[bytes, bytes] = {}
        """For each folder that is yet to be made, the nearest one above it that exists."""
        for path, before, after in self._edits:
            if is_folder(after) and not is_folder(before):
                self._homes[path] = self._home_of(path)
        self._new_folders = {folded_bytes(path): path for path in self._homes if guard.has_twin(path)}
        self._to_respell: set[bytes] = set()
        """New folders that are there under another spelling, with uncovered files in them."""
        self._staged: dict[bytes, tuple[bytes, bytes]] = {}
        self._done = 0
        self.passed_over: set[bytes] = set()
        """When lenient: the paths that were not as expected, or could not be written."""

    def run(self, also_flush: Iterable[bytes] = ()) -> None:
        """`also_flush` names folders that were changed earlier, and must be durable along with these edits."""
        try:
            self._each(self._stage, self._edits)
            self._flush_in_bulk()
            self._each(self._remove, reversed(self._edits))
            self._each(self._create, self._edits)
            self._each(self._verify, self._edits)
        finally:
            for folder, name in self._staged.values():
                with suppress(OSError):
                    self._guard.folder(folder).remove_file(name)
        modes = {path: after.mode for path, _, after in self._edits if after and is_folder(after)}
        modes = self._guard.unlocked | {
            path: mode for path, mode in modes.items() if path not in self.passed_over
        }
        folders = {split(edit.path)[0] for edit in self._edits}.union(modes, also_flush)
        # Innermost first, since a folder's mode may bar the way to what is in it.
        for path in sorted(folders, reverse=True):
            self._attempt(path, partial(self._finish_folder, path, modes.get(path)))
        self._flush_in_bulk()
        self._guard.unlocked.clear()

    def _each(self, act: Callable[[Difference], None], edits: Iterable[Difference]) -> None:
        for edit in edits:
            if edit.path not in self.passed_over:
                self._attempt(edit.path, partial(act, edit))
            self._done += 1
            self._progress(self._done, 4 * len(self._edits))

    def _attempt(self, path: bytes, act: Callable[[], None]) -> None:
        try:
            try:
                act()
            except OSError as error:
                if error.errno in (*NO_FOLDER, *_NOT_EMPTY):
                    raise _changed(path) from error
                if isinstance(error, PermissionError) and is_held_open(join(self._guard.root, path)):
                    raise obstacles.in_use(path) from error
                error.filename = path
                raise
        except (StalePlanError, obstacles.ObstacleError, OSError) as error:
            if not self._is_lenient or is_disk_fault(error):
                raise
            self.passed_over.add(path)

    def _home_of(self, path: bytes) -> bytes:
        parent = split(path)[0]
        return self._homes.get(parent, parent)

    def _stage(self, edit: Difference) -> None:
        path, before, after = edit
        if not after or not has_content(after):
            return
        home = self._home_of(path)
        folder, name = self._guard.writable(home), self._prefix + b"%d.tmp" % self._done
        owner = folder.lstat(split(path)[1]) if has_content(before) else folder.status()
        self._staged[path] = (home, name)
        if after.kind == LINK:
            self._link(path, self._contents.read(after.oid), folder, name)
            folder.hand_over(name, owner)
            return
        fd = os.open(folder.at(name), files.CREATE_FLAGS, 0o600, dir_fd=folder.fd)
        try:
            for chunk in self._contents.stream(after.oid):
                files.write_all(fd, chunk)
            folder.hand_over(name, owner)
            folder.set_mode(name, fd, after.mode)
            if (mtime := self._mtimes.get(after.oid)) is not None:
                os.utime(folder.at(name), ns=(mtime, mtime), dir_fd=folder.fd)
            if self._flushes_singly:
                os.fsync(fd)
        finally:
            os.close(fd)

    def _link(self, path: bytes, target: bytes, folder: files.OpenFolder, name: bytes) -> None:
        leads_to = with_slashes(os.path.normpath(os.path.join(split(path)[0], target)))
        to_folder = files.WINDOWS and (
            leads_to in self._homes or os.path.isdir(os.path.join(self._guard.root, leads_to))
        )
        try:
            make_link(target, folder.at(name), folder.fd, to_folder=to_folder)
        except OSError as error:
            if error.errno in NO_LINK_ERRORS:
                raise obstacles.link_not_made(path, error.strerror or "") from error
            raise

    def _remove(self, edit: Difference) -> None:
        path, before, after = edit
        if before and (not after or is_folder(before) != is_folder(after)):
            self._guard.writable(split(path)[0])
            self._expect(path, before)
            folder, name = self._guard.place(path)
            if is_folder(before):
                self._remove_folder(path, folder, name)
                self._guard.unlocked.pop(path, None)
            else:
                folder.remove_file(name)

    def _remove_folder(self, path: bytes, folder: files.OpenFolder, name: bytes) -> None:
        try:
            folder.remove_folder(name)
        except OSError as error:
            twin = self._new_folders.get(folded_bytes(path))
            if error.errno not in _NOT_EMPTY or not twin or not self._exists(twin):
                raise
            self._to_respell.add(twin)

    def _create(self, edit: Difference) -> None:
        path, before, after = edit
        if not after or (is_folder(before) and is_folder(after)):
            return
        self._guard.writable(split(path)[0])
        if path in self._to_respell:
            folder, name = self._guard.place(path)
            if other := self._guard.other_spelling(path):
                folder.respell(split(other)[1], name)
            return
        replaced = before if is_folder(before) == is_folder(after) else None
        if not replaced and self._guard.has_twin(path) and (other := self._guard.other_spelling(path)):
            raise obstacles.names_clash(path, other)
        self._expect(path, replaced)
        try:
            self._put(path, after)
        except OSError as error:
            if not replaced and self._is_name_refused(path, error):
                raise obstacles.name_not_held(path) from error
            raise

    def _put(self, path: bytes, entry: Entry) -> None:
        folder, name = self._guard.place(path)
        if is_folder(entry):
            os.mkdir(folder.at(name), NEW_FOLDER_MODE, dir_fd=folder.fd)
            folder.hand_over(name, folder.status())
        else:
            home, temporary = self._staged[path]
            folder.move_in(self._guard.above(home), temporary, name)
            del self._staged[path]

    def _is_name_refused(self, path: bytes, error: OSError) -> bool:
        if error.errno != errno.ENOENT:
            return error.errno in UNFIT_NAME_ERRORS
        needed = [split(path)[0], *([join(*self._staged[path])] if path in self._staged else [])]
        return all(map(self._exists, needed))

    def _exists(self, path: bytes) -> bool:
        return os.path.lexists(files.full_path_of(self._guard.root, path))

    def _verify(self, edit: Difference) -> None:
        # Modes are not compared, since some file systems keep none. A file's place may have gone to
        # another spelling of its name, so deletions are not either.
        if edit.after and (edit.after.mode & 0o400 or edit.after.kind == LINK):
            found = self._guard.observe(edit.path)
            if not found or (found.kind, found.oid) != (edit.after.kind, edit.after.oid):
                if self._is_lenient:
                    raise _changed(edit.path)
                hint = "Stop whatever else writes to it, or check the disk, then try again."
                message = Message(
                    "not-read-back", "{path} did not read back as it was written.", path=edit.path
                )
                raise StorageError(message, hint)

    def _finish_folder(self, path: bytes, mode: int | None) -> None:
        """The flush comes last, because a power cut can lose a mode as it can a name."""
        if mode is not None:
            self._guard.folder(path).chmod(mode)
        if self._flushes_singly and self._guard.has_folder(path):
            self._guard.folder(path).flush()

    def _expect(self, path: bytes, expected: Entry | None) -> None:
        if not is_same(self._guard.observe(path), expected):
            raise _changed(path)

    def _flush_in_bulk(self) -> None:
        if self._in_bulk:
            files.flush_whole_disk(self._guard.folder(b""))


def _changed(path: bytes) -> StalePlanError:
    return StalePlanError(
        Message(
            "changed-during-restore", "{path} changed during the restore, so nothing was restored.", path=path
        ),
        "Try again.",
    )
