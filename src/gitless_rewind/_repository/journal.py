"""Applying a plan so that it can be rolled back after a kill at any point."""

from __future__ import annotations

import os
import shutil

import msgspec

from .._debug import debug
from .._errors import RefusedError
from .._message import Message
from .._system.files import flush_folder, is_disk_fault, list_folder, read_file
from . import items as names
from .copies import EXTRAS, HELD, MIRROR, Copies
from .disk import make_folder, remove, remove_temporaries, replace_file
from .edits import Edit, Editor, changed_just_now
from .extras import give_extras_back
from .holding import hold_repository
from .locating import git_path, is_plain_way
from .log import replay
from .looking import Look
from .packs import discard_linked, pack_names
from .results import GitPlan, Revision
from .site import Site
from .supplying import supply
from .writing import Writer, make_folders

_BARE_BONES = (b"objects/info", b"objects/pack", b"refs/heads", b"refs/tags")


class Job(msgspec.Struct):
    """All that is done in one repository."""

    revision: Revision
    edits: list[Edit]
    is_new_folder: bool


class Contents(msgspec.Struct):
    root: bytes = b""
    jobs: list[Job] = []
    folders_to_remove: tuple[bytes, ...] = ()


class Journal:
    def __init__(self, site: Site, rescue_id: str) -> None:
        self._site = site
        self._rescue_id = rescue_id
        self._path = site.path("journals", rescue_id)

    def prepare(self, plan: GitPlan) -> None:
        self._site.indexes.unsaved.update(plan.new_indexes)
        jobs = []
        for revision in plan.changes:
            if revision.is_removal:
                self._keep_all_objects(revision.repository)
            edits = Editor(self._site, revision, f"rewind: restore {self._rescue_id}").edits()
            jobs.append(Job(revision, edits, not os.path.lexists(self._folder(revision).rstrip(b"/"))))
        self._site.indexes.save()
        replace_file(
            self._path, msgspec.msgpack.encode(Contents(self._site.root, jobs, plan.folders_to_remove))
        )

    def apply(self) -> None:
        for job in self._read().jobs:
            folder, writer = self._folder(job.revision), self._writer(job)
            for name in _BARE_BONES if job.revision.is_creation else ():
                make_folders(folder + name)
            supply(self._site, job.revision)
            if job.is_new_folder:
                give_extras_back(
                    Copies(self._site, job.revision.generations[0]).part(EXTRAS), os.fsdecode(folder)
                )
            with writer.working(job.edits):
                for edit in job.edits:
                    if not writer.swap(edit, edit.old, edit.new):
                        raise changed_just_now(edit.path)

    def roll_back(self) -> None:
        """What someone has changed since stays as it is."""
        for job in reversed(self._read().jobs):
            if os.path.isdir(self._folder(job.revision)):
                self._roll_back(job)
        self._close()

    def finish(self) -> None:
        for job in self._read().jobs:
            folder = self._folder(job.revision)
            removed = [edit.path for edit in job.edits if edit.new is None and edit.path.startswith(folder)]
            for path in removed:
                name = path.removeprefix(folder)
                if names.kind_of(name) is names.Kind.HEAD and not os.path.lexists(path):
                    self._set_aside(os.fsdecode(os.path.dirname(path)), job.revision)
        for folder in sorted(self._read().folders_to_remove, reverse=True):
            if is_plain_way(path := os.path.join(self._site.root, folder)):
                _remove_if_empty(path)
        self._close()

    def _roll_back(self, job: Job) -> None:
        folder, writer = self._folder(job.revision), self._writer(job)
        writer.clean_up(job.edits)
        remove_temporaries(os.fsdecode(folder + b"objects/pack"))
        applied = [edit for edit in job.edits if writer.read(edit) == edit.new]
        is_repository = os.path.lexists(folder + names.HEAD)
        if job.revision.is_creation and is_repository:
            refs = {folder + name for name in Look().files_below(folder, b"refs")}
            has_new_refs = job.is_new_folder and not refs <= {edit.path for edit in job.edits}
            if len(applied) < len(job.edits) or has_new_refs:
                return  # someone has worked in it
        if applied:
            with writer.working(applied):
                for edit in reversed(applied):
                    writer.swap(edit, edit.new, edit.old)
        if job.is_new_folder:
            self._set_aside(os.fsdecode(folder.rstrip(b"/")), job.revision)

    def _keep_all_objects(self, repository: bytes) -> None:
        hold_repository(self._site, repository, None)
        generation = replay(self._site.log.entries()).get(repository, {}).get(names.GENERATION, b"")
        progress = Copies(self._site, generation).progress()
        if not progress.is_held:
            template = "{path} could not be copied whole before its removal, so nothing was changed."
            message = Message("git-not-copied", template, path=repository)
            raise RefusedError(message, "Free some space in the ledger, or leave out `--also git`.")

    def _set_aside(self, folder: str, revision: Revision) -> None:
        """Into `removed/`, without the packs that our copies have too."""
        if not os.path.isdir(folder):
            return
        aside = self._site.path("removed", self._rescue_id)
        make_folder(aside)
        for name in self._kept_packs(revision):
            discard_linked(os.path.join(folder, "objects", "pack", name))
        if self._site.is_purged:
            for name in ("objects", "lfs", "annex"):
                remove(os.path.join(folder, name))
        shutil.move(folder, os.path.join(aside, os.urandom(4).hex()))
        flush_folder(aside)
        if os.path.basename(parent := os.path.dirname(folder)) == "worktrees":
            _remove_if_empty(parent)

    def _kept_packs(self, revision: Revision) -> set[str]:
        parts = [
            Copies(self._site, name).part(part) for name in revision.generations for part in (MIRROR, HELD)
        ]
        return {name for part in parts for name in pack_names(os.path.join(part, "pack"))}

    def _read(self) -> Contents:
        data = read_file(self._path)
        contents = msgspec.msgpack.decode(data, type=Contents) if data else Contents()
        return (
            contents if contents.root == self._site.root else Contents()
        )  # or its paths are another folder's

    def _folder(self, revision: Revision) -> bytes:
        return git_path(self._site.root, revision.repository)

    def _writer(self, job: Job) -> Writer:
        return Writer(self._site, self._folder(job.revision), job.revision.algorithm, self._rescue_id)

    def _close(self) -> None:
        if os.path.exists(self._path):
            os.unlink(self._path)
            flush_folder(os.path.dirname(self._path))


def _remove_if_empty(folder: bytes | str) -> None:
    try:
        os.rmdir(folder)
    except OSError as error:
        if is_disk_fault(error):
            raise
        debug("folder stays: %r", error)


def open_journals(site: Site) -> list[str]:
    return sorted(name for name in list_folder(site.path("journals")) if "_" not in name)
