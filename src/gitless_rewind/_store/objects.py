"""Finding objects, loose or packed. Whatever is read is checked against its id."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator
from functools import partial

from .._debug import suppress
from .._errors import DamagedStoreError
from .._message import Message
from .._system.files import list_folder
from .content import BlockCache, Content, Inflated
from .pack import CORRUPTION, Pack, inflate
from .packing import CHUNK_BYTES, KIND_NAMES, hasher, streamed_id

_KINDS = {name: kind for kind, name in KIND_NAMES.items()}

# A pack and an offset in it; or no pack, for the loose copy.
Place = tuple[Pack | None, int]


class MissingObjectError(DamagedStoreError):
    def __init__(self, oid: str) -> None:
        super().__init__(
            Message("missing-object", "The store's object {object} is missing or corrupt.", object=oid)
        )


class Objects:
    def __init__(self, folder: str, algorithm: str) -> None:
        self.folder = folder
        self.pack_folder = os.path.join(folder, "pack")
        self.algorithm = algorithm
        self.packs: list[Pack] = []
        self.unreadable_packs: list[str] = []
        self._loose_folders: set[str] = set()
        self._corrupt: set[tuple[str, str]] = set()

    def refresh(self) -> None:
        """Catch up with what was added to the store or removed from it."""
        known = {pack.stem: pack for pack in self.packs}
        self.packs = []
        self.unreadable_packs = []
        for name in list_folder(self.pack_folder):
            if name.endswith(".pack") and not name.startswith("."):
                stem = f"{self.pack_folder}{os.sep}{name[:-5]}"
                pack = known.pop(stem, None) or self._open_pack(stem)
                if pack:
                    self.packs.append(pack)
                else:
                    self.unreadable_packs.append(stem)
        for pack in known.values():
            pack.close()
        self.packs.sort(key=lambda pack: -pack.written_ns)
        self._loose_folders = {name for name in list_folder(self.folder) if len(name) == 2}

    def close(self) -> None:
        for pack in self.packs:
            pack.close()
        self.packs = []
        self._corrupt.clear()

    def has(self, oid: str) -> bool:
        return next(self._places(oid), None) is not None

    def is_sound(self, oid: str) -> bool:
        """Whether some copy reads back whole. `stream` then uses that copy."""
        for place in self._places(oid):
            with suppress(MissingObjectError):
                for _ in self._checked(oid, place):
                    pass
                return True
        return False

    def read(self, oid: str) -> bytes:
        for place in self._search(oid):
            with suppress(MissingObjectError):
                return b"".join(self._checked(oid, place))
        raise MissingObjectError(oid)

    def stream(self, oid: str) -> Iterator[bytes]:
        """The contents in pieces. Corruption is raised after the last, so finish before relying on them."""
        for place in self._search(oid):
            return self._checked(oid, place)
        raise MissingObjectError(oid)

    def content(self, oid: str, *, is_checked: bool = True) -> Content:
        """The contents, for reading in any order. Checking them against the id takes a pass of its own."""
        for place in self._search(oid):
            with suppress(*CORRUPTION, FileNotFoundError):
                kind, content = self._content(oid, place)
                if not is_checked:
                    return content
                if streamed_id(self.algorithm, kind, content.size, content.chunks()) == oid:
                    return content
        raise MissingObjectError(oid)

    def describe(self, oid: str) -> tuple[int, int]:
        """An object's kind and size."""
        for pack, offset in self._search(oid):
            with suppress(*CORRUPTION, FileNotFoundError):
                return pack.describe(offset) if pack else self._open(oid, (pack, offset))[:2]
        raise MissingObjectError(oid)

    def loose_ids(self) -> Iterator[str]:
        for prefix in self._loose_folders:
            yield from (
                prefix + name for name in list_folder(os.path.join(self.folder, prefix)) if name.isalnum()
            )

    def all_ids(self) -> set[str]:
        return set(itertools.chain(self.loose_ids(), *(pack.ids() for pack in self.packs if pack.is_whole())))

    def failing_packs(self, is_sound: Callable[[Pack], bool]) -> list[str]:
        """The stems of the packs that fail a test, or do not open."""
        passed = set()
        for pack in self.packs:
            with suppress(*CORRUPTION):
                if is_sound(pack):
                    passed.add(pack.stem)
        return self.unreadable_packs + [pack.stem for pack in self.packs if pack.stem not in passed]

    def loose_path(self, oid: str) -> str:
        return os.path.join(self.folder, oid[:2], oid[2:])

    def _open_pack(self, stem: str) -> Pack | None:
        with suppress(*CORRUPTION, FileNotFoundError):
            return Pack(stem, self.algorithm)
        return None

    def _search(self, oid: str) -> Iterator[Place]:
        yield from self._places(oid)
        self.refresh()  # another process may have moved it into a new pack
        yield from self._places(oid)

    def _places(self, oid: str) -> Iterator[Place]:
        raw_id = bytes.fromhex(oid)
        for pack in self.packs:
            offset = pack.offset_of(raw_id)
            if offset is not None and offset < pack.size and (oid, pack.stem) not in self._corrupt:
                yield pack, offset
        is_loose = oid[:2] in self._loose_folders and os.path.exists(self.loose_path(oid))
        if is_loose and (oid, "") not in self._corrupt:
            yield None, 0

    def _checked(self, oid: str, place: Place) -> Iterator[bytes]:
        with suppress(*CORRUPTION, FileNotFoundError):
            kind, size, chunks = self._open(oid, place)
            digest = hasher(self.algorithm, kind, size)
            for chunk in chunks:
                size -= len(chunk)
                if size < 0:
                    break
                digest.update(chunk)
                yield chunk
            if digest.hexdigest() == oid:
                return
        self._corrupt.add((oid, place[0].stem if place[0] else ""))
        raise MissingObjectError(oid)

    def _content(self, oid: str, place: Place) -> tuple[int, Content]:
        pack, offset = place
        if pack:
            return pack.content(offset)
        kind, size, _ = self._open(oid, place)
        header = b"%s %d\0" % (KIND_NAMES[kind], size)
        return kind, Inflated(partial(_file_part, self.loose_path(oid)), 0, size, BlockCache(), len(header))

    def _open(self, oid: str, place: Place) -> tuple[int, int, Iterator[bytes]]:
        pack, offset = place
        if pack:
            return pack.open(offset)
        chunks = inflate(_file_parts(self.loose_path(oid)))
        header, _, rest = next(chunks).partition(b"\0")
        kind, size = header.split(b" ")
        return _KINDS[kind], int(size), itertools.chain([rest], chunks)


def _file_part(path: str, offset: int, length: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(length)


def _file_parts(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while part := file.read(CHUNK_BYTES // 4):
            yield part
