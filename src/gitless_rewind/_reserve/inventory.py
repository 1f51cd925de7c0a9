"""The latest version of each path that the reserve follows: all its pages, laid over each other."""

from collections.abc import Iterator

from msgspec import Struct

from .._paths import join, split
from .._state.entries import NOT_COPIED_YET, RESTLESS
from .versions import Page, Version, is_outside


class Inventory(Struct, array_like=True):
    tip: str = ""
    """The commit of the last page that it has taken in."""
    number: int = 0
    folders: dict[bytes, dict[bytes, Version]] = {}
    waiting: set[bytes] = set()
    """The paths whose copying was put off."""
    stored_bytes: int = 0

    def get(self, path: bytes) -> Version | None:
        folder, name = split(path)
        versions = self.folders.get(folder)
        return versions.get(name) if versions else None

    def items(self) -> Iterator[tuple[bytes, Version]]:
        for folder, versions in self.folders.items():
            for name, version in versions.items():
                yield join(folder, name), version

    def take_in(self, page: Page, commit: str) -> None:
        self.tip, self.number = commit, page.number
        for change in page.changes:
            if not is_outside(change.path):
                self._set(change.path, None if change.is_last else change.after)

    def _set(self, path: bytes, version: Version | None) -> None:
        folder, name = split(path)
        self.waiting.discard(path)
        self.stored_bytes += _stored_size(version) - _stored_size(self.get(path))
        if version:
            self.folders.setdefault(folder, {})[name] = version
            if version.reason in (NOT_COPIED_YET, RESTLESS):
                self.waiting.add(path)
        elif folder in self.folders:
            self.folders[folder].pop(name, None)
            if not self.folders[folder]:
                del self.folders[folder]


def _stored_size(version: Version | None) -> int:
    return version.size if version and version.is_stored else 0
