"""Finds the workspace's repositories, and reads those that changed. It writes nothing."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import closing

from .._capture.git_files import Sources, enclosing_git_folder
from .._capture.user_git import read_repository
from .._debug import debug
from .._system.files import list_folder, with_slashes
from .cache import Cache, Seen, are_unchanged
from .disk import is_past
from .items import BROKEN, GENERATION, HEAD, Items, algorithm_of, commit_of, local_tips, remote_tips, tops_of
from .locating import Tops, dot_git, locate
from .log import State
from .looking import Look
from .packs import pack_names
from .reading import Reader
from .site import Site

_PATIENCE_SECONDS = 0.25
_PAUSE_SECONDS = 0.02


def survey(site: Site, cache: Cache, state: State, tops: list[bytes]) -> State:
    """The items of each repository that may have changed. `cache` is brought up to date."""
    patience = time.monotonic() + _PATIENCE_SECONDS
    found = _find(site, cache, tops)
    fresh: State = {}
    known = {repository for repository, items in state.items() if items}
    cache.repositories = {name: cache.repositories.get(name, Seen()) for name in sorted(known | set(found))}
    for repository, seen in cache.repositories.items():
        recorded = state.get(repository, {})
        its_tops = tops_of(recorded) | found.get(repository, {})
        if its_tops == seen.tops and are_unchanged(seen.stamps):
            continue
        seen.tops = its_tops
        items = _read_at_rest(site, repository, seen, patience)
        if items is not None:
            _carry_generation(site, repository, seen, recorded, items)
            _note_deleted_objects(site, repository, seen, recorded, items)
            fresh[repository] = items
    return fresh


def _find(site: Site, cache: Cache, tops: list[bytes]) -> dict[bytes, Tops]:
    sources = Sources()
    for top in tops:
        sources.exists(dot_git(site.root, top))
    found = locate(site.root, [*tops, *_enclosing_top(site, sources)])
    cache.tops, cache.stamps = tops, sources.stamps
    return found


def _enclosing_top(site: Site, sources: Sources) -> Iterator[bytes]:
    """As a path such as `../..`. A repository that ignores the workspace is none of its business."""
    folder = site.root
    while not sources.exists(os.path.join(folder, b".git")) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    git = enclosing_git_folder(site.root)
    if git and git.top == site.root:
        yield b""
    elif git and read_repository(site.root, git, site.settings).index:
        yield with_slashes(os.path.relpath(git.top, site.root))


def _read_at_rest(site: Site, repository: bytes, seen: Seen, deadline: float) -> Items | None:
    """None if it is damaged, or git was at work on it all the time."""
    reader = Reader(site.root, site.indexes, seen.indexes, site.is_purged)
    seen.stamps, seen.problem = {}, ""
    while True:
        look, items, problem = Look(), None, ""
        try:
            items = reader.read(repository, seen.tops, look)
        except (OSError, ValueError, LookupError) as error:
            debug("cannot read the repository %r: %r", repository, error)
            problem = getattr(error, "strerror", None) or str(error)
        look.wait_for_quiet()
        if look.is_unchanged() and not look.is_git_midway():
            seen.problem = problem
            if items is not None:
                seen.stamps = look.stamps()
            return items
        seen.indexes.clear()
        if is_past(deadline):
            return None
        time.sleep(_PAUSE_SECONDS)


def _carry_generation(site: Site, repository: bytes, seen: Seen, recorded: Items, items: Items) -> None:
    """A repository that was moved or copied here is still the same one, since it has all its commits."""
    known_identity, seen.identity = seen.identity, items.get(GENERATION, b"")
    if not seen.identity or GENERATION not in recorded or algorithm_of(items) != algorithm_of(recorded):
        return
    if seen.identity != known_identity:
        with closing(site.history(repository, items)) as history:
            if not all(map(history.holder, local_tips(recorded) | remote_tips(recorded))):
                return
    items[GENERATION] = recorded[GENERATION]


def _note_deleted_objects(site: Site, repository: bytes, seen: Seen, recorded: Items, items: Items) -> None:
    if GENERATION not in items:
        return
    folder = site.objects_folder(repository)
    present = pack_names(os.path.join(folder, "pack")).union(
        name for name in list_folder(folder) if len(name) == 2
    )
    if BROKEN in recorded or not present.issuperset(seen.object_files):
        with closing(site.history(repository, items)) as history:
            if history.is_cut_off(commit_of(items, HEAD)):
                items[BROKEN] = b"yes"
    seen.object_files = sorted(present)
