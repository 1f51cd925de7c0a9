"""What restores have done to a session's files since its agent last heard."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from .._engine import Engine
from .._project import access
from .._queries import restored_files
from .._queries.restored_files import RestoredFile
from .._sessions.records import Record, Session, session_key
from .._transactions.view import View
from .workspace import ServedWorkspace


class RestoredWork(NamedTuple):
    """Paths are relative to the workspace, or absolute for those outside it."""

    deleted: list[bytes]
    changed: list[bytes]
    brought_back: list[bytes]
    with_git: bool


def restored_work(
    workspace: ServedWorkspace, session_id: str, is_news: Callable[[str], bool]
) -> RestoredWork:
    """What recent restores did to the session's files, taken together. `is_news` gets each restore's id."""
    files: dict[bytes, RestoredFile] = {}
    in_git: set[str] = set()
    for root, session, rescue in _restores_everywhere(workspace._engine, session_id):
        # An agent that ran the undo itself has read the result.
        if not rescue.restored or _ran_it_itself(rescue, session) or not is_news(rescue.id):
            continue
        for file in _files(workspace._engine, root, rescue, session):
            first = files.get(file.path, file)
            files[file.path] = file._replace(before=first.before)
        if rescue.restored.with_git and restored_files.is_own(rescue, session):
            if rescue.restored.target in in_git:
                in_git.remove(rescue.restored.target)
            else:
                in_git.add(rescue.id)
    differing = [files[path] for path in sorted(files) if files[path].before != files[path].after]
    return RestoredWork(
        deleted=[file.path for file in differing if not file.after],
        changed=[file.path for file in differing if file.before and file.after],
        brought_back=[file.path for file in differing if not file.before],
        with_git=bool(in_git),
    )


def _restores_everywhere(engine: Engine, session_id: str) -> list[tuple[str, Session, Record]]:
    """Each with the workspace that led it, and the session as that knows it. Oldest first."""

    def read(view: View) -> list[tuple[str, Session, Record]]:
        session = view.log.readable_session(session_key(session_id))
        if not session:
            return []
        rescues = restored_files.recent_restores(view.log, session)
        return [(view.store.root, session, one) for one in rescues if one.restored and not one.restored.home]

    found = engine.read(read)
    at_home = engine.read(lambda view: view.log.readable_session(session_key(session_id)))
    for place in at_home.places if at_home else ():
        found += access.read_in(engine, os.fsdecode(place), read)
    return sorted(found, key=lambda row: row[2].time)


def _ran_it_itself(rescue: Record, session: Session) -> bool:
    return rescue.session == session.key and bool(rescue.restored and rescue.restored.running_turn)


def _files(engine: Engine, root: str, rescue: Record, session: Session) -> Iterator[RestoredFile]:
    roots = [root]
    read = partial(restored_files.files_of_session, rescue=rescue, session=session)
    if rescue.restored and restored_files.is_own(rescue, session):
        roots += map(os.fsdecode, rescue.restored.places)
        read = partial(_all_files, rescue.id)
    for place in roots:
        top = b"" if place == engine.store.root else os.fsencode(place)
        for file in access.read_in(engine, place, read):
            yield file._replace(path=os.path.join(top, file.path))


def _all_files(rescue_id: str, view: View) -> list[RestoredFile]:
    rescue = view.log.find(rescue_id)
    return restored_files.all_files(view, rescue) if rescue else []
