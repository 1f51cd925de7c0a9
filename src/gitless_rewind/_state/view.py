"""Looking into states: one path, the differences between two, or a changed copy."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from .._cache import ByteCache
from .._paths import join, split, way_down, with_parents
from .._store.batch import Batch
from .entries import PURGED, Entry, State, is_folder, is_unknown, unknown
from .listing import Listing, RuleTexts, StoredFolder, with_top_tree, write_listing
from .notes import Notes

_FOLDER_CACHE_BYTES = 32 * 2**20
_LISTING_CACHE_BYTES = 8 * 2**20
_NOTES_CACHE_BYTES = 4 * 2**20
_PLACE_CACHE_BYTES = 16 * 2**20
_MOST_PRUNING_PATHS = 200
"""With more paths than this, working out their folders costs more than a look into all that differ."""


class Difference(NamedTuple):
    path: bytes
    before: Entry | None
    after: Entry | None


class _Place(Struct, frozen=True):
    """What one state has at a path, seen as a folder. The state is empty if no folder is there."""

    state: State
    hidden_by: Entry | None = None
    """The unknown entry at this path or above it, if any. All that is below it is unknown too."""


class States:
    """Reads states from a batch, and remembers the folders that it has read lately."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self._folders: ByteCache[State, StoredFolder] = ByteCache(_FOLDER_CACHE_BYTES)
        self._notes: ByteCache[str, Notes] = ByteCache(_NOTES_CACHE_BYTES)
        self._listings: ByteCache[State, Listing] = ByteCache(_LISTING_CACHE_BYTES)
        self._places: ByteCache[tuple[State, bytes], _Place] = ByteCache(_PLACE_CACHE_BYTES)

    def listing(self, state: State) -> Listing:
        """A whole folder. For a few of its names, `entry` costs far less."""
        listing = self._listings.get(state)
        if listing is None:
            listing = self._stored(state).listing()
            self._listings.put(state, listing, listing.weight())
        return listing

    def entry(self, state: State, path: bytes) -> Entry | None:
        """Everything below an unknown path is unknown too."""
        folder, name = split(path)
        return self._entry_in(self._place(state, folder), name)

    def folder(self, state: State, path: bytes) -> Listing:
        """The listing at `path`, which is empty if no folder is there."""
        return self.listing(self._place(state, path).state)

    def left_out(self, state: State, path: bytes) -> Mapping[bytes, Entry]:
        """The unknown entries of the folder at `path`, by name."""
        return self._stored(self._place(state, path).state).notes.unknown

    def rule_texts(self, state: State, path: bytes) -> RuleTexts:
        """The ignore rules that begin at the folder at `path`."""
        rules = self._stored(self._place(state, path).state).rules()
        return Listing(rules=rules).rule_texts(self.batch)

    def differences(
        self, before: State, after: State, within: Collection[bytes] = ()
    ) -> Iterator[Difference]:
        """Paths that differ, parents first, at the cost of the folders that differ."""
        on_the_way = with_parents(within) if len(within) <= _MOST_PRUNING_PATHS else None
        wants_everything = not within or b"" in within
        pending = [(b"", wants_everything, _Place(before), _Place(after))]
        while pending:
            folder, is_folder_wanted, old_place, new_place = pending.pop()
            if old_place.state == new_place.state:
                continue
            old = self._stored(old_place.state)
            new = self._stored(new_place.state)
            for name in sorted(old.names_to_compare(new)):
                path = join(folder, name)
                if not is_folder_wanted and on_the_way is not None and path not in on_the_way:
                    continue
                was = old.entry(name) or old_place.hidden_by
                now = new.entry(name) or new_place.hidden_by
                is_wanted = is_folder_wanted or path in within
                if is_wanted and was != now:
                    yield Difference(path, was, now)
                if is_folder(was) or is_folder(now):
                    pending.append((path, is_wanted, _enter(old, name, was), _enter(new, name, now)))

    def walk(self, state: State, within: Collection[bytes] = ()) -> Iterator[tuple[bytes, Entry]]:
        for path, _, entry in self.differences(State(), state, within):
            if entry:
                yield path, entry

    def edit(self, state: State, edits: Mapping[bytes, Entry | None]) -> State:
        """A state with these paths replaced. An edit below something that is no folder has no effect."""
        folders = sorted(with_parents([b"", *(split(path)[0] for path in edits)]))
        listings = {folder: self._stored(self._place(state, folder).state).listing() for folder in folders}
        for path, entry in edits.items():
            folder, name = split(path)
            _replace_entry(listings[folder], name, entry)
        for path in reversed(folders[1:]):
            folder, name = split(path)
            if is_folder(listings[folder].entries.get(name)):
                listings[folder].children[name] = write_listing(self.batch, listings[path])[0]
        return with_top_tree(self.batch, write_listing(self.batch, listings[b""])[0])

    def _stored(self, state: State) -> StoredFolder:
        folder = self._folders.get(state)
        if folder is None:
            folder = StoredFolder(self.batch, state, self._notes)
            self._folders.put(state, folder, folder.weight())
        return folder

    def _entry_in(self, place: _Place, name: bytes) -> Entry | None:
        return place.hidden_by or self._stored(place.state).entry(name)

    def _place(self, top: State, folder: bytes) -> _Place:
        """Starts from the nearest folder that was found before, so that depth costs each path nothing."""
        place = self._places.get((top, folder))
        if place:
            return place
        way = way_down(folder, lambda path: (top, path) in self._places)
        start = split(way[0])[0] if way else b""
        place = self._places.get((top, start)) or _Place(top)
        self._places.put((top, start), place, len(start))
        for path in way:
            name = split(path)[1]
            place = _enter(self._stored(place.state), name, self._entry_in(place, name))
            self._places.put((top, path), place, len(path))
        return place


def _enter(folder: StoredFolder, name: bytes, entry: Entry | None) -> _Place:
    if is_folder(entry):
        return _Place(folder.child(name))
    return _Place(State(), entry if is_unknown(entry) else None)


def _replace_entry(listing: Listing, name: bytes, entry: Entry | None) -> None:
    if entry == unknown(PURGED):  # an ignore file's text is also among its folder's rules
        listing.rules = {key: oid for key, oid in listing.rules.items() if b"." + key != name}
    if entry:
        listing.entries[name] = entry
    else:
        listing.entries.pop(name, None)
