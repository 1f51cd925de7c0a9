"""Handing a moved folder's reserve to its new place. The old one stays whole until its store is removed."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator

from msgspec.structs import replace

from ..._debug import suppress
from ..._log.log import PURGED, Log
from ..._paths import is_within
from ..._reserve.reserve import Reserve
from ..._reserve.versions import Change, Page, Version, is_outside
from ..._state.entries import EXPIRED, FILE
from ..._system import holding
from ..._system.files import flush_folder, list_folder, move_over
from .expiry import inventory_of
from .rewriting import SET_ASIDE, read_pages, versions_in, write_pages


def take_over_reserve(old: Reserve, old_log: Log, new: Reserve, log: Log) -> None:
    """Needs the locks of both stores. What lay outside the folder stays behind: no adopted history writes there."""
    if not old.exists():
        return
    own, purged = read_pages(new, log), log.paths(PURGED)
    known = {(page.checkpoint, page.time) for page in own}
    pages = [
        replace(page, changes=list(_taken_along(page, purged)))
        for page in read_pages(old, old_log)
        if (page.checkpoint, page.time) not in known  # an adopt that was killed has taken it already
    ]
    if pages and own:
        ended = [Change(path, one, one, is_last=True) for path, one in inventory_of(pages).items()]
        pages.append(Page(0, "", pages[-1].time, ended))
    os.makedirs(new.folder, 0o700, exist_ok=True)
    loses_git = old.has_repositories() and new.has_repositories()
    if loses_git:
        pages.append(Page(0, "", old_log.head.time, [], is_gap=True))
    if pages:
        new.batch(for_writing=True)
        _share_copies(old, new, pages)
        joined = sorted([*pages, *own], key=lambda page: page.time)
        write_pages(new, [replace(page, number=number) for number, page in enumerate(joined, start=1)])
    if old.has_repositories():
        place = (
            os.path.join(new.folder, SET_ASIDE, os.urandom(4).hex()) if loses_git else new.repositories_folder
        )
        os.makedirs(os.path.dirname(place), exist_ok=True)
        os.rename(old.repositories_folder, place)
    flush_folder(new.folder)
    new.forget_cache()


def _taken_along(page: Page, purged: frozenset[bytes]) -> Iterator[Change]:
    """Of a file outside only the fact of its loss, so that a plan names it and has nothing to write."""
    for change in page.changes:
        if not is_outside(change.path):
            if not is_within(change.path, purged):
                yield change
        elif change.before and change.before.kind == FILE:
            yield replace(change, before=_without_copy(change.before), after=_without_copy(change.after))


def _without_copy(version: Version | None) -> Version | None:
    if version and version.kind == FILE:
        return replace(version, held="", in_store=False, reason=EXPIRED)
    return version


def _share_copies(old: Reserve, new: Reserve, pages: list[Page]) -> None:
    source, target = old.pages.store.objects.pack_folder, new.pages.store.objects.pack_folder
    # Readers find a pack by its index, so that comes second.
    for name in sorted(list_folder(source), key=lambda name: name.endswith(".idx")):
        if name.endswith((".pack", ".idx")):
            _share(os.path.join(source, name), os.path.join(target, name))
    for name in {version.held for page in pages for _, version in versions_in(page) if version.held}:
        with suppress(FileNotFoundError):
            _share(old.holds.path_of(name), new.holds.path_of(name))
    for folder in filter(os.path.isdir, (new.holds.folder, new.folder)):
        flush_folder(folder)


def _share(source: str, target: str) -> None:
    os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)
    if not os.path.exists(target) and not holding.hard_link(source, target):
        shutil.copy2(source, target + ".part")
        holding.flush_file(target + ".part")
        move_over(target + ".part", target)
    flush_folder(os.path.dirname(target))
