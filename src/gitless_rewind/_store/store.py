"""One workspace's bare repository: where it is, how it is made, and its lock."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._debug import suppress
from .._errors import DamagedStoreError, StorageError
from .._message import Message
from .._settings import Settings
from .._system.files import flush_folder, list_folder, move_over, read_file, write_all, write_new
from .._system.lock import exclusive
from .by_kind import ids_of_kind
from .commits import commit_parent
from .layout import readable_algorithm
from .naming import local_folder, store_name, store_path
from .objects import Objects
from .pack import Pack
from .packing import COMMIT, TEMPORARY_PREFIX, temporary_path
from .refs import FIRST_BRANCH, LOG_REF, Refs

# A workspace may hold any bytes under these names, and the store must still pass `git fsck`.
_CONTENT_CHECKS = (
    b"gitmodulesName gitmodulesPath gitmodulesUrl gitmodulesUpdate gitmodulesLarge "
    b"gitattributesLarge gitattributesLineLength"
).split()
# Keeps a workspace's own attributes from changing what `git archive` gives.
_NO_CONVERSION = b"* -text -eol -ident -filter -working-tree-encoding -export-ignore -export-subst\n"
_ABANDONED = "abandoned"


def lock_path(ledger: str, name: str, purpose: str) -> str:
    return os.path.join(ledger, "locks", f"{name}.{purpose}")


def refs_at(path: str) -> Refs:
    return Refs(path, local_folder(path))


def refs_beside(objects: Objects) -> Refs:
    return refs_at(os.path.dirname(objects.folder))


def abandoned_commits(objects: Objects) -> set[str]:
    """Commits that are no sign of a lost history: left by a killed first snapshot or adopt, or replaced by an adopt."""
    data = read_file(os.path.join(local_folder(os.path.dirname(objects.folder)), _ABANDONED)) or b""
    return set(data.decode("latin-1").split())


class Store:
    def __init__(self, settings: Settings, root: str, path: str = "") -> None:
        self.settings = settings
        self.root = root
        self.name = store_name(settings.ledger, root)
        self.path = path or store_path(settings.ledger, self.name)
        self.local = local_folder(self.path)
        """Files for this machine alone. All can be deleted."""
        self.quarantine = os.path.join(self.path, "quarantine")
        """What a repair took out of the store and could not prove to be worthless."""
        self.refs = refs_at(self.path)
        self.objects = Objects(os.path.join(self.path, "objects"), settings.object_format)

    def exists(self) -> bool:
        return os.path.isdir(self.objects.folder)

    def refresh(self) -> None:
        """Every reader and writer starts here, so this is where a form that we cannot read is refused."""
        config = read_file(os.path.join(self.path, "config"))
        algorithm = self.settings.object_format
        if config is not None:
            algorithm = readable_algorithm(self.path, config)
        if algorithm != self.objects.algorithm:
            self.objects.close()
            self.objects.algorithm = algorithm
        self.objects.refresh()

    def lock_path(self, purpose: str = "write") -> str:
        folder = os.path.join(self.settings.ledger, "locks")
        if not os.path.isdir(folder):
            os.makedirs(self.settings.ledger, 0o700, exist_ok=True)
            os.chmod(self.settings.ledger, 0o700)
            os.makedirs(folder, exist_ok=True)
        return lock_path(self.settings.ledger, self.name, purpose)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with exclusive(self.lock_path(), self.settings.lock_timeout) as won:
            if not won:
                raise StorageError(
                    Message(
                        "store-locked",
                        "Another rewind has held this workspace's store for {seconds:g} s.",
                        seconds=self.settings.lock_timeout,
                    ),
                    "Try again when it has finished, or raise REWIND_LOCK_TIMEOUT.",
                )
            self.refresh()
            yield

    def is_locked(self) -> bool:
        with exclusive(self.lock_path(), 0) as won:
            return not won

    def create(self) -> None:
        """Get ready for new objects, and make the repository if it is not there. Needs the lock."""
        if not self.exists():
            self._make_repository()
        elif self.refs.were_ever_written():
            # So that what this writer leaves if it is killed is not taken for a sign of a lost ref.
            self.refs.unpack(LOG_REF)
        elif commits := self._first_commits():
            self.set_abandoned(abandoned_commits(self.objects) | commits)

    def set_abandoned(self, commits: set[str]) -> None:
        """Durable, or after a power cut these commits would stop gc and adopt until a repair."""
        self.write_local(_ABANDONED, " ".join(sorted(commits)).encode(), durable=True)
        flush_folder(self.local)

    def _first_commits(self) -> set[str]:
        """Those with no parent. A killed first snapshot begins with one."""
        found = set()
        for oid in ids_of_kind(self.objects, COMMIT):
            with suppress(DamagedStoreError):
                if not commit_parent(self.objects.read(oid)):
                    found.add(oid)
        return found

    def _make_repository(self) -> None:
        """It appears whole."""
        import shutil
        from pathlib import Path

        from dulwich.config import StackedConfig
        from dulwich.repo import Repo

        draft = self.path + ".new"
        shutil.rmtree(draft, ignore_errors=True)
        os.makedirs(os.path.join(draft, "rewind"))
        with Repo.init_bare(
            draft, config=StackedConfig([]), default_branch=FIRST_BRANCH, object_format=self.objects.algorithm
        ) as repo:
            config = repo.get_config()
            config.set(b"gc", b"auto", b"0")
            config.set(b"core", b"logAllRefUpdates", False)
            for check in _CONTENT_CHECKS:
                config.set(b"fsck", check, b"ignore")
            config.write_to_path()
        write_new(os.path.join(draft, "info", "attributes"), _NO_CONVERSION)
        write_new(os.path.join(draft, "rewind", "workspace"), os.fsencode(self.root))
        for name in ("config", "HEAD"):
            with open(os.path.join(draft, name), "r+b") as file:
                os.fsync(file.fileno())
        for folder in ("objects", "refs", "info", ""):
            flush_folder(os.path.join(draft, folder))
        os.rename(draft, self.path)
        # The ledger, and folders above it, may be as new as the store.
        for above in Path(self.path).parents:
            with suppress(PermissionError):
                flush_folder(str(above))

    def epoch(self) -> str:
        """A token that stays the same for as long as no object can have gone missing.

        Each writer seals the store as it leaves. The token is empty if the store differs from its
        seal: a writer was killed or is at work, or another program has been there.
        """
        epoch, _, fingerprint = (read_file(os.path.join(self.local, "seal")) or b"").partition(b" ")
        return epoch.decode("latin-1") if fingerprint == self._fingerprint() else ""

    def seal(self, epoch: str) -> None:
        # A seal that is lost or torn only makes the next writer check everything.
        with suppress(OSError):
            fd = os.open(os.path.join(self.local, "seal"), os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                content = epoch.encode() + b" " + self._fingerprint()
                write_all(fd, content)
                os.ftruncate(fd, len(content))
            finally:
                os.close(fd)

    def break_seal(self) -> None:
        with suppress(OSError):
            os.unlink(os.path.join(self.local, "seal"))

    def sweep(self) -> None:
        """Clear up after killed writers, and rebuild what was deleted. Needs the lock."""
        os.makedirs(self.objects.pack_folder, exist_ok=True)
        os.makedirs(self.local, exist_ok=True)
        for folder in (self.objects.pack_folder, self.local):
            for name in list_folder(folder):
                if name.startswith(TEMPORARY_PREFIX):
                    with suppress(FileNotFoundError):
                        os.unlink(os.path.join(folder, name))
        self.mend_indexes(Pack.is_whole)
        if read_file(os.path.join(self.local, "workspace")) != os.fsencode(self.root):
            self.write_local("workspace", os.fsencode(self.root))

    def mend_indexes(self, is_sound: Callable[[Pack], bool]) -> list[str]:
        """Index again the packs that fail a test or do not open, and give their stems. Needs the lock."""
        self.objects.close()
        self.objects.refresh()
        suspect = self.objects.failing_packs(is_sound)
        if suspect:
            from .damaged_packs import mend_index

            self.objects.close()
            for stem in suspect:
                with suppress(FileNotFoundError):
                    mend_index(stem, self.objects.algorithm)
            self.objects.refresh()
        return suspect

    def write_local(self, name: str, content: bytes, *, durable: bool = False) -> None:
        temporary = temporary_path(self.local)
        try:
            write_new(temporary, content, durable=durable)
            move_over(temporary, os.path.join(self.local, name))
        except OSError:
            with suppress(OSError):
                os.unlink(temporary)
            raise

    def disk_bytes(self) -> int:
        total = 0
        for folder, _, names in os.walk(self.path):
            for name in names:
                with suppress(FileNotFoundError):
                    total += os.lstat(os.path.join(folder, name)).st_size
        return total

    def _fingerprint(self) -> bytes:
        facts = [(name, 0) for name in list_folder(self.local) if name.startswith(TEMPORARY_PREFIX)]
        facts.append((self.refs.read(LOG_REF) or "", 0))  # it may fall back to an old, packed value
        with suppress(FileNotFoundError):
            with os.scandir(self.objects.folder) as entries:
                facts += [(entry.name, entry.stat().st_mtime_ns) for entry in entries if len(entry.name) == 2]
            with os.scandir(self.objects.pack_folder) as entries:
                facts += [(entry.name, entry.stat().st_size) for entry in entries]
        return hashlib.sha256(repr(sorted(facts)).encode()).hexdigest().encode()
