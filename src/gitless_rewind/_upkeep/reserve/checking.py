"""fsck, for the reserve."""

from __future__ import annotations

from ..._debug import suppress
from ..._engine import Engine
from ..._errors import DamagedStoreError
from ..._log.log import Log, log_root
from ..._message import Message
from ..._reserve.pages import BRANCH, StoredPage
from ..._reserve.reserve import Reserve, is_void
from ..._reserve.versions import Page
from ..._store.batch import Batch
from ..._store.by_kind import ids_of_kind
from ..._store.pack import Pack
from ..._store.packing import COMMIT
from ..results import Problem
from .rewriting import Compaction, copy_name, read_pages, versions_in, without_copies, write_pages

RESERVE = "reserve"


def check_reserve(engine: Engine, *, repair: bool) -> tuple[list[Problem], list[Problem]]:
    """The problems, and those of them that a repair could not heal. Needs the upkeep lock."""
    reserve, store = engine.reserve, engine.store
    if not reserve.exists():
        return [], []
    with store.locked():
        try:
            log = Log(Batch(store.objects), log_root(store.refs))
            problems, lost = _check_files(reserve, log, repair=repair)
        except DamagedStoreError:  # the log is damaged, which is reported already
            return [], []
        if reserve.has_repositories():
            problems += [Problem(RESERVE, message) for message in reserve.keeper(log).check(repair)]
    if repair and problems:
        Compaction(engine, drops_corrupt=True).run()
    return problems, lost if repair else []


def salvaged_pages(reserve: Reserve, log: Log) -> list[Page]:
    """Found in the packs, whatever the branch says. If some are missing, the last page says so."""
    batch = reserve.batch()
    found: dict[str, StoredPage] = {}
    commits = ids_of_kind(batch.objects, COMMIT)
    for commit in commits:
        with suppress(DamagedStoreError):
            found[commit] = reserve.pages.read(batch, commit)
    by_number: dict[int, Page] = {}
    for stored in sorted(found.values(), key=lambda stored: stored.page.time):
        by_number[stored.page.number] = stored.page  # a later page has replaced one that was void
    pages = [page for _, page in sorted(by_number.items())]
    if pages and is_void(pages[-1], log):
        pages.pop()
    tip = reserve.pages.branch()
    parents = {stored.parent for stored in found.values()} | {tip or ""}
    is_whole = bool(found) and len(found) == len(commits) and parents <= {"", *found}
    if not is_whole or batch.objects.unreadable_packs:
        pages.append(Page(max(by_number, default=0) + 1, "", log.head.time, [], is_gap=True))
    return pages


def _check_files(reserve: Reserve, log: Log, *, repair: bool) -> tuple[list[Problem], list[Problem]]:
    files = reserve.pages.store
    if not files.exists():
        return [], []
    reserve.batch()
    files.mend_indexes(Pack.matches_checksums)
    problems, lost = [], []
    try:
        pages = read_pages(reserve, log)
    except DamagedStoreError as error:
        problems.append(Problem(RESERVE, error.message))
        pages = salvaged_pages(reserve, log)
        if pages[-1].is_gap:
            lost.append(
                Problem(RESERVE, Message("reserve-pages-lost", "Some of the reserve's history is lost."))
            )
    missing = _missing_copies(reserve, pages)
    if missing:
        message = Message("reserve-copy-damaged", "A copy in the reserve is missing or corrupt.")
        lost += [Problem(RESERVE, message, paths=(path,)) for path in sorted(set(missing.values()))]
        problems += [problem for problem in lost if problem.paths]
    if repair and problems:
        files.refs.clear_way_to(BRANCH)
        write_pages(reserve, without_copies(pages, set(missing)))
        reserve.forget_cache()
    return problems, lost


def _missing_copies(reserve: Reserve, pages: list[Page]) -> dict[str, bytes]:
    """Each by its name, with a path that had it."""
    objects = reserve.pages.store.objects
    copies = {copy_name(version): (path, version) for page in pages for path, version in versions_in(page)}
    copies.pop("", None)
    return {
        name: path
        for name, (path, version) in copies.items()
        if not (reserve.holds.was_taken(version) if version.held else objects.is_sound(name))
    }
