"""The changes on either side of one checkpoint: those that it was the first to show, and those of its restore."""

from __future__ import annotations

from .._debug import suppress
from .._diff.files import changed_files
from .._errors import DamagedStoreError
from .._model.diffs import Diff
from .._queries.comparing import compare
from .._queries.reserve_diff import Sides, files_differ, with_sides
from .._queries.reserve_index import reserve_pages
from .._reserve.versions import is_outside
from .._sessions.records import Record
from .._transactions.view import View


def restore_changes(view: View, rescue: Record, paths: tuple[bytes, ...]) -> Diff:
    """What the restore that followed a rescue did."""
    files, notes = changed_files(view.states, rescue.state, rescue.outcome, paths)
    diff = Diff(rescue.id, rescue.id, tuple(files), tuple(notes))
    if rescue.restored and rescue.restored.with_reserve and view.reserve.is_on:
        with suppress(DamagedStoreError):  # `status` tells of that
            return with_sides(view, diff, _restored_in_reserve(view, rescue), paths)
    return diff


def changes_up_to(view: View, record: Record | None, paths: tuple[bytes, ...]) -> Diff:
    """Everyone's, since the checkpoint or restore before it. Without a checkpoint, up to the workspace."""
    earlier = view.log.newest_before(record.n) if record else view.log.newest_first()
    previous = next((one for one in earlier if one.tree and not one.transient), record)
    if not previous:
        return Diff("", None, (), ())
    later = record or view.look()
    if not previous.restored:
        return compare(view, previous, later, paths)
    files, notes = changed_files(view.states, previous.outcome, later.state, paths)
    return Diff(previous.id, record.id if record else None, tuple(files), tuple(notes))


def _restored_in_reserve(view: View, rescue: Record) -> dict[bytes, Sides]:
    return {
        change.path: (change.before, change.after)
        for page in reserve_pages(view, [b""], since=rescue.time, until=rescue.time)
        if page.is_restore and page.checkpoint == rescue.id
        for change in page.changes
        if not is_outside(change.path) and files_differ(change.before, change.after)
    }
