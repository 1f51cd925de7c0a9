"""The hunks of one edit, and what the edit becomes if only some of them are chosen."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterator
from itertools import takewhile

from .._diff import lines, unified
from .._diff.blobs import read_text
from .._diff.files import file_changes
from .._diff.patch import file_patch, section_lines
from .._message import Message
from .._model.plans import Hunk
from .._state.entries import FILE, Entry, has_content
from .._state.view import Difference
from .._store.batch import Batch
from .._store.packing import BLOB

_ID_DIGITS = 8


def hunk_id(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:_ID_DIGITS]


def texts_of(batch: Batch, edit: Difference) -> tuple[bytes, bytes] | None:
    """None unless it is a text file before and after, which alone can be divided."""
    _, before, after = edit
    if not before or not after or not before.kind == after.kind == FILE:
        return None
    old, new = read_text(batch, before.oid), read_text(batch, after.oid)
    return None if old is None or new is None else (old, new)


def patch_lines(batch: Batch, edit: Difference) -> Iterator[bytes]:
    sides = (entry if has_content(entry) else None for entry in (edit.before, edit.after))
    for change in file_changes(batch, [Difference(edit.path, *sides)])[0]:
        yield from file_patch(batch, change, binary=False)


def header_of(batch: Batch, edit: Difference) -> bytes:
    header: Iterator[bytes] = takewhile(lambda line: not line.startswith(b"@@"), patch_lines(batch, edit))
    return b"".join(header)


class TextHunks:
    def __init__(self, place: str, edit: Difference, old: bytes, new: bytes) -> None:
        """`place` is the workspace, so that no two hunks of a plan have one id."""
        assert edit.before and edit.after
        self._before, self._after = edit.before, edit.after
        self._old, self._new = lines.Text(old), lines.Text(new)
        self._stretches: list[tuple[lines.Hunk, tuple[str, ...]]] = []
        """Each stretch of changed lines, with the ids that choose it."""
        self._mode_id = hunk_id(place, edit.path, self._before.mode, self._after.mode)
        self.hunks: list[Hunk] = []
        if self._before.mode != self._after.mode:
            old_mode, new_mode = f"{self._before.mode:o}", f"{self._after.mode:o}"
            description = Message("hunk-mode", "mode {old} to {new}", old=old_mode, new=new_mode)
            self.hunks.append(Hunk(self._mode_id, b"", description))
        for section in unified.sections(old, new):
            self._add(section, (place, edit.path))

    def chosen(self, batch: Batch, ids: Collection[str]) -> Entry:
        """What the file becomes."""
        pieces, copied = [], 0
        for stretch, names in self._stretches:
            if any(name in ids for name in names):
                pieces.append(self._old.between(copied, stretch.old_start))
                pieces.append(self._new.between(stretch.new_start, stretch.new_end))
                copied = stretch.old_end
        pieces.append(self._old.between(copied, self._old.line_count))
        mode = self._after.mode if self._mode_id in ids else self._before.mode
        return Entry(FILE, mode, batch.put(BLOB, b"".join(pieces)))

    def _add(self, section: unified.Section, file: object) -> None:
        stretches = section.hunks()
        # By its place in the restored text, which reversing other hunks does not move.
        ids = [
            hunk_id(
                file,
                one.new_start,
                self._old.between(one.old_start, one.old_end),
                self._new.between(one.new_start, one.new_end),
            )
            for one in stretches
        ]
        own_id, parts = ids[0], []
        if len(stretches) > 1:
            own_id = hunk_id(ids)
            split = unified.split(self._old, self._new, stretches)
            parts = [Hunk(name, b"".join(section_lines(part))) for name, part in zip(ids, split, strict=True)]
        self._stretches += [(stretch, (own_id, name)) for stretch, name in zip(stretches, ids, strict=True)]
        self.hunks.append(Hunk(own_id, b"".join(section_lines(section)), parts=tuple(parts)))
