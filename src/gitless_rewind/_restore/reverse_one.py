"""Reversing one change of one path: see "How a change is reversed" in docs/architecture.md."""

from __future__ import annotations

from typing import NamedTuple

from .._diff.blobs import read_text
from .._diff.lines import hunks, split_lines
from .._diff.merge import merge, merge_what_fits
from .._sessions.path_history import PathChange
from .._state.entries import FILE, Entry, is_folder, is_unknown
from .._store.batch import Batch
from .._store.packing import BLOB

OVERLAP, BINARY, DELETED, REPLACED, UNCERTAIN = "overlap", "binary", "deleted", "replaced", "uncertain"


class Run(NamedTuple):
    """Changes that follow on from each other with no one else's in between."""

    before: Entry | None
    after: Entry | None
    is_certain: bool


class Clash(Exception):
    """The change cannot be reversed without touching what is not the session's."""

    def __init__(self, reason: str, version: Entry | None = None, lines: tuple[range, ...] = ()) -> None:
        self.reason = reason
        self.version = version
        """The version of the file that `lines` are counted in."""
        self.lines = lines


def runs_of(changes: list[PathChange]) -> list[Run]:
    runs: list[Run] = []
    for change in changes:
        is_certain = change.owner.is_certain
        if runs and runs[-1].after == change.before and runs[-1].is_certain == is_certain:
            runs[-1] = runs[-1]._replace(after=change.after)
        else:
            runs.append(Run(change.before, change.after, is_certain))
    return [run for run in runs if run.before != run.after]


def reverse(batch: Batch, run: Run, found: Entry | None) -> Entry | None:
    """What `found` becomes without the change."""
    before, after = run.before, run.after
    if found == before:
        return found
    if not run.is_certain or is_unknown(after):
        raise Clash(UNCERTAIN)
    if found == after:
        return before
    if is_folder(found) and _makes_or_removes_folder(run):  # someone has made it again, or changed its mode
        return found
    if not found:
        if is_folder(before) and is_folder(after):
            return None
        raise Clash(DELETED)
    if not before and after and after.kind == found.kind == FILE:  # others have written in its new file
        raise Clash(OVERLAP)
    if not before or not after or not before.kind == after.kind == found.kind:
        raise Clash(REPLACED)
    return Entry(
        found.kind, _reversed_mode(before, after, found), _reversed_contents(batch, before, after, found)
    )


def reverse_what_fits(batch: Batch, runs: list[Run], found: Entry | None) -> Entry | None:
    """`found` without those hunks of the changes that overlap no one's. Only a text file can be so divided."""
    for run in reversed(runs):
        versions = [entry for entry in (run.after, found, run.before) if entry and entry.kind == FILE]
        texts = [text for entry in versions if (text := read_text(batch, entry.oid)) is not None]
        if len(texts) == 3 and run.is_certain:
            after, now, before = versions
            found = Entry(FILE, _reversed_mode(before, after, now), batch.put(BLOB, merge_what_fits(*texts)))
    return found


def is_present(batch: Batch, changes: list[PathChange], found: Entry | None) -> bool:
    """Whether `found` holds some of what the changes made."""
    if is_unknown(found):
        return False
    return any(found == run.after or _is_merged_into(batch, run, found) for run in runs_of(changes))


def _is_merged_into(batch: Batch, run: Run, found: Entry | None) -> bool:
    if (
        not found
        or not run.after
        or any(entry and entry.kind != FILE for entry in (run.before, run.after, found))
    ):
        return False
    try:
        return reverse(batch, run._replace(is_certain=True), found) != found
    except Clash as clash:
        if clash.reason != OVERLAP:
            return False
    before, after, now = (
        (entry and read_text(batch, entry.oid)) or b"" for entry in (run.before, run.after, found)
    )
    return _holds_a_hunk(before, after, now)


def _holds_a_hunk(before: bytes, after: bytes, now: bytes) -> bool:
    """Others have written over a part of the change. Is another part still there?"""
    lines = split_lines(after)
    for hunk in hunks(before, after):
        start, end = hunk.new_start, hunk.new_end
        # A deletion shows as its neighbours, side by side.
        written = b"\n" + b"".join(lines[start:end] or lines[max(start - 1, 0) : end + 1])
        if written in b"\n" + now and written not in b"\n" + before:
            return True
    return False


def _makes_or_removes_folder(run: Run) -> bool:
    return (is_folder(run.before) and not run.after) or (is_folder(run.after) and not run.before)


def _reversed_mode(before: Entry, after: Entry, found: Entry) -> int:
    """Each bit that the change flipped is flipped back, unless someone has done so since."""
    flipped_by_change = before.mode ^ after.mode
    flipped_since = found.mode ^ after.mode
    return found.mode ^ (flipped_by_change & ~flipped_since)


def _reversed_contents(batch: Batch, before: Entry, after: Entry, found: Entry) -> str:
    if found.oid == after.oid:
        return before.oid
    if before.oid in (after.oid, found.oid):
        return found.oid
    if found.kind != FILE:
        raise Clash(REPLACED)
    base, ours, theirs = (read_text(batch, entry.oid) for entry in (after, found, before))
    if base is None or ours is None or theirs is None:
        raise Clash(BINARY)
    merged = merge(base, ours, theirs)
    if merged.text is None:
        raise Clash(OVERLAP, found, merged.conflicts)
    return batch.put(BLOB, merged.text)
