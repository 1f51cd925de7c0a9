"""Copying a history to a git remote, under names that only this store writes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import msgspec
from dulwich.pack import UnpackedObject

from .._capture.user_git import enclosing_git_folder, git_folder
from .._debug import suppress
from .._engine import Engine
from .._errors import DamagedStoreError, NotFoundError, RefusedError, StorageError
from .._locate import inside
from .._log.log import LOG_REF
from .._store.packing import TREE
from .._store.store import Store
from .._system.files import read_file
from .._transactions.view import View
from .reach import Needed, Reach
from .remotes import PUSHED_REFS, connection, is_url, without_file_scheme, without_secrets
from .results import Transfer
from .rewrite import upkeep_lock

_MEMORY = "pushed"


class _Pushed(msgspec.Struct):
    name: str
    roots: dict[str, list[str]]
    """The ledgers that this store may have left under that name, each with the trees of its newest checkpoint."""
    former: dict[str, list[str]] = {}
    """The names and ledgers that the folder left there before it moved. The next push removes them."""


def pushed_places(store: Store) -> dict[str, _Pushed]:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(
            read_file(os.path.join(store.local, _MEMORY)) or b"", type=dict[str, _Pushed]
        )
    return {}


def take_over_copies(store: Store, moved: Store | None, source: str) -> None:
    """Remember the copies of an adopted history: where a moved folder pushed it, or else where it came from."""
    memory = pushed_places(store)
    for place, theirs in (pushed_places(moved) if moved else {source: _Pushed("", {})}).items():
        own = memory.setdefault(place, theirs)
        if theirs.name != own.name:
            own.former |= theirs.former | ({theirs.name: list(theirs.roots)} if theirs.name else {})
    store.write_local(_MEMORY, msgspec.json.encode(memory))


def push(engine: Engine, url: str) -> Transfer:
    store, place = engine.store, without_secrets(url)
    url = without_file_scheme(url)
    if not is_url(url):
        _check_not_the_users(store.root, os.path.realpath(url))
    if not engine.read(lambda view: view.log.head.count):
        raise NotFoundError("This workspace has no checkpoints yet.", "Take one with `rewind snap`.")
    if store.objects.algorithm != "sha1":
        hint = f"Use your own git: rewind git push URL +{LOG_REF}:{PUSHED_REFS}ANY_NAME/ledger"
        raise RefusedError("dulwich cannot push a SHA-256 store.", hint)
    with engine.guarded(), upkeep_lock(store):
        with engine.writing() as view:
            log, newest = view.log, view.log.newest()
        wanted = {f"heads/{session.key}": session.tip for session in log.sessions() if session.tip}
        wanted["ledger"] = log.root
        memory, known = pushed_places(store), list[str]()

        def update_refs(refs: Any) -> Any:
            found = {os.fsdecode(name): oid.decode() for name, oid in refs.items()}
            last = memory.get(place) or _Pushed("", {})
            theirs = found.get(f"{PUSHED_REFS}{last.name}/ledger", "")
            # Anything else there was pushed by another machine, even if from a copy of this store.
            if theirs not in last.roots:
                last = _Pushed(os.urandom(6).hex(), {}, last.former)
            known.extend(last.roots.get(theirs, ()))
            last.roots = {root: trees for root, trees in last.roots.items() if root == theirs}
            last.roots[log.root] = [log.root, *(newest.state if newest else ())]
            store.write_local(_MEMORY, msgspec.json.encode(memory | {place: last}))
            prefix = f"{PUSHED_REFS}{last.name}/"
            former = [
                f"{PUSHED_REFS}{name}/"
                for name, roots in last.former.items()
                if found.get(f"{PUSHED_REFS}{name}/ledger") in roots
            ]
            updates = {name: "0" * len(log.root) for name in found if name.startswith((prefix, *former))}
            updates |= {prefix + name: oid for name, oid in wanted.items()}
            return {name.encode(): oid.encode() for name, oid in updates.items()}

        def generate(*_: Any, **__: Any) -> tuple[int, Iterator[UnpackedObject]]:
            needed = _missing_there(view, known)
            return len(needed), _contents(view, needed)

        with connection(url) as (client, path):
            result = client.send_pack(os.fsencode(path), update_refs, generate)
        if refusals := sorted(set(filter(None, (result.ref_status or {}).values()))):
            raise StorageError(
                f"{place} refused the push: {'; '.join(refusals)}.", "Check that you may write to it."
            )
        records = [record for record in log.records() if record.tree]
    return Transfer(place, len(records), len(log.session_keys()))


def _check_not_the_users(root: str, target: str) -> None:
    """The workspace's repository can also be reached by its git folder, or through another worktree."""
    own, theirs = enclosing_git_folder(os.fsencode(root)), git_folder(os.fsencode(target))
    mine = [root, *([os.path.realpath(os.fsdecode(own.shared))] if own else [])]
    written = [target, *([os.path.realpath(os.fsdecode(theirs.shared))] if theirs else [])]
    if any(
        inside(one, other) is not None or inside(other, one) is not None for one in mine for other in written
    ):
        raise RefusedError(
            f"{target} is part of this workspace or its repository, or holds it. Rewind never writes to your git.",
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
