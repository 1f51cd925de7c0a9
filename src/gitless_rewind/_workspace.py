"""The library's front door. Parts that a snapshot does not need are imported when they are used."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING, Self, TypeVar

from ._engine import Engine
from ._errors import InvalidInputError, NotFoundError, RefusedError, StorageError
from ._queries import addresses, tools, turns
from ._queries.gaps import take_in_missed
from ._queries.search import Search
from ._queries.timeline import Presenter, timeline
from ._log import missed
from ._log.log import LOG_REF
from ._sessions.records import LONGEST_LABEL, Record, Session, Tool, session_key
from ._locate import AnyPath, inside, nearest_workspace, required_inside
from ._model import (
    Bisection,
    BlameLine,
    Checkpoint,
    ConversationForker,
    Diff,
    FileDiff,
    Listener,
    Plan,
    Restore,
    SessionInfo,
    Status,
    Timeline,
)
from ._settings import Settings
from ._state.entries import State, explain, has_content
from ._store.store import Store
from ._system.processes import is_alive, process_token
from ._text import printable, well_formed
from ._transactions.view import View

if TYPE_CHECKING:
    from ._upkeep.results import Check, Collection, Purge, Transfer

T = TypeVar("T")

_LONGEST_TEXT = 16 * 2**20
_LONGEST_NAME = 1000


class Workspace:
    """A folder and its history.

    A checkpoint is given as an id or a prefix of one, `latest`, a turn number, `seq:N` or `msg:ID`.
    A path is absolute, or relative to the workspace. Calls from several threads take turns.
    """

    def __init__(
        self, root: AnyPath, settings: Settings | None = None, listener: Listener | None = None
    ) -> None:
        self.root = os.path.realpath(os.fsdecode(root))
        self.settings = settings or Settings.load()
        self._engine = Engine(Store(self.settings, self.root), listener or Listener())
        self._tokens: Iterator[str] = repeat("")

    @classmethod
    def containing(
        cls, folder: AnyPath, settings: Settings | None = None, listener: Listener | None = None
    ) -> Self:
        """The nearest workspace with a history at or above `folder`; else that folder."""
        settings = settings or Settings.load()
        return cls(nearest_workspace(os.fsdecode(folder), settings.ledger), settings, listener)

    @property
    def store(self) -> str:
        """Where its bare git repository is, or will be."""
        return self._engine.store.path

    def close(self) -> None:
        """Release open files. The object can still be used."""
        self._engine.store.objects.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def snap(self, label: str = "", *, session: str | None = None, strict: bool = False) -> Checkpoint:
        """Take a manual checkpoint. With `strict`, none is stored if anything would be skipped."""
        label, session = _text(label), _session_id(session) if session is not None else None

        def record(transaction: View) -> Record:
            latest = None if session else addresses.latest_session(transaction.log)
            return turns.snap(transaction, latest or transaction.session(session or "manual"), label, strict)

        return self._record(record, next(self._tokens))

    def begin_turn(
        self,
        session: str,
        prompt: str = "",
        *,
        seq: int | None = None,
        message_id: str = "",
        steps: bool = False,
        number: int = 0,
        pid: int | None = None,
        details: Mapping[str, str] | None = None,
        info: SessionInfo | None = None,
        deadline: float | None = None,
        continues: bool = False,
    ) -> Checkpoint:
        """Take the checkpoint before a turn. A repeated event gives the first one's.

        `steps` promises a `step` before and after every tool. `number` is the host's own count of turns.
        While process `pid` lives, the turn counts as running. `details` come back in a `ForkPoint`.
        A snapshot that ends after `deadline` (as `time.time()`) is not recorded. With `continues`, no user
        typed the prompt, and what follows belongs to the last turn.
        """
        if not (0 <= (seq or 0) < 2**53 and 0 <= number < 2**53):
            raise InvalidInputError(
                "A seq or turn number is out of range.", "Give a whole number from 0 to 2^53."
            )
        event = turns.Begin(
            session=_session_id(session),
            prompt=_text(prompt),
            seq=seq,
            message_id=_name(message_id),
            reports_tools=steps,
            number=number,
            continues=continues,
            process=process_token(pid) if pid else "",
            details={_name(key): _text(value) for key, value in (details or {}).items()},
            info=_info(info),
            deadline=deadline,
        )
        return self._record_event(lambda transaction: turns.begin(transaction, event), missed.BEGIN, event)

    def step(
        self,
        session: str,
        paths: Iterable[AnyPath] = (),
        *,
        tool: str = "",
        after: bool = False,
        call: str = "",
        message_id: str = "",
        steps: bool = False,
        info: SessionInfo | None = None,
        deadline: float | None = None,
        only_paths: bool = False,
        ran_since: float | None = None,
    ) -> Checkpoint:
        """Take a checkpoint before a tool runs, or after. `paths` are what it says it will write.

        `call` pairs the two events. If `message_id` is new, the turn's beginning was missed, and this begins it.
        `only_paths` vouches that it writes nothing else. `ran_since` is when a tool that awaited approval
        began to run: what changed before that is not its work.
        """
        places = (inside(self.root, path, follow_links=follow) for path in paths for follow in (False, True))
        event = turns.Step(
            session=_session_id(session),
            tool=Tool(_name(tool), _name(call), sorted(set(filter(None, places))), only_paths=only_paths),
            after=after,
            ran_since=ran_since,
            message_id=_name(message_id),
            reports_tools=steps,
            info=_info(info),
            deadline=deadline,
        )
        return self._record_event(lambda transaction: turns.step(transaction, event), missed.STEP, event)

    def await_approval(self, session: str, tool: str = "") -> None:
        """Record that the latest tool waits for the user. Unless it reports back, it may never have run."""
        name = _session_id(session)
        with self._writing() as transaction:
            tools.await_approval(transaction, name, _name(tool))

    def end_turn(
        self,
        session: str,
        *,
        message_id: str = "",
        in_background: bool = False,
        info: SessionInfo | None = None,
        deadline: float | None = None,
        late: bool = False,
    ) -> Checkpoint:
        """Take the checkpoint after a turn. With `in_background`, tools that are still running go on counting.

        With `late`, the turn may have stopped long ago, so the changes since its last event are uncertain.
        """
        event = turns.End(
            session=_session_id(session),
            message_id=_name(message_id),
            info=_info(info),
            deadline=deadline,
            in_background=in_background,
            is_late=late,
        )
        return self._record_event(lambda transaction: turns.end(transaction, event), missed.END, event)

    def describe_session(self, session: str, info: SessionInfo) -> None:
        """Record a title, or a fork that the host made, ahead of the session's first turn."""
        name, known = _session_id(session), _info(info)
        with self._writing() as transaction:
            turns.describe(transaction, name, known)

    def open_turns(self) -> tuple[str, ...]:
        """The sessions with a turn that has not ended."""
        return self._read(lambda view: tuple(map(view.log.name_of, view.log.head.open)))

    def is_running(self, session: str) -> bool:
        """Whether the session has a turn open whose process is known to be alive."""
        turn = self._read(lambda view: view.log.head.open.get(session_key(_session_id(session))))
        return turn is not None and is_alive(turn.process)

    def checkpoint(self, checkpoint: str, *, session: str | None = None) -> Checkpoint:
        return self._read(lambda view: Presenter(view.log).checkpoint(_find(view, checkpoint, session)))

    def prompt(self, checkpoint: str, *, session: str | None = None) -> str:
        """A checkpoint's whole prompt or label."""
        return self._read(lambda view: turns.prompt_of(view, _find(view, checkpoint, session)))

    def timeline(
        self, session: str | None = None, *, project: bool = False, limit: int | None = None, search: str = ""
    ) -> Timeline:
        """One session's checkpoints, inherited ones included, or all of the project's. Oldest first.

        With `limit`, only the last so many turns, manual checkpoints and rescues. With `search`, only
        those with that text in their prompt, or in a path that changed.
        """

        def read(view: View) -> Timeline:
            current = _session(view, session) or addresses.latest_session(view.log)
            matching = Search(view, search).matching if search.strip() else lambda record: [record]
            return timeline(view.log, current, project=project, last_turns=limit, matching=matching)

        return self._read(read)

    def version(self) -> str:
        """Changes whenever the history does, and costs one small read."""
        with self._engine.guarded():
            return self._engine.store.refs.read(LOG_REF) or ""

    def status(self) -> Status:
        from ._queries.status import status
        from ._upkeep.collect import quota_notices

        def read(view: View) -> Status:
            found = status(view)
            return replace(found, notices=(*found.notices, *quota_notices(view)))

        return self._read(read)

    def read(self, checkpoint: str, path: AnyPath, *, session: str | None = None) -> Iterator[bytes]:
        """A file's contents in pieces, or a link's target."""
        name = required_inside(self.root, path)
        with self._reading() as view:
            record = _find(view, checkpoint, session)
            entry = view.states.entry(record.state, name)
            if not entry or not has_content(entry):
                cause = f": it was {explain(entry.reason)}" if entry and entry.reason else ""
                hint = f"List its files with `rewind git ls-tree -r {record.commit[:12]}`."
                raise NotFoundError(f"Checkpoint {record.id} has no file {printable(name)}{cause}.", hint)
            yield from view.batch.stream(entry.oid)

    def diff(
        self,
        old: str = "latest",
        new: str | None = None,
        paths: Iterable[AnyPath] = (),
        *,
        session: str | None = None,
        count_lines: bool = False,
    ) -> Diff:
        """The files that differ between two checkpoints, or between one and the workspace."""
        from ._diff.files import with_line_counts

        within = self._paths(paths)

        def read(view: View) -> Diff:
            diff = _diff(view, old, new, within, session)
            files = (with_line_counts(view.batch, change) for change in diff.files)
            return replace(diff, files=tuple(files)) if count_lines else diff

        return self._read(read)

    def file_diff(
        self,
        old: str,
        new: str | None,
        path: AnyPath,
        *,
        old_path: AnyPath | None = None,
        offset: int = 0,
        session: str | None = None,
    ) -> FileDiff:
        """One file's difference, up to 2,000 lines from `offset`. A renamed file also needs its `old_path`."""
        from ._diff.pages import file_diff

        paths = self._paths([path, old_path or path])

        def read(view: View) -> FileDiff:
            for change in _diff(view, old, new, paths, session).files:
                if change.path == paths[0]:
                    return file_diff(view.batch, change, offset)
            raise NotFoundError(
                f"No file {printable(paths[0])} differs between these two.", "Choose one from the diff."
            )

        return self._read(read)

    def patch(
        self,
        old: str = "latest",
        new: str | None = None,
        paths: Iterable[AnyPath] = (),
        *,
        session: str | None = None,
        binary: bool = True,
    ) -> Iterator[bytes]:
        """The same difference as the lines of a patch that `git apply` takes."""
        from ._diff.patch import file_patch

        with self._reading() as view:
            for change in _diff(view, old, new, self._paths(paths), session).files:
                yield from file_patch(view.batch, change, binary=binary)

    def preview(self, request: Restore | str) -> Plan:
        """What a restore would do. Nothing is written."""
        from ._restore.intent import understand
        from ._restore.planner import plan_restore

        checked = self._request(request)
        return self._read(lambda view: plan_restore(view, understand(view.log, checked)).plan)

    def restore(
        self, request: Restore | str, *, plan: str | None = None, fork_with: ConversationForker | None = None
    ) -> Plan:
        """Restore, all or nothing. With `plan`, only if that is still the plan's digest."""
        from ._restore.execute import restore

        checked = self._request(request)
        with self._writing() as transaction:
            return restore(transaction, checked, plan, fork_with)

    def recover(self) -> None:
        """Roll back an interrupted restore, if there is one. Every call that writes does this first."""
        if self._read(lambda view: view.log.head.journal):
            with self._engine.writing():
                pass

    def export(self, checkpoint: str, folder: AnyPath, *, session: str | None = None) -> Checkpoint:
        """Copy a checkpoint into a new or empty folder."""
        from ._restore.export import export

        with self._reading() as view:
            record = _find(view, checkpoint, session)
            export(view, record.state, os.fsdecode(folder))
            return Presenter(view.log).checkpoint(record)

    def blame(self, path: AnyPath) -> tuple[BlameLine, ...]:
        """Where each line of a file in the workspace came from."""
        from ._queries.blame import blame

        return self._read(lambda view: blame(view, required_inside(self.root, path)))

    def bisect(
        self, check: Callable[[str, Checkpoint, bool], bool | None], *, session: str | None = None
    ) -> Bisection:
        """Find the first turn after which `check` fails: among one session's turns, or all.

        It gets a scratch copy, a turn, and whether the copy is from after that turn or before it.
        It returns whether the copy passes, or None if it cannot tell.
        """
        from tempfile import TemporaryDirectory

        from ._queries.bisection import search
        from ._restore.export import export, repoint_links

        with self._reading() as view:
            presenter = Presenter(view.log)

            def trial(state: State, turn: Record, is_after: bool) -> bool | None:
                with TemporaryDirectory(prefix="rewind-bisect-", ignore_cleanup_errors=True) as scratch:
                    folder = os.path.join(scratch, os.path.basename(self.root))
                    export(view, state, folder)
                    repoint_links(folder, self.root)
                    return check(folder, presenter.checkpoint(turn), is_after)

            now = view.scan(store=False, has_limits=False).state
            verdict, turn, runs = search(view, _session(view, session), now, trial)
            return Bisection(verdict, presenter.checkpoint(turn) if turn else None, runs)

    def gc(self, *, keep: int | None = None, dry_run: bool = False, automatic: bool = False) -> Collection:
        """Prune by the retention settings, and pack. Snapshots go on meanwhile.

        With `automatic`, no one asked for it, so neither quota nor age takes what is younger than `safe_days`.
        """
        from ._upkeep.collect import collect

        settings = self.settings if keep is None else replace(self.settings, keep=keep)
        return collect(self._engine, settings, dry_run=dry_run, is_automatic=automatic)

    def fsck(self, *, repair: bool = False) -> Check:
        from ._upkeep.check import check

        return check(self._engine, repair=repair)

    def purge(self, paths: Iterable[AnyPath]) -> Purge:
        """Erase paths from every checkpoint, and keep them out of later ones."""
        from ._upkeep.purge import purge

        return purge(self._engine, frozenset(self._paths(paths)))

    def lift_purge(self, paths: Iterable[AnyPath]) -> None:
        from ._upkeep.purge import lift

        lift(self._engine, frozenset(self._paths(paths)))

    def adopt(self, source: AnyPath) -> Transfer:
        """Join the history of a folder's old path, or of a git URL, to this one's."""
        from ._upkeep.adoption import adopt

        return adopt(self._engine, os.fsdecode(source))

    def push(self, url: AnyPath) -> Transfer:
        from ._upkeep.pushing import push

        return push(self._engine, os.fsdecode(url))

    def _read(self, work: Callable[[View], T]) -> T:
        def with_gaps(view: View) -> T:
            take_in_missed(view)
            return work(view)

        return self._engine.read(with_gaps)

    @contextmanager
    def _reading(self) -> Iterator[View]:
        with self._engine.reading() as view:
            take_in_missed(view)
            yield view

    @contextmanager
    def _writing(self) -> Iterator[View]:
        with self._engine.writing() as transaction:
            missed.make_room_for_notes(transaction.store)
            if events := take_in_missed(transaction):
                transaction.check_workspace()
                transaction.commit()
                missed.forget_missed(transaction.store, events)
            yield transaction

    def _record(self, take: Callable[[View], Record], token: str) -> Checkpoint:
        with self._writing() as transaction:
            record = transaction.recorded_under(token) or take(transaction)
            return Presenter(transaction.log).checkpoint(record)

    def _record_event(
        self, take: Callable[[View], Record], kind: str, event: turns.Event
    ) -> Checkpoint:
        token = next(self._tokens)
        try:
            return self._record(take, token)
        except (StorageError, RefusedError) as error:
            has_history = os.path.isdir(self.store)
            if isinstance(error, StorageError) or (has_history and not isinstance(error, turns.TooLateError)):
                prompt = event.prompt[:LONGEST_LABEL] if isinstance(event, turns.Begin) else ""
                details = missed.Details(event.session, event.message_id, prompt, token)
                cause = missed.DISK_FULL if error.code == "disk-full" else missed.FAILED
                note = missed.MissedEvent(
                    kind, session_key(event.session), event.reports_tools, details, cause
                )
                missed.note_missed(self._engine.store, note)
            raise

    def _paths(self, paths: Iterable[AnyPath]) -> tuple[bytes, ...]:
        return tuple(required_inside(self.root, path) for path in paths)

    def _request(self, request: Restore | str) -> Restore:
        if isinstance(request, str):
            return Restore(checkpoint=request)
        return replace(request, paths=self._paths(request.paths))


def _session(view: View, session: str | None) -> Session | None:
    return addresses.named_session(view.log, session) if session else None


def _find(view: View, checkpoint: str, session: str | None) -> Record:
    return addresses.resolve(view.log, checkpoint, _session(view, session))[0]


def _diff(
    view: View, old: str, new: str | None, within: tuple[bytes, ...], session: str | None
) -> Diff:
    from ._diff.files import changed_files

    first, second = _find(view, old, session), _find(view, new, session) if new else None
    after = second.state if second else view.scan(store=False, has_limits=False).state
    files, not_compared = changed_files(view.states, first.state, after, within)
    return Diff(first.id, second.id if second else None, tuple(files), tuple(not_compared))


def _text(text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        raise InvalidInputError("A prompt, label or id is longer than 16 Mi characters.", "Shorten it.")
    return well_formed(text)


def _name(text: str) -> str:
    return well_formed(text[:_LONGEST_NAME])


def _session_id(text: str) -> str:
    if not text:
        raise InvalidInputError(
            "The session's id is empty.", "Give any text that stays the same for a conversation."
        )
    return _text(text)


def _info(info: SessionInfo | None) -> SessionInfo | None:
    return info and replace(info, host=_name(info.host), title=_name(info.title), parent=_text(info.parent))
