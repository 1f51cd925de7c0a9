"""The repository that gets the commit, and what its HEAD holds. Paths here start at the top of its work tree."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from .._capture.git_config import GitConfig
from .._capture.git_config_syntax import parse_config
from .._capture.git_files import GitFolder, enclosing_git_folder, read_or_empty
from .._capture.git_refs import head_commit
from .._errors import DamagedStoreError, NotFoundError, RefusedError
from .._message import Message
from .._paths import split, way_down
from .._repository.history import History, with_alternates
from .._settings import Settings
from .._store.objects import Objects
from .._store.trees import EMPTY_TREES, FOLDER, Row, Rows, parse_rows
from .._system.files import with_slashes

_KNOWN_EXTENSIONS = {
    b"extensions.objectformat": (b"sha1", b"sha256"),
    b"extensions.refstorage": (b"files", b"reftable"),
}
_HARMLESS_EXTENSIONS = (
    b"extensions.noop",
    b"extensions.partialclone",
    b"extensions.preciousobjects",
    b"extensions.relativeworktrees",
    b"extensions.worktreeconfig",
)


class Target:
    """Close it."""

    def __init__(self, root: bytes, settings: Settings) -> None:
        self.git = _repository_of(root)
        self.settings = settings
        self.config = GitConfig(self.git, settings)
        self.prefix = b"" if root == self.git.top else with_slashes(os.path.relpath(root, self.git.top))
        """The workspace's folder."""
        extensions = _extensions(self.git)
        self.algorithm = extensions.get(b"extensions.objectformat", b"sha1").decode()
        self.has_reftable = extensions.get(b"extensions.refstorage") == b"reftable"
        self.head = head_commit(self.git)
        self.objects_folder = os.fsdecode(os.path.join(self.git.shared, b"objects"))
        self._history = History(with_alternates(self.objects_folder, self.algorithm), self.algorithm)
        self._folders: dict[bytes, Rows] = {}

    def close(self) -> None:
        self._history.close()

    def rows_in(self, folder: bytes) -> Rows:
        """What HEAD has in a folder; nothing if it has no such folder."""
        if not self._folders:
            self._folders[b""] = self._tree(self._top_tree()) if self.head else {}
        for path in way_down(folder, self._folders.__contains__):
            parent, name = split(path)
            row = self._folders[parent].get(name)
            self._folders[path] = self._tree(row[1]) if row and row[0] == FOLDER else {}
        return self._folders[folder]

    def row(self, path: bytes) -> Row | None:
        folder, name = split(path)
        return self.rows_in(folder).get(name)

    def file_in(self, commit: str, path: bytes) -> Row | None:
        """What another commit has at a path, unless that is a folder or cannot be read."""
        row = self.row(path) if commit == self.head else self._history.row_at(commit, path)
        return row if row and row[0] != FOLDER else None

    def read(self, oid: str) -> bytes:
        with self._holder(oid) as objects:
            return objects.read(oid)

    def rule_file(self, path: bytes) -> bytes | None:
        """A `.gitignore` or `.gitattributes` in the work tree. Git passes over a link."""
        place = os.path.join(self.git.top, path)
        return read_or_empty(place) if os.path.isfile(place) and not os.path.islink(place) else None

    def _top_tree(self) -> str:
        commit = self._history.commit(self.head)
        if not commit:
            raise _lacks(self.head)
        return commit.tree

    def _tree(self, oid: str) -> Rows:
        if oid in EMPTY_TREES:
            return {}
        with self._holder(oid) as objects:
            return parse_rows(objects.read(oid), self._history.id_bytes)

    @contextmanager
    def _holder(self, oid: str) -> Iterator[Objects]:
        """Damage here is the repository's, and not the store's."""
        try:
            yield self._history.holder(oid) or self._history.sources[0]
        except DamagedStoreError:
            raise _lacks(oid) from None


def _repository_of(root: bytes) -> GitFolder:
    git = enclosing_git_folder(root)
    if not git or not os.path.isdir(os.path.join(git.shared, b"objects")):
        message = Message("no-repository", "{folder} is not in a git repository.", folder=root)
        raise NotFoundError(message, "Run `git init` first, or get a patch from `rewind changes --all`.")
    return git


def _extensions(git: GitFolder) -> dict[bytes, bytes]:
    """No program may write a repository that has an extension which it does not know."""
    entries = parse_config(read_or_empty(os.path.join(git.shared, b"config")))
    extensions = {key: value or b"" for key, value in entries if key.startswith(b"extensions.")}
    for key, value in extensions.items():
        if key not in _HARMLESS_EXTENSIONS and value not in _KNOWN_EXTENSIONS.get(key, ()):
            template = "The repository sets {setting} to {value}, so only git can write it."
            message = Message("git-unknown-extension", template, setting=key, value=value)
            raise RefusedError(message, "Get a patch from `rewind changes --all`, and commit that with git.")
    return extensions


def _lacks(oid: str) -> RefusedError:
    template = "The repository's object {object} is missing or corrupt, so nothing was committed."
    hint = "See `git fsck`. In a partial clone, `git show` of that object fetches it."
    return RefusedError(Message("git-lacks-object", template, object=oid), hint)
