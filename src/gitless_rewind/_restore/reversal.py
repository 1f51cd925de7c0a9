"""Reversing one session's changes, and no one else's."""

from __future__ import annotations

from functools import partial

from .._debug import debug, is_debugging
from .._paths import split
from .._queries.changes import intervals_since, path_histories
from .._sessions.path_history import PathChange, changes_to_reverse
from .._state.entries import IGNORED, REWINDIGNORE, Entry, State, is_folder, is_unknown
from .._transactions.view import View
from .conflicts import describe_conflict
from .goals import Goals
from .intent import Intent
from .reverse_one import Clash, Run, is_present, reverse, reverse_what_fits, runs_of


class Reversal:
    def __init__(self, view: View, intent: Intent, now: State) -> None:
        self._view = view
        self._intent = intent
        self.histories = path_histories(view, intervals_since(view, intent.target, now), intent.request.paths)
        """What everyone did to each path since the target."""
        self.own: dict[bytes, list[PathChange]] = {}
        """Those changes that are, or may be, the session's and that still stand."""
        for path, history in self.histories.items():
            if changes := changes_to_reverse(history, intent.claim, partial(is_present, view.batch)):
                self.own[path] = changes
        self._folders_with_changes = {split(path)[0] for path in self.own}
        if is_debugging():
            self._explain()

    def goals(self, now: State) -> Goals:
        goals = Goals()
        for path, changes in self.own.items():
            self._set_goal(goals, path, changes, self._view.states.entry(now, path))
        return goals

    def _set_goal(self, goals: Goals, path: bytes, changes: list[PathChange], found: Entry | None) -> None:
        if any(change.owner.is_temporary for change in self.histories[path]):
            goals.want(path, found, None)
            return
        known = [change for change in changes if not is_unknown(change.before)]
        if not known:  # there is no copy of what was there before
            goals.want(path, found, changes[0].before)
            return
        first, last = known[0], known[-1]
        if not first.before and _was_looked_for(first):
            goals.known_new.add(path)
        if is_unknown(found):
            goals.want(path, found, first.before)
        elif last.after and last.after.reason in (IGNORED, REWINDIGNORE) and not _was_looked_for(last):
            # The session had it ignored, so no one knows who has changed it since.
            if found != first.before:
                goals.kept[path] = last.after.reason
        else:
            self._reverse_changes(goals, path, known, found)

    def _reverse_changes(
        self, goals: Goals, path: bytes, changes: list[PathChange], found: Entry | None
    ) -> None:
        original = self.histories[path][0].before
        if is_unknown(original):
            original = changes[0].before
        wanted, runs = found, runs_of(changes)
        try:
            for run in reversed(runs):
                wanted = self._reverse_run(path, run, wanted)
        except Clash as clash:
            if found == original:
                return
            history = self.histories[path]
            goals.conflicts[path] = describe_conflict(
                self._view, self._intent.claim, path, history, found, clash
            )
            wanted = original if self._intent.request.force else found
            if self._intent.request.partial:
                wanted = reverse_what_fits(self._view.batch, runs, found)
                goals.partial.add(path)
        versions = (found, original, *(run.before for run in runs))
        if wanted and wanted.oid not in {entry.oid for entry in versions if entry}:
            goals.merged.add(path)
        goals.want(path, found, wanted)

    def _reverse_run(self, path: bytes, run: Run, found: Entry | None) -> Entry | None:
        # Doubt about a folder that merely holds changed files is no conflict: it comes and goes with them.
        if not run.is_certain and path in self._folders_with_changes:
            if not run.before and is_folder(run.after) and is_folder(found):
                return None
            if is_folder(run.before) and not run.after and not found:
                return run.before if self._intent.request.force else None
        return reverse(self._view.batch, run, found)

    def _explain(self) -> None:
        for path, history in self.histories.items():
            for change in history:
                is_reversed = any(change is own for own in self.own.get(path, []))
                verdict = "to be reversed" if is_reversed else "not to be reversed"
                debug("%r changed at record %d, %s: %s", path, change.interval.place, _cause(change), verdict)


def _was_looked_for(change: PathChange) -> bool:
    """A write tool's paths and a restore's are read whatever the ignore rules say."""
    return change.owner.is_named or change.restoration is not None


def _cause(change: PathChange) -> str:
    owner = change.owner
    sessions = " or ".join(dict.fromkeys(work.session for work in owner.works))
    if change.restoration:
        return f"by a {change.restoration.claim.action} of {sessions or 'the user'}"
    if not owner.works:
        return "while no session that could have done it was at work"
    how = "whose tool named it" if owner.is_named else "which was at work"
    return f"by {sessions}, {how}" + (f", but uncertain ({owner.doubt})" if owner.doubt else "")
