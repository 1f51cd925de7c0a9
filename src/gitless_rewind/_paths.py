"""Paths inside a workspace: relative, in bytes, with `/` between names. The top is empty."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

# Spellings that macOS or Windows take for one of git's own names.
_HFS_IGNORED = rb"\xe2\x80[\x8c-\x8f\xaa-\xae]|\xe2\x81[\xaa-\xaf]|\xef\xbb\xbf"
_NTFS_ENDING = rb"[. ]*(?::|\\|\Z)"
_DOT_GIT = rb"(?:\A|\\)(?:\.git|git~1)" + _NTFS_ENDING
_DOT_GITMODULES = rb"(?:\A|\\)(?:\.gitmodules|gitmod~[1-4]|gi7eba~[1-9])" + _NTFS_ENDING
_DOT_GITATTRIBUTES = rb"\A(?:\.gitattributes|gitatt~[1-4]|gi7d29~[1-9])" + _NTFS_ENDING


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


def names_by_folder(paths: Iterable[bytes]) -> dict[bytes, set[bytes]]:
    found: dict[bytes, set[bytes]] = {}
    for path in paths:
        folder, name = split(path)
        found.setdefault(folder, set()).add(name)
    return found


def is_within(path: bytes, tops: Collection[bytes]) -> bool:
    return path in tops or any(parent in tops for parent in parents(path))


def is_forbidden(name: bytes, *, is_link: bool = False, is_folder: bool = False) -> bool:
    """Whether git forbids this entry in a tree, because some file system takes it for git's own."""
    if not name.isascii():
        name = re.sub(_HFS_IGNORED, b"", name)
    name = name.lower()
    if b".git" not in name and b"~" not in name:  # so most commands need not compile the patterns
        return False
    if re.search(_DOT_GIT, name):
        return True
    if (is_link or is_folder) and re.search(_DOT_GITMODULES, name):
        return True
    return is_folder and re.search(_DOT_GITATTRIBUTES, name) is not None
