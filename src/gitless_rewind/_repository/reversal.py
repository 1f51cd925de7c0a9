"""What one repository's items become when the session's steps are taken back."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from . import items as names
from . import reasons, stash
from .history import History
from .index_file import committed_row
from .indexes import Indexes
from .items import Differences, Items, Kind
from .reasons import Reason
from .steps import Step

Value = bytes | None
_SHOWN_PATHS = 5


class Move(NamedTuple):
    before: Value
    after: Value
    is_certain: bool


class Outcome(NamedTuple):
    value: Value
    """On a conflict, the one that force would take."""
    conflict: str = ""


def standing(moves: list[Move]) -> list[Move]:
    """Without those that the session itself took back."""
    kept: list[Move] = []
    for move in moves:
        kept.append(move)
        start = len(kept) - 1
        while start and kept[start].before != move.after and kept[start - 1].after == kept[start].before:
            start -= 1
        if kept[start].before == move.after:
            del kept[start:]
    return kept


def reverse(now: Value, moves: list[Move]) -> Outcome:
    moves, value, conflict = standing(moves), now, ""
    for count in range(len(moves), 0, -1):
        move = moves[count - 1]
        if value == move.after:
            value, conflict = move.before, conflict if move.is_certain else "uncertain"
        elif all(value != earlier.before for earlier in moves[:count]):  # or else it was taken back already
            value, conflict = moves[0].before, "moved"
            break
    return Outcome(value, conflict if value != now or conflict == "moved" else "")


class Reversal:
    def __init__(
        self, now: Items, steps: list[Step], history: History, indexes: Indexes, force: bool
    ) -> None:
        self.now = now
        self.goal = dict(now)
        self.conflicts: dict[bytes, Reason] = {}
        self.impossible: dict[bytes, Reason] = {}
        self.done: Differences = {}
        """What the session did, as far as it still stands."""
        self._steps = steps
        self._history = history
        self._indexes = indexes
        self._force = force
        moves: dict[bytes, list[Move]] = {}
        for step in steps:
            for name, (before, after) in step.items.items():
                moves.setdefault(name, []).append(Move(before, after, step.is_certain))
        by_kind = {name: names.kind_of(name) for name in sorted(moves)}
        for name, kind in by_kind.items():
            if kind not in (Kind.FACT, Kind.INDEX):
                self._reverse_item(name, kind, moves[name])
        self._spare_checked_out_branches()
        self._check_ref_names()
        for name, kind in by_kind.items():
            if kind is Kind.INDEX:
                self._reverse_index(name, moves[name])
        self._keep_worktrees_whole()

    def give_up(self, name: bytes, reason: Reason) -> None:
        names.set_item(self.goal, name, self.now.get(name))
        self.impossible[name] = reason

    def keep_heads_on_branches(self) -> None:
        """A worktree does not go back to a branch that cannot come back. The branch that it is on then stays."""
        for prefix, head in names.heads_of(self.goal).items():
            name, branch = prefix + names.HEAD, names.branch_of(head)
            if branch in self.impossible and branch not in self.goal and self.now.get(name, head) != head:
                self.give_up(name, partial(reasons.branch_unavailable, branch=names.short(branch)))
                for staying in (prefix + names.INDEX, names.branch_of(self.now[name])):
                    names.set_item(self.goal, staying, self.now.get(staying))

    def _conflict(self, name: bytes, reason: Reason) -> None:
        self.conflicts.setdefault(name, reason)
        if not self._force:
            names.set_item(self.goal, name, self.now.get(name))

    def _reverse_item(self, name: bytes, kind: Kind, moves: list[Move]) -> None:
        now = self.now.get(name)
        outcome = _reverse_stash(now, moves) if kind is Kind.STASH else reverse(now, moves)
        if outcome.value == now or (outcome.conflict and kind is Kind.PASSIVE):
            return
        names.set_item(self.goal, name, outcome.value)
        self.done[name] = (outcome.value, standing(moves)[-1].after if outcome.conflict == "moved" else now)
        if names.is_too_large(name, now) or names.is_too_large(name, outcome.value):
            self.give_up(name, reasons.too_large)
        elif outcome.conflict:
            self._conflict(name, _reason_for(outcome.conflict))

    def _spare_checked_out_branches(self) -> None:
        ours = set(names.tops_of(self.now).values())
        for prefix, head in names.heads_of(self.now).items():
            name, branch = prefix + names.HEAD, names.branch_of(head)
            if self.goal.get(name) != head:
                self._check_new_head(name, names.branch_of(self.goal.get(name)))
            changes = self.goal.get(name) == head and self.goal.get(branch) != self.now.get(branch)
            if changes and (prefix not in ours or branch not in self.goal) and not self._was_on(name, head):
                self._conflict(branch, reasons.checked_out)

    def _was_on(self, name: bytes, head: bytes) -> bool:
        """Whether the worktree had this checked out before the session changed the branch."""
        first = next(step for step in self._steps if names.branch_of(head) in step.items)
        return first.before.get(name) == head

    def _check_new_head(self, name: bytes, branch: bytes) -> None:
        heads = names.heads_of(self.goal)
        is_taken = sum(names.branch_of(head) == branch for head in heads.values()) > 1
        had_commits = any(branch in step.before for step in self._steps if name in step.items)
        if branch and (is_taken or (had_commits and branch not in self.goal and branch not in self.done)):
            self._conflict(name, partial(reasons.branch_unavailable, branch=names.short(branch)))

    def _check_ref_names(self) -> None:
        """Git cannot have both `a` and `a/b`."""
        added = [
            name for name in self.done if names.is_ref(name) and name in self.goal and name not in self.now
        ]
        staying = [name for name in self.goal if name in self.now and names.is_ref(name)] if added else []
        for name in added:
            for other in staying:
                if other.startswith(name + b"/") or name.startswith(other + b"/"):
                    self.give_up(name, partial(reasons.name_taken, ref=other))

    def _reverse_index(self, name: bytes, moves: list[Move]) -> None:
        by_path: dict[bytes, list[Move]] = {}
        for move in moves:
            old, new = self._indexes.differing(move.before, move.after)
            for path in old.keys() | new.keys():
                by_path.setdefault(path, []).append(Move(old.get(path), new.get(path), move.is_certain))
        entries = self._indexes.entries(self.now.get(name))
        others_commit = self._commit_by_others(name)
        conflicts = {}
        for path, its_moves in sorted(by_path.items()):
            if others_commit and entries.get(path) == self._committed(others_commit, path):
                continue
            value, conflict = reverse(entries.get(path), its_moves)
            if conflict:
                conflicts[path] = conflict
            if self._force or not conflict:
                names.set_item(entries, path, value)
        names.set_item(self.goal, name, self._indexes.add(entries))
        if self.goal.get(name) != self.now.get(name) or conflicts:
            self.done[name] = (moves[0].before, moves[-1].after)
        if "moved" in conflicts.values():
            self.conflicts[name] = partial(reasons.index_changed, paths=list(conflicts)[:_SHOWN_PATHS])
        elif conflicts:
            self.conflicts[name] = reasons.uncertain

    def _commit_by_others(self, index: bytes) -> str:
        """The commit that HEAD will be on, unless the session began there. What it holds stays in the index."""
        head = index.removesuffix(names.INDEX) + names.HEAD
        commit = names.commit_of(self.goal, head)
        return "" if commit == names.commit_of(self._steps[0].before, head) else commit

    def _committed(self, commit: str, path: bytes) -> Value:
        row = self._history.row_at(commit, path)
        return committed_row(*row) if row else None

    def _keep_worktrees_whole(self) -> None:
        """One that the session made goes as a whole, and only if no one else has worked in it."""
        for prefix in filter(None, names.heads_of(self.now)):
            if prefix + b"gitdir" not in self.now or prefix + b"gitdir" in self.goal:
                continue
            tops = [top for top, its in names.tops_of(self.now).items() if its == prefix]
            members = [name for name in self.now if name.startswith(prefix)]
            members += [names.POINTER + top for top in tops]
            is_used = any(name in self.goal or name in self.conflicts for name in members)
            if is_used:
                self.conflicts.setdefault(prefix + names.HEAD, reasons.moved_on)
            for name in members:
                names.set_item(self.goal, name, self.now.get(name) if is_used and not self._force else None)
            if is_used and (branch := names.branch_of(self.now[prefix + names.HEAD])) not in self.goal:
                self._conflict(branch or prefix + names.HEAD, reasons.moved_on)


def _reverse_stash(now: Value, moves: list[Move]) -> Outcome:
    value, conflict = now, ""
    for move in reversed(moves):
        earlier = stash.without_change(value, move.before, move.after)
        if earlier != value and not move.is_certain:
            conflict = "uncertain"
        value = earlier
    return Outcome(value, conflict)


def _reason_for(conflict: str) -> Reason:
    return reasons.uncertain if conflict == "uncertain" else reasons.moved_on
