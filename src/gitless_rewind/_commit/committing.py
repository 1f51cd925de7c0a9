"""The steps of a commit. All that can be refused is, before the first byte is written."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing

from .._errors import RefusedError
from .._message import Message
from .._model.checkpoints import PathNote
from .._model.plans import Change
from .._review.work import OwnWork, narrowed, own_work, session_work
from .._sessions.names import session_name
from .._sessions.path_history import PathChange
from .._sessions.records import Record
from .._state.entries import Entry
from .._store.packing import COMMIT
from .._store.trees import Row
from .._text import decode
from .._transactions.view import View
from .branches import branch_name, check_is_free, check_is_unlocked, create_branch
from .files import files_of, named
from .objects import NewObjects
from .results import Commit
from .target import Target
from .wording import Signatures, message_from_prompts, typed_message


def commit(view: View, branch: str, checkpoint: str | None, session: str | None, text: str | None) -> Commit:
    name = branch_name(branch)
    typed = None if text is None else typed_message(text)
    work = own_work(view, checkpoint, session, whole=not checkpoint)
    view.check_workspace()
    with closing(Target(os.fsencode(view.store.root), view.store.settings)) as target:
        check_is_free(target, name)
        check_is_unlocked(target, name)
        files = files_of(view, work, target)
        if not files.edits:
            raise _nothing_to_commit(work, files.left_out)
        turns = [turn for turn in work.turns if turn.id in files.turns]
        message = typed or message_from_prompts(work.session, turns)
        changes = tuple(_change(target, path, row) for path, row in files.edits.items())
        undone = _undone_since(view, work, tuple(change.path for change in changes)) if checkpoint else []
        # The work starts after the turns that gc has pruned.
        turns_asked = work.turns if checkpoint else work.claim.lineage.turns()
        signatures, objects = Signatures(target.config), NewObjects(target)
        tree = objects.put_tree(files.edits)
        oid = objects.put(COMMIT, signatures.commit_bytes(tree, target.head, message))
        objects.publish(files.blobs, view.batch)
        create_branch(target, name, oid, signatures.for_reflog())
        return Commit(
            branch=decode(name),
            commit=oid,
            parent=target.head or None,
            repository=os.fsdecode(target.git.top),
            session=work.session.id,
            message=message,
            changes=changes,
            left_out=tuple(files.left_out),
            warnings=tuple(_warnings(work, turns_asked, undone)),
        )


def _change(target: Target, path: bytes, row: Row | None) -> Change:
    head = target.file_in(target.head, path)
    if not head or not row:
        action = "create" if row else "delete"
    else:
        action = "mode" if head[1] == row[1] else "modify"
    return Change(path[len(target.prefix) :].lstrip(b"/"), action)


def _warnings(work: OwnWork, asked: list[Record], undone: list[bytes]) -> Iterator[Message]:
    if undone:
        template = (
            "The commit has the turn as it ended, with what was undone since in {paths}. "
            "With no checkpoint, a commit has only the session's work that stands."
        )
        yield Message("commit-has-undone", template, paths=undone)
    places = {place for turn in work.turns for place in (*turn.places, turn.home) if place}
    if places:
        template = "The session also worked in {folders}, and the commit has none of that."
        yield Message("commit-other-places", template, folders=sorted(places))
    if turns := [turn.turn for turn in asked if turn.gap or turn.stand_in or not turn.tree]:
        template = "Some of the work was pruned or not recorded (turn {turns}), so the commit may lack it."
        yield Message("commit-not-recorded", template, turns=turns)


def _undone_since(view: View, work: OwnWork, paths: tuple[bytes, ...]) -> list[bytes]:
    """Those of the paths in which one turn's work no longer stands whole."""
    histories = session_work(view, work.claim.lineage, work.turns[0], paths).histories
    standing = narrowed(view.batch, work, histories).changes

    def versions(changes: list[PathChange]) -> list[tuple[Entry | None, Entry | None]]:
        return [(change.before, change.after) for change in changes]

    return [
        path for path in paths if versions(standing.get(path, [])) != versions(work.changes.get(path, []))
    ]


def _nothing_to_commit(work: OwnWork, left_out: list[PathNote]) -> RefusedError:
    template = "There is nothing to commit: this work of session {name} has no change that HEAD lacks"
    template += ", apart from: {shown}." if left_out else "."
    message = Message(
        "nothing-to-commit",
        template,
        session=work.session.id,
        name=str(session_name(work.session)),
        left_out=left_out,
        shown=named(left_out),
    )
    return RefusedError(message, "See `rewind changes --all`, or choose another session with --session.")
