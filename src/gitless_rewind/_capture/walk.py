"""Listing the folders that may have changed, and deciding what in them is covered."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable

import msgspec
from msgspec import Struct, field

from .._debug import debug, suppress
from .._errors import RefusedError
from .._message import Message
from .._paths import is_forbidden, join, names_by_folder, with_parents
from .._settings import Settings
from .._state import entries
from .._state.listing import RuleTexts
from .._system.files import READ_FLAGS, STAMP, OpenFolder, is_real_folder, settled_stamp, stamp
from .._text import byte_size
from .cache import Cache, Folder
from .pins import Pins
from .reading import Job
from .rules import Rules
from .user_git import Repository, git_folder, read_repository

_IGNORE_FILES = (b".gitignore", b".rewindignore")
MARKERS = {
    b"pyvenv.cfg": entries.DEPENDENCIES,
    b"conda-meta": entries.DEPENDENCIES,
    b"CACHEDIR.TAG": entries.CACHE,
}
_LARGEST_IGNORE_FILE = 100 * 2**20  # as in git


class Draft(Struct):
    """A folder whose record must be written again."""

    path: bytes
    folder: Folder
    files: dict[bytes, tuple[bytes, str]] = field(default_factory=dict)
    is_gone: bool = False
    is_listed: bool = True
    """If not, it only lies on the way to a change. It has a copy of its old record, and no `files` yet."""
    texts: RuleTexts | None = None
    """The rules as they were read. The folder's own lack those of a purged ignore file."""


class Walk(Struct):
    """One pass from the top. It gives a draft for each folder that changed, and a job for each file to read.

    A verdict is the reason for which the rules leave a path out. It is empty for a covered path.
    """

    root: bytes
    settings: Settings
    cache: Cache
    pins: Pins
    repositories: dict[bytes, Repository]
    purged: frozenset[bytes]
    forced: frozenset[bytes]
    protected: dict[tuple[int, int], str]
    """Folders that are never covered, by device and inode, so that no other spelling gets past."""
    has_limits: bool
    before_listing: Callable[[bytes], None]
    drafts: list[Draft] = field(default_factory=list)
    """Parents first."""
    jobs: list[Job] = field(default_factory=list)
    read_hard_link: bool = False
    _files: int = 0
    _size: int = 0
    _started_ns: int = field(default_factory=time.time_ns)

    def run(self, changed: set[bytes]) -> None:
        on_the_way = with_parents(changed)
        ways_down = names_by_folder(on_the_way - {b""})
        policy = (self.settings.max_file_bytes, sorted(self.purged), sorted(self.protected))
        # The policy goes into the key of the rules, so that a change of it has every folder listed again.
        pending = [(b"", Rules().inside(repr(policy)).inside(""))]
        while pending:
            path, inherited = pending.pop()
            old = self.cache.folders.get(path)
            must_reread = path in on_the_way and self._has_purged_rules(path)
            if not old or old.inherited != inherited.key or path in changed or must_reread:
                draft = self._list(path, inherited, old)
                to_visit = draft.folder.subfolders
            elif path in on_the_way:
                draft = Draft(path, msgspec.structs.replace(old), is_listed=False)
                to_visit = self._pass_through(path, old, ways_down[path])
            else:
                self._count(old.files, old.size)
                continue
            self.drafts.append(draft)
            rules = inherited.enter(path, draft.texts or draft.folder.texts)
            pending += [(join(path, name), rules.inside(why)) for name, why in to_visit.items()]

    def _pass_through(self, path: bytes, old: Folder, ways_down: set[bytes]) -> dict[bytes, str]:
        """The subfolders that lead to a change, with their verdicts. All else in the folder is counted as it was."""
        to_visit = {name: old.subfolders[name] for name in sorted(ways_down) if name in old.subfolders}
        below = [known for name in to_visit if (known := self.cache.folders.get(join(path, name)))]
        self._count(old.files - sum(one.files for one in below), old.size - sum(one.size for one in below))
        return to_visit

    def _list(self, path: bytes, inherited: Rules, old: Folder | None) -> Draft:
        self.before_listing(path)
        jobs_before = len(self.jobs)
        try:
            with OpenFolder(join(self.root, path)) as opened:
                draft = Draft(path, Folder(inherited.key, repository=inherited.repository))
                self._fill(draft, opened, inherited, old)
                return draft
        except OSError as error:
            if not path:
                raise
            debug("could not list %r: %r", path, error)
            del self.jobs[jobs_before:]
            reason = entries.CHANGING if isinstance(error, NotADirectoryError) else entries.UNREADABLE
            return Draft(
                path, Folder(inherited.key, left_out=reason), is_gone=isinstance(error, FileNotFoundError)
            )

    def _fill(self, draft: Draft, opened: OpenFolder, inherited: Rules, old: Folder | None) -> None:
        folder = draft.folder
        status = opened.status()
        folder.stamp = settled_stamp(status, self._started_ns)
        folder.mode = stat.S_IMODE(status.st_mode)
        identity = (status.st_dev, status.st_ino)
        if draft.path and identity in self.protected:
            folder.left_out = self.protected[identity]
            return
        with os.scandir(opened.path) as found:
            names = {entry.name: entry.is_dir(follow_symlinks=False) for entry in found}
        marker = self._marker(draft, names, inherited) if draft.path else ""
        if folder.left_out:
            return
        repository = self._repository_rules(draft, names)
        if folder.left_out:
            return
        draft.texts = self._read_texts(draft, opened, names, repository)
        rules = inherited.enter(draft.path, draft.texts).inside(marker or inherited.left_out)
        folder.repository = rules.repository
        known = old.known_files() if old else {}
        # Matching patterns is the slow part of a listing, and the same rules give the same verdicts.
        earlier = old if old and not marker and self._has_same_rules(draft, old) else None
        self._add_entries(draft, opened, names, rules, known, earlier)

    def _read_texts(
        self, draft: Draft, opened: OpenFolder, names: dict[bytes, bool], repository: bytes
    ) -> RuleTexts:
        """The rules that begin here. Those that may be stored are also put in the folder's record."""
        texts = [self._read_rules(draft, opened, name) if name in names else b"" for name in _IGNORE_FILES]
        # A purged ignore file still keeps its secrets out, though its text reaches neither store nor cache.
        storable = [
            b"" if join(draft.path, name) in self.purged else text
            for name, text in zip(_IGNORE_FILES, texts, strict=True)
        ]
        draft.folder.texts = RuleTexts(storable[0], storable[1], repository)
        return RuleTexts(texts[0], texts[1], repository)

    def _has_same_rules(self, draft: Draft, old: Folder) -> bool:
        had_marker = b"" in old.verdicts
        if had_marker or self._has_purged_rules(draft.path):
            return False
        return old.inherited == draft.folder.inherited and old.texts == draft.folder.texts

    def _add_entries(
        self,
        draft: Draft,
        opened: OpenFolder,
        names: dict[bytes, bool],
        rules: Rules,
        known: dict[bytes, tuple[bytes, str]],
        earlier: Folder | None,
    ) -> None:
        """`earlier` is the folder's last record, if its verdicts still hold."""
        folder = draft.folder
        earlier_verdicts = earlier.verdicts if earlier else {}
        for name, is_folder in sorted(names.items()):
            key = name + b"/" if is_folder else name
            path = join(draft.path, name)
            known_file = known.get(name)
            if earlier and _was_taken(earlier, name, is_folder, known_file):
                verdict = earlier_verdicts.get(key, "")
            elif name == b".git" or path in self.purged:
                folder.unknown[name] = entries.GIT if name == b".git" else entries.PURGED
                continue
            else:
                verdict = earlier_verdicts.get(key) or rules.verdict(path, is_folder)
            if verdict and not self._is_excepted(folder, key, path, verdict, rules):
                folder.unknown[name] = verdict
                continue
            try:
                status = opened.lstat(name)
            except FileNotFoundError:
                debug("%r went while its folder was listed", path)
                continue
            self._add(draft, name, status, verdict, known_file)

    def _has_purged_rules(self, path: bytes) -> bool:
        return any(join(path, name) in self.purged for name in _IGNORE_FILES)

    def _marker(self, draft: Draft, names: dict[bytes, bool], inherited: Rules) -> str:
        """Why a file in the folder marks it as left out. It is entered only if something in it is excepted."""
        reason = next((reason for name, reason in MARKERS.items() if name in names), "")
        if not reason or inherited.own_verdict(draft.path, True) is False:
            return ""
        if not self._is_excepted(draft.folder, b"", draft.path, reason, inherited):
            draft.folder.left_out = reason
        return reason

    def _repository_rules(self, draft: Draft, names: dict[bytes, bool]) -> bytes:
        """The rules of a repository that begins here. A linked worktree is marked as left out."""
        if draft.path:
            top = join(self.root, draft.path)
            git = git_folder(top) if b".git" in names else None
            if not git or git.own != git.shared:
                self.repositories.pop(draft.path, None)
                draft.folder.left_out = entries.WORKTREE if git else ""
                return b""
            if draft.path not in self.repositories:
                self.repositories[draft.path] = read_repository(top, git, self.settings)
        return self.repositories[draft.path].rules

    def _read_rules(self, draft: Draft, opened: OpenFolder, name: bytes) -> bytes:
        """Like git, pass over an ignore file that is a link or unreadable. It is watched even if ignored."""
        with suppress(OSError):
            status = opened.lstat(name)
            draft.files[name] = (settled_stamp(status, self._started_ns), "")
            if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_IGNORE_FILE:
                with open(os.open(opened.at(name), READ_FLAGS, dir_fd=opened.fd), "rb") as file:
                    return file.read()
        return b""

    def _is_excepted(self, folder: Folder, key: bytes, path: bytes, verdict: str, rules: Rules) -> bool:
        """Record a verdict, and say whether the path is taken or entered in spite of it."""
        folder.verdicts[key] = verdict
        if self.pins.holds(path, verdict, rules.repository):
            folder.pinned.append(key)
            return True
        is_folder = not key or key.endswith(b"/")
        return is_folder and rules.reach_into(path)

    def _add(
        self, draft: Draft, name: bytes, status: os.stat_result, verdict: str, known: tuple[bytes, str] | None
    ) -> None:
        folder = draft.folder
        path = join(draft.path, name)
        is_link = stat.S_ISLNK(status.st_mode)
        is_forced = path in self.forced
        is_unchanged = known is not None and known[1] != "" and known[0] == stamp(status) and not is_forced
        if not is_unchanged and is_forbidden(name, is_link=is_link, is_folder=stat.S_ISDIR(status.st_mode)):
            folder.unknown[name] = entries.FORBIDDEN_NAME
        elif is_real_folder(status):
            folder.subfolders[name] = verdict
        elif not is_link and not stat.S_ISREG(status.st_mode):
            folder.unknown[name] = entries.SPECIAL
        elif status.st_size > self.settings.max_file_bytes and not is_link and not is_forced:
            folder.unknown[name] = entries.TOO_LARGE
            draft.files[name] = (settled_stamp(status, self._started_ns), "")
        else:
            self._count(1, status.st_size)
            folder.has_hard_links |= status.st_nlink > 1
            if known and is_unchanged:
                draft.files[name] = known
            else:
                self.read_hard_link |= status.st_nlink > 1
                is_same_size = known is not None and STAMP.unpack(known[0])[1] == status.st_size
                self.jobs.append(Job(path, status.st_size, is_forced, is_same_size or is_forced))

    def _count(self, files: int, size: int) -> None:
        self._files += files
        self._size += size
        if self.has_limits:
            check_limits(self._files, self._size, self.settings)


def _was_taken(earlier: Folder, name: bytes, is_folder: bool, known: tuple[bytes, str] | None) -> bool:
    """Whether the last scan entered this folder, or covered this file."""
    if is_folder:
        return name in earlier.subfolders
    return known is not None and known[1] != ""


def check_limits(files: int, size: int, settings: Settings) -> None:
    if files > settings.max_files:
        setting = "max_files"
        template = "The workspace holds more than {limit:,} files, so nothing was stored."
        message = Message("too-many-files", template, limit=settings.max_files)
    elif size > settings.max_total_bytes:
        setting = "max_total_bytes"
        limit = settings.max_total_bytes
        template = "The workspace holds more than {size}, so nothing was stored."
        message = Message("too-many-bytes", template, limit=limit, size=byte_size(limit))
    else:
        return
    hint = f"List what is not needed in .rewindignore, or raise {setting} (REWIND_{setting.upper()})."
    raise RefusedError(message, hint)
