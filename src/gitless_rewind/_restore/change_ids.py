"""Ids for a plan's changes, with which a caller applies what it has shown and nothing else."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from .._errors import StalePlanError
from .._message import Message
from .._state.entries import is_folder
from .._state.view import Difference
from . import databases
from .planner import Draft


class ChangeIds:
    """An id stands for a path, what is there now and what it becomes. A database and its log share one."""

    def __init__(self, place: str, draft: Draft) -> None:
        units: dict[bytes, list[Difference]] = defaultdict(list)
        for edit in draft.all_edits:
            units[databases.main_file(edit.path)].append(edit)
        self.of_path = {edit.path: _id(place, unit) for unit in units.values() for edit in unit}
        self.of_git = _id(place, draft.git.digest) if draft.git else None

    def added_to(self, draft: Draft) -> Draft:
        changes = tuple(
            replace(change, id=self.of_path.get(change.path.rstrip(b"/"), self.of_git))
            for change in draft.plan.changes
        )
        return replace(draft, plan=replace(draft.plan, changes=changes))


def check_nothing_unnamed(named: Collection[bytes], needed: Mapping[bytes, Difference]) -> None:
    """Only folders may come and go along with what was named."""
    for path, (_, before, after) in needed.items():
        if path not in named and any(entry and not is_folder(entry) for entry in (before, after)):
            template = "{path} was not chosen, but would have to change too, so nothing was restored."
            raise StalePlanError(Message("unchosen-path-needed", template, path=path), "Preview it again.")


def _id(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
