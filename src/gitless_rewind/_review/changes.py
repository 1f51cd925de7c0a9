"""A turn's or a session's own work, as a diff."""

from __future__ import annotations

import math
import os
from itertools import takewhile

from .._debug import suppress
from .._diff.files import file_changes
from .._errors import DamagedStoreError
from .._message import Message
from .._model.checkpoints import PathNote
from .._model.diffs import Diff
from .._queries.reserve_diff import Sides, files_differ, with_sides
from .._queries.reserve_index import reserve_pages
from .._reserve.versions import Page, is_outside
from .._restore.reverse_one import UNCERTAIN
from .._restore.warnings import first_names
from .._sessions.visits import places_of
from .._state.entries import TANGLED, explain
from .._transactions.view import View
from .work import OwnWork, own_work


def own_changes(
    view: View, checkpoint: str | None, session: str | None, whole: bool, paths: tuple[bytes, ...]
) -> Diff:
    work = own_work(view, checkpoint, session, whole=whole, paths=paths)
    for place in dict.fromkeys(place for turn in work.turns for place in places_of(turn)):
        template = "The session also worked in {folder}. Run this there to see that part."
        view.listener.notice(Message("also-worked-in", template, folder=os.fsdecode(place)))
    return diff_of_work(view, work, paths)


def diff_of_work(view: View, work: OwnWork, paths: tuple[bytes, ...]) -> Diff:
    files, _ = file_changes(view.batch, work.files)
    reasons = work.uncovered | {
        path: UNCERTAIN if reason == UNCERTAIN else TANGLED for path, reason in work.tangled.items()
    }
    notes = tuple(PathNote(path, reason) for path, reason in sorted(reasons.items()))
    diff = Diff(work.claim.target.id, work.last.id if work.last else None, tuple(files), notes)
    with suppress(DamagedStoreError):  # `status` tells of that
        return with_sides(view, diff, _in_reserve(view, work), paths)
    return diff


def tell_of_unshown(view: View, diff: Diff) -> None:
    """Say what a patch cannot."""
    if not diff.files and not diff.not_compared:
        view.listener.notice(Message("no-own-changes", "The session changed no file here."))
    for reason in sorted({note.reason for note in diff.not_compared}):
        paths = [note.path for note in diff.not_compared if note.reason == reason]
        template = "Also changed, but not shown ({explanation}): {paths}."
        view.listener.notice(
            Message(
                "changed-not-shown",
                template,
                reason=reason,
                explanation=explain(reason),
                paths=first_names(paths),
            )
        )


def _in_reserve(view: View, work: OwnWork) -> dict[bytes, Sides]:
    if not view.reserve.is_on or not view.reserve.pages.branch():
        return {}
    until = work.last.time if work.last else math.inf
    return own_sides(view, work, reserve_pages(view, [b""], since=work.claim.target.time, until=until))


def own_sides(view: View, work: OwnWork, pages: list[Page]) -> dict[bytes, Sides]:
    """What the work did to the reserve's files, by those of its pages that fall into it. They come newest first."""
    log, first = view.log, work.claim.target
    places = {
        record.id: record.n
        for record in takewhile(lambda one: not work.last or one.n <= work.last.n, log.records(first.n))
    }
    intervals = {(one.place, one.rescue is not None): one for one in work.intervals}
    sides: dict[bytes, Sides] = {}
    for page in reversed(pages):
        interval = intervals.get((places.get(page.checkpoint, -1), page.is_restore))
        if not interval:
            continue
        for change in page.changes:
            is_own = not page.is_restore and work.claim.covers(interval, interval.owner(change.path).works)
            is_restless = change.after is not None and change.after.is_restless
            if (is_own and not is_restless) or (page.is_restore and change.path in sides):
                sides[change.path] = (sides.get(change.path, (change.before,))[0], change.after)
    return {path: pair for path, pair in sides.items() if not is_outside(path) and files_differ(*pair)}
