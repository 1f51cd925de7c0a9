"""What the last snapshot found in each folder. It can be deleted at any time."""

import mmap
import os
from collections.abc import Iterator, Mapping, MutableMapping

import msgspec

from .._debug import suppress
from .._paths import join
from .._state.listing import RuleTexts
from .._store.store import Store
from .._system.compression import fast_zlib
from .._system.files import STAMP
from .._system.stamps import KnownFolder
from .cache_file import CACHE_FILE, stamps_part
from .user_git import Repository

_MAGIC = b"rewind cache 1\n"
_HEADER_BYTES = len(_MAGIC) + 4


class Folder(msgspec.Struct, array_like=True, gc=False):
    """One folder's record. A stamp is the part of a file's status that changes when the file does."""

    inherited: bytes
    """The key of the rules that held above it."""
    stamp: bytes = b""
    mode: int = 0
    left_out: str = ""
    """Why the folder as a whole is left out, where only a look inside could tell."""
    texts: RuleTexts = RuleTexts()
    repository: bytes = b""
    names: bytes = b""
    """The files whose stamps matter, joined by NUL. The next two fields follow the same order."""
    stamps: bytes = b""
    ids: bytes = b""
    subfolders: dict[bytes, str] = {}
    """Each with its verdict, which is empty unless it is entered only for some of its contents."""
    unknown: dict[bytes, str] = {}
    verdicts: dict[bytes, str] = {}
    """What the rules leave out, before exceptions. A subfolder's name ends in `/`; its own is empty."""
    pinned: list[bytes] = []
    """The names among those that were kept because they are tracked, or were named by a tool."""
    has_hard_links: bool = False
    tree: str = ""
    meta: str = ""
    objects: list[str] = []
    files: int = 0
    size: int = 0
    skipped: list[tuple[bytes, str]] = []
    """This, `files` and `size` count everything below the folder."""

    def watched_names(self) -> list[bytes]:
        return self.names.split(b"\0") if self.names else []

    def known_files(self) -> dict[bytes, tuple[bytes, str]]:
        """Each watched name's stamp and id. The id is empty for a file that is not covered."""
        names = self.watched_names()
        digits = self.ids.hex()
        step = STAMP.size
        width = len(digits) // max(len(names), 1)
        blank = "0" * width
        files = {}
        for number, name in enumerate(names):
            stamp = self.stamps[number * step : (number + 1) * step]
            oid = digits[number * width : (number + 1) * width]
            files[name] = (stamp, "" if oid == blank else oid)
        return files

    def set_known_files(self, files: dict[bytes, tuple[bytes, str]], id_bytes: int) -> None:
        blank = "00" * id_bytes
        self.names = b"\0".join(files)
        self.stamps = b"".join([stamp for stamp, _ in files.values()])
        self.ids = bytes.fromhex("".join([oid or blank for _, oid in files.values()]))


class Cache(msgspec.Struct, array_like=True):
    algorithm: str = ""
    epoch: str = ""
    """The store's epoch in which every object named here was known to be there."""
    folders: MutableMapping[bytes, Folder] = {}
    repositories: dict[bytes, Repository] = {}
    pins: bytes = b""

    def subtree(self, top: bytes) -> Iterator[bytes]:
        pending = [top]
        while pending:
            path = pending.pop()
            yield path
            if folder := self.folders.get(path):
                pending += [join(path, name) for name in folder.subfolders]

    def forget_missing(self, present: set[str]) -> set[bytes]:
        """Stop relying on objects that are not in `present`. Gives the folders to scan again."""
        doubtful = set()
        for path, folder in self.folders.items():
            files = folder.known_files()
            lost = {name for name, (_, oid) in files.items() if oid and oid not in present}
            if lost or not present.issuperset(folder.objects):
                self.distrust(path, lost)
                folder.objects = []
                doubtful.add(path)
        return doubtful

    def distrust(self, path: bytes, names: set[bytes]) -> None:
        """Make the next scan list this folder and read these files again."""
        if folder := self.folders.get(path):
            folder.stamp = b""
            stamps = bytearray(folder.stamps)
            for number, name in enumerate(folder.watched_names()):
                if name in names:
                    stamps[number * STAMP.size : (number + 1) * STAMP.size] = bytes(STAMP.size)
            folder.stamps = bytes(stamps)


class _EncodedCache(msgspec.Struct, array_like=True):
    """A `Cache` whose folders' records are not decoded yet."""

    algorithm: str
    epoch: str
    folders: dict[bytes, msgspec.Raw]
    repositories: dict[bytes, Repository]
    pins: bytes


class _LazyFolders(MutableMapping[bytes, Folder]):
    """Decodes each record when it is first asked for."""

    def __init__(self, encoded: Mapping[bytes, msgspec.Raw]) -> None:
        self._records: dict[bytes, Folder | msgspec.Raw] = dict(encoded)
        self._decoder = msgspec.msgpack.Decoder(Folder)

    def __getitem__(self, path: bytes) -> Folder:
        record = self._records[path]
        if isinstance(record, msgspec.Raw):
            record = self._records[path] = self._decoder.decode(record)
        return record

    def __setitem__(self, path: bytes, record: Folder) -> None:
        self._records[path] = record

    def __delitem__(self, path: bytes) -> None:
        del self._records[path]

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._records)

    def __len__(self) -> int:
        return len(self._records)


def known_folders(folders: Mapping[bytes, Folder]) -> list[KnownFolder]:
    return [(path, known.stamp, known.names, known.stamps) for path, known in folders.items()]


def load_cache(store: Store) -> Cache:
    # Mapped, since a copy of a large cache takes as long as decoding it. An empty file raises ValueError.
    with (
        suppress(OSError, ValueError, msgspec.DecodeError),
        open(os.path.join(store.local, CACHE_FILE), "rb", buffering=0) as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        memoryview(data)[_HEADER_BYTES:] as body,
    ):
        if data[:_HEADER_BYTES] == _header(body):
            return msgspec.msgpack.decode(body, type=Cache)
    return Cache()


def lazy_cache(whole_file: memoryview) -> Cache:
    """For a scan that knows already which few folders have changed. It goes on reading from `whole_file`."""
    body = whole_file[_HEADER_BYTES:]
    with suppress(msgspec.DecodeError):
        if whole_file[:_HEADER_BYTES] == _header(body):
            found = msgspec.msgpack.decode(body, type=_EncodedCache)
            return Cache(
                found.algorithm, found.epoch, _LazyFolders(found.folders), found.repositories, found.pins
            )
    return Cache()


def save_cache(store: Store, cache: Cache) -> None:
    folders = dict(cache.folders)
    fields = msgspec.structs.astuple(msgspec.structs.replace(cache, folders=folders))
    # Decoding passes over an item that comes after the last field.
    body = msgspec.msgpack.encode([*fields, stamps_part(known_folders(folders))])
    with suppress(OSError):  # the checkpoint is safe without it
        store.write_local(CACHE_FILE, _header(body) + body)


def _header(body: bytes | memoryview) -> bytes:
    checksum: int = fast_zlib.crc32(body)
    return _MAGIC + checksum.to_bytes(4, "big")
