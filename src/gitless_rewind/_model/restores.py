"""The request for a restore."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from .._errors import InvalidInputError
from .._message import Message
from . import OFFER_KINDS


@dataclass(frozen=True, kw_only=True)
class Restore:
    """What to restore. `undo`, `redo`, `undelete` and `unfork` take no checkpoint."""

    checkpoint: str | None = None
    action: Literal["restore", "undo", "redo", "revert", "undelete", "unfork"] = "restore"
    """`unfork` takes back the rewind that made `session`."""
    paths: tuple[bytes, ...] = ()
    scope: Literal["session", "workspace"] | None = None
    session: str | None = None
    force: bool = False
    skip_conflicts: bool = False
    fork: bool = False
    files: bool = True
    strict: bool = False
    """Refuse a plan that is not complete."""
    skip_empty: bool = False
    """For `undo`: pass over turns that changed nothing."""
    also: tuple[str, ...] = ()
    """The kinds of offer to take: `background`, `outside`, `git`, or `all`."""
    caller: str | None = None
    """The session whose agent asks, from its own shell. `undo` then leaves out the turn that is running."""
    diff: bool = False
    """Give each of the plan's changes its `hunks`."""
    hunks: tuple[str, ...] = ()
    """Reverse only the hunks with these ids. The rest can be reversed later."""
    partial: bool = False
    """In a text file with a conflict, reverse the hunks that overlap no one's. Other conflicts are skipped."""
    ids: bool = False
    """Give each change an `id`, which `hunks` takes too. Then no file changes, nor git, unless `hunks` names it."""
    reveal: bool = False
    """With `diff`: give the lines of the reserve's files too. With `ids`, any ignored file needs it."""
    revive: bool = False
    """In the `revert` of a restore that forked: revive the original even if only some files go back, or none."""

    def check(self) -> None:
        """Raise `InvalidInputError` if the options contradict each other."""
        if mistake := self._mistake_in_target() or self._mistake_in_options() or self._mistake_in_parts():
            message = Message("contradictory-request", "{mistake}", mistake=mistake)
            raise InvalidInputError(message, "Correct the request and try again.")

    def takes(self, kind: str) -> bool:
        """Whether it asks for the offer of this kind."""
        return kind in self.also or "all" in self.also

    @property
    def leaves_conflicts(self) -> bool:
        return self.skip_conflicts or self.partial

    def _mistake_in_target(self) -> str:
        if self.action not in ("restore", "undo", "redo", "revert", "undelete", "unfork"):
            return "The action is restore, undo, redo, revert, undelete or unfork."
        if self.action == "undelete":
            return self._mistake_in_undelete()
        if self.scope not in (None, "session", "workspace"):
            return "The scope is session or workspace."
        if self.action in ("restore", "revert") and not self.checkpoint:
            return f"{self.action} needs a checkpoint."
        if self.action in ("undo", "redo", "unfork") and self.checkpoint:
            return f"{self.action} takes no checkpoint."
        if self.action == "unfork" and not self.session:
            return "unfork needs a session."
        return "The session's id is empty." if self.session == "" else ""

    def _mistake_in_undelete(self) -> str:
        plain = Restore(
            action="undelete", paths=self.paths, session=self.session, strict=self.strict, caller=self.caller
        )
        if replace(self, diff=False, hunks=(), ids=False, reveal=False) != plain:
            return "undelete takes only paths, hunks, a session and strict."
        return "" if self.paths else "undelete needs paths."

    def _mistake_in_options(self) -> str:
        if self.force and self.skip_conflicts:
            return "--force and --skip-conflicts contradict each other."
        if not self.files and not self.fork and not self.revive:
            return "--no-files leaves nothing to do without --fork."
        if not self.files and self.paths:
            return "--no-files takes no paths."
        if self.fork and self.action in ("redo", "revert", "unfork"):
            return f"{self.action} cannot fork; restore and undo can."
        if self.action == "revert" and self.scope == "workspace":
            return "revert reverses one turn, never the workspace."
        if self.skip_empty and self.action != "undo":
            return "Only undo takes --skip-empty."
        if not set(self.also) <= set(OFFER_KINDS):
            return "--also takes background, outside, git or all."
        return ""

    def _mistake_in_parts(self) -> str:
        if self.force and self.partial:
            return "--force and --partial contradict each other."
        if self.hunks and not self.files:
            return "--no-files takes no hunks."
        if self.revive and self.action != "revert":
            return "Only revert can revive."
        return ""
