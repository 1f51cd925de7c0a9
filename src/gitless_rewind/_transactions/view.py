"""One consistent look at a store and its workspace. It takes no lock, and what it puts in its batch is never stored."""

from __future__ import annotations

import os
import time
from functools import partial

from .._capture.cache import Cache
from .._capture.scanner import Request, Scanner, Snapshot
from .._errors import NotFoundError, RefusedError
from .._locate import inside
from .._log.log import NAMED, PURGED, Log, log_root
from .._message import Message
from .._model.listener import Listener
from .._reserve.reserve import Reserve
from .._state.entries import State
from .._state.listing import with_top_tree
from .._state.view import States
from .._store.batch import Batch
from .._store.store import Store
from .._system.processes import is_alive


class View:
    def __init__(
        self,
        store: Store,
        scanner: Scanner,
        listener: Listener,
        epoch: str,
        root: str | None = None,
        reserve: Reserve | None = None,
    ) -> None:
        self.reserve = reserve or Reserve(store)
        self.store = store
        self.scanner = scanner
        self.listener = listener
        self.epoch = epoch
        self.batch = Batch(store.objects)
        self.states = States(self.batch)
        self.log = Log(self.batch, log_root(store.refs) if root is None else root)

    def look(
        self,
        *,
        forced: frozenset[bytes] = frozenset(),
        has_limits: bool = False,
        look_again: bool = True,
        may_be_gone: bool = False,
    ) -> Snapshot:
        """The workspace as it is now. Files are hashed, and not stored."""
        if may_be_gone and self.is_folder_gone():
            return self._nothing()
        return self._scan(store=False, forced=forced, has_limits=has_limits, look_again=look_again)

    def is_folder_gone(self) -> bool:
        return not os.path.lexists(self.store.root)

    def running_turns(self) -> frozenset[str]:
        from .._sessions.ownership import running_turns  # a checkpoint does not need it

        head = self.log.head
        alive = [turn.process for turn in head.open.values() if is_alive(turn.process)]
        return running_turns(head, time.time(), alive)

    def check_workspace(self) -> None:
        root, settings = self.store.root, self.store.settings
        if not os.path.isdir(root):
            hint = "If it was deleted, `rewind -C FOLDER undo` makes it again. If it moved, run `rewind adopt` there."
            raise NotFoundError(Message("no-such-folder", "There is no folder {path}.", path=root), hint)
        if _is_inside(settings.home, root) and not settings.allow_home:
            raise RefusedError(
                Message(
                    "home-folder",
                    "{folder} is your home folder, or holds it, so nothing was stored.",
                    folder=root,
                ),
                "Run rewind in a project's folder, or set allow_home (REWIND_ALLOW_HOME=1).",
            )
        if _is_inside(root, settings.ledger) or ".git" in root.lower().split(os.sep):
            raise RefusedError(
                Message(
                    "inside-git-or-ledger", "{folder} is inside a .git folder or the ledger.", folder=root
                ),
                "Run rewind in a project's folder.",
            )

    def _nothing(self) -> Snapshot:
        return Snapshot(with_top_tree(self.batch, State()), 0, 0, [], "", False, Cache())

    def _scan(self, *, store: bool, forced: frozenset[bytes], has_limits: bool, look_again: bool) -> Snapshot:
        self.check_workspace()
        purged, named = self.log.paths(PURGED), self.log.paths(NAMED)
        request = Request(self.epoch, purged, named, store, forced, has_limits, look_again)
        progress = partial(self.listener.progress, "Saving" if store else "Reading")
        return self.scanner.scan(self.batch, request, progress)


def _is_inside(inner: str, outer: str) -> bool:
    return inside(os.path.realpath(outer), os.path.realpath(inner), follow_links=True) is not None
