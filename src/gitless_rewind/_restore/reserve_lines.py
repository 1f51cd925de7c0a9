"""The lines that a restore changes in a file of the reserve, for a user who has asked to see them."""

from __future__ import annotations

import os

from .._debug import suppress
from .._diff.blobs import LARGEST_TEXT_BYTES, is_text
from .._diff.patch import section_lines
from .._diff.unified import sections
from .._reserve.versions import Change, Version
from .._state.entries import FILE
from .._system.files import full_path_of, read_file
from .._transactions.view import View


def reserve_patch(view: View, change: Change) -> bytes:
    """Empty unless each side is a text file that can be read, or is nothing."""
    sides = [version for version in (change.before, change.after) if version]
    if any(version.kind != FILE or version.size > LARGEST_TEXT_BYTES for version in sides):
        return b""
    with suppress(OSError):
        now = read_file(os.fsdecode(full_path_of(view.reserve.root, change.path))) if change.before else b""
        wanted = _copy(view, change.after) if change.after else b""
        if now is not None and wanted is not None and is_text(now) and is_text(wanted):
            return b"".join(line for section in sections(now, wanted) for line in section_lines(section))
    return b""


def _copy(view: View, version: Version) -> bytes | None:
    if version.held:
        return read_file(os.fsdecode(view.reserve.holds.path_of(version.held)))
    return (view.batch if version.in_store else view.reserve.batch()).read(version.oid)
