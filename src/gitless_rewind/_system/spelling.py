"""Which spellings of a name a volume takes for the same. The volume is asked, since any system can mount any kind."""

from __future__ import annotations

import os
import stat
import sys

from .._debug import debug

ONCE_FOLDED_ALL = sys.platform in ("darwin", "win32")
"""Here, version 0.1 named a store after its folded path, whatever the volume did."""


def folded(name: str) -> str:
    """Equal for any two names that some volume may take for one."""
    return _composed(name).casefold()


def folded_bytes(name: bytes) -> bytes:
    if name.isascii():
        return name.lower()
    return folded(name.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")


def comparable(real_path: str, *, folds_missing: bool = False) -> str:
    """One spelling for all that lead to this place: the plainest that the volume accepts for each name.

    Nothing can be asked about names that are not there. They stay as they are, unless `folds_missing`.
    """
    drive, rest = os.path.splitdrive(real_path)
    folder, plain = drive + os.sep, [folded(drive)]
    for name in filter(None, rest.split(os.sep)):
        if folds_missing and not os.path.lexists(os.path.join(folder, name)):
            plain.append(folded(name))
        else:
            plain.append(_plainest(folder, name))
        folder = os.path.join(folder, name)
    return os.sep.join(plain) if len(plain) > 1 else plain[0] + os.sep


def is_same_place(first: str, second: str) -> bool:
    """For two real paths."""
    return first == second or (folded(first) == folded(second) and comparable(first) == comparable(second))


def as_listed(root: str, path: bytes) -> bytes:
    """A path below `root`, spelt as the folders list it. An agent may write `SRC/a.py` for `src/a.py`."""
    folder, names = root, []
    for name in os.fsdecode(path).split("/"):
        other = name.swapcase()
        # On a volume that folds nothing, a name in ASCII costs one failed look.
        if not name.isascii() or (other != name and os.path.lexists(os.path.join(folder, other))):
            name = listed_name(folder, name) or name
        names.append(name)
        folder = os.path.join(folder, name)
    return os.fsencode("/".join(names))


def listed_name(folder: str, name: str) -> str | None:
    """The name under which the folder lists what `name` leads to. None if it leads to nothing."""
    if not os.path.lexists(os.path.join(folder, name)):
        return None
    try:
        names = os.listdir(folder)
    except OSError as error:
        debug("cannot list %r: %r", folder, error)
        return name
    if name in names:
        return name
    wanted = folded(name)
    return next((other for other in names if folded(other) == wanted), None)


def _composed(name: str) -> str:
    if name.isascii():
        return name
    import unicodedata

    return unicodedata.normalize("NFC", name)


def _plainest(folder: str, name: str) -> str:
    # Some volumes fold case alone, or Unicode forms alone, and few take `ss` for a sharp s.
    composed = _composed(name)
    for other in dict.fromkeys((composed.casefold(), composed.lower(), name.lower(), composed)):
        if other == name or _are_one_entry(folder, name, other):
            return other
    return name


def _are_one_entry(folder: str, first: str, second: str) -> bool:
    try:
        one, other = (os.lstat(os.path.join(folder, name)) for name in (first, second))
        if stat.S_ISDIR(one.st_mode) and one.st_ino and os.path.samestat(one, other):
            return True
        # FUSE may give each spelling an inode of its own, and two files may be hard links.
        return not {first, second} <= set(os.listdir(folder))
    except OSError:
        return False
