"""Saying whose work a conflict is with."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .._diff.blobs import read_text
from .._diff.lines import Hunk, hunks
from .._log.log import Log
from .._model.plans import Conflict
from .._queries.authorship import line_authors
from .._sessions.claims import Claim
from .._sessions.line_authors import Authors
from .._sessions.path_history import PathChange, standing_changes
from .._state.entries import Entry
from .._store.batch import Batch
from .._transactions.view import View
from .reverse_one import OVERLAP, UNCERTAIN, Clash


class People(NamedTuple):
    sessions: tuple[str, ...]
    has_user: bool


def others_behind(log: Log, claim: Claim, changes: Iterable[PathChange | None]) -> People:
    """Who, apart from the claim's own session, made these changes or may have."""
    keys: dict[str, None] = {}
    has_user = False
    for change in filter(None, changes):
        if not change.owner.works or change.owner.in_background:
            has_user = True
        for work in change.owner.works:
            if not claim.covers(change.interval, [work]) and not (
                change.restoration and change.is_claimed_by(claim)
            ):
                keys[work.session] = None
    return People(tuple(map(log.name_of, keys)), has_user)


def describe_conflict(
    view: View, claim: Claim, path: bytes, history: list[PathChange], found: Entry | None, clash: Clash
) -> Conflict:
    standing = standing_changes(history, claim) or history
    lines: list[range] = []
    culprits: list[PathChange | None] = []
    affected: list[PathChange | None] = list(standing)
    if clash.reason == OVERLAP and found and found == history[-1].after and read_text(view.batch, found.oid):
        authors = line_authors(view.batch, history[0].before, history)
        lines = _in_present_version(view.batch, clash, found) or _lines_of_others(authors, claim)
        culprits = [author for span in lines for author in _authors_in(authors, span)]
        affected = _authors_in(authors, range(len(authors.lines)))
    elif clash.reason == UNCERTAIN:
        culprits = [change for change in standing if change.is_claimed_by(claim) and change.owner.doubt]
    by = others_behind(view.log, claim, culprits)
    if clash.reason != UNCERTAIN and by == ((), False):
        by = others_behind(view.log, claim, _since_first_own(standing, claim))
    also = others_behind(view.log, claim, affected)
    return Conflict(
        path,
        clash.reason,
        by.sessions,
        by_user=by.has_user,
        lines=tuple((span.start + 1, max(span.stop, span.start + 1)) for span in lines),
        also_by=tuple(session for session in also.sessions if session not in by.sessions),
        also_by_user=also.has_user and not by.has_user,
    )


def _since_first_own(changes: list[PathChange], claim: Claim) -> list[PathChange]:
    first = next((number for number, change in enumerate(changes) if change.is_claimed_by(claim)), 0)
    return changes[first:]


def _authors_in(authors: Authors[PathChange | None], span: range) -> list[PathChange | None]:
    """Of these lines, and of deletions among them or at their edges."""
    deleters = [
        author
        for line, found in authors.deletions.items()
        if span.start <= line <= span.stop
        for author in found
    ]
    return authors.lines[span.start : span.stop] + deleters


def _lines_of_others(authors: Authors[PathChange | None], claim: Claim) -> list[range]:
    spans: list[range] = []
    for number, author in enumerate(authors.lines):
        if not author or author.is_claimed_by(claim):
            continue
        start = spans.pop().start if spans and spans[-1].stop == number else number
        spans.append(range(start, number + 1))
    return spans or [range(len(authors.lines))]  # theirs were deleted or written over


def _in_present_version(batch: Batch, clash: Clash, found: Entry) -> list[range]:
    """The clash may have come after the session's later changes were taken out, which moves lines."""
    if not clash.version or clash.version.oid == found.oid:
        return list(clash.lines)
    moves = hunks(read_text(batch, clash.version.oid) or b"", read_text(batch, found.oid) or b"")
    return [_moved_span(span, moves) for span in clash.lines]


def _moved_span(span: range, moves: list[Hunk]) -> range:
    """It takes in what was written over its ends."""
    start, stop = _moved(span.start, moves), _moved(span.stop, moves)
    for hunk in moves:
        if hunk.old_start <= span.start < hunk.old_end or span.start == hunk.old_start == hunk.old_end:
            start = hunk.new_start
        if hunk.old_start < span.stop < hunk.old_end:
            stop = hunk.new_end
    return range(start, stop)


def _moved(line: int, moves: list[Hunk]) -> int:
    earlier = [hunk for hunk in moves if hunk.old_end <= line]
    return line + earlier[-1].new_end - earlier[-1].old_end if earlier else line
