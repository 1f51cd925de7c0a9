"""Showing a plan as hunks, and cutting it down to those that were chosen."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from .._capture.rules import Coverage
from .._errors import NotFoundError
from .._message import Message, code_of
from .._model.plans import Change, Hunk
from .._model.restores import Restore
from .._paths import parents, with_parents
from .._queries.changes import listed_changes
from .._state.entries import GIT, IGNORED, REWINDIGNORE, is_folder
from .._state.view import Difference
from .._transactions.view import View
from . import databases
from .change_ids import ChangeIds, check_nothing_unnamed
from .file_hunks import TextHunks, header_of, hunk_id, patch_lines, texts_of
from .git_offer import MOVED_ON
from .planner import Draft
from .reserve_lines import reserve_patch

_NOT_SHOWN = Message("hunk-in-reserve", "a file from the reserve, whose lines are not shown")


def with_hunks(view: View, draft: Draft) -> Draft:
    request = draft.intent.request
    ids = ChangeIds(view.store.root, draft) if request.ids else None
    if request.hunks:
        draft = _Hunks(view, draft).cut_down({name.strip().lower() for name in request.hunks}, ids)
    if request.diff:
        draft = _Hunks(view, draft).shown(ids)
    return ids.added_to(draft) if ids else draft


def check_hunks(request: Restore, drafts: Iterable[Draft]) -> None:
    known = frozenset[str]().union(*(draft.hunk_ids for draft in drafts))
    for name in request.hunks:
        if name.strip().lower() not in known:
            template = "The plan has no hunk {hunk}. It was reversed already, or its file has changed since."
            raise NotFoundError(
                Message("no-such-hunk", template, hunk=name), "See the hunks with --dry-run --diff."
            )


class _Hunks:
    def __init__(self, view: View, draft: Draft) -> None:
        self._view = view
        self._draft = draft
        self._covered = {edit.path: edit for edit in draft.edits}
        self._edits = {edit.path: edit for edit in sorted(draft.all_edits, key=lambda edit: edit.path)}

    @cached_property
    def _texts(self) -> dict[bytes, TextHunks]:
        found = {}
        for path, edit in self._covered.items():
            if texts := texts_of(self._view.batch, edit):
                found[path] = TextHunks(self._view.store.root, edit, *texts)
        return found

    @cached_property
    def _whole_ids(self) -> dict[bytes, str]:
        # A database and its log are one hunk.
        units: dict[bytes, list[Difference]] = defaultdict(list)
        for path, edit in self._edits.items():
            if path not in self._texts:
                units[databases.main_file(path)].append(edit)
        return {edit.path: hunk_id(self._view.store.root, unit) for unit in units.values() for edit in unit}

    def shown(self, ids: ChangeIds | None) -> Draft:
        secrets = self._ignored(ids) if ids and not self._draft.intent.request.reveal else {}
        changes = tuple(
            replace(change, header=b"", hunks=(Hunk(secrets[change.path], b"", _NOT_SHOWN),))
            if change.path in secrets
            else self._with_patch(change)
            for change in self._draft.plan.changes
        )
        return replace(self._draft, plan=replace(self._draft.plan, changes=changes))

    def _ignored(self, ids: ChangeIds) -> dict[bytes, str]:
        """The store has an ignored file that a write tool named. It is no less a secret than the reserve's."""
        if not self._draft.seen:
            return {}
        coverage = Coverage(self._view.states, self._draft.seen.state)
        return {
            path: ids.of_path[path]
            for path in self._covered
            if coverage.reason_left_out(path, False) in (IGNORED, REWINDIGNORE)
        }

    def cut_down(self, ids: set[str], change_ids: ChangeIds | None) -> Draft:
        draft = self._draft
        chosen, known = self._chosen(ids, change_ids)
        draft = replace(draft, hunk_ids=frozenset(known))
        if change_ids and change_ids.of_git and change_ids.of_git not in ids:
            draft = self._without_git(draft)
        elif chosen == self._edits and not draft.plan.conflicts:
            return draft
        partial = {
            path for path, edit in chosen.items() if edit != self._edits[path] or path in draft.partial
        }
        edits = list(chosen.values())
        in_git = [change for change in draft.plan.changes if change.path.rstrip(b"/") not in self._edits]
        merged = partial | {change.path for change in draft.plan.changes if change.action == "merge"}
        # As with chosen paths, what was not chosen is no part of the plan. Git is, if it was asked for.
        request = draft.intent.request
        git_conflicts = [row for row in draft.plan.conflicts if row.reason == MOVED_ON]
        git_lost = tuple(note for note in draft.plan.unrestorable if note.reason == GIT and draft.git)
        forced = [row for row in draft.plan.conflicts if request.force and row.path in chosen]
        plan = replace(
            draft.plan,
            plan=hashlib.sha256(repr((draft.plan.plan, edits)).encode()).hexdigest()[:16],
            changes=(*listed_changes(edits, merged), *in_git),
            conflicts=(*forced, *git_conflicts),
            blocked=False,
            kept=(),
            unrestorable=git_lost,
            left=(),
            offers=(),
            complete=not git_conflicts and not git_lost,
            warnings=(*draft.plan.warnings, _rest_stays(draft)),
        )
        if (draft.git or git_conflicts) and draft.plan.blocked:
            plan = replace(plan, conflicts=draft.plan.conflicts, blocked=True, complete=False)
        return replace(
            draft,
            plan=plan,
            edits=[edit for edit in edits if edit.path in self._covered],
            all_edits=edits,
            uncovered=[change for change in draft.uncovered if change.path in chosen],
            partial=frozenset(partial),
            leaves_hunks=True,
        )

    def _without_git(self, draft: Draft) -> Draft:
        changes = tuple(one for one in draft.plan.changes if one.path.rstrip(b"/") in self._edits)
        warnings = tuple(text for text in draft.plan.warnings if code_of(text) != "git-reversed")
        return replace(draft, git=None, plan=replace(draft.plan, changes=changes, warnings=warnings))

    def _chosen(
        self, ids: set[str], change_ids: ChangeIds | None
    ) -> tuple[dict[bytes, Difference], set[str]]:
        """The edits that the ids stand for, and the ids that were looked among."""
        of_path = change_ids.of_path if change_ids else {}
        known = {*of_path.values(), change_ids.of_git or ""} - {""} if change_ids else set()
        named = {}
        if not ids <= known:  # only then must every file be compared
            named = self._chosen_hunks(ids)
            known.update(self._whole_ids.values())
            for text in self._texts.values():
                known.update(one.id for hunk in text.hunks for one in (hunk, *hunk.parts))
        named |= {path: self._edits[path] for path, name in of_path.items() if name in ids}
        chosen = dict(named)
        self._add_folders(chosen)
        if change_ids:
            check_nothing_unnamed(named, chosen)
        return dict(sorted(chosen.items())), known

    def _chosen_hunks(self, ids: set[str]) -> dict[bytes, Difference]:
        chosen = {path: self._edits[path] for path, name in self._whole_ids.items() if name in ids}
        for path, text in self._texts.items():
            edit = self._edits[path]._replace(after=text.chosen(self._view.batch, ids))
            if edit.before != edit.after:
                chosen[path] = edit
        return chosen

    def _add_folders(self, chosen: dict[bytes, Difference]) -> None:
        """A folder comes with the first file in it, and goes with the last. If it is chosen to go, all in it goes."""
        emptied = {
            path for path, edit in chosen.items() if is_folder(edit.before) and not is_folder(edit.after)
        }
        for path, edit in self._edits.items() if emptied else ():
            if not emptied.isdisjoint(parents(path)):
                chosen[path] = edit
        entered = with_parents(chosen)
        for path in entered & self._edits.keys():
            _, before, after = self._edits[path]
            if is_folder(after) and not is_folder(before):
                chosen[path] = self._edits[path]
        occupied = with_parents(
            path for path, edit in self._edits.items() if path not in chosen and path not in entered
        )
        occupied |= with_parents(path for path, edit in chosen.items() if edit.after)
        for path in (entered - occupied) & self._edits.keys():
            if not self._edits[path].after:
                chosen[path] = self._edits[path]

    def _with_patch(self, change: Change) -> Change:
        path, batch = change.path.rstrip(b"/"), self._view.batch
        edit = self._edits.get(path)
        if not edit:  # the repository, which `--also git` chooses
            return replace(change, header=b"", hunks=())
        if path in self._texts:
            return replace(change, header=header_of(batch, edit), hunks=tuple(self._texts[path].hunks))
        name = self._whole_ids[path]
        if change.path.endswith(b"/"):
            return replace(change, header=b"", hunks=(Hunk(name, b"", Message("hunk-folder", "a folder")),))
        if path not in self._covered and self._draft.intent.request.reveal:
            uncovered = next(one for one in self._draft.uncovered if one.path == path)
            patch = reserve_patch(self._view, uncovered)
            description = "" if patch else Message("hunk-whole-file", "the whole file")
            return replace(change, header=b"", hunks=(Hunk(name, patch, description),))
        if path not in self._covered:
            return replace(change, header=b"", hunks=(Hunk(name, b"", _NOT_SHOWN),))
        header = header_of(batch, edit)
        patch = b"".join(patch_lines(batch, edit))[len(header) :]
        description = "" if patch else Message("hunk-whole-file", "the whole file")
        return replace(change, header=header, hunks=(Hunk(name, patch, description),))


def _rest_stays(draft: Draft) -> Message:
    if draft.intent.request.fork:  # the same command would go back over one more turn, and fork again
        template = "Only the chosen hunks are reversed. `rewind restore {checkpoint}` takes the rest."
        return Message("only-chosen-hunks-forked", template, checkpoint=draft.plan.checkpoint)
    return Message(
        "only-chosen-hunks",
        "Only the chosen hunks are reversed. The same command without them takes the rest.",
    )
