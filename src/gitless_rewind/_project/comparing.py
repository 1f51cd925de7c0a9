"""The two ends of a diff. Each may be a session, which may have worked in another worktree."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from .._diff.files import changed_files
from .._engine import Engine
from .._errors import NotFoundError, RefusedError, RewindError
from .._message import Message
from .._model.diffs import Diff
from .._queries.addresses import find_checkpoint, last_of_session
from .._queries.comparing import compare
from .._queries.sessions import named_session
from .._sessions.records import Record, session_key
from .._state.view import States
from .._store.batch import Batch
from .._transactions.view import View
from . import access
from .naming import find_session

_SESSION = "session:"
_NO_CHECKPOINT = ("bad-address", "no-such-checkpoint", "ambiguous-checkpoint", "no-checkpoints")


class End(NamedTuple):
    address: str
    session: str | None = None
    """In which the address is looked for."""
    root: str = ""
    """Set where a session was named: the workspace that has its checkpoint."""


def find_end(engine: Engine, text: str, session: str | None) -> End:
    """A checkpoint or, if the text names none, the end of a session's last turn."""
    if text.lower().startswith(_SESSION):
        return _end_of_session(engine, text[len(_SESSION) :])

    def is_session(view: View) -> bool:
        """A whole id of a session counts for more than the start of a checkpoint's."""
        record = find_checkpoint(view.log, text, session)
        is_prefix = record.id.startswith(text) and text not in (record.id, record.label)
        return is_prefix and view.log.readable_session(session_key(text)) is not None

    try:
        if text == "latest" or not access.read_anywhere(engine, is_session):
            return End(text, session)
    except RewindError as error:
        if error.code not in _NO_CHECKPOINT:
            raise
        try:
            find_session(engine, text)
        except NotFoundError:
            raise error from None
    return _end_of_session(engine, text)


@contextmanager
def compared(
    engine: Engine, view: View, old: End, new: End | None, within: tuple[bytes, ...]
) -> Iterator[tuple[Batch, Diff]]:
    """The difference, and where its files can be read."""
    with ExitStack() as stack:
        views = {"": view, view.store.root: view}
        for end in filter(None, (old, new)):
            if end.root not in views:
                other = stack.enter_context(closing(engine.beside(end.root)))
                views[end.root] = stack.enter_context(access.reading(other))
        here, there = views[old.root], views[new.root if new else ""]
        first = find_checkpoint(here.log, old.address, old.session)
        second = find_checkpoint(there.log, new.address, new.session) if new else there.look()
        if here is there:
            yield here.batch, compare(here, first, second, within)
            return
        batch = _TwoStores(here.batch, there.batch)
        files, notes = changed_files(States(batch), first.state, second.state, within)
        yield (
            batch,
            Diff(first.id, second.id if isinstance(second, Record) else None, tuple(files), tuple(notes)),
        )


def _end_of_session(engine: Engine, text: str) -> End:
    name = find_session(engine, text)

    def find(view: View) -> End:
        record = last_of_session(view.log, named_session(view.log, name.id))
        template = "'{text}' is session {name}, at checkpoint {checkpoint} of turn {turn}."
        view.listener.notice(
            Message(
                "session-as-checkpoint",
                template,
                text=text,
                session=name.id,
                name=str(name),
                checkpoint=record.id,
                turn=record.turn,
            )
        )
        return End(record.id, root=view.store.root)

    return access.read_anywhere(engine, find)


class _TwoStores(Batch):
    """For reading only."""

    def __init__(self, first: Batch, second: Batch) -> None:
        if first.algorithm != second.algorithm:
            message = Message(
                "object-formats-differ", "These two are in stores with different object formats."
            )
            raise RefusedError(message, "Copy both out with `rewind export`, and compare the folders.")
        super().__init__(first.objects)
        self._first, self._second = first, second

    def read(self, oid: str) -> bytes:
        return self._holder(oid).read(oid)

    def stream(self, oid: str) -> Iterator[bytes]:
        return self._holder(oid).stream(oid)

    def size(self, oid: str) -> int:
        return self._holder(oid).size(oid)

    def _holder(self, oid: str) -> Batch:
        return self._first if self._first.objects.has(oid) else self._second
