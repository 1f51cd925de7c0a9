"""What `status` and `doctor` must tell of files that the reserve has no copy of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from .._capture.scanner import Snapshot
from .._errors import DamagedStoreError
from .._message import Message
from .._reserve.sighting import sight
from .._state import entries
from .._text import counted
from .._transactions.view import View

_WORTH_TELLING = (
    entries.TOO_LARGE_TO_COPY,
    entries.TOO_MANY_FILES,
    entries.OVER_BUDGET,
    entries.NOT_COPIED_YET,
    entries.NO_SPACE,
    entries.UNREADABLE,
)
_MOST_NAMES = 3


def reserve_notices(view: View, snapshot: Snapshot | None = None) -> Iterator[Message]:
    """As of the newest checkpoint or, with a snapshot, of now."""
    reserve = view.reserve
    if not reserve.is_on:
        return
    try:
        paths = _uncopied(view, snapshot)
        of_repositories = reserve.keeper(view.log).notices() if reserve.has_repositories() else []
    except DamagedStoreError as error:
        template = "{cause} Ignored files are not being copied. Run `rewind fsck --repair`."
        yield Message("reserve-out-of-order", template, cause=error.message)
        return
    for reason in _WORTH_TELLING:
        if found := sorted(paths[reason]):
            yield Message(
                "not-protected",
                "No standing copy of {paths} ({explanation}), such as {names}. "
                "It can come back only if the command that destroys it names it.",
                paths=counted(len(found), "path"),
                count=len(found),
                reason=reason,
                explanation=entries.explain(reason),
                names=found[:_MOST_NAMES],
            )
    yield from of_repositories


def _uncopied(view: View, snapshot: Snapshot | None) -> dict[str, list[bytes]]:
    reserve = view.reserve
    reasons = {path: version.reason for path, version in reserve.inventory(view.log).items()}
    for path, change in sight(reserve, view.log, view.scanner, snapshot).changes.items() if snapshot else ():
        if not change.after or change.is_last:
            reasons.pop(path, None)
        elif change.after.size > reserve.settings.reserve_file_bytes:
            reasons[path] = entries.TOO_LARGE_TO_COPY
        elif change.after.reason:
            reasons[path] = change.after.reason
    paths = defaultdict(list)
    for path, reason in reasons.items():
        paths[reason].append(path)
    return paths
