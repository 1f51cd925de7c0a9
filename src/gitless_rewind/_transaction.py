"""One consistent look at a store or, under its lock, one change to it."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from functools import partial

from ._capture.scanner import Request, Scanner, Snapshot
from ._errors import DamagedStoreError, NotFoundError, RefusedError
from ._log import git_view
from ._log.log import LOG_REF, NAMED, PAGE_RECORDS, PURGED, Log, log_root
from ._sessions.records import FORMAT, LONGEST_LABEL, Record, Session, Tool, Work, new_id, session_key
from ._model import Listener
from ._state.listing import pack_lines
from ._state.view import States
from ._store.batch import Batch
from ._store.merging import merge_small_packs
from ._store.packing import BLOB
from ._store.store import Store
from ._system.places import comparable

ACTIVE_SECONDS = 3600
_REMEMBERED_TOKENS = 32
_ABANDONED_SECONDS = 7 * 86400


class View:
    def __init__(
        self, store: Store, scanner: Scanner, listener: Listener, epoch: str, root: str | None = None
    ) -> None:
        self.store = store
        self.scanner = scanner
        self.listener = listener
        self.epoch = epoch
        self.batch = Batch(store.objects)
        self.states = States(self.batch)
        self.log = Log(self.batch, log_root(store.refs) if root is None else root)
        self._refs: dict[str, str] = {}
        self._branch = self._token = ""

    def scan(
        self,
        *,
        store: bool,
        forced: frozenset[bytes] = frozenset(),
        has_limits: bool = True,
        look_again: bool = True,
    ) -> Snapshot:
        self.check_workspace()
        purged, named = self.log.paths(PURGED), self.log.paths(NAMED)
        request = Request(self.epoch, purged, named, store, forced, has_limits, look_again)
        return self.scanner.scan(
            self.batch, request, partial(self.listener.progress, "Saving" if store else "Reading")
        )

    def check_workspace(self) -> None:
        _check_workspace(self.store)

    def go_back_to(self, root: str) -> None:
        """Forget all edits since the ledger had this root."""
        self.batch.discard()
        self.log, self._refs, self._branch = Log(self.batch, root), {}, ""

    def session(self, session_id: str) -> Session:
        """The session with this id, which is new if none has it."""
        key = session_key(session_id)
        session = self.log.session(key) or Session(key, session_id)
        session.id = session_id  # a session that is known only from a missed event has its key in this place
        return session

    def recorded_under(self, token: str) -> Record | None:
        """The checkpoint that a run with this token has taken. If there is none, the next one gets the token."""
        self._token = token
        return self.log.find(self.log.head.tokens.get(token, ""))

    def draft(self, session: Session, kind: str, snapshot: Snapshot, label: str) -> Record:
        """The next checkpoint. Call it before changing the open turns, and then `add` it."""
        head = self.log.head
        now = max(round(time.time(), 6), head.time + 1e-6)
        head.open = {key: turn for key, turn in head.open.items() if now - turn.time < _ABANDONED_SECONDS}
        skipped = pack_lines(b"%s %s" % (reason.encode(), path) for path, reason in snapshot.skipped)
        record = Record(new_id(), head.count, session.key, kind, now, *snapshot.state, cursor=session.cursor)
        record.files, record.size, record.git_head = snapshot.files, snapshot.size, snapshot.git_head
        record.skipped = self.batch.put(BLOB, skipped) if skipped else ""
        record.during = self.at_work()
        self.set_label(record, label)
        return record

    def set_label(self, record: Record, label: str) -> None:
        record.label = label[:LONGEST_LABEL]
        record.prompt = self.batch.put(BLOB, label.encode()) if len(label) > LONGEST_LABEL else ""

    def at_work(self, finished: Tool | None = None) -> list[Work]:
        """`finished` is a tool that is known to have run until now."""
        works = []
        for key, turn in self.log.head.open.items():
            tools = turn.tools
            only_named = turn.reports_tools and all(tool.only_paths for tool in tools)
            if tools or not turn.reports_tools:
                works.append(Work(key, turn.start, _named_by(tools), only_named=only_named))
            if tools and all(
                (tool.overtaken or tool.awaits_approval) and tool is not finished for tool in tools
            ):
                unapproved = _named_by([tool for tool in tools if tool.awaits_approval])
                works.append(Work(key, turn.start, unapproved, doubtful=True, only_named=only_named))
        for work in works if self.log.head.is_adopted else ():
            work.doubtful = True
        return works + self.log.head.unseen

    def add(self, record: Record, session: Session) -> None:
        record.commit = session.tip = git_view.write_commit(self.batch, record, session, session.tip)
        if session.pages[-1:] != [record.n // PAGE_RECORDS]:
            session.pages.append(record.n // PAGE_RECORDS)
        self.log.put(record)
        head = self.log.head
        head.time = record.time
        if not record.transient and not record.stand_in:
            head.is_adopted, head.unseen = False, []
        if self._token:
            head.tokens = dict(list((head.tokens | {self._token: record.id}).items())[-_REMEMBERED_TOKENS:])
        self._refs[git_view.ref_name(record)] = record.commit
        self.touch(session)

    def touch(self, session: Session) -> None:
        """Save a session, and make it the latest."""
        head, session.time = self.log.head, time.time()
        others = [(key, when) for key, when in head.active.items() if key != session.key]
        recent = [row for row in others[:-8] if session.time - row[1] < ACTIVE_SECONDS][-56:] + others[-8:]
        head.active = dict([*recent, (session.key, session.time)])
        self.log.put_session(session)
        if session.tip:
            self._branch = git_view.branch_name(session.key)
            self._refs[self._branch] = session.tip

    def commit(self, snapshot: Snapshot | None = None) -> None:
        """Make all edits durable, at one stroke. `snapshot` is one whose findings the cache may keep."""
        self.store.create()
        self.log.head.format = FORMAT
        root = self.log.write()
        self.batch.publish()
        self.store.refs.write(LOG_REF, root)
        self.store.refs.flush(LOG_REF)
        # The change has happened. The rest is derived, and the next writer makes up for a failure in it.
        try:
            for name, oid in self._refs.items():
                self.store.refs.write(name, oid)
                self.store.refs.flush(name)  # or a power cut could keep the seal, and lose the ref
            if self._branch:
                self.store.refs.point_head(self._branch)
            merge_small_packs(self.store.objects)
        except OSError:
            self.leave_unsealed()
        self._refs, self._branch = {}, ""
        if snapshot:
            self.scanner.keep(snapshot)

    def leave_unsealed(self) -> None:
        """Make the next writer check the store, and mend what is derived from the ledger."""
        self.epoch = ""
        self.store.break_seal()

    def mend_git_view(self) -> None:
        """Bring commits and refs into line with the ledger, after a kill or another program's visit."""
        if not self.log.root:
            return
        git_view.check_not_stale(self.log, self.store.refs.all())
        with suppress(DamagedStoreError):  # left for fsck; new checkpoints need not wait for it
            wanted = git_view.wanted_refs(self.log)
            if not all(map(self.store.objects.has, wanted.values())):
                git_view.write_all_commits(self.log)
                self.commit()
                wanted = git_view.wanted_refs(self.log)
            found = self.store.refs.all()
            wanted |= {name: oid for name, oid in found.items() if not git_view.is_ours(name)}
            if found != wanted:
                self.store.refs.replace_all(wanted)


def _named_by(tools: list[Tool]) -> list[bytes]:
    return sorted({path for tool in tools for path in tool.paths})


def _check_workspace(store: Store) -> None:
    root, settings = store.root, store.settings
    if not os.path.isdir(root):
        hint = "If it was deleted, make it again and restore. If it moved, run `rewind adopt` on it from the new place."
        raise NotFoundError(f"There is no folder {root}.", hint)

    def is_inside(inner: str, outer: str) -> bool:
        return os.path.join(comparable(os.path.realpath(inner)), "").startswith(
            os.path.join(comparable(os.path.realpath(outer)), "")
        )

    if is_inside(settings.home, root) and not settings.allow_home:
        raise RefusedError(
            f"{root} is your home folder, or holds it, so nothing was stored.",
            "Run rewind in a project's folder, or set allow_home (REWIND_ALLOW_HOME=1).",
        )
    if is_inside(root, settings.ledger) or ".git" in root.lower().split(os.sep):
        raise RefusedError(
            f"{root} is inside a .git folder or the ledger.", "Run rewind in a project's folder."
        )
