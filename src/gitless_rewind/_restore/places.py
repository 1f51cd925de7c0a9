"""One plan for all the workspaces that a session worked in."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from .._locate import inside, required_inside
from .._message import Message
from .._model.checkpoints import PathNote
from .._model.plans import Change, Conflict, Left, Offer, Plan
from .._model.restores import Restore
from .._paths import join
from .._places import is_same_project
from .._queries.sessions import name_with_id
from .._sessions import visits
from .._sessions.lineage import Lineage
from .._sessions.records import MANUAL, RESCUE, WORKSPACE
from .._system.files import with_slashes
from .._transactions.view import View
from .hunks import check_hunks, with_hunks
from .intent import Intent, readings
from .planner import Draft, check_paths, is_empty, plan_one, plan_without_files
from .reserve_plan import OUTSIDE_OFFER
from .undelete import plan_undelete

OpenPlace = Callable[[str], View]
Row = TypeVar("Row", Change, Conflict, Left, PathNote)


@dataclass(frozen=True)
class WholePlan:
    request: Restore
    drafts: dict[str, Draft]
    """By workspace, the session's own first."""
    plan: Plan

    @property
    def is_selection(self) -> bool:
        """Whether it is about only some paths or hunks."""
        return bool(self.request.paths) or any(draft.leaves_hunks for draft in self.drafts.values())


def plan_everywhere(view: View, request: Restore, open_place: OpenPlace, shown_from: str) -> WholePlan:
    """The request's paths are absolute. The plan's are relative to `shown_from`."""
    if request.action == "undelete":
        draft = with_hunks(view, plan_undelete(view, request))
        check_hunks(request, [draft])
        return WholePlan(request, {view.store.root: draft}, draft.plan)
    for intent in readings(view.log, request):
        planner = _Planner(view, intent, open_place, shown_from)
        whole = planner.plan()
        leaves_hunks = any(draft.leaves_hunks for draft in whole.drafts.values())
        if not intent.only_if_needed or not is_empty(whole.plan) or leaves_hunks:
            break
    for root, draft in whole.drafts.items():
        check_paths(planner.views[root], draft)
    check_hunks(request, whole.drafts.values())
    if request.action == "undo" and not request.paths and is_empty(whole.plan):
        template = "Turn {turn} has no changes to reverse. `rewind undo --skip-empty` goes back over the last that has."
        note = Message("empty-turn", template, turn=intent.target.turn)
        return replace(whole, plan=replace(whole.plan, warnings=(*whole.plan.warnings, note)))
    return whole


class _Planner:
    def __init__(self, view: View, intent: Intent, open_place: OpenPlace, shown_from: str) -> None:
        self._home = view.store.root
        self._intent = intent
        self._open_place = open_place
        self._shown_from = shown_from
        self._firsts = {os.fsdecode(place): first for place, first in _other_places(view, intent).items()}
        self._paths = _paths_by_place(intent.request.paths, [self._home, *self._firsts])
        self._warnings: list[str] = []
        self._is_all_recorded = True
        self.views = {self._home: view}

    def plan(self) -> WholePlan:
        request, view = self._intent.request, self.views[self._home]
        if not request.files or (request.paths and self._home not in self._paths):
            drafts = {self._home: plan_without_files(view, self._local(self._intent, self._home))}
        else:
            drafts = {self._home: with_hunks(view, plan_one(view, self._local(self._intent, self._home)))}
        offered: list[bytes] = []
        for root in self._firsts:
            if not request.files or (request.paths and root not in self._paths):
                continue
            draft = self._plan_visit(root)
            if draft and self._is_wanted(root):
                drafts[root] = draft
            elif draft:
                plan = self._as_shown(root, draft.plan)
                offered += [change.path for change in plan.changes]
                offered += [conflict.path for conflict in plan.conflicts]
                offered += [note.path for note in plan.unrestorable]
        return WholePlan(request, drafts, self._with_names(self._joined(drafts, offered)))

    def _with_names(self, plan: Plan) -> Plan:
        ids = [session for session in (plan.session, plan.archived, plan.revived) if session]
        ids += [session for row in plan.conflicts for session in (*row.by, *row.also_by)]
        ids += [session for row in plan.left for session in row.by]
        names = []
        for session in dict.fromkeys(ids):
            known = [name_with_id(view.log, session) for view in self.views.values()]
            names.append(next((name for name in known if name.title or name.host), known[0]))
        return replace(plan, sessions=tuple(names))

    def _is_wanted(self, root: str) -> bool:
        is_reversing_restore = self._intent.target.kind == RESCUE
        return (
            is_reversing_restore or self._intent.request.takes("outside") or is_same_project(self._home, root)
        )

    def _plan_visit(self, root: str) -> Draft | None:
        if not os.path.isdir(root):
            template = "The session also worked in {folder}, which is gone. Nothing there is reversed."
            self._warnings.append(Message("place-gone", template, folder=root))
            return None
        view = self.views[root] = self._open_place(root)
        target = view.log.find(self._firsts[root])
        if not target or not target.tree:
            template = "The session also worked in {folder}, which has no checkpoint from then: it was late, or pruned."
            self._warnings.append(Message("place-not-recorded", template, folder=root))
            self._is_all_recorded = False
            return None
        relatives = visits.relatives(self.views[self._home].log, self._intent.lineage)
        lineage = Lineage(view.log, visits.copy_lineage(view.log, relatives))
        claim = replace(self._intent.claim, target=target, lineage=lineage)
        return with_hunks(view, plan_one(view, self._local(replace(self._intent, claim=claim), root)))

    def _local(self, intent: Intent, root: str) -> Intent:
        return replace(intent, request=replace(intent.request, paths=tuple(self._paths.get(root, ()))))

    def _joined(self, drafts: dict[str, Draft], offered: list[bytes]) -> Plan:
        plans = [self._as_shown(root, draft.plan) for root, draft in drafts.items()]
        offers = [offer for plan in plans for offer in plan.offers]
        if offered:
            offers.append(Offer("outside", OUTSIDE_OFFER, tuple(offered)))
        changes = [change for plan in plans for change in plan.changes]
        digests = " ".join(plan.plan for plan in plans)
        return replace(
            plans[0],
            plan=plans[0].plan if len(plans) == 1 else hashlib.sha256(digests.encode()).hexdigest()[:16],
            changes=tuple(sorted(changes, key=lambda change: change.action != "delete")),
            conflicts=tuple(row for plan in plans for row in plan.conflicts),
            blocked=any(plan.blocked for plan in plans),
            kept=tuple(row for plan in plans for row in plan.kept),
            unrestorable=tuple(row for plan in plans for row in plan.unrestorable),
            left=tuple(row for plan in plans for row in plan.left),
            warnings=tuple(
                dict.fromkeys([*(text for plan in plans for text in plan.warnings), *self._warnings])
            ),
            offers=_one_of_each_kind(offers),
            complete=all(plan.complete for plan in plans) and self._is_all_recorded and not offers,
        )

    def _as_shown(self, root: str, plan: Plan) -> Plan:
        if root == self._shown_from:
            return plan
        way = with_slashes(os.fsencode(os.path.relpath(root, self._shown_from)))

        def shown(path: bytes) -> bytes:
            return path if os.path.isabs(path) else join(way, path)

        def moved(rows: Iterable[Row]) -> tuple[Row, ...]:
            return tuple(replace(row, path=shown(row.path)) for row in rows)

        return replace(
            plan,
            changes=moved(plan.changes),
            conflicts=moved(plan.conflicts),
            kept=moved(plan.kept),
            unrestorable=moved(plan.unrestorable),
            left=moved(plan.left),
            offers=tuple(replace(offer, paths=tuple(map(shown, offer.paths))) for offer in plan.offers),
        )


def _other_places(view: View, intent: Intent) -> dict[bytes, str]:
    """Each with the checkpoint there that stands for the target."""
    target = intent.target
    if target.kind == MANUAL and intent.scope == WORKSPACE:
        return {}
    if intent.request.action in ("revert", "redo") or (target.kind == RESCUE and intent.scope == WORKSPACE):
        return dict.fromkeys(visits.places_of(target), target.id)
    return visits.places_since(view.log, intent.lineage, target)


def _paths_by_place(paths: Iterable[bytes], roots: list[str]) -> dict[str, list[bytes]]:
    """A path belongs to the innermost workspace that holds it, and stands for all workspaces below it."""
    found: dict[str, list[bytes]] = {}
    for path in paths:
        holders = [root for root in roots if inside(root, path) is not None]
        holder = max(holders, key=len, default=roots[0])
        name = required_inside(holder, path)
        found.setdefault(holder, []).append(name)
        for root in roots:
            if root != holder and inside(os.path.join(holder, os.fsdecode(name)), root) is not None:
                found.setdefault(root, []).append(b"")
    return found


def _one_of_each_kind(offers: list[Offer]) -> tuple[Offer, ...]:
    by_kind: dict[str, Offer] = {}
    for offer in offers:
        earlier = by_kind.get(offer.kind)
        by_kind[offer.kind] = (
            replace(earlier, paths=tuple(dict.fromkeys(earlier.paths + offer.paths))) if earlier else offer
        )
    return tuple(by_kind.values())
