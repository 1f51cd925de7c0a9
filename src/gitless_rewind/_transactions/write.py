"""A change to a store, under its lock. Nothing counts until `commit`."""

from __future__ import annotations

import os
import time

from .._capture.scanner import Scanner, Snapshot
from .._debug import debug, suppress
from .._errors import DamagedStoreError
from .._log import git_view
from .._log.log import LOG_REF, Log
from .._model.listener import Listener
from .._reserve.reserve import Reserve
from .._sessions.events import Observation
from .._sessions.records import FOLDER_GONE, FORMAT, Record
from .._state.listing import pack_lines
from .._store.merging import merge_small_packs
from .._store.packing import BLOB
from .._store.store import Store
from .._system.disk import folder_identity
from .view import View


class Write(View):
    def __init__(
        self,
        store: Store,
        scanner: Scanner,
        listener: Listener,
        epoch: str,
        root: str | None = None,
        reserve: Reserve | None = None,
    ) -> None:
        super().__init__(store, scanner, listener, epoch, root, reserve)
        self._first_new = self.log.head.count
        self.places_to_recover: list[bytes] = []
        """Other workspaces that took part in the restore which this write has rolled back or finished."""

    def snapshot(
        self,
        *,
        forced: frozenset[bytes] = frozenset(),
        has_limits: bool = True,
        look_again: bool = True,
        may_be_gone: bool = False,
    ) -> Snapshot:
        """The workspace as it is now, with its new files in the batch."""
        if may_be_gone and self.is_folder_gone():
            return self._nothing()
        return self._scan(store=True, forced=forced, has_limits=has_limits, look_again=look_again)

    def observe(self, snapshot: Snapshot) -> Observation:
        """A snapshot as the rules in `_sessions` take it."""
        skipped = pack_lines(b"%s %s" % (reason.encode(), path) for path, reason in snapshot.skipped)
        return Observation(
            seed=os.urandom(16).hex(),
            time=time.time(),
            uptime=time.monotonic(),
            state=snapshot.state,
            files=snapshot.files,
            size=snapshot.size,
            skipped=self.batch.put(BLOB, skipped) if skipped else "",
            git_head=snapshot.git_head,
            folder_id=FOLDER_GONE if self.is_folder_gone() else folder_identity(self.store.root),
        )

    def commit(self, snapshot: Snapshot | None = None) -> None:
        """Make all edits durable, at one stroke. `snapshot` is one whose findings the cache may keep."""
        self.store.create()
        refs = self._write_commits()
        self.log.head.format = FORMAT
        root = self.log.write()
        with self.store.refs.drafted({LOG_REF: root} | refs):
            self.batch.publish()
            self.store.refs.write(LOG_REF, root)
            self.store.refs.flush(LOG_REF)
            # The change has happened. The rest is derived, and the next writer makes up for a failure in it.
            try:
                self._write_refs(refs)
                merge_small_packs(self.store.objects)
            except OSError as error:
                debug("left for the next writer: %r", error)
                self.leave_unsealed()
        if snapshot and not self.is_folder_gone():
            self.scanner.keep(snapshot)

    def new_records(self) -> list[Record]:
        """Those that are not committed yet."""
        return list(self.log.records(self._first_new)) if self.log.head.count > self._first_new else []

    def go_back_to(self, root: str) -> None:
        """Forget all edits since the log had this root."""
        self.batch.discard()
        self.log = Log(self.batch, root)
        self._first_new = self.log.head.count

    def leave_unsealed(self) -> None:
        """Make the next writer check the store, and rebuild what is derived from the log."""
        self.epoch = ""
        self.store.break_seal()

    def rebuild_git_view(self) -> None:
        """Bring commits and refs into line with the log, after a kill or another program's visit."""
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

    def _write_commits(self) -> dict[str, str]:
        """One for each new checkpoint. Gives the refs that must follow."""
        refs = {}
        for record in self.new_records():
            session = self.log.session(record.session)
            assert session is not None
            record.commit = session.tip = git_view.write_commit(self.batch, record, session, session.tip)
            refs[git_view.ref_name(record)] = refs[git_view.branch_name(session.key)] = record.commit
        self._first_new = self.log.head.count
        return refs

    def _write_refs(self, refs: dict[str, str]) -> None:
        latest = self.log.readable_session(next(reversed(self.log.head.active), ""))
        if latest and latest.tip:  # a new fork has a branch before it has a checkpoint
            refs[git_view.branch_name(latest.key)] = latest.tip
        for name, oid in refs.items():
            self.store.refs.write(name, oid)
        for name in refs:
            self.store.refs.flush(name)  # or a power cut could keep the seal, and lose the ref
        if latest and latest.tip:
            self.store.refs.point_head(git_view.branch_name(latest.key))
