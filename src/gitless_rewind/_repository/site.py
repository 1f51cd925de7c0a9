"""What all parts of the keeper work on: a workspace, and the keeper's folder for it."""

from __future__ import annotations

import os
from collections.abc import Callable

from .._settings import Settings
from .cache import Cache, load_cache, save_cache
from .history import History, with_alternates
from .indexes import Indexes
from .items import Items, algorithm_of, shallow_commits
from .locating import git_path
from .log import Log

Matcher = Callable[[bytes], bool]


class Site:
    def __init__(self, folder: str, root: bytes, settings: Settings) -> None:
        self.folder = folder
        self.root = root
        self.settings = settings
        self.log = Log(folder)
        self.indexes = Indexes(folder)
        self.is_purged: Matcher | None = None

    def path(self, *names: str) -> str:
        return os.path.join(self.folder, *names)

    def load_cache(self) -> Cache:
        return load_cache(self.folder, self.root, self.log.stamp())

    def save_cache(self, cache: Cache) -> None:
        save_cache(self.folder, cache, self.log.stamp())

    def objects_folder(self, repository: bytes) -> str:
        return os.fsdecode(git_path(self.root, repository) + b"objects")

    def history(self, repository: bytes, items: Items) -> History:
        """The objects that the user's repository has now. Close it."""
        algorithm = algorithm_of(items)
        history = History(with_alternates(self.objects_folder(repository), algorithm), algorithm)
        history.shallow = shallow_commits(items)
        return history
