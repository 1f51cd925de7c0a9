"""Work of the session's that no checkpoint shows."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from .._message import Message
from .._sessions.records import END, STEP, Work
from .._transactions.view import View
from .intent import Intent
from .reversal import Reversal


def written_outside(view: View, intent: Intent, watched: Collection[bytes]) -> Iterator[bytes]:
    """Apart from the paths that the reserve `watched`."""
    if intent.request.paths:
        return
    for record in view.log.records(intent.target.n + 1):
        if record.outside and intent.claim.covers_work(Work(record.session, record.start), record.n):
            yield from (path for path in record.outside if path not in watched)


def turns_without_tools(view: View, intent: Intent, reversal: Reversal) -> Iterator[Message]:
    """Files changed during a turn of a session whose tools have never been heard of: its hooks may be broken."""
    session = intent.session
    if not session.reports_tools or session.places or intent.claim.is_one_restore:
        return
    changes = (change for history in reversal.histories.values() for change in history)
    unowned = {
        change.interval.place for change in changes if not change.owner.works and not change.restoration
    }
    if not unowned or any(record.kind == STEP for record in intent.lineage.newest_first()):
        return
    starts = {record.id: record.n for record in view.log.records(intent.target.n)}
    for end in view.log.records(intent.target.n):
        is_own = end.kind == END and intent.claim.covers_work(Work(end.session, end.start), end.n)
        if is_own and any(starts.get(end.start, -1) < place <= end.n for place in unowned):
            yield Message(
                "no-tools-reported",
                "Files changed during turn {turn}, but its host reported no tool. If the agent changed them, "
                "use --scope workspace, and see `rewind doctor`.",
                turn=end.turn,
            )
