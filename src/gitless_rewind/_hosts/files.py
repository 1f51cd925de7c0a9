"""Reading and replacing a host's settings files."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from contextlib import suppress

from .._errors import RefusedError
from .._system.files import read_file, write_new
from .base import FileEdit

_BOM = b"\xef\xbb\xbf"


def text_edit(path: str, change: Callable[[str], str]) -> FileEdit:
    """`change` raises ValueError for text that it cannot parse. The file's BOM and line ends are kept."""
    old = read_file(path)
    data = old or b""
    is_crlf = b"\n" in data and data.count(b"\r\n") == data.count(b"\n")
    try:
        before = data.decode("utf-8-sig")
        before = before.replace("\r\n", "\n") if is_crlf else before
        after = change(before)
    except (ValueError, RecursionError) as error:
        cause = "it is not UTF-8 text" if isinstance(error, UnicodeError) else " ".join(str(error).split())
        raise RefusedError(
            f"{path} was left alone: {cause}.", "Correct the file, then run this again."
        ) from None
    if after == before:
        return FileEdit(path, old, old)
    new = _BOM * data.startswith(_BOM) + (after.replace("\n", "\r\n") if is_crlf else after).encode()
    return FileEdit(path, old, new if after.strip() else None)


def own_file(path: str, content: bytes | None) -> FileEdit:
    return FileEdit(path, read_file(path), content, is_ours=True)


def apply_edit(edit: FileEdit) -> None:
    """At one stroke. A link, as into a folder of dotfiles, stays a link."""
    path = os.path.realpath(edit.path)
    if read_file(path) != edit.old:
        raise RefusedError(f"{edit.path} changed just now, and was left alone.", "Run this again.")
    if edit.new is None and not os.path.islink(edit.path):
        os.unlink(path)
        if edit.is_ours:
            with suppress(OSError):
                os.rmdir(os.path.dirname(path))
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        write_new(temporary, edit.new or b"")
        os.chmod(temporary, 0o644 if edit.old is None else stat.S_IMODE(os.stat(path).st_mode))
        os.replace(temporary, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
