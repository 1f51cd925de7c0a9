"""What a user should know before a restore, beside its changes."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping

from .._capture.rules import Coverage
from .._message import Message
from .._paths import is_within, split
from .._queries.notices import gap_message
from .._queries.presenter import Presenter
from .._queries.sessions import name_with_key
from .._sessions.checkpoints import ACTIVE_SECONDS
from .._sessions.path_history import PathChange
from .._sessions.records import FOLDER_GONE, WORKSPACE, Record
from .._state.entries import DEPENDENCIES, FILE, IGNORED, State
from .._state.view import Difference
from .._system.disk import folder_identity
from .._system.processes import is_alive
from .._transactions.view import View
from .intent import Intent

_MOST_NAMES = 5
_LOCK_FILES = frozenset(
    b"package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb deno.lock uv.lock poetry.lock "
    b"Pipfile.lock pdm.lock pixi.lock pylock.toml Gemfile.lock composer.lock Podfile.lock mix.lock".split()
)
"""Of the tools that do not bring the installed packages into line at the next build."""


def first_names(paths: list[bytes]) -> list[bytes]:
    shown = sorted(paths)[:_MOST_NAMES]
    return [*shown, "…".encode()] if len(paths) > _MOST_NAMES else shown


def about_checkpoint(view: View, intent: Intent) -> Iterator[Message]:
    log, target = view.log, intent.target
    if log.head.journal:
        template = "An earlier restore has not finished. Once it is rolled back, this plan will be different."
        yield Message("restore-unfinished", template)
    if view.is_folder_gone():
        yield Message("folder-gone", "The folder is gone, and will be made again.")
    elif _was_folder_replaced(view, target):
        template = (
            "This folder was replaced since the checkpoint, so it may be another project. Check the plan."
        )
        yield Message("folder-replaced", template)
    if target.late:
        template = (
            "This checkpoint was late: a tool may have run before it, so what changed then is uncertain."
        )
        yield Message("late-checkpoint", template)
    for turn in log.records(target.n):
        if turn.gap:
            yield gap_message(log, turn.session, turn.turn, turn.gap)
    if Presenter(log).checkpoint(target).condition == "partial":
        template = "The checkpoint is partial: some files could not be saved. See `rewind show {checkpoint}`."
        yield Message("partial-checkpoint", template, checkpoint=target.id)


def about_running_turns(view: View, intent: Intent) -> Iterator[Message]:
    for key, turn in view.log.head.open.items():
        if key == intent.session.key:
            if turn.start in view.running_turns() and intent.request.caller != intent.session.id:
                yield Message("tool-running", "A tool of this session may still be running.")
            continue
        is_going = is_alive(turn.process) if turn.process else time.time() - turn.time < ACTIVE_SECONDS
        if not is_going:
            continue
        template = "Session {name} is in the middle of a turn in this folder."
        other = name_with_key(view.log, key)
        yield Message("other-session-running", template, session=other.id, name=str(other))
        if not turn.reports_tools and intent.scope != WORKSPACE:
            template = (
                "Until it ends, what it changed during this session's turns may count as this session's."
            )
            yield Message("other-session-unreported", template)


def about_edits(view: View, now: State, edits: list[Difference]) -> Iterator[Message]:
    if exposed := _no_longer_ignored(view, now, edits):
        template = "These stay, and will no longer be ignored, so take care not to commit them: {paths}."
        yield Message("no-longer-ignored", template, paths=first_names(exposed))
    lock_files = [edit.path for edit in edits if split(edit.path)[1] in _LOCK_FILES]
    if stale := [path for path in lock_files if _has_installed_packages(view, now, split(path)[0])]:
        template = "{paths} goes back, but the installed packages do not. Install them again."
        yield Message("packages-not-restored", template, paths=first_names(stale))


def about_what_comes_back(
    intent: Intent, own: Mapping[bytes, list[PathChange]], edits: list[Difference]
) -> Iterator[Message]:
    """Going back to a checkpoint also reverses a later revert of an earlier turn, which few would expect."""

    def took_out_earlier_work(change: PathChange) -> bool:
        past = change.restoration
        if not past or not past.rescue.restored or past.claim.is_one_restore:
            return False
        is_selection = past.claim.action == "revert" or past.rescue.restored.some_paths
        return is_selection and past.target.n < intent.target.n

    paths = [edit.path for edit in edits if any(map(took_out_earlier_work, own.get(edit.path, ())))]
    if paths and intent.request.action in ("undo", "restore"):
        template = "What was taken out of earlier turns since this checkpoint comes back, in {paths}."
        yield Message("earlier-work-comes-back", template, paths=first_names(paths))


def _was_folder_replaced(view: View, target: Record) -> bool:
    """A folder that a restore has made again is still the same project."""
    if target.folder_id in ("", folder_identity(view.store.root)):
        return False
    return not any(
        record.restored and record.folder_id == FOLDER_GONE for record in view.log.records(target.n)
    )


def _no_longer_ignored(view: View, now: State, edits: list[Difference]) -> list[bytes]:
    texts = {
        path: view.batch.read(after.oid) if after and after.kind == FILE else b""
        for path, _, after in edits
        if split(path)[1] == b".gitignore"
    }
    if not texts:
        return []
    afterwards = Coverage(view.states, now, texts)
    edited = {edit.path for edit in edits}
    exposed = []
    for path, entry in view.states.walk(now, {split(path)[0] for path in texts}):
        if entry.reason == IGNORED and not is_within(path, edited):
            is_a_folder = os.path.isdir(os.path.join(os.fsencode(view.store.root), path))
            if not afterwards.reason_left_out(path, is_a_folder):
                exposed.append(path)
    return exposed


def _has_installed_packages(view: View, now: State, folder: bytes) -> bool:
    for name, entry in view.states.left_out(now, folder).items():
        is_usual_place = name in (b".venv", b"venv", b".pixi", b"vendor", b"Pods", b"deps")
        if entry.reason == DEPENDENCIES or is_usual_place:
            return True
    return False
