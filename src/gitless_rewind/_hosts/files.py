"""Reading and replacing a host's settings files."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable

from .._debug import suppress
from .._errors import RefusedError
from .._message import Message, code_of
from .._system.files import move_over, read_file, write_new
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
        raise left_alone(path, _cause_of(error), "Correct the file, then run this again.") from None
    if after == before:
        return FileEdit(path, old, old)
    if not after.strip():
        return FileEdit(path, old, None)
    if is_crlf:
        after = after.replace("\n", "\r\n")
    return FileEdit(path, old, after.encode("utf-8-sig" if data.startswith(_BOM) else "utf-8"))


def left_alone(path: str, cause: str, hint: str) -> RefusedError:
    template = "{path} was left alone: {cause}."
    return RefusedError(
        Message("host-file-left-alone", template, path=path, cause=cause, cause_code=code_of(cause)), hint
    )


def _cause_of(error: Exception) -> str:
    if isinstance(error, UnicodeError):
        return Message("not-utf-8", "it is not UTF-8 text")
    if error.args and isinstance(error.args[0], Message):
        return error.args[0]
    return " ".join(str(error).split())


def own_file(path: str, content: bytes | None) -> FileEdit:
    return FileEdit(path, read_file(path), content, is_ours=True)


def apply_edit(edit: FileEdit) -> None:
    """Replace the file atomically. A link, such as one into a folder of dotfiles, stays a link."""
    path = os.path.realpath(edit.path)
    if read_file(path) != edit.old:
        raise RefusedError(
            Message("host-file-changed", "{path} changed just now, and was left alone.", path=edit.path),
            "Run this again.",
        )
    try:
        _write(edit, path)
    except OSError as error:
        raise _not_written(edit.path, path, error) from error


def _not_written(path: str, real_path: str, error: OSError) -> RefusedError:
    reason = error.strerror or str(error)
    if real_path == os.path.abspath(path):
        cause = Message("host-file-unwritable", "it cannot be written ({cause})", cause=reason)
        return left_alone(path, cause, "Make it and its folder writable, then run this again.")
    template = "it is linked to {target}, which cannot be written ({cause})"
    cause = Message("host-file-link-unwritable", template, target=real_path, cause=reason)
    hint = (
        "Make the change that `--dry-run` shows where that file comes from, or replace the link with a copy."
    )
    return left_alone(path, cause, hint)


def _write(edit: FileEdit, path: str) -> None:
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
        move_over(temporary, path)
    finally:
        with suppress(OSError):
            os.unlink(temporary)
