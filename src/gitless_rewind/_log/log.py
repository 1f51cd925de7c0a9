"""The log as one ref left it, and the edits that will make the next one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import msgspec

from .._debug import suppress
from .._errors import DamagedStoreError, RefusedError
from .._message import Message
from .._sessions.records import FORMAT, PAGE_RECORDS, Head, Record, Session
from .._state.listing import pack_lines, unpack_lines
from .._store import trees
from .._store.batch import Batch
from .._store.packing import BLOB
from .._store.refs import LOG_REF as LOG_REF
from .._store.refs import Refs

NAMED, PURGED = b"named", b"purged"

T = TypeVar("T")


class _Version(msgspec.Struct):
    format: int


def log_root(refs: Refs) -> str:
    """The log's tree; empty before the first checkpoint."""
    root = refs.read(LOG_REF)
    # Asked twice, because a first checkpoint may have been written in between.
    if root is None and refs.were_ever_written():
        root = refs.read(LOG_REF) or ""
    if root == "":
        raise DamagedStoreError(
            Message("log-ref-lost", "The store's {ref} is missing or garbled.", ref=LOG_REF)
        )
    return root or ""


class Log:
    def __init__(self, batch: Batch, root: str) -> None:
        self.batch = batch
        self.root = root
        self._folders: dict[str, trees.Rows] = {}
        self._pages: dict[int, list[Record]] = {}
        self._sessions: dict[str, Session | None] = {}
        self._changed_pages: set[int] = set()
        self._changed_sessions: set[str] = set()
        self._edits: dict[bytes, trees.Row | None] = {}
        self.head = self._read_head() if root else Head(FORMAT)

    def page_numbers(self) -> list[int]:
        stored = (
            int(high + low, 16) for high in self._folder(b"log") for low in self._folder(b"log/" + high)
        )
        return sorted({*stored, *self._changed_pages})

    def page(self, number: int) -> list[Record]:
        if number not in self._pages:
            data = self._blob(_page_path(number) + b"/records")
            self._pages[number] = _decoded(_RECORDS.decode_lines, data) if data else []
        return self._pages[number]

    def page_id(self, number: int) -> str:
        """The id of the page's tree. Empty if the page has edits."""
        folder, _, name = _page_path(number).rpartition(b"/")
        return "" if number in self._changed_pages else self._folder(folder).get(name, (0, ""))[1]

    def records(self, first: int = 0) -> Iterator[Record]:
        for number in range(first // PAGE_RECORDS, self._page_count()):
            yield from (record for record in self.page(number) if record.n >= first)

    def readable_records(self, pages: Iterable[int]) -> Iterator[Record]:
        """Passes over a damaged page."""
        for number in pages:
            with suppress(DamagedStoreError):
                yield from self.page(number)

    def newest_first(self, pages: Iterable[int] | None = None) -> Iterator[Record]:
        every = range(self._page_count())
        for number in reversed(every if pages is None else sorted(pages)):
            yield from reversed(self.page(number))

    def newest_before(self, place: int) -> Iterator[Record]:
        pages = range(min(place // PAGE_RECORDS + 1, self._page_count()))
        return (record for record in self.newest_first(pages) if record.n < place)

    def find(self, checkpoint: str, pages: Iterable[int] | None = None) -> Record | None:
        found = (record for record in self.newest_first(pages) if record.id == checkpoint)
        return next(found, None) if checkpoint else None

    def newest(self) -> Record | None:
        """The checkpoint that the workspace's drift is measured from."""
        return next((record for record in self.newest_first() if record.tree and not record.transient), None)

    def session(self, key: str) -> Session | None:
        if key not in self._sessions:
            data = self._blob(_session_path(key))
            self._sessions[key] = _decoded(_SESSION.decode, data) if data else None
        return self._sessions[key]

    def readable_session(self, key: str) -> Session | None:
        with suppress(DamagedStoreError):
            return self.session(key) if key else None
        return None

    def put_text(self, text: str) -> str:
        return self.batch.put(BLOB, text.encode())

    def prompt_of(self, record: Record) -> str:
        return self.batch.read(record.prompt).decode() if record.prompt else record.label

    def session_keys(self) -> list[str]:
        stored = {
            key.decode()
            for first in self._folder(b"sessions")
            for second in self._folder(b"sessions/" + first)
            for key in self._folder(b"sessions/%s/%s" % (first, second))
        }
        return sorted(stored | self._changed_sessions)

    def sessions(self) -> list[Session]:
        return [session for key in self.session_keys() if (session := self.session(key))]

    def name_of(self, key: str) -> str:
        """A session's own id or, if that is lost, its key."""
        session = self.readable_session(key)
        return session.id if session else self.head.neighbour_sessions.get(key, key)

    def paths(self, name: bytes) -> frozenset[bytes]:
        return frozenset(unpack_lines(self._blob(name)))

    def set_paths(self, name: bytes, paths: frozenset[bytes]) -> None:
        self._edits[name] = (trees.FILE, self.batch.put(BLOB, pack_lines(paths))) if paths else None

    def put(self, record: Record) -> None:
        number = record.n // PAGE_RECORDS
        others = [other for other in self.page(number) if other.n != record.n]
        self._pages[number] = sorted([*others, record], key=lambda other: other.n)
        self._changed_pages.add(number)
        self.head.count = max(self.head.count, record.n + 1)

    def put_session(self, session: Session) -> None:
        self._sessions[session.key] = session
        self._changed_sessions.add(session.key)

    def has_edits(self) -> bool:
        """To records, sessions or lists of paths. The head is not watched."""
        return bool(self._edits or self._changed_pages or self._changed_sessions)

    def write(self) -> str:
        """Put the edits into the batch, and give the new root."""
        edits = self._edits
        edits[b"head"] = (trees.FILE, self.batch.put(BLOB, msgspec.json.encode(self.head)))
        for number in self._changed_pages:
            edits[_page_path(number)] = (trees.FOLDER, self._write_page(self._pages[number]))
        for key in self._changed_sessions:
            data = msgspec.json.encode(self._sessions[key])
            edits[_session_path(key)] = (trees.FILE, self.batch.put(BLOB, data))
        self.root = trees.edit_tree(self.batch, self.root, edits)
        self._edits = {}
        self._changed_pages = set()
        self._changed_sessions = set()
        return self.root

    def _page_count(self) -> int:
        return (self.head.count + PAGE_RECORDS - 1) // PAGE_RECORDS

    def _write_page(self, records: list[Record]) -> str:
        rows = {b"records": (trees.FILE, self.batch.put(BLOB, _ENCODER.encode_lines(records)))}
        # Naming these in a tree is what keeps them through git's own gc and clone.
        for record in records:
            rows |= {oid.encode(): (trees.FOLDER, oid) for oid in (*record.state, *record.outcome) if oid}
            rows |= {oid.encode(): (trees.FILE, oid) for oid in (record.prompt, record.skipped) if oid}
        return trees.write_tree(self.batch, rows)

    def _read_head(self) -> Head:
        data = self._blob(b"head")
        version = _decoded(msgspec.json.Decoder(_Version).decode, data).format
        if version > FORMAT:
            raise RefusedError(
                Message(
                    "newer-format",
                    "This history has format {found}, and this rewind reads up to format {newest}.",
                    found=version,
                    newest=FORMAT,
                ),
                "Upgrade gitless-rewind. Nothing was changed.",
            )
        return _decoded(_HEAD.decode, data)

    def _folder(self, path: bytes) -> trees.Rows:
        parent, _, name = path.rpartition(b"/")
        oid = self._folder(parent).get(name, (0, ""))[1] if path else self.root
        if oid not in self._folders:
            self._folders[oid] = trees.read_tree(self.batch, oid)
        return self._folders[oid]

    def _blob(self, path: bytes) -> bytes:
        folder, _, name = path.rpartition(b"/")
        row = self._edits[path] if path in self._edits else self._folder(folder).get(name)
        return self.batch.read(row[1]) if row else b""


_ENCODER = msgspec.json.Encoder()
_RECORDS = msgspec.json.Decoder(Record)
_SESSION = msgspec.json.Decoder(Session)
_HEAD = msgspec.json.Decoder(Head)


def _decoded(decode: Callable[[bytes], T], data: bytes) -> T:
    try:
        return decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedStoreError(
            Message("malformed-row", "The log holds a malformed row: {cause}.", cause=str(error))
        ) from None


def _page_path(number: int) -> bytes:
    return b"log/%04x/%02x" % divmod(number, 256)


def _session_path(key: str) -> bytes:
    return f"sessions/{key[-1]}/{key[-2]}/{key}".encode()
