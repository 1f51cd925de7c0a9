"""Paths inside a workspace: relative, in bytes, with `/` between names. The top is empty."""

import re
from collections.abc import Collection, Iterable, Iterator

from ._system.files import is_portable_name

_HFS_IGNORED = re.compile(rb"\xe2\x80[\x8c-\x8f\xaa-\xae]|\xe2\x81[\xaa-\xaf]|\xef\xbb\xbf")
_NTFS_ENDING = rb"[. ]*(?::|\\|\Z)"
_DOT_GIT = re.compile(rb"(?:\A|\\)(?:\.git|git~1)" + _NTFS_ENDING, re.IGNORECASE)
_DOT_GITMODULES = re.compile(
    rb"(?:\A|\\)(?:\.gitmodules|gitmod~[1-4]|gi7eba~[1-9])" + _NTFS_ENDING, re.IGNORECASE
)
_DOT_GITATTRIBUTES = re.compile(
    rb"\A(?:\.gitattributes|gitatt~[1-4]|gi7d29~[1-9])" + _NTFS_ENDING, re.IGNORECASE
)


def join(folder: bytes, name: bytes) -> bytes:
    return folder + b"/" + name if folder and name else folder or name


def split(path: bytes) -> tuple[bytes, bytes]:
    folder, _, name = path.rpartition(b"/")
    return folder, name


def parents(path: bytes) -> Iterator[bytes]:
    """The folders above `path`, nearest first, ending with the top."""
    while path:
        path = path.rpartition(b"/")[0]
        yield path


def with_parents(paths: Iterable[bytes]) -> set[bytes]:
    found: set[bytes] = set()
    for path in paths:
        while path not in found:
            found.add(path)
            path = path.rpartition(b"/")[0]
    return found


def is_within(path: bytes, tops: Collection[bytes]) -> bool:
    return path in tops or any(parent in tops for parent in parents(path))


def is_forbidden(name: bytes, *, is_link: bool = False, is_folder: bool = False) -> bool:
    """Whether git forbids this entry in a tree, because some file system takes it for git's own."""
    if not name.isascii():
        name = _HFS_IGNORED.sub(b"", name)
    if _DOT_GIT.search(name):
        return True
    if (is_link or is_folder) and _DOT_GITMODULES.search(name):
        return True
    return is_folder and _DOT_GITATTRIBUTES.search(name) is not None


def is_safe_name(name: bytes) -> bool:
    """Whether `name` is one plain component that a restore may write."""
    plain = name not in (b"", b".", b"..") and b"/" not in name and b"\0" not in name
    return plain and is_portable_name(name) and not is_forbidden(name)
