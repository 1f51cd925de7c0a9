"""The session's work, less what of it was committed meanwhile."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise

from .._debug import suppress
from .._restore.reverse_one import Clash, is_present, reverse, runs_of
from .._review.work import OwnWork, narrowed
from .._sessions.path_history import PathChange
from .._state.entries import Entry, State, has_content, is_unknown
from .._store.trees import Row
from .._transactions.view import View
from .applying import Applier, NotApplicable
from .conversion import NotConvertible
from .target import Target


class Remainder:
    def __init__(
        self, view: View, work: OwnWork, names: Mapping[bytes, bytes], target: Target, applier: Applier
    ) -> None:
        """`names` gives each path of the workspace its name in the repository."""
        self._view = view
        self._all = work
        self._names = names
        self._target = target
        self._applier = applier
        self.work = narrowed(view.batch, work, {path: self._since_committed(path) for path in names})
        self._whole = {path: (_file(before), _file(after)) for path, before, after in self.work.files}

    def is_superseded(self, path: bytes) -> bool:
        """Whether someone wrote over all of the session's lines in a file, and HEAD has that version."""
        own = self._all.changes.get(path)
        if not own or path in self.work.changes:
            return False
        return not is_present(self._view.batch, own, self._all.histories[path][-1].after)

    def _since_committed(self, path: bytes) -> list[PathChange]:
        """A file's history, from when it was last seen to be what a newer HEAD has."""
        history, tracked_as = self._all.histories[path], self._names[path]
        if self._applier.tracked(tracked_as) == self._at_first(tracked_as):
            return history
        for count in range(len(history), 0, -1):
            seen = history[count - 1].after
            if self._is_heads(tracked_as, seen):
                own = set(map(id, self._all.changes.get(path, [])))
                earlier = [change for change in history[:count] if id(change) in own]
                was_there, is_there = (
                    is_present(self._view.batch, earlier, one) for one in (seen, history[-1].after)
                )
                # They were away, as in a stash during a pull, so no commit took them.
                return history if is_there and not was_there else history[count:]
        return history

    def _is_heads(self, tracked_as: bytes, entry: Entry | None) -> bool:
        with suppress(NotConvertible):
            head = self._applier.tracked(tracked_as)
            return not is_unknown(entry) and self._applier.matches(tracked_as, _file(entry), head)
        return False

    def _at_first(self, tracked_as: bytes) -> Row | None:
        return self._target.file_in(self._all.turns[0].git_head, tracked_as)

    def apply(self, path: bytes) -> Row | None:
        """The file that the commit has. HEAD may hold a part of the work in a version that no checkpoint saw."""
        tracked_as = self._names[path]
        before, after = self._whole.get(path, (None, None))
        head, at_first = self._applier.tracked(tracked_as), self._at_first(tracked_as)
        if head != at_first:
            if self._is_all_its_own(path, tracked_as, at_first):
                return self._applier.take(tracked_as, _file(self.work.changes[path][-1].after))
            *later, first = self._versions(path)
            for version in later:
                if version != first and self._is_in_head(tracked_as, first, version):
                    before, after = version, later[0]
                    break
        return head if before == after else self._applier.apply(tracked_as, before, after)

    def _is_all_its_own(self, path: bytes, tracked_as: bytes, at_first: Row | None) -> bool:
        """Whether the file was as committed when the work began, and no one else has touched it since."""
        own = self.work.changes[path]
        return (
            all(first.after == second.before for first, second in pairwise(own))
            and all(change.owner.is_certain for change in own)
            and own[-1].after == self._view.states.entry(self._now, path)
            and self._applier.matches(tracked_as, _file(own[0].before), at_first)
        )

    @cached_property
    def _now(self) -> State:
        return self._view.look().state

    def _versions(self, path: bytes) -> Iterator[Entry | None]:
        """With all of the session's changes, then without the last, and so on."""
        version = self.work.versions[path]
        yield _file(version)
        with suppress(Clash):
            for change in reversed(self.work.changes[path]):
                for run in runs_of([change]):
                    version = reverse(self._view.batch, run, version)
                yield _file(version)

    def _is_in_head(self, path: bytes, before: Entry | None, after: Entry | None) -> bool:
        with suppress(NotApplicable):
            return self._applier.apply(path, before, after) == self._applier.tracked(path)
        return False


def _file(entry: Entry | None) -> Entry | None:
    """A folder counts as no file."""
    return entry if has_content(entry) else None
