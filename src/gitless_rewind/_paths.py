"""Paths inside a workspace: relative, in bytes, with `/` between names. The top is empty."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

# Spellings that macOS or Windows take for one of git's own names.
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
    if folder and name:
        return folder + b"/" + name
    return folder or name


def split(path: bytes) -> tuple[bytes, bytes]:
    folder, _, name = path.rpartition(b"/")
    return folder, name


def parents(path: bytes) -> Iterator[bytes]:
    """The folders above `path`, nearest first, ending with the top."""
    while path:
        path = path.rpartition(b"/")[0]
        yield path


def way_down(path: bytes, is_known: Callable[[bytes], bool]) -> list[bytes]:
    """The paths that lead to `path`, ending with it, from below the nearest known one or else the top.

    Remember an answer for each, and many paths in a deep tree cost one visit for each folder in all.
    """
    way = []
    while path and not is_known(path):
        way.append(path)
        path = path.rpartition(b"/")[0]
    way.reverse()
    return way


def with_parents(paths: Iterable[bytes]) -> set[bytes]:
    """These paths and all folders above them, the top included."""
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
