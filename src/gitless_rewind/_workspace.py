"""The library's front door. Parts that a snapshot does not need are imported when they are used."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING, Literal, Self, TypeVar

from ._engine import Engine
from ._errors import NotFoundError, RefusedError, StorageError
from ._locate import AnyPath, inside, nearest_workspace, required_inside
from ._log.log import LOG_REF
from ._message import Message
from ._model.checkpoints import Checkpoint
from ._model.listener import Listener
from ._model.sessions import SessionInfo, SessionName
from ._places import others_in_project
from ._project import access
from ._queries.presenter import Presenter
from ._queries.sessions import latest_session, named_session
from ._recording import inputs, missed
from ._recording.recorder import TOO_LATE, Recorder, wall_clock_offset
from ._reserve.danger import Shell
from ._sessions.checkpoints import session_named
from ._sessions.events import Begin, End, Event, Step, Visit
from ._sessions.records import Record, Session, Tool, session_key
from ._settings import Settings
from ._state.entries import State, explain, has_content
from ._store.store import Store
from ._system.processes import is_alive, process_token
from ._transactions.view import View

if TYPE_CHECKING:
    from ._commit.results import Commit
    from ._model.diffs import Diff, FileDiff
    from ._model.forks import ConversationForker
    from ._model.history import Bisection, BlameLine, DeletedPath, LogEntry
    from ._model.plans import Plan
    from ._model.restores import Restore
    from ._model.status import Status
    from ._model.timelines import Timeline
    from ._project import comparing
    from ._upkeep.results import Check, Collection, Purge, Transfer

T = TypeVar("T")


class Workspace:
    """A folder and its history.

    A checkpoint is given as an id or a prefix of one, `latest`, a turn number, a snapshot's label, `seq:N`
    or `msg:ID`.
    A path is absolute, or relative to the workspace. Calls from several threads take turns.
    """

    def __init__(
        self, root: AnyPath, settings: Settings | None = None, listener: Listener | None = None
    ) -> None:
        self.root = os.path.realpath(os.fsdecode(root))
        self.settings = settings or Settings.load()
        self._engine = Engine(Store(self.settings, self.root), listener or Listener())
        self._tokens: Iterator[str] = repeat("")
        self._visit: Visit | None = None
        """Set while it records for a session whose own workspace is another."""
        self._is_held_elsewhere: Callable[[str], bool] | None = None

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
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def snap(self, label: str = "", *, session: str | None = None, strict: bool = False) -> Checkpoint:
        """Take a manual checkpoint. With `strict`, none is stored if anything would be skipped."""
        label = inputs.text(label)
        name = inputs.session_id(session) if session is not None else None

        def take(recorder: Recorder) -> Record:
            latest = None if name else latest_session(recorder.log)
            return recorder.snap(latest or session_named(recorder.log, name or "manual"), label, strict)

        return self._record(take)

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
        command: str = "",
        cwd: AnyPath = "",
        environ: Mapping[str, str] | None = None,
    ) -> Checkpoint:
        """Take the checkpoint before a turn. A repeated event gives the first one's.

        `steps` promises a `step` before and after every tool. `number` is the host's own count of turns.
        While process `pid` lives, the turn counts as running. `details` come back in a `ForkPoint`.
        A snapshot that ends after `deadline` (as `time.time()`) is not recorded. With `continues`, no user
        typed the prompt, and what follows belongs to the last turn. Where the turn is one shell command,
        `command`, `cwd` and `environ` are as in `step`.
        """
        inputs.check_numbers(seq, number)
        event = Begin(
            session=inputs.session_id(session),
            prompt=inputs.text(prompt),
            seq=seq,
            message_id=inputs.name(message_id),
            reports_tools=steps,
            number=number,
            continues=continues,
            process=process_token(pid) if pid else "",
            details={inputs.name(key): inputs.text(value) for key, value in (details or {}).items()},
            info=inputs.session_info(info),
            deadline=deadline,
        )
        danger = inputs.danger(self.root, (), command, cwd, "posix", environ)
        return self._record(lambda recorder: recorder.begin(event, danger), event)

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
        sent: float | None = None,
        late: bool = False,
        background: str = "",
        command: str = "",
        cwd: AnyPath = "",
        shell: Shell = "posix",
        environ: Mapping[str, str] | None = None,
    ) -> Checkpoint:
        """Take a checkpoint before a tool runs, or after. `paths` are what it says it will write.

        `call` pairs the two events. If `message_id` is new, the turn's beginning was missed, and this begins it.
        `only_paths` vouches that it writes nothing else. `ran_since` is when a tool that awaited approval
        began to run: what changed before that is not its work. `sent` and `late` are as in `end_turn`.
        After a tool whose command goes on running, `background` is an id for that command.

        Before a shell tool, `command` is its text, in the language of `shell`: `posix`, `powershell` or `cmd`.
        It is read, never run, and what it would destroy is held. It starts in `cwd`, by default the workspace,
        with the variables of `environ`, by default this process's. Its first 2,000 characters are recorded.
        """
        paths = list(paths)
        named, outside = inputs.tool_paths(self.root, paths)
        danger = inputs.danger(self.root, paths, command, cwd, shell, environ, self._is_held_elsewhere)
        event = Step(
            session=inputs.session_id(session),
            tool=Tool(
                inputs.name(tool),
                inputs.name(call),
                named,
                only_paths=only_paths,
                outside=outside,
                command=inputs.command(command),
            ),
            after=after,
            ran_since=ran_since,
            background_command=inputs.name(background),
            visit=self._visit,
            sent=sent,
            is_late=late,
            message_id=inputs.name(message_id),
            reports_tools=steps,
            info=inputs.session_info(info),
            deadline=deadline,
        )
        return self._record(lambda recorder: recorder.step(event, danger), event)

    def await_approval(self, session: str, tool: str = "") -> None:
        """Record that the latest tool waits for the user. Unless it reports back, it may never have run."""
        name = inputs.session_id(session)
        with access.writing(self._engine) as write:
            Recorder(write).await_approval(name, inputs.name(tool))

    def end_turn(
        self,
        session: str,
        *,
        message_id: str = "",
        in_background: bool = False,
        info: SessionInfo | None = None,
        deadline: float | None = None,
        late: bool = False,
        sent: float | None = None,
        interrupted: bool = False,
        background: Iterable[str] | None = None,
    ) -> Checkpoint:
        """Take the checkpoint after a turn. With `in_background`, tools that are still running go on counting.

        With `late`, the turn may have stopped long ago, so the changes since its last event are uncertain.
        They also are if the snapshot ends over `hook_timeout` after `sent`, when the host sent the event.
        With `interrupted`, tools that have not reported back ran until now. Without it, their changes are uncertain.
        `background` lists the commands that are running still, if that is known.
        """
        event = End(
            session=inputs.session_id(session),
            message_id=inputs.name(message_id),
            info=inputs.session_info(info),
            deadline=deadline,
            in_background=in_background,
            sent=sent,
            interrupted=interrupted,
            background_commands=None if background is None else tuple(map(inputs.name, background)),
            is_late=late,
        )
        return self._record(lambda recorder: recorder.end(event), event)

    def describe_session(self, session: str, info: SessionInfo) -> None:
        """Record a title, or a fork that the host made, ahead of the session's first turn."""
        name, known = inputs.session_id(session), inputs.session_info(info)
        with access.writing(self._engine) as write:
            Recorder(write).describe(name, known)

    def open_turns(self) -> tuple[str, ...]:
        """The sessions with a turn that has not ended."""
        return self._read(lambda view: tuple(map(view.log.name_of, view.log.head.open)))

    def is_running(self, session: str) -> bool:
        """Whether the session has a turn open whose process is known to be alive."""
        turn = self._read(lambda view: view.log.head.open.get(session_key(inputs.session_id(session))))
        return turn is not None and is_alive(turn.process)

    def find_session(self, name: str) -> SessionName:
        """The session with this id; else a host's latest; else the only one with this in its title.

        The other methods take only ids, so that a program's own id never stands for someone else's session.
        """
        from ._project.naming import find_session

        return find_session(self._engine, name)

    def checkpoint(self, checkpoint: str, *, session: str | None = None) -> Checkpoint:
        return self._read_anywhere(
            lambda view: Presenter(view.log).checkpoint(_find(view, checkpoint, session))
        )

    def prompt(self, checkpoint: str, *, session: str | None = None) -> str:
        """A checkpoint's whole prompt or label."""
        return self._read_anywhere(lambda view: view.log.prompt_of(_find(view, checkpoint, session)))

    def timeline(
        self,
        session: str | None = None,
        *,
        project: bool = False,
        limit: int | None = None,
        search: str = "",
        counts: Literal["quick", "all"] | None = None,
    ) -> Timeline:
        """One session's checkpoints, inherited ones included, or all of the project's. Oldest first.

        With `limit`, only the last so many turns, manual checkpoints and rescues. With `search`, only
        those with that text in their prompt, or in a path that changed. With `counts`, turns get the size
        of their own work: `all` of them, or the newest that are `quick` to count.
        """
        from ._project.timelines import with_rest_of_project
        from ._queries.search import Search
        from ._queries.timeline import timeline

        def read(view: View, name: str | None = None) -> Timeline:
            current = _session(view, name) or latest_session(view.log)
            matching = Search(view, search).matching if search.strip() else lambda record: [record]
            found = timeline(view.log, current, project=project, last_turns=limit, matching=matching)
            if not counts:
                return found
            from ._review.counts import with_counts

            return with_counts(view, found, every_turn=counts == "all")

        root, own = self._read_anywhere(lambda view: (view.store.root, read(view, session)))
        if not project:
            return own
        with closing(self._engine.beside(root)) as engine:
            return with_rest_of_project(engine, own, read, limit)

    def version(self) -> str:
        """Changes whenever the history does, in any of the project's workspaces. It reads no checkpoint."""
        with self._engine.guarded():
            roots = [self.root, *others_in_project(self.root, self.settings)]
            return "".join(Store(self.settings, root).refs.read(LOG_REF) or "" for root in roots)

    def status(self) -> Status:
        from ._queries.status import status
        from ._upkeep.gc.collect import quota_notices

        def read(view: View) -> Status:
            found = status(view)
            return replace(found, notices=(*found.notices, *quota_notices(view)))

        return self._read(read)

    def read(self, checkpoint: str, path: AnyPath, *, session: str | None = None) -> Iterator[bytes]:
        """A file's contents in pieces, or a link's target."""

        def pieces(view: View) -> Iterator[bytes]:
            [name] = self._paths([path], view)
            record = _find(view, checkpoint, session)
            entry = view.states.entry(record.state, name)
            if not entry or not has_content(entry):
                raise _no_such_file(record, name, entry.reason if entry else "")
            return view.batch.stream(entry.oid)

        yield from access.stream(self._engine, self._root_with(checkpoint, session), pieces)

    def diff(
        self,
        old: str = "latest",
        new: str | None = None,
        paths: Iterable[AnyPath] = (),
        *,
        session: str | None = None,
        count_lines: bool = False,
    ) -> Diff:
        """The files that differ between two checkpoints, or between one and the workspace.

        `old` and `new` may also name a session, as in `find_session`: the end of its last turn is meant.
        `session:NAME` is never taken for a checkpoint.
        """
        from ._diff.files import with_line_counts
        from ._project.comparing import compared

        chosen, ends = list(paths), self._ends(old, new, session)

        def read(view: View) -> Diff:
            with compared(self._engine, view, *ends, self._paths(chosen, view)) as (batch, diff):
                files = (with_line_counts(batch, change) for change in diff.files)
                return replace(diff, files=tuple(files)) if count_lines else diff

        return self._read_anywhere(read)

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
        from ._diff.pages import file_diff, not_in_diff
        from ._project.comparing import compared

        ends = self._ends(old, new, session)

        def read(view: View) -> FileDiff:
            paths = self._paths([path, old_path or path], view)
            with compared(self._engine, view, *ends, paths) as (batch, diff):
                for change in diff.files:
                    if change.path == paths[0]:
                        return file_diff(batch, change, offset)
            raise not_in_diff(paths[0])

        return self._read_anywhere(read)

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
        from ._project.comparing import compared
        from ._queries.reserve_diff import tell_of_unshown

        ends = self._ends(old, new, session)

        def lines(view: View) -> Iterator[bytes]:
            with compared(self._engine, view, *ends, self._paths(paths, view)) as (batch, diff):
                for change in diff.files:
                    yield from file_patch(batch, change, binary=binary)
            tell_of_unshown(view, diff)

        first, second = (end.address if end and not end.root else "" for end in ends)
        yield from access.stream(self._engine, self._root_with(first, session, second), lines)

    def changes(
        self,
        checkpoint: str | None = None,
        paths: Iterable[AnyPath] = (),
        *,
        session: str | None = None,
        whole: bool = False,
        count_lines: bool = False,
    ) -> Diff:
        """What one turn changed, with no one else's lines; by default the turn that `undo` would take.

        With `whole`, all of the session's work that still stands, from that turn or else the first.
        """
        from ._diff.files import with_line_counts
        from ._review.changes import own_changes

        chosen = list(paths)

        def read(view: View) -> Diff:
            diff = own_changes(view, checkpoint, session, whole, self._paths(chosen, view))
            files = (with_line_counts(view.batch, change) for change in diff.files)
            return replace(diff, files=tuple(files)) if count_lines else diff

        return self._read_anywhere(read)

    def changes_patch(
        self,
        checkpoint: str | None = None,
        paths: Iterable[AnyPath] = (),
        *,
        session: str | None = None,
        whole: bool = False,
        binary: bool = True,
    ) -> Iterator[bytes]:
        """The same as the lines of a patch that `git apply` takes."""
        from ._diff.patch import file_patch
        from ._review.changes import own_changes, tell_of_unshown

        def lines(view: View) -> Iterator[bytes]:
            diff = own_changes(view, checkpoint, session, whole, self._paths(paths, view))
            for change in diff.files:
                yield from file_patch(view.batch, change, binary=binary)
            tell_of_unshown(view, diff)

        root = self._root_with(checkpoint or "latest", session) if checkpoint or session else self.root
        yield from access.stream(self._engine, root, lines)

    def commit(
        self,
        branch: str,
        checkpoint: str | None = None,
        *,
        message: str | None = None,
        session: str | None = None,
    ) -> Commit:
        """Make a session's changes, or one turn's, one commit on top of HEAD, on a new branch of the user's git.

        HEAD, the index and the files stay as they are. The message is by default made from the prompts.
        """
        from ._commit.committing import commit

        return self._read_anywhere(lambda view: commit(view, branch, checkpoint, session, message))

    def preview(self, request: Restore | str) -> Plan:
        """What a restore would do. Nothing is written."""
        from ._project.restoring import preview

        return preview(self._engine, self._request(request))

    def restore(
        self, request: Restore | str, *, plan: str | None = None, fork_with: ConversationForker | None = None
    ) -> Plan:
        """Restore, all or nothing. With `plan`, only if that is still the plan's digest."""
        from ._project.restoring import restore

        return restore(self._engine, self._request(request), plan, fork_with)

    def recover(self) -> None:
        """Roll back an interrupted restore, if there is one. Every call that writes does this first."""
        self._engine.recover()

    def export(self, checkpoint: str, folder: AnyPath, *, session: str | None = None) -> Checkpoint:
        """Copy a checkpoint into a new or empty folder."""
        from ._restore.export import export

        root = self._root_with(checkpoint, session)
        with closing(self._engine.beside(root)) as engine, access.reading(engine) as view:
            record = _find(view, checkpoint, session)
            export(view, record.state, os.fsdecode(folder))
            return Presenter(view.log).checkpoint(record)

    def blame(self, path: AnyPath) -> tuple[BlameLine, ...]:
        """Where each line of a file in the workspace came from."""
        from ._queries.blame import blame

        return self._read(lambda view: blame(view, required_inside(self.root, path)))

    def log(self, path: AnyPath) -> tuple[LogEntry, ...]:
        """Each change of a file, present or deleted, or of the files in a folder. Newest first."""
        from ._review.file_log import file_log

        return self._read(lambda view: file_log(view, required_inside(self.root, path)))

    def deleted(self) -> tuple[DeletedPath, ...]:
        """What anyone deleted and is still gone, newest first. `restore` with the action `undelete` brings it back."""
        from ._review.file_log import deleted_paths

        return self._read(deleted_paths)

    def bisect(
        self, check: Callable[[str, Checkpoint, bool], bool | None], *, session: str | None = None
    ) -> Bisection:
        """Find the first turn after which `check` fails: among one session's turns, or all.

        It gets a scratch copy, a turn, and whether the copy is from after that turn or before it.
        It returns whether the copy passes, or None if it cannot tell.
        """
        from tempfile import TemporaryDirectory

        from ._model.history import Bisection
        from ._queries.bisection import TurnSearch
        from ._restore.export import export, repoint_links

        with access.reading(self._engine) as view:
            presenter = Presenter(view.log)

            def trial(state: State, turn: Record, is_after: bool) -> bool | None:
                with TemporaryDirectory(prefix="rewind-bisect-", ignore_cleanup_errors=True) as scratch:
                    folder = os.path.join(scratch, os.path.basename(self.root))
                    export(view, state, folder)
                    repoint_links(folder, self.root)
                    return check(folder, presenter.checkpoint(turn), is_after)

            search = TurnSearch(view, _session(view, session), view.look().state, trial)
            verdict, turn = search.run()
            return Bisection(verdict, presenter.checkpoint(turn) if turn else None, search.runs)

    def gc(self, *, keep: int | None = None, dry_run: bool = False, automatic: bool = False) -> Collection:
        """Prune by the retention settings, and pack. Snapshots go on meanwhile.

        With `automatic`, no one asked for it, so neither quota nor age takes what is younger than `safe_days`.
        """
        from ._upkeep.gc.collect import collect

        settings = self.settings if keep is None else replace(self.settings, keep=keep)
        return collect(self._engine, settings, dry_run=dry_run, is_automatic=automatic)

    def fsck(self, *, repair: bool = False) -> Check:
        from ._upkeep.repair.check import check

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
        from ._upkeep.transfer.adopt import adopt

        return adopt(self._engine, os.fsdecode(source))

    def push(self, url: AnyPath) -> Transfer:
        from ._upkeep.transfer.push import push

        return push(self._engine, os.fsdecode(url))

    def _read(self, work: Callable[[View], T]) -> T:
        return access.read(self._engine, work)

    def _read_anywhere(self, work: Callable[[View], T]) -> T:
        return access.read_anywhere(self._engine, work)

    def _ends(
        self, old: str, new: str | None, session: str | None
    ) -> tuple[comparing.End, comparing.End | None]:
        from ._project.comparing import find_end

        return find_end(self._engine, old, session), find_end(self._engine, new, session) if new else None

    def _root_with(self, checkpoint: str, session: str | None, also: str | None = None) -> str:
        """Of the workspace in this project that has a checkpoint, and another one too."""

        def find(view: View) -> str:
            for address in filter(None, (checkpoint, also)):
                _find(view, address, session)
            return view.store.root

        return self._read_anywhere(find)

    def _record(self, take: Callable[[Recorder], Record], event: Event | None = None) -> Checkpoint:
        token, clock_offset = next(self._tokens), wall_clock_offset()
        try:
            with access.writing(self._engine) as write:
                recorder = Recorder(write, token, clock_offset)
                return Presenter(write.log).checkpoint(recorder.already_recorded() or take(recorder))
        except (StorageError, RefusedError) as error:
            # Only a turn that reports its tools has an event left that comes before its work.
            is_postponed = isinstance(event, Begin) and event.reports_tools and error.code == TOO_LATE
            is_refused_folder = isinstance(error, RefusedError) and not os.path.isdir(self.store)
            if event and not is_postponed and not is_refused_folder:
                missed.note_missed(self._engine.store, event, error.code, token)
            raise

    def _paths(self, paths: Iterable[AnyPath], view: View | None = None) -> tuple[bytes, ...]:
        """As checkpoints name them. In another workspace's view, a path of ours stands for the same one there."""
        names = []
        for path in paths:
            there = inside(view.store.root, path) if view and os.path.isabs(path) else None
            names.append(required_inside(self.root, path) if there is None else there)
        return tuple(names)

    def _request(self, request: Restore | str) -> Restore:
        """With absolute paths, since they may be in several workspaces."""
        from ._model.restores import Restore

        if isinstance(request, str):
            request = Restore(checkpoint=request)
        request.check()
        root = os.fsencode(self.root)
        return replace(
            request,
            paths=tuple(os.path.join(root, os.fsencode(path)) if path else b"" for path in request.paths),
        )


def _find(view: View, checkpoint: str, session: str | None) -> Record:
    from ._queries.addresses import find_checkpoint

    return find_checkpoint(view.log, checkpoint, session)


def _session(view: View, session: str | None) -> Session | None:
    return named_session(view.log, session) if session else None


def _no_such_file(record: Record, path: bytes, reason: str) -> NotFoundError:
    template = "Checkpoint {checkpoint} has no file {path}" + (": it was {explanation}." if reason else ".")
    message = Message(
        "not-in-checkpoint",
        template,
        checkpoint=record.id,
        path=path,
        reason=reason,
        explanation=explain(reason),
    )
    return NotFoundError(message, f"List its files with `rewind git ls-tree -r {record.commit[:12]}`.")
