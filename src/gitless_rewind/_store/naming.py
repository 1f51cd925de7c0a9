"""Which of the ledger's stores is a workspace's, and where things are in it."""

from __future__ import annotations

import hashlib
import os

from .._debug import suppress
from .._system import spelling
from .._system.files import read_file

LOG_REF = "refs/rewind/ledger"


def store_path(ledger: str, name: str) -> str:
    return os.path.join(ledger, "stores", name + ".git")


def local_folder(store: str) -> str:
    """Where a store keeps files for this machine alone."""
    return os.path.join(store, "rewind")


def store_name(ledger: str, root: str) -> str:
    """The same for each spelling of the folder that its volume accepts, and for no other folder."""
    exact = path_digest(root)
    if not spelling.ONCE_FOLDED_ALL and os.path.isdir(store_path(ledger, exact)):
        return exact
    plain = spelling.comparable(root)
    usual, spare = path_digest(plain), path_digest(plain + "\0")
    # The folder may be gone, or its volume away, so that it cannot be asked. A store knows whose it is.
    others = [path_digest(spelling.comparable(root, folds_missing=True))]
    if spelling.ONCE_FOLDED_ALL:
        others += [path_digest(spelling.folded(root)), spare, exact]
    is_taken = False
    for name in dict.fromkeys((usual, *others)):
        owner = _owner(ledger, name)
        if owner and spelling.is_same_place(owner, root):
            return name
        if owner and name == usual and spelling.ONCE_FOLDED_ALL:
            is_taken = os.path.lexists(owner) or os.path.lexists(root)
    return spare if is_taken else usual


def path_digest(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:32]


def _owner(ledger: str, name: str) -> str:
    with suppress(OSError, UnicodeError):
        return os.fsdecode(
            read_file(os.path.join(local_folder(store_path(ledger, name)), "workspace")) or b""
        )
    return ""
