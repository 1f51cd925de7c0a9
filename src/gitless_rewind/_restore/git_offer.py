"""What the session did to the user's repositories, as a part of a plan."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from .._capture.git_files import enclosing_git_folder
from .._capture.git_refs import current_branch
from .._errors import DamagedStoreError
from .._message import Message
from .._model.plans import Change, Conflict, Offer
from .._paths import split, with_parents
from .._sessions.records import MANUAL, WORKSPACE
from .._state.entries import GIT
from .._text import decode
from .._transactions.view import View
from .goals import Goals
from .intent import Intent
from .stretches import Stretch, Stretches

if TYPE_CHECKING:
    from .._repository.results import GitPlan

MOVED_ON = "moved-on"


class GitOffer:
    def __init__(self, view: View, intent: Intent, stretches: Stretches | None) -> None:
        self._view = view
        self._intent = intent
        self._damage: DamagedStoreError | None = None
        self._is_recorded = stretches is not None and view.reserve.has_repositories()
        self._later_keys = {stretch.key for stretch in stretches.since_target} if stretches else set()
        restored = intent.target.restored
        is_redo = intent.claim.is_one_restore and restored is not None and restored.with_git
        self._is_taken = intent.request.takes("git") or is_redo
        self._plan: GitPlan | None = None
        is_by_hand = intent.scope == WORKSPACE and intent.target.kind == MANUAL
        if stretches and self._is_recorded and not intent.request.paths and not is_by_hand:
            try:
                self._plan = self._ask_keeper(stretches)
            except DamagedStoreError as error:
                self._damage = error
        if self._plan and not self._plan.changes and not self._plan.conflicts:
            self._is_taken = True  # there is nothing to offer, only something to say

    @property
    def to_apply(self) -> GitPlan | None:
        plan = self._plan
        if not plan or not self._is_taken or not plan.changes:
            return None
        above = with_parents(split(path)[0] for path, is_made in plan.made_and_removed.items() if not is_made)
        states, earlier = self._view.states, self._intent.target.state
        new = [
            path
            for path in above
            if path and b".git" not in path.split(b"/") and not states.entry(earlier, path)
        ]
        return replace(plan, folders_to_remove=tuple(new))

    def add_to(self, goals: Goals) -> None:
        if not self._plan:
            return
        for path in (*self._plan.paths, *self._plan.made_and_removed):
            goals.kept.pop(path, None)
            if goals.unrestorable.get(path) == GIT:
                del goals.unrestorable[path]
        if self._is_taken:
            for path, _ in (*self._plan.conflicts, *self._plan.skipped):
                goals.conflicts[path] = Conflict(path, MOVED_ON)
            goals.unrestorable |= dict.fromkeys(self._plan.lost, GIT)

    def is_all_reversed(self) -> bool:
        return not self._damage and not (self._plan and self._plan.unrestorable)

    def changes(self) -> Iterator[Change]:
        for change in self.to_apply.changes if self.to_apply else ():
            path = change.repository + b"/"
            yield Change(
                path, "create" if change.is_creation else "delete" if change.is_removal else "modify"
            )

    def offers(self) -> Iterator[Offer]:
        if self._plan and not self._is_taken:
            description = Message("offer-git", "In git, the session {what}.", what=self._plan.description)
            yield Offer("git", description, self._plan.paths)

    def warnings(self) -> Iterator[Message]:
        plan = self._plan
        if self._damage:
            template = "What the session did in git is not reversed. {cause} Run `rewind fsck --repair`."
            yield Message("repositories-not-read", template, cause=self._damage.message)
        if plan and self._is_taken:
            if plan.changes and not self._intent.claim.is_one_restore:
                yield Message(
                    "git-reversed", "This reverses git too, where the session {what}.", what=plan.description
                )
            yield from (message for _, message in (*plan.conflicts, *plan.skipped, *plan.unrestorable))
        yield from plan.warnings if plan else ()

    def about_head(self, git_head: str) -> Iterator[Message]:
        """The user's own commits raise no warning, but being on another branch does."""
        target = self._intent.target
        if self._is_recorded and target.in_reserve:
            if not self._plan and not self._damage:
                keeper = self._view.reserve.keeper(self._view.log)
                git = enclosing_git_folder(self._view.reserve.root)
                old = keeper.branch_before(b"", self._later_keys) or ""
                new = decode(current_branch(git)) if git else ""
                if old != new and target.git_head:
                    template = "This checkpoint was taken on {old}, and you are now on {new}."
                    yield Message("other-branch", template, old=old or "no branch", new=new or "no branch")
        elif target.git_head != git_head:
            template = (
                "Your git HEAD has moved since this checkpoint, from {old} to {new}. Git stays as it is."
            )
            yield Message(
                "head-moved",
                template,
                old=target.git_head[:10] or "no commit",
                new=git_head[:10] or "no commit",
            )

    def _ask_keeper(self, stretches: Stretches) -> GitPlan | None:
        from .._repository.results import Span

        spans = [Span(stretch.key, *self._ownership(stretch)) for stretch in stretches.since_target]
        if not any(span.is_own for span in spans):
            return None
        request = self._intent.request
        return self._view.reserve.keeper(self._view.log).plan(
            spans,
            force=request.force and self._is_taken,
            skip_conflicts=request.leaves_conflicts and self._is_taken,
        )

    def _ownership(self, stretch: Stretch) -> tuple[bool, bool]:
        """Whether it is the session's, and whether that is certain."""
        claim, restoration = self._intent.claim, stretch.restoration
        if not restoration:
            owner = stretch.interval.owner(b".git")
            return claim.covers(stretch.interval, owner.works), owner.is_certain
        if claim.is_one_restore or claim.action == "revert":
            return claim.covers_restore(restoration), True
        # Counted with the work that they reversed, the session's own restores cancel it.
        return claim.lineage.owns(restoration.rescue.session, restoration.rescue.n), True
