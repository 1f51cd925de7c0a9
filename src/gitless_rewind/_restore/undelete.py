"""Planning to bring deleted paths back. Such a plan only creates."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from dataclasses import replace

from .._errors import NotFoundError
from .._locate import required_inside
from .._message import Message
from .._model.checkpoints import PathNote
from .._model.plans import Plan
from .._model.restores import Restore
from .._paths import is_within, parents, split, way_down
from .._queries.changes import listed_changes
from .._queries.sessions import latest_session, named_session
from .._reserve.versions import Change, Version, version_on_disk
from .._sessions.checkpoints import session_named
from .._sessions.claims import Claim
from .._sessions.lineage import Lineage
from .._sessions.records import MANUAL, SESSION, WORKSPACE, Record
from .._state import entries
from .._state.entries import FILE, FOLDER, Entry, explain, is_folder
from .._state.view import Difference
from .._system.files import full_path_of
from .._transactions.view import View
from . import databases
from .deleted import Deletion, deletions
from .edits import settle
from .goals import Goals
from .intent import Intent
from .planner import Draft
from .warnings import first_names


def plan_undelete(view: View, request: Restore) -> Draft:
    """The request's paths are absolute."""
    paths = tuple(required_inside(view.store.root, path) for path in request.paths)
    return _Undeletion(view, _intent(view, replace(request, paths=paths))).draft()


def _intent(view: View, request: Restore) -> Intent:
    """It goes back to no checkpoint, and is the user's own change. The session only holds it for `redo`."""
    log = view.log
    session = named_session(log, request.session) if request.session else latest_session(log)
    session = session or session_named(log, "manual")
    claim = Claim("undelete", Record("", -1, session.key, MANUAL, 0), Lineage(log, session))
    return Intent(replace(request, session=None), claim, WORKSPACE)


class _Undeletion:
    def __init__(self, view: View, intent: Intent) -> None:
        self._view = view
        self._intent = intent
        self._seen = view.look(may_be_gone=True)
        self._paths = intent.request.paths
        with_companions = {one for path in self._paths for one in (path, *databases.unit(path))}
        found, self._lifetimes = deletions(view, self._seen, with_companions)
        self._deleted = {one.path: one for one in found}
        self._wanted: dict[bytes, Entry | Version] = {}
        self._unrestorable: dict[bytes, str] = {}
        self._deleted_earlier: list[bytes] = []

    def draft(self) -> Draft:
        for deletion in self._chosen():
            self._want(deletion)
        edits = self._covered_edits()
        uncovered = [
            Change(path, None, version, is_last=path not in self._lifetimes.reserve.of_path)
            for path, version in sorted(self._wanted.items())
            if isinstance(version, Version)
        ]
        entry = self._lifetimes.reserve.entry
        every = [*edits, *(Difference(one.path, None, entry(one.path, one.after)) for one in uncovered)]
        if not every:
            raise _no_copy(*min(self._unrestorable.items()))
        every.sort(key=lambda edit: edit.path)
        stand_ins = [one.path for one in self._deleted.values() if one.reason and one.path in self._wanted]
        plan = Plan(
            action="undelete",
            checkpoint="",
            label="",
            scope=WORKSPACE,
            session=self._intent.session.id,
            plan=hashlib.sha256(repr(("undelete", every)).encode()).hexdigest()[:16],
            changes=tuple(listed_changes(every)),
            conflicts=(),
            blocked=False,
            kept=(),
            unrestorable=tuple(PathNote(*row) for row in sorted(self._unrestorable.items())),
            warnings=tuple(self._warnings(stand_ins)),
            complete=not self._unrestorable and not stand_ins,
        )
        return Draft(self._intent, plan, edits, self._seen, uncovered, all_edits=every)

    def _chosen(self) -> list[Deletion]:
        """Newest first, so that a file and a folder of one name are settled for the later."""
        chosen: set[bytes] = set()
        for path in self._paths:
            inside = [one for one in self._deleted.values() if is_within(one.path, [path])]
            if not inside:
                raise _not_deleted(path, is_there=os.path.lexists(self._full(path)))
            chosen.update(one.path for one in self._last_contents(path, inside))
        for deletion in self._deleted.values():
            self._keep_with_database(deletion, chosen)
        return [one for one in self._deleted.values() if one.path in chosen]

    def _last_contents(self, path: bytes, inside: list[Deletion]) -> list[Deletion]:
        """A folder that is gone comes back with what went in the same turn, not with all that it ever held."""
        whole = self._deleted.get(path)
        if not whole:
            return inside
        together = [one for one in inside if _went_together(one, whole)]
        if whole.is_folder and all(one.is_folder for one in together):
            return inside
        self._deleted_earlier += [
            one.path for one in inside if not one.is_folder and not _went_together(one, whole)
        ]
        return together

    def _keep_with_database(self, companion: Deletion, chosen: set[bytes]) -> None:
        """A log beside any other version of its database would corrupt that."""
        name = databases.main_file(companion.path)
        main = self._deleted.get(name)
        if name == companion.path or not (databases.is_on_disk(self._full(name)) or self._is_database(main)):
            return
        if main and main.path in chosen and main.change.interval.place == companion.change.interval.place:
            chosen.add(companion.path)
            return
        chosen.discard(companion.path)
        if companion.path in self._paths or not chosen:
            self._unrestorable[companion.path] = entries.WITHOUT_DATABASE

    def _is_database(self, deletion: Deletion | None) -> bool:
        copy = deletion.copy if deletion else None
        if not copy or copy.kind != FILE:
            return False
        if isinstance(copy, Version):
            return databases.is_database(self._lifetimes.reserve.first_bytes(copy))
        return databases.is_database(next(self._view.batch.stream(copy.oid), b""))

    def _want(self, deletion: Deletion) -> None:
        path = deletion.path
        missing = self._missing_folders(path)
        if not deletion.copy:
            self._unrestorable[path] = deletion.reason
        elif missing is None or (path in self._wanted and not deletion.is_folder):
            self._unrestorable[path] = entries.BLOCKED
        else:
            self._wanted |= {folder: self._folder_for(deletion, folder) for folder in missing}
            self._wanted[path] = deletion.copy

    def _missing_folders(self, path: bytes) -> list[bytes] | None:
        """Those above the path. None if something else is in the place of one."""
        missing = []
        for folder in way_down(split(path)[0], lambda _: False):
            found = self._wanted.get(folder) or version_on_disk(self._view.reserve.root, folder)
            if not found:
                missing.append(folder)
            elif found.kind != FOLDER:
                return None
        return missing

    def _folder_for(self, deletion: Deletion, folder: bytes) -> Entry | Version:
        original = self._view.states.entry(deletion.change.interval.before, folder)
        if original and is_folder(original):
            return original
        return Version(FOLDER, 0o755) if isinstance(deletion.copy, Version) else Entry(FOLDER, 0o755)

    def _covered_edits(self) -> list[Difference]:
        goals = Goals({path: copy for path, copy in self._wanted.items() if isinstance(copy, Entry)})
        now = self._seen.state
        if goals.entries:  # today's rules may hide them
            now = self._view.look(forced=frozenset(goals.entries), look_again=False, may_be_gone=True).state
        # In this scope nothing that is in the way gets replaced.
        edits = settle(
            self._view.reserve.root,
            self._view.states,
            replace(self._intent, scope=SESSION),
            goals,
            self._seen.state,
            now,
        )
        self._unrestorable |= goals.unrestorable | dict.fromkeys(goals.conflicts, entries.BLOCKED)
        self._unrestorable |= {edit.path: entries.BLOCKED for edit in edits if edit.before}
        edits = [edit for edit in edits if not edit.before]
        for edit in edits:  # a folder that both the store and the reserve would make
            if edit.after:
                self._wanted[edit.path] = edit.after
        self._wanted = {
            path: copy
            for path, copy in self._wanted.items()
            if self._unrestorable.keys().isdisjoint([path, *parents(path)])
        }
        return edits

    def _warnings(self, stand_ins: list[bytes]) -> Iterator[Message]:
        if stand_ins:
            template = "The last version of these has no copy, so an earlier one comes back: {paths}."
            yield Message("earlier-copy", template, paths=first_names(stand_ins))
        if earlier := [path for path in self._deleted_earlier if path not in self._wanted]:
            template = "These were deleted earlier, and stay deleted unless you name them: {paths}."
            yield Message("deleted-earlier", template, paths=first_names(earlier))

    def _full(self, path: bytes) -> bytes:
        return full_path_of(self._view.reserve.root, path)


def _went_together(first: Deletion, second: Deletion) -> bool:
    turns = {work.start for work in first.change.owner.works if work.start}
    is_same_turn = any(work.start in turns for work in second.change.owner.works)
    return is_same_turn or first.change.interval.place == second.change.interval.place


def _not_deleted(path: bytes, *, is_there: bool) -> NotFoundError:
    if is_there:
        template = "{path} is there, and nothing of it was deleted."
        message = Message("not-deleted", template, path=path or b".")
        return NotFoundError(message, "For an earlier version, see `rewind log PATH`, then `rewind restore`.")
    message = Message("no-deletion-recorded", "No deletion of {path} is recorded.", path=path)
    hint = "Paths are literal, and gc prunes old turns. `rewind undelete` lists what is recorded."
    return NotFoundError(message, hint)


def _no_copy(path: bytes, reason: str) -> NotFoundError:
    template = "{path} cannot be brought back ({explanation})."
    message = Message("cannot-undelete", template, path=path, reason=reason, explanation=explain(reason))
    hints = {
        entries.BLOCKED: "Move aside what is in the way, and try again.",
        entries.GIT: "Use `rewind undo --also git`.",
        entries.WITHOUT_DATABASE: "Name the database itself.",
    }
    return NotFoundError(message, hints.get(reason, "`rewind status` names what is not protected."))
