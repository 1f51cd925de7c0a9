"""One look at the files of a git folder, which can tell afterwards whether git was at work meanwhile."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator

from .._capture.git_files import source_stamp
from .._system.files import changed_ns, read_file, settled_stamp, stamp
from .items import TOO_LARGE, file_value

LARGEST_FILE_BYTES = 2**20
_IDLE_LOCK_NS = 5 * 10**9
_QUIET_NS = 10**7
_MOST_WATCHED_REFS = 60


class Look:
    def __init__(self) -> None:
        self._started_ns = time.time_ns()
        self._statuses: dict[bytes, os.stat_result] = {}
        self._loose_refs: list[bytes] = []
        self._locks: list[int] = []
        self._folders: set[bytes] = set()
        self._absent: set[bytes] = set()

    def status(self, path: bytes) -> os.stat_result | None:
        """That a file appears is noticed through its folder, if that was looked at first."""
        if path not in self._statuses:
            try:
                self._statuses[path] = os.stat(path)
            except (FileNotFoundError, NotADirectoryError):
                if os.path.dirname(path.rstrip(b"/")) not in self._folders:
                    self._absent.add(path)
                return None
            if stat.S_ISDIR(self._statuses[path].st_mode):
                self._folders.add(path.rstrip(b"/"))
        return self._statuses[path]

    def names(self, folder: bytes) -> list[bytes]:
        """Without git's lock files, which are noted."""
        status = self.status(folder)
        if not status or not stat.S_ISDIR(status.st_mode):
            return []
        names = os.listdir(folder)
        for name in names:
            # The other locks guard nothing that is recorded, and some are held for minutes.
            if name.endswith(b".lock") and not name.startswith((b"gc.", b"maintenance")):
                self._locks.append(changed_ns(os.lstat(folder + b"/" + name)))
        return [name for name in names if not name.endswith(b".lock")]

    def files_below(self, folder: bytes, name: bytes) -> Iterator[bytes]:
        """`name` if it is a file, or else every file in it. All are relative to `folder`."""
        status = self.status(folder + name)
        if status and stat.S_ISREG(status.st_mode):
            yield name
        elif status and not os.path.islink(folder + name):
            for inner in self.names(folder + name):
                yield from self.files_below(folder, name + b"/" + inner)

    def content(self, path: bytes) -> bytes | None:
        status = self.status(path)
        return read_file(path) if status and stat.S_ISREG(status.st_mode) else None

    def file(self, path: bytes) -> bytes | None:
        """As an item's value."""
        status = self.status(path)
        if status and status.st_size > LARGEST_FILE_BYTES:
            return TOO_LARGE + b"%d" % status.st_size
        content = self.content(path)
        return None if status is None or content is None else file_value(status.st_mode, content)

    def loose_ref(self, path: bytes) -> bytes | None:
        if os.path.islink(path) and os.readlink(path).startswith(b"refs/"):  # `core.preferSymlinkRefs`
            return b"ref: " + os.readlink(path)
        self._loose_refs.append(path)
        content = self.content(path)
        return None if content is None else content.strip()

    def stamp_of(self, path: bytes) -> bytes:
        status = self.status(path)
        return settled_stamp(status, self._started_ns) if status else b""

    def is_settled(self, path: bytes) -> bool:
        """False for a file so fresh that it could change again and keep its stamp."""
        status = self.status(path)
        return status is None or self.stamp_of(path) == stamp(status)

    def stamps(self) -> dict[bytes, bytes]:
        """While these stay the same, so does all that was read."""
        # Git replaces a ref's file, which its folder shows. Where they are few, other writers are seen too.
        many = len(self._loose_refs) > _MOST_WATCHED_REFS
        left_out = {path for path in self._loose_refs if many and not path.endswith(b"/HEAD")}
        present = {path: self.stamp_of(path) for path in self._statuses if path not in left_out}
        return dict.fromkeys(sorted(self._absent), b"") | present

    def wait_for_quiet(self) -> None:
        """Between two steps of one command, such as the index and the branch in a reset, git holds no lock."""
        age_ns = time.time_ns() - max(map(changed_ns, self._statuses.values()), default=0)
        if 0 <= age_ns < _QUIET_NS:
            time.sleep((_QUIET_NS - age_ns) / 1e9)

    def is_unchanged(self) -> bool:
        return all(source_stamp(path) == stamp(status) for path, status in self._statuses.items())

    def is_git_midway(self) -> bool:
        """Whether a lock's holder has changed something, and may be about to change more.

        One that has changed nothing yet, as when it waits for an editor, does no harm. Nor does a dead one.
        """
        recent = [taken for taken in self._locks if abs(self._started_ns - taken) < _IDLE_LOCK_NS]
        files = [changed_ns(status) for status in self._statuses.values() if stat.S_ISREG(status.st_mode)]
        return bool(recent) and max(files, default=0) >= min(recent)
