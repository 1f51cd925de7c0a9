"""Looking into states: one path, the differences between two, or a changed copy."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from .._paths import join, split, with_parents
from .._store.batch import Batch
from .entries import PURGED, Entry, State, is_folder, is_unknown, unknown
from .listing import Listing, read_listing, with_top_tree, write_listing

_MOST_CACHED_ENTRIES = 100_000
_ALWAYS_CACHED = 64
_MOST_PRUNING_PATHS = 200
"""With more paths than this, working out their folders costs more than a look into all that differ."""


class Difference(NamedTuple):
    path: bytes
    before: Entry | None
    after: Entry | None


class States:
    """Reads states from a batch, and remembers the folders that it has parsed."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self._listings: OrderedDict[State, Listing] = OrderedDict()
        self._cached_entries = 0

    def listing(self, state: State) -> Listing:
        if state not in self._listings:
            while self._cached_entries > _MOST_CACHED_ENTRIES and len(self._listings) > _ALWAYS_CACHED:
                self._cached_entries -= len(self._listings.pop(next(iter(self._listings))).entries)
            self._listings[state] = read_listing(self.batch, state)
            self._cached_entries += len(self._listings[state].entries)
        self._listings.move_to_end(state)
        return self._listings[state]

    def entry(self, state: State, path: bytes) -> Entry | None:
        """Everything below an unknown path is unknown too."""
        *folders, last = path.split(b"/")
        for name in folders:
            listing = self.listing(state)
            if name not in listing.children:
                found = listing.entries.get(name)
                return found if is_unknown(found) else None
            state = listing.children[name]
        return self.listing(state).entries.get(last)

    def folder(self, state: State, path: bytes) -> Listing:
        """The listing at `path`, which is empty if no folder is there."""
        for name in path.split(b"/") if path else ():
            state = self.listing(state).children.get(name, State())
        return self.listing(state)

    def differences(
        self, before: State, after: State, within: Collection[bytes] = ()
    ) -> Iterator[Difference]:
        """Paths that differ, parents first, at the cost of the folders that differ."""
        on_the_way = with_parents(within) if len(within) <= _MOST_PRUNING_PATHS else None
        # Each side is a state, and what its missing names are: absent, or unknown as their folder is.
        pending: list[tuple[bytes, bool, State, Entry | None, State, Entry | None]] = [
            (b"", not within or b"" in within, before, None, after, None)
        ]
        while pending:
            folder, is_wanted, before, old_rest, after, new_rest = pending.pop()
            if before == after:
                continue
            old, new = self.listing(before), self.listing(after)
            changed = (old.entries.items() ^ new.entries.items()) | (
                old.children.items() ^ new.children.items()
            )
            for name in sorted({name for name, _ in changed}):
                path = join(folder, name)
                if not is_wanted and on_the_way is not None and path not in on_the_way:
                    continue
                was, now = old.entries.get(name, old_rest), new.entries.get(name, new_rest)
                wanted = is_wanted or path in within
                if wanted and was != now:
                    yield Difference(path, was, now)
                if is_folder(was) or is_folder(now):
                    old_side = (old.children.get(name, State()), was if is_unknown(was) else None)
                    new_side = (new.children.get(name, State()), now if is_unknown(now) else None)
                    pending.append((path, wanted, *old_side, *new_side))

    def walk(self, state: State, within: Collection[bytes] = ()) -> Iterator[tuple[bytes, Entry]]:
        for path, _, entry in self.differences(State(), state, within):
            if entry:
                yield path, entry

    def edit(self, state: State, edits: Mapping[bytes, Entry | None]) -> State:
        """A state with these paths replaced. An edit below something that is no folder has no effect."""
        folders = sorted(with_parents([b"", *(split(path)[0] for path in edits)]))
        listings = {}
        for folder in folders:
            old = self.folder(state, folder)
            listings[folder] = Listing(dict(old.entries), dict(old.children), old.rules)
        for path, entry in edits.items():
            folder, name = split(path)
            if entry == unknown(PURGED):  # an ignore file's text is also among its folder's rules
                listings[folder].rules = {
                    key: oid for key, oid in listings[folder].rules.items() if b"." + key != name
                }
            if entry:
                listings[folder].entries[name] = entry
            else:
                listings[folder].entries.pop(name, None)
        for path in reversed(folders[1:]):
            folder, name = split(path)
            if is_folder(listings[folder].entries.get(name)):
                listings[folder].children[name] = write_listing(self.batch, listings[path])[0]
        return with_top_tree(self.batch, write_listing(self.batch, listings[b""])[0])
