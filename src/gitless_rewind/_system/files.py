"""Reading, writing and flushing files, and noticing that they changed."""

from __future__ import annotations

import errno
import os
import stat
import struct
import sys
import time

TYPE_CHECKING = False  # a head start begins before `typing` has loaded
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import AnyStr, TypeVar

    T = TypeVar("T")

WINDOWS = sys.platform == "win32"
HAS_FOLDER_HANDLES = os.open in os.supports_dir_fd

_BINARY = getattr(os, "O_BINARY", 0)
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_FOLDER = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | _NO_FOLLOW
# Non-blocking, because a file may turn into a pipe between the listing and the open.
READ_FLAGS = os.O_RDONLY | _BINARY | _NO_FOLLOW | getattr(os, "O_NONBLOCK", 0)
CREATE_FLAGS = os.O_RDWR | os.O_CREAT | os.O_EXCL | _BINARY

NEW_FOLDER_MODE = 0o777 if WINDOWS else 0o700
"""For a folder that gets its own mode later. On Windows 0o700 sets an ACL that no chmod takes away."""

STAMP = struct.Struct("<IQQdq")
_JUNCTION = getattr(stat, "IO_REPARSE_TAG_MOUNT_POINT", -1)
_INODE_MASK = 2**64 - 1
_CLOCK_TICK_NS = 25_000_000
_COARSE_TICK_NS = 3_000_000_000
_SECONDS_FOR_OTHER_READERS = 3.0
_WINDOWS_DEVICES = {b"con", b"prn", b"aux", b"nul"} | {
    b"%s%d" % (port, number) for port in (b"com", b"lpt") for number in range(1, 10)
}


def stamp(status: os.stat_result) -> bytes:
    """What must stay the same for a file to count as unchanged."""
    return STAMP.pack(
        status.st_mode, status.st_size, status.st_ino & _INODE_MASK, status.st_mtime, status.st_ctime_ns
    )


def untrusted(known: bytes) -> bytes:
    """A stamp that keeps its mode and size, and matches no file."""
    mode, size, *_ = STAMP.unpack(known)
    return STAMP.pack(mode, size, 0, 0, -1)


def changed_ns(status: os.stat_result) -> int:
    return status.st_mtime_ns if WINDOWS else status.st_ctime_ns


def settled_stamp(status: os.stat_result, scan_start_ns: int) -> bytes:
    """A stamp to cache. A file this fresh could change again in the same tick and keep its stamp."""
    changed = changed_ns(status)
    tick_ns = _CLOCK_TICK_NS if changed % 1_000_000_000 else _COARSE_TICK_NS
    return stamp(status) if changed < scan_start_ns - tick_ns else untrusted(stamp(status))


def is_same_version(first: os.stat_result, second: os.stat_result) -> bool:
    """Compares a path's status with a descriptor's, which differ in mode and ctime on Windows."""
    same = (first.st_ino, first.st_size, first.st_mtime_ns) == (
        second.st_ino,
        second.st_size,
        second.st_mtime_ns,
    )
    return same and (WINDOWS or first.st_ctime_ns == second.st_ctime_ns)


def is_real_folder(status: os.stat_result) -> bool:
    """False for a Windows junction, which leads elsewhere as a link does."""
    return stat.S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION


def is_portable_name(name: bytes) -> bool:
    """Whether this platform takes `name` for one ordinary file."""
    if not WINDOWS:
        return True
    special = any(byte in b'<>:"\\|?*' or byte < 32 for byte in name) or name.endswith((b".", b" "))
    return not special and name.partition(b".")[0].lower() not in _WINDOWS_DEVICES


def is_same_mode(first: int, second: int) -> bool:
    """Windows keeps one permission: whether the owner may write."""
    return not (first ^ second) & (stat.S_IWUSR if WINDOWS else 0o7777)


def long_path(path: AnyStr) -> AnyStr:
    """An absolute path in the form that Windows takes at any length, and without changing a name in it."""
    if not WINDOWS:
        return path
    text = os.fsdecode(path).replace("/", "\\")
    drive, rest = os.path.splitdrive(text)
    if not drive or drive.startswith(("\\\\?", "\\\\.")):
        extended = text
    else:
        prefix = "\\\\?\\UNC" + drive[1:] if drive.startswith("\\\\") else "\\\\?\\" + drive
        extended = prefix + "\\" + "\\".join(filter(None, rest.split("\\")))
    return extended if isinstance(path, str) else os.fsencode(extended)


def _patiently(act: Callable[[], T]) -> T:
    """Windows refuses to touch a file that a reader or a virus scanner has open, which is seldom for long."""
    deadline = time.monotonic() + _SECONDS_FOR_OTHER_READERS if WINDOWS else 0
    pause = 0.001
    while True:
        try:
            return act()
        except PermissionError:
            if not WINDOWS or time.monotonic() > deadline:
                raise
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)


def with_slashes(path: bytes) -> bytes:
    """As git writes a path, and as the ledger does."""
    return path.replace(os.sep.encode(), b"/")


def full_path_of(root: bytes, path: bytes) -> bytes:
    """Where a path of a workspace is, in the form for a system call."""
    return long_path(os.path.join(root, path))


def move_over(source: str | bytes, target: str | bytes) -> None:
    """`os.replace`, for a target that others may be reading."""
    _patiently(lambda: os.replace(source, target))


class OpenFolder:
    """A folder held open, so that swapping it for a link cannot redirect what is done inside it.

    Pass `at(name)` with `dir_fd=fd`. Windows has no such handles, and gets a checked path instead.
    """

    def __init__(self, path: bytes, parent: OpenFolder | None = None) -> None:
        self.path: bytes = long_path(parent.path + b"/" + path if parent else path)
        self.fd: int | None = None
        if HAS_FOLDER_HANDLES:
            self.fd = os.open(path, _FOLDER, dir_fd=parent.fd if parent else None)
        elif not is_real_folder(os.lstat(self.path)):
            raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), self.path)

    def at(self, name: bytes) -> bytes:
        return name if self.fd is not None else os.path.join(self.path, name)

    def status(self) -> os.stat_result:
        return os.lstat(self.path) if self.fd is None else os.fstat(self.fd)

    def lstat(self, name: bytes) -> os.stat_result:
        return os.lstat(self.at(name), dir_fd=self.fd)

    def chmod(self, mode: int) -> None:
        os.chmod(self.path if self.fd is None else self.fd, mode)

    def remove_file(self, name: bytes) -> None:
        self._displace(name, lambda: os.unlink(self.at(name), dir_fd=self.fd))

    def remove_folder(self, name: bytes) -> None:
        self._displace(name, lambda: os.rmdir(self.at(name), dir_fd=self.fd))

    def move_in(self, source: OpenFolder, source_name: bytes, name: bytes) -> None:
        old, new = source.at(source_name), self.at(name)
        self._displace(name, lambda: os.replace(old, new, src_dir_fd=source.fd, dst_dir_fd=self.fd))

    def respell(self, old: bytes, new: bytes) -> None:
        """Change only the case or Unicode form of a name."""
        self._rename(old, new)
        if old not in os.listdir(self.path):
            return
        # Some systems report success and do nothing. This name is one that no clean-up deletes.
        between = new + b".renaming-" + os.urandom(4).hex().encode()
        self._rename(old, between)
        try:
            self._rename(between, new)
        except BaseException:
            self._rename(between, old)
            raise

    def _rename(self, old: bytes, new: bytes) -> None:
        _patiently(lambda: os.rename(self.at(old), self.at(new), src_dir_fd=self.fd, dst_dir_fd=self.fd))

    def _displace(self, name: bytes, act: Callable[[], None]) -> None:
        """Windows will not delete or replace what is read-only."""
        path = self.at(name)
        if (
            not WINDOWS
            or not os.path.lexists(path)
            or os.path.islink(path)
            or os.lstat(path).st_mode & stat.S_IWRITE
        ):
            _patiently(act)
            return
        os.chmod(path, stat.S_IWRITE)
        try:
            _patiently(act)
        except OSError:
            os.chmod(path, stat.S_IREAD)
            raise

    def set_mode(self, name: bytes, fd: int, mode: int) -> None:
        try:
            os.chmod(self.at(name) if WINDOWS else fd, mode)
        except OSError as error:
            if error.errno not in (errno.EPERM, errno.ENOSYS, errno.ENOTSUP):  # FAT keeps no modes
                raise

    def hand_over(self, name: bytes, owner: os.stat_result) -> None:
        """Keep a restore run by root, as in a container, from taking a user's files away from them."""
        if sys.platform != "win32" and os.geteuid() == 0 and owner.st_uid != 0:
            os.chown(self.at(name), owner.st_uid, owner.st_gid, dir_fd=self.fd, follow_symlinks=False)

    def flush(self) -> None:
        if self.fd is not None:
            _flush_folder(self.fd)

    def close(self) -> None:
        if self.fd is not None:
            os.close(self.fd)

    def __enter__(self) -> OpenFolder:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def allow_open_files(count: int) -> None:
    """macOS starts a process with room for only 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))


def write_all(fd: int, data: bytes | bytearray) -> None:
    with memoryview(data) as view:
        done = 0
        while done < len(view):
            done += os.write(fd, view[done:])


def write_new(path: str, data: bytes, *, durable: bool = True) -> None:
    fd = os.open(path, CREATE_FLAGS, 0o600)
    try:
        write_all(fd, data)
        if durable:
            os.fsync(fd)
    finally:
        os.close(fd)


def read_file(path: str | bytes, *, may_wait: bool = True) -> bytes | None:
    """A file's bytes, or None where there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        if not WINDOWS or not may_wait or os.path.isdir(path):
            raise
    return _patiently(lambda: read_file(path, may_wait=False))  # a writer may be replacing it just now


def list_folder(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except FileNotFoundError:
        return []


def flush_folder(path: str) -> None:
    """Make a folder's names durable, and with them all that was flushed before."""
    if not WINDOWS:
        fd = os.open(path, os.O_RDONLY)
        try:
            _flush_folder(fd)
        finally:
            os.close(fd)


def _flush_folder(fd: int) -> None:
    try:
        os.fsync(fd)
        if sys.platform == "darwin":
            import fcntl

            # There, fsync stops at the drive's cache.
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network file systems cannot
            raise


def can_flush_whole_disk() -> bool:
    return sys.platform == "linux" and HAS_FOLDER_HANDLES


def flush_whole_disk(folder: OpenFolder) -> None:
    """One call in place of thousands of fsyncs."""
    import ctypes

    if ctypes.CDLL(None, use_errno=True).syncfs(folder.fd):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def is_disk_fault(error: Exception) -> bool:
    """Worth waiting out. Any other error would block a rollback, and with it every snapshot, for good."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EROFS)
