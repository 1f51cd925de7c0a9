"""Files that git ignores, or once did, and that the store holds all the same. They may be secrets."""

from __future__ import annotations

from collections.abc import Iterator

from .._capture.rules import Coverage
from .._debug import suppress
from .._errors import DamagedStoreError
from .._log.log import NAMED, PURGED
from .._paths import is_within
from .._reserve.versions import is_outside
from .._state.entries import FILE, IGNORED
from .._transactions.view import View


def ignored_in_store(view: View) -> list[bytes]:
    found = set(_named_by_write_tools(view))
    with suppress(DamagedStoreError):  # a damaged reserve must not keep the store from being saved
        found.update(_no_longer_ignored(view))
    purged = view.log.paths(PURGED)
    return sorted(path for path in found if not is_within(path, purged))


def _named_by_write_tools(view: View) -> Iterator[bytes]:
    if newest := view.log.newest():
        coverage = Coverage(view.states, newest.state)
        yield from (
            path for path in view.log.paths(NAMED) if coverage.reason_left_out(path, False) == IGNORED
        )


def _no_longer_ignored(view: View) -> Iterator[bytes]:
    """A file's last change in the reserve has the id that the store then took it under."""
    reserve = view.reserve
    if not reserve.exists():
        return
    for stored in reserve.pages.newest_first(reserve.batch(), reserve.pages.tip()):
        for change in () if stored.page.is_restore else stored.page.changes:
            before, after = change.before, change.after
            is_handed_over = change.is_last and after and after.oid and view.batch.objects.has(after.oid)
            was_ignored = before and before.kind == FILE and before.size <= reserve.settings.max_file_bytes
            if is_handed_over and was_ignored and not is_outside(change.path):
                yield change.path
