"""Copying a history to a git remote, under names that only this store writes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import msgspec
from dulwich.pack import UnpackedObject

from ..._capture.user_git import enclosing_git_folder, git_folder
from ..._debug import suppress
from ..._engine import Engine
from ..._errors import DamagedStoreError, NotFoundError, RefusedError, StorageError
from ..._locate import inside
from ..._log.log import LOG_REF
from ..._message import Message
from ..._store.packing import TREE
from ..._store.store import Store
from ..._system.files import read_file
from ..._transactions.view import View
from ..housekeeping import upkeep_lock
from ..reach import Needed, Reach
from ..results import Transfer
from .remotes import PUSHED_REFS, connection, is_url, without_file_scheme, without_secrets

_MEMORY = "pushed"


class _Pushed(msgspec.Struct):
    name: str
    roots: dict[str, list[str]]
    """The logs that this store may have left under that name, each with the trees of its newest checkpoint."""
    former: dict[str, list[str]] = {}
    """The names and logs that the folder left there before it moved. The next push removes them."""


def pushed_places(store: Store) -> dict[str, _Pushed]:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(
            read_file(os.path.join(store.local, _MEMORY)) or b"", type=dict[str, _Pushed]
        )
    return {}


def take_over_copies(store: Store, moved: Store | None, source: str) -> None:
    """Remember the copies of an adopted history: where a moved folder pushed it, or else where it came from."""
    memory = pushed_places(store)
    copies = pushed_places(moved) if moved else {source: _Pushed("", {})}
    for place, theirs in copies.items():
        own = memory.setdefault(place, theirs)
        if theirs.name != own.name:
            own.former |= theirs.former
            if theirs.name:
                own.former[theirs.name] = list(theirs.roots)
    store.write_local(_MEMORY, msgspec.json.encode(memory))


def push(engine: Engine, url: str) -> Transfer:
    store = engine.store
    place = without_secrets(url)
    url = without_file_scheme(url)
    if not is_url(url):
        _check_not_the_users(store.root, os.path.realpath(url))
    if not engine.read(lambda view: view.log.head.count):
        raise NotFoundError(
            Message("no-checkpoints", "This workspace has no checkpoints yet."),
            "Take one with `rewind snap`.",
        )
    if store.objects.algorithm != "sha1":
        hint = f"Use your own git: rewind git push URL +{LOG_REF}:{PUSHED_REFS}ANY_NAME/ledger"
        raise RefusedError(Message("cannot-push-sha256", "dulwich cannot push a SHA-256 store."), hint)
    with engine.guarded(), upkeep_lock(store):
        # A write, so that the commits are in line with the log. Its lock is not held while sending.
        with engine.writing() as write:
            log = write.log
        sending = _Sending(write, place)
        with connection(url) as (client, path):
            result = client.send_pack(os.fsencode(path), sending.update_refs, sending.objects)
        refusals = {reason for reason in (result.ref_status or {}).values() if reason}
        if refusals:
            message = Message(
                "push-refused",
                "{place} refused the push: {cause}.",
                place=place,
                cause="; ".join(sorted(refusals)),
            )
            raise StorageError(message, "Check that you may write to it.")
        records = [record for record in log.records() if record.tree]
    return Transfer(place, len(records), len(log.session_keys()))


class _Sending:
    """The two questions that dulwich asks during a push, in this order."""

    def __init__(self, view: View, place: str) -> None:
        self._view = view
        self._place = place
        self._trees_there: list[str] = []

    def update_refs(self, refs: Any) -> Any:
        log = self._view.log
        found = {os.fsdecode(name): oid.decode() for name, oid in refs.items()}
        pushed = self._remember_push(found)
        prefix = f"{PUSHED_REFS}{pushed.name}/"
        former = [
            f"{PUSHED_REFS}{name}/"
            for name, roots in pushed.former.items()
            if found.get(f"{PUSHED_REFS}{name}/ledger") in roots
        ]
        deleted = "0" * len(log.root)
        updates = {name: deleted for name in found if name.startswith((prefix, *former))}
        updates |= {f"{prefix}heads/{session.key}": session.tip for session in log.sessions() if session.tip}
        updates[f"{prefix}ledger"] = log.root
        return {name.encode(): oid.encode() for name, oid in updates.items()}

    def objects(self, *_: Any, **__: Any) -> tuple[int, Iterator[UnpackedObject]]:
        needed = _missing_there(self._view, self._trees_there)
        return len(needed), _contents(self._view, needed)

    def _remember_push(self, found: dict[str, str]) -> _Pushed:
        """Written before the push, which may succeed without our hearing of it. `found` is the remote's refs."""
        store = self._view.store
        log = self._view.log
        memory = pushed_places(store)
        pushed = memory.get(self._place) or _Pushed("", {})
        root_there = found.get(f"{PUSHED_REFS}{pushed.name}/ledger", "")
        if root_there in pushed.roots:
            self._trees_there = pushed.roots[root_there]
            pushed.roots = {root_there: self._trees_there}
        else:  # anything else there was pushed by another machine, even if from a copy of this store
            pushed = _Pushed(os.urandom(6).hex(), {}, pushed.former)
        pushed.roots[log.root] = [log.root]
        if newest := log.newest():
            pushed.roots[log.root] += newest.state
        store.write_local(_MEMORY, msgspec.json.encode(memory | {self._place: pushed}))
        return pushed


def _check_not_the_users(root: str, target: str) -> None:
    """The workspace's repository can also be reached by its git folder, or through another worktree."""
    mine = [root]
    if own := enclosing_git_folder(os.fsencode(root)):
        mine.append(os.path.realpath(os.fsdecode(own.shared)))
    written = [target]
    if theirs := git_folder(os.fsencode(target)):
        written.append(os.path.realpath(os.fsdecode(theirs.shared)))
    if any(
        inside(one, other) is not None or inside(other, one) is not None for one in mine for other in written
    ):
        raise RefusedError(
            Message(
                "push-into-own-repository",
                "{place} is part of this workspace or its repository, or holds it. Rewind never writes to your git.",
                place=target,
            ),
            "Push to a repository of its own, made elsewhere with `git init --bare`.",
        )


def _missing_there(view: View, known: list[str]) -> list[Needed]:
    reach = Reach()
    for tree in known:
        trial = Reach()
        with suppress(DamagedStoreError):  # gc has dropped it here
            reach.seen |= {item.oid for item in trial.of_object(view.batch, tree, TREE, b"")}
    return list(reach.of_log(view.log))


def _contents(view: View, needed: list[Needed]) -> Iterator[UnpackedObject]:
    for number, item in enumerate(needed):
        view.listener.progress("Pushing", number, len(needed))
        raw_id: Any = bytes.fromhex(item.oid)
        yield UnpackedObject(item.kind, decomp_chunks=[view.batch.read(item.oid)], sha=raw_id)
