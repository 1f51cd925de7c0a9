"""What changed while a command of the session ran in the background. It may be the user's, so it is only offered."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .._message import Message
from .._model.plans import Offer
from .._queries.changes import listed_changes
from .._state.entries import State
from .._state.view import Difference
from .._transactions.view import View
from .edits import settle
from .goals import Goals
from .intent import Intent
from .reversal import Reversal

BACKGROUND_OFFER = Message(
    "offer-background",
    "These changed while a command of the session ran in the background, and may be your own work.",
)


def background_offer(
    view: View, intent: Intent, reversal: Reversal, goals: Goals, now: State
) -> Iterator[Offer]:
    """Also takes out of `goals` the conflicts that are only with that work, since it blocks nothing."""
    changes = (change for history in reversal.histories.values() for change in history)
    if intent.claim.with_background or not any(change.owner.in_background for change in changes):
        return
    wider = Reversal(view, replace(intent, claim=replace(intent.claim, with_background=True)), now).goals(now)
    if not intent.request.force:
        for path in goals.conflicts.keys() - wider.conflicts.keys():
            del goals.conflicts[path]
    further = []
    for path, wanted in sorted(wider.entries.items()):
        planned = goals.entries.get(path, view.states.entry(now, path))
        if planned != wanted:
            further.append(Difference(path, planned, wanted))
    paths = wider.conflicts.keys() - goals.conflicts.keys()
    paths |= wider.unrestorable.keys() - goals.unrestorable.keys()
    # What no restore would delete, such as a server's ignored log, is nothing to offer.
    settle(view.reserve.root, view.states, intent, wider, now, now)
    further = [change for change in further if change.after or change.path in wider.entries]
    paths |= {change.path for change in listed_changes(further)}
    if paths:
        yield Offer("background", BACKGROUND_OFFER, tuple(sorted(paths)))
