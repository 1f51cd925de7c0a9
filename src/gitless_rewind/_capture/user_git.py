"""What the user's own git set-up says about coverage. It is only ever read."""

import os
from typing import TYPE_CHECKING

import msgspec

from .._paths import join
from .._settings import Settings
from .._state.listing import RuleTexts
from .._system.files import with_slashes
from .git_files import (
    GitFolder,
    Sources,
    enclosing_git_folder,
    git_folder,
    source_stamp,
    user_folder,
)
from .git_refs import current_branch, head_commit
from .rules import RepositoryRules, Rules

if TYPE_CHECKING:
    from .git_config import GitConfig

__all__ = [
    "GitFolder",
    "Repository",
    "enclosing_git_folder",
    "git_folder",
    "head_commit",
    "read_repository",
    "source_stamp",
]

_READER_VERSION = 1
"""Raise it when the same files come to give other rules, so that cached ones are read again."""


class Repository(msgspec.Struct, array_like=True):
    """What was learnt about one repository, and what it was learnt from. Add new fields last: it is cached."""

    rules: bytes
    index: bytes
    """Empty where there is no repository, or it ignores the workspace."""
    id_bytes: int
    way_down: bytes
    """From the repository's top to the workspace, where that is below it."""
    location: tuple[bytes, ...]
    sources: dict[bytes, bytes]
    """The stamp of each file that was read or looked for."""
    reader_version: int = 0
    fold_case: bool = False
    homes: tuple[bytes, ...] = ()
    real_paths: dict[bytes, bytes] = {}
    """Where each path in a condition led."""
    branch: bytes | None = None
    """None unless a condition asked for it."""

    def is_current(self, git: GitFolder | None, settings: Settings | None = None) -> bool:
        """Without `settings`, the user's home is taken to be the same."""
        if self.reader_version != _READER_VERSION or self.location != tuple(git or ()):
            return False
        if settings and self.homes != _homes(settings):
            return False
        if git and self.branch is not None and self.branch != current_branch(git):
            return False
        if any(os.path.realpath(path) != known for path, known in self.real_paths.items()):
            return False
        return all(source_stamp(path) == known for path, known in self.sources.items())


def read_repository(folder: bytes, git: GitFolder | None, settings: Settings) -> Repository:
    """The rules that hold at `folder` before its own `.gitignore`. Global ones hold without a repository too."""
    from .git_config import GitConfig  # most checkpoints find the result in the cache

    sources = Sources()
    config = GitConfig(git, settings, sources)
    outer = _outer_rules(git, config, settings, sources)
    index = os.path.join(git.own, b"index") if git else b""
    way_down = b""
    if git and git.top != folder:
        way_down = with_slashes(os.path.relpath(folder, git.top))
        if not _descend(git.top, way_down, outer, sources):
            # The repository ignores the workspace itself, as one for dotfiles would: it has no say here.
            outer = _outer_rules(None, GitConfig(None, settings, sources), settings, sources)
            index = b""
            way_down = b""
    return Repository(
        rules=msgspec.json.encode(outer),
        index=index,
        id_bytes=config.id_bytes,
        way_down=way_down,
        location=tuple(git or ()),
        sources=sources.stamps,
        reader_version=_READER_VERSION,
        fold_case=outer.fold_case,
        homes=_homes(settings),
        real_paths=sources.real_paths,
        branch=sources.branch,
    )


def _homes(settings: Settings) -> tuple[bytes, ...]:
    return os.fsencode(settings.home), user_folder(settings)


def _outer_rules(
    git: GitFolder | None, config: "GitConfig", settings: Settings, sources: Sources
) -> RepositoryRules:
    global_file = config.path("core.excludesFile")
    if global_file is None:
        global_file = os.path.join(user_folder(settings), b"ignore")
    texts = [sources.read(global_file)]
    if git:
        texts.append(sources.read(os.path.join(git.shared, b"info", b"exclude")))
    return RepositoryRules([(b"", text) for text in texts if text], config.flag("core.ignoreCase"))


def _descend(top: bytes, way_down: bytes, outer: RepositoryRules, sources: Sources) -> bool:
    """Add the ignore files between `top` and the workspace. False if they ignore the workspace."""
    rules = Rules().enter(b"", RuleTexts(repository=msgspec.json.encode(outer)))
    outer.files = [(way_down, text) for _, text in outer.files]
    folder = b""
    for name in way_down.split(b"/"):
        path = os.path.join(top, folder, b".gitignore")
        text = sources.read(path)
        if text and not os.path.islink(path):  # git passes over a link
            rules = rules.enter(folder, RuleTexts(text))
            outer.files.append((way_down[len(folder) :].lstrip(b"/"), text))
        folder = join(folder, name)
        if rules.verdict(folder, True):
            return False
    return True
