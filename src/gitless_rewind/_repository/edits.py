"""A revision as a list of edits, each of which replaces one file of the git folder at one stroke."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from typing import Literal

import msgspec

from .._capture.git_config import GitConfig
from .._capture.git_files import GitFolder
from .._errors import DamagedStoreError, StalePlanError
from .._message import Message
from .._system.files import read_file, with_slashes
from . import items as names
from .index_file import read_entries
from .items import Kind
from .locating import dot_git, git_path, is_plain_way
from .looking import Look
from .reading import COMPANIONS, OPERATION_FILES
from .results import Revision
from .site import Site

Form = Literal["ref", "index", "file", "reflog"]
Value = bytes | None


class Edit(msgspec.Struct):
    form: Form
    path: bytes
    old: Value
    new: Value
    """For a reflog, the line that is added."""
    lock: bytes
    """The file whose `.lock` guards it. Empty for what git does not lock."""


def current_value(site: Site, folder: bytes, edit: Edit, algorithm: str) -> Value:
    if edit.form == "index":
        return site.indexes.add(
            read_entries(edit.path, names.id_bytes_of({names.ALGORITHM: algorithm.encode()}))
        )
    if edit.form == "ref":
        loose = Look().loose_ref(edit.path)
        return _packed_value(folder, edit.path.removeprefix(folder)) if loose is None else loose
    content = read_file(edit.path) if os.path.isfile(edit.path) else None
    if content is None:
        return None
    if edit.form == "reflog":
        return edit.new if edit.new and content.endswith(edit.new) else None
    return names.file_value(os.stat(edit.path).st_mode, content)


def _packed_value(folder: bytes, name: bytes) -> Value:
    before, found, _ = (read_file(folder + b"packed-refs") or b"").partition(b" %s\n" % name)
    return before.rpartition(b"\n")[2] if found else None


def changed_just_now(path: bytes) -> StalePlanError:
    message = Message("changed-just-now", "{path} changed just now, so nothing was restored.", path=path)
    return StalePlanError(message, "Try again.")


class Editor:
    def __init__(self, site: Site, revision: Revision, reason: str) -> None:
        self._site = site
        self._revision = revision
        self._reason = reason
        self._folder = git_path(site.root, revision.repository)

    def edits(self) -> list[Edit]:
        """Removals come first, since one name may be in another's way. HEAD makes a repository, so it is last."""
        revision = self._revision
        items = dict(revision.items)
        edits = list(self._packed_refs(items)) if revision.is_creation else []
        if revision.is_removal:
            edits.append(self._edit("file", names.HEAD, None))
        for name, (now, goal) in items.items():
            edits += self._edits_for(name, now, goal)
        edits = [edit for edit in edits if edit.old != edit.new]
        edits.sort(key=lambda edit: (edit.new is not None, edit.path == self._folder + names.HEAD))
        return edits if revision.is_creation else [*edits, *self._reflog_lines()]

    def _edit(self, form: Form, name: bytes, new: Value, lock: bytes | None = None) -> Edit:
        """`lock` is by default the file's own."""
        _check_name(name)
        path = self._folder + name
        guarded = path if lock is None else lock and self._folder + lock
        return self._with_old(Edit(form, path, None, new, guarded))

    def _with_old(self, edit: Edit) -> Edit:
        edit.old = current_value(self._site, self._folder, edit, self._revision.algorithm)
        return edit

    def _edits_for(self, name: bytes, now: Value, goal: Value) -> list[Edit]:
        kind = names.kind_of(name)
        if kind is Kind.STASH:
            return self._stash(now, goal)
        if kind is Kind.OPERATION:
            return self._operation(names.split_prefix(name)[0], now, goal)
        if kind is Kind.POINTER:
            edit = self._pointer(name.removeprefix(names.POINTER), goal)
        else:
            edit = self._edit(
                "index" if kind is Kind.INDEX else "ref" if names.is_ref(name) else "file", name, goal
            )
        if edit.old not in (now, goal) and not self._revision.is_creation:
            raise changed_just_now(edit.path)
        if kind is Kind.REF and goal is None:
            return [edit, self._edit("file", _log_of(name), None, name)]
        return [edit]

    def _pointer(self, top: bytes, goal: Value) -> Edit:
        if top:
            _check_name(top)
        path = dot_git(self._site.root, top)
        if not is_plain_way(path) or os.path.isdir(path):
            raise changed_just_now(path)
        return self._with_old(Edit("file", path, None, goal, b""))

    def _stash(self, now: Value, goal: Value) -> list[Edit]:
        old, new = names.unbundle(now), names.unbundle(goal)
        ref = self._edit("ref", names.STASH, new.get(names.STASH))
        log = self._edit("file", names.STASH_LOG, new.get(names.STASH_LOG), names.STASH)
        if now and (ref.old, log.old) != (old.get(names.STASH), old.get(names.STASH_LOG)):
            raise changed_just_now(ref.path)
        return [log, ref]

    def _operation(self, prefix: bytes, now: Value, goal: Value) -> list[Edit]:
        old, new = names.unbundle(now), names.unbundle(goal)
        look, folder = Look(), self._folder + prefix
        tops = filter(OPERATION_FILES.fullmatch, look.names(folder))
        present = [name for top in tops for name in look.files_below(folder, top)]
        edits = []
        for name in sorted({*old, *new, *present} - ({b"ORIG_HEAD"} - new.keys())):
            is_ref = name.startswith(b"refs/")
            edit = self._edit(
                "ref" if is_ref else "file", prefix + name, new.get(name), None if is_ref else b""
            )
            if name in old and name not in COMPANIONS and edit.old != old[name]:
                raise changed_just_now(edit.path)
            edits.append(edit)
        return edits

    def _packed_refs(self, items: names.Differences) -> Iterator[Edit]:
        """A repository that comes back gets its refs in one file. They are taken out of `items`."""
        lines = []
        for name, (_, goal) in sorted(items.items()):
            is_plain = name.startswith(b"refs/") and names.ids_in(name, goal) and name != names.STASH
            if (
                is_plain
                and not name.startswith(b"refs/worktree/")
                and not os.path.exists(self._folder + name)
            ):
                lines.append(b"%s %s\n" % (items.pop(name)[1], name))
        if lines:
            yield self._edit("file", b"packed-refs", names.file_value(0o644, b"".join(lines)))

    def _reflog_lines(self) -> Iterator[Edit]:
        revision = self._revision
        moves = {
            name: ("".join(names.ids_in(name, now)), "".join(names.ids_in(name, goal)))
            for name, (now, goal) in revision.items.items()
            if names.kind_of(name) is Kind.REF
        }
        for prefix, (old, new) in revision.heads.items():
            if old != new or prefix + names.HEAD in revision.items:
                moves[prefix + names.HEAD] = (old, new)
        signature = self._signature() if moves else b""
        for name, (old, new) in moves.items():
            is_logged = name.startswith(names.BRANCHES) or name.endswith(names.HEAD)
            if new and (is_logged or os.path.isfile(self._folder + _log_of(name))):
                line = b"%s %s %s\t%s\n" % (
                    old.zfill(len(new)).encode(),
                    new.encode(),
                    signature,
                    self._reason.encode(),
                )
                yield self._edit("reflog", _log_of(name), line, name)

    def _signature(self) -> bytes:
        folder = self._folder.rstrip(b"/")
        config = GitConfig(GitFolder(os.path.dirname(folder), folder, folder), self._site.settings)
        name, email = (
            (config.value(key) or b"rewind").translate(None, b"<>\n\t") for key in ("user.name", "user.email")
        )
        return b"%s <%s> %d %s" % (name, email, time.time(), time.strftime("%z").encode())


def _log_of(name: bytes) -> bytes:
    prefix, rest = names.split_prefix(name)
    return prefix + b"logs/" + rest


def _check_name(name: bytes) -> None:
    """A ref's name comes from the user's `packed-refs`, which could say anything."""
    if os.path.isabs(name) or {b"", b".", b".."} & set(with_slashes(name).split(b"/")):
        template = "The recorded name {name} leads out of its folder, so nothing was changed."
        raise DamagedStoreError(Message("git-bad-name", template, name=name))
