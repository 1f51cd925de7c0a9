"""What a chat has not heard yet: restores of its work, and what its last turn cost."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Literal, NamedTuple

from .._model.checkpoints import PathNote
from .._project import access
from .._queries import restored_files
from .._queries.restored_files import RestoredFile
from .._queries.turn_losses import Vanished, vanished_in
from .._sessions.records import Record, Session, session_key
from .._sessions.turns import known_turn, last_turn
from .._state.entries import CACHE
from .._transactions.view import View
from .workspace import ServedWorkspace

MANY_FILES = 20

OpenTurn = Literal["none", "running", "abandoned"]


class RestoredWork(NamedTuple):
    """Paths are relative to the workspace, or absolute for those outside it."""

    deleted: list[bytes]
    changed: list[bytes]
    brought_back: list[bytes]
    with_git: bool


class TurnLosses(NamedTuple):
    turn: str
    gap: str
    """Why it was not fully recorded, as an error's code. Empty if it was."""
    deleted: int
    """Files that were there before it. It is 0 unless they are `MANY_FILES` or more."""
    without_copy: list[PathNote]


def restored_work(
    workspace: ServedWorkspace, session_id: str, is_news: Callable[[str], bool]
) -> RestoredWork:
    """What recent restores did to the session's files, taken together. `is_news` gets each restore's id."""
    engine = workspace._engine
    session, rescues = engine.read(partial(_recent_restores, session_id))
    files: dict[bytes, RestoredFile] = {}
    with_git = False
    for rescue in rescues:
        # An agent that ran the undo itself has read the result.
        if not session or not rescue.restored or _ran_it_itself(rescue, session) or not is_news(rescue.id):
            continue
        for file in _files(workspace, rescue, session):
            first = files.get(file.path, file)
            files[file.path] = file._replace(before=first.before)
        if rescue.restored.with_git and restored_files.is_own(rescue, session):
            with_git = True
    differing = [files[path] for path in sorted(files) if files[path].before != files[path].after]
    return RestoredWork(
        deleted=[file.path for file in differing if not file.after],
        changed=[file.path for file in differing if file.before and file.after],
        brought_back=[file.path for file in differing if not file.before],
        with_git=with_git,
    )


def last_turn_losses(workspace: ServedWorkspace, session_id: str) -> TurnLosses | None:
    """None if the session has no turn."""
    start = access.read(workspace._engine, partial(_last_turn, session_id))
    if not start:
        return None
    gap = start.gap or ("too-late" if start.late else "")
    vanished = [workspace._engine.read(partial(_vanished, start.id))]
    for place in start.places:
        with closing(workspace._engine.beside(os.fsdecode(place))) as other:
            vanished.append(other.read(partial(_vanished, start.id)))
    gone = sum(row.files for row in vanished)
    if gone < MANY_FILES and not any(row.may_lack_copy for row in vanished):
        return TurnLosses(start.id, gap, 0, [])
    from .._model.restores import Restore  # most turns lose nothing

    plan = workspace.preview(
        Restore(
            action="revert", checkpoint=start.id, session=session_id, caller=session_id, also=("outside",)
        )
    )
    own = sum(change.action == "create" and not change.path.endswith(b"/") for change in plan.changes)
    deleted = min(gone, own + len(plan.conflicts))
    without_copy = [note for note in plan.unrestorable if note.reason != CACHE]
    return TurnLosses(start.id, gap, deleted if deleted >= MANY_FILES else 0, without_copy)


def is_known(workspace: ServedWorkspace, session_id: str) -> bool:
    return workspace._engine.read(lambda view: view.log.readable_session(session_key(session_id))) is not None


def open_turn(workspace: ServedWorkspace, session_id: str, message_id: str) -> OpenTurn:
    """`running` if the prompt with this id was typed while the agent was at work. Hosts give it that turn's id."""

    def read(view: View) -> OpenTurn:
        session = view.log.readable_session(session_key(session_id))
        unended = view.log.head.open.get(session_key(session_id))
        if not session or not unended or unended.has_ended:
            return "none"
        turn = known_turn(view.log, session, message_id, None)
        return "running" if turn and turn.id == unended.start else "abandoned"

    return workspace._engine.read(read)


def _recent_restores(session_id: str, view: View) -> tuple[Session | None, list[Record]]:
    session = view.log.readable_session(session_key(session_id))
    return session, restored_files.recent_restores(view.log, session) if session else []


def _ran_it_itself(rescue: Record, session: Session) -> bool:
    return rescue.session == session.key and bool(rescue.restored and rescue.restored.running_turn)


def _files(workspace: ServedWorkspace, rescue: Record, session: Session) -> Iterator[RestoredFile]:
    engine = workspace._engine
    if not restored_files.is_own(rescue, session):
        yield from engine.read(lambda view: restored_files.files_of_session(view, rescue, session))
        return
    yield from engine.read(lambda view: restored_files.all_files(view, rescue))
    for place in rescue.restored.places if rescue.restored else ():
        with closing(engine.beside(os.fsdecode(place))) as other:
            for file in other.read(partial(_files_elsewhere, rescue.id)):
                yield file._replace(path=os.path.join(place, file.path))


def _files_elsewhere(rescue_id: str, view: View) -> list[RestoredFile]:
    rescue = view.log.find(rescue_id)
    return restored_files.all_files(view, rescue) if rescue else []


def _last_turn(session_id: str, view: View) -> Record | None:
    session = view.log.readable_session(session_key(session_id))
    return last_turn(view.log, session) if session else None


def _vanished(turn_id: str, view: View) -> Vanished:
    start = view.log.find(turn_id)
    return vanished_in(view, start) if start else Vanished(0, may_lack_copy=False)
