"""Views and writes with the log brought up to date: with missed events, and with overlapping workspaces' work."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from .._debug import suppress
from .._engine import Engine
from .._errors import InvalidInputError, NotFoundError, RewindError
from .._places import others_in_project
from .._recording import missed
from .._recording.neighbours import note_neighbours_work
from .._transactions.view import View
from .._transactions.write import Write

T = TypeVar("T")


def read(engine: Engine, work: Callable[[View], T]) -> T:
    return engine.read(lambda view: work(_up_to_date(view)))


@contextmanager
def reading(engine: Engine) -> Iterator[View]:
    with engine.reading() as view:
        yield _up_to_date(view)


@contextmanager
def writing(engine: Engine) -> Iterator[Write]:
    with engine.writing() as write:
        missed.record_missed(write)
        note_neighbours_work(write)
        yield write


def stream(engine: Engine, root: str, pieces: Callable[[View], Iterator[bytes]]) -> Iterator[bytes]:
    """Through an engine of its own, so that a caller who stops halfway holds up no other thread."""
    with closing(engine.beside(root)) as own, own.unshared_reading() as view:
        yield from pieces(_up_to_date(view))


def read_in(engine: Engine, root: str, work: Callable[[View], T]) -> T:
    if root == engine.store.root:
        return read(engine, work)
    with closing(engine.beside(root)) as other:
        return read(other, work)


def read_anywhere(engine: Engine, work: Callable[[View], T]) -> T:
    """In this workspace or, if it lacks the checkpoint or session, in another of the project."""
    try:
        return read(engine, work)
    except (NotFoundError, InvalidInputError) as error:
        if _may_be_elsewhere(error):
            for other in _others_newest_first(engine):
                try:
                    with closing(engine.beside(other)) as neighbour, suppress(NotFoundError):
                        return read(neighbour, work)
                except InvalidInputError as there:
                    if not _may_be_elsewhere(there):
                        raise
        raise


def _may_be_elsewhere(error: RewindError) -> bool:
    has_no_session = error.code in ("nothing-to-undo", "nothing-to-redo") and not error.params["session"]
    return has_no_session or error.code in ("no-such-checkpoint", "no-such-session", "bad-address")


def _others_newest_first(engine: Engine) -> list[str]:
    times = {}
    for root in others_in_project(engine.store.root, engine.store.settings):
        with closing(engine.beside(root)) as other:
            times[root] = other.read(lambda view: view.log.head.time)
    return sorted(times, key=lambda root: -times[root])


def _up_to_date(view: View) -> View:
    missed.show_missed(view)
    note_neighbours_work(view)
    return view
