"""A plan that takes back what a session did to the workspace's repositories. It writes nothing."""

from __future__ import annotations

import hashlib
import itertools
import re
import shlex
from collections.abc import Sequence
from contextlib import closing
from functools import partial

import msgspec

from .._errors import DamagedStoreError
from .._message import Message
from .._paths import join
from .._text import counted, printable
from . import items as names
from . import reasons
from .copies import Copies, copied_history
from .history import MANY_OBJECTS, History, lacking
from .index_file import objects_of
from .items import Items, Kind
from .locating import git_path, is_inside, is_plain_way
from .log import NOW, replay
from .reasons import Reason
from .recording import new_entries
from .results import GitPlan, Note, Revision, Span
from .reversal import Move, Reversal, reverse
from .site import Site
from .steps import Step, own_steps
from .survey import survey
from .wording import command_for, describe

_MOST_COMMITS = 1000
_NOBODYS_WORK = (Kind.FACT, Kind.PASSIVE, Kind.POINTER)
_REFTABLE_SETTING = re.compile(rb"(?i)(refstorage\s*=\s*)reftable")
_PROMISOR = re.compile(rb"(?im)^\s*(promisor\s*=\s*true|partialclone\s*=)")


def make_plan(site: Site, spans: Sequence[Span], force: bool, skip_conflicts: bool) -> GitPlan | None:
    entries, cache = site.log.entries(), site.load_cache()
    state = replay(entries)
    fresh = survey(site, cache, state, cache.tops)
    entries += new_entries(site, cache, state, fresh, NOW, entries[-1].time if entries else None)
    own_keys = {span.key for span in spans if span.is_own}
    steps = own_steps(entries, spans)
    parts = []
    for repository, seen in cache.repositories.items():
        is_unread = repository not in fresh and not seen.stamps
        if is_unread and (repository in steps or own_keys.intersection(seen.late_for)):
            parts.append(_Part(site, repository, {}, []).unreadable(seen.problem))
            steps.pop(repository, None)
    for repository, its_steps in sorted(steps.items()):
        now = (state | fresh).get(repository, {})
        parts.append(_Part(site, repository, now, its_steps).work_out(force))
    return _joined(site, [part for part in parts if part.is_needed()], force, skip_conflicts)


def _joined(site: Site, parts: list[_Part], force: bool, skip_conflicts: bool) -> GitPlan | None:
    if not parts:
        return None
    conflicts = () if force else tuple(note for part in parts for note in part.conflicts)
    changes = tuple(part.revision for part in parts if part.revision)
    unrestorable = tuple(note for part in parts for note in part.unrestorable)
    summary = [(change.repository, change.items) for change in changes], [path for path, _ in conflicts]
    return GitPlan(
        description="; ".join(part.headline() for part in parts),
        paths=tuple(part.repository for part in parts),
        changes=changes,
        conflicts=() if skip_conflicts else conflicts,
        unrestorable=unrestorable,
        warnings=tuple(warning for part in parts for warning in part.warnings),
        digest=hashlib.sha256(msgspec.msgpack.encode(summary)).hexdigest()[:16],
        skipped=conflicts if skip_conflicts else (),
        tops=tuple(sorted({top for part in parts for top in part.tops()})),
        new_indexes=site.indexes.unsaved if changes else {},
    )


class _Part:
    """The plan for one repository."""

    def __init__(self, site: Site, repository: bytes, now: Items, steps: list[Step]) -> None:
        self.repository = repository
        self.revision: Revision | None = None
        self.conflicts: list[Note] = []
        self.unrestorable: list[Note] = []
        self.warnings: list[Message] = []
        self._description = "changed the repository"
        self._site = site
        self._now = now
        self._steps = steps
        states = [now, *(items for step in reversed(steps) for items in (step.after, step.before))]
        self._existing = [items for items in states if names.GENERATION in items]
        """Newest first."""
        self._generations = list(dict.fromkeys(items[names.GENERATION] for items in self._existing))
        self._exists = names.GENERATION in now

    def is_needed(self) -> bool:
        return bool(self.revision or self.conflicts or self.unrestorable)

    def tops(self) -> list[bytes]:
        return [top for items in self._existing for top in names.tops_of(items)]

    def headline(self) -> str:
        if self.repository == b".git" or not is_inside(self.repository):
            return self._description
        place = printable(min(self.tops(), key=len, default=self.repository) or self.repository)
        return "; ".join(f"{phrase} in {place}" for phrase in self._description.split("; "))

    def unreadable(self, problem: str) -> _Part:
        if problem:
            return self._refuse(partial(reasons.unreadable, cause=problem))
        return self._refuse(reasons.at_work)

    def work_out(self, force: bool) -> _Part:
        if not self._existing:
            return self
        facts = self._existing[0]
        if len(set(map(names.algorithm_of, self._existing))) > 1:
            return self._refuse(reasons.other_format)
        copies = copied_history(self._site, self._generations, names.algorithm_of(facts))
        with closing(self._site.history(self.repository, facts)) as present, closing(copies):
            copies.shallow = set().union(*map(names.shallow_commits, self._existing))
            try:
                self._work_out(present, copies, force)
            except DamagedStoreError:
                self._refuse(reasons.record_damaged)
        return self

    def _work_out(self, present: History, copies: History, force: bool) -> None:
        history = History([*present.sources, *copies.sources], names.algorithm_of(self._existing[0]))
        reversal = Reversal(self._now, self._steps, history, self._site.indexes, force)
        moves = [Move(_existence(step.before), _existence(step.after), True) for step in self._steps]
        will_exist = reverse(_existence(self._now), moves).value is not None
        self._description = describe(reversal.done, history, self._site.indexes)
        if self._exists and not will_exist:
            self._plan_removal(reversal, force)
        elif will_exist and not self._exists:
            self._plan_creation(reversal, copies)
        elif self._exists:
            self._plan_edits(reversal, present, copies)
            self._warn(reversal, history)
        elif reversal.done:
            self._refuse(reasons.gone)

    def _refuse(self, reason: Reason) -> _Part:
        self.revision = None
        self.unrestorable.append(self._note(b"", reason))
        return self

    def _note(self, name: bytes, reason: Reason) -> Note:
        return self._path(name), reason(self._path(name))

    def _path(self, name: bytes) -> bytes:
        if name.startswith(names.POINTER):
            return join(name.removeprefix(names.POINTER), b".git")
        is_operation = names.kind_of(name) is Kind.OPERATION
        return join(self.repository, names.split_prefix(name)[0] if is_operation else name).rstrip(b"/")

    def _revise(self, goal: Items) -> Revision:
        changed = names.differences(self._now, goal)
        return Revision(
            self.repository,
            {name: values for name, values in changed.items() if names.kind_of(name) is not Kind.FACT},
            names.algorithm_of(self._existing[0]),
            generations=self._generations,
            heads={
                prefix: (
                    names.commit_of(self._now, prefix + names.HEAD),
                    names.commit_of(goal, prefix + names.HEAD),
                )
                for prefix in names.heads_of(goal)
            },
        )

    def _take_notes(self, reversal: Reversal) -> None:
        self.conflicts += [self._note(name, reason) for name, reason in reversal.conflicts.items()]
        self.unrestorable += [self._note(name, reason) for name, reason in reversal.impossible.items()]

    def _may_make_or_remove(self) -> bool:
        if is_inside(self.repository) and is_plain_way(git_path(self._site.root, self.repository)):
            return True
        self._refuse(reasons.outside)
        return False

    # The three kinds of plan

    def _plan_removal(self, reversal: Reversal, force: bool) -> None:
        self._description = "created the repository"
        others = [name for name in reversal.goal if names.kind_of(name) not in _NOBODYS_WORK]
        if not self._may_make_or_remove():
            return
        if others or reversal.conflicts:
            self.conflicts.append(self._note(b"", reasons.used_since))
        if force or not self.conflicts:
            goal = {
                name: value
                for name, value in self._now.items()
                if names.kind_of(name) is not Kind.POINTER or name in reversal.goal
            }
            self.revision = msgspec.structs.replace(self._revise(goal), is_removal=True, heads={})

    def _plan_creation(self, reversal: Reversal, copies: History) -> None:
        self._description = "deleted the repository"
        if not self._may_make_or_remove():
            return
        goal, tips = reversal.goal, _ref_tips(reversal.goal)
        if tips and not any(map(copies.holder, tips)) and b"objects/info/alternates" not in goal:
            self._refuse(reasons.no_copy)
            return
        if names.HEAD not in goal:  # it comes back whole or not at all
            self.conflicts.append(self._note(b"", reversal.conflicts.get(names.HEAD, reasons.moved_on)))
            return
        self._take_notes(reversal)
        if b"config" in goal:  # a reftable is not written, so its refs come back as files
            goal[b"config"] = _REFTABLE_SETTING.sub(rb"\1files", goal[b"config"])
        self._check_all_was_copied(self._existing[0], copies)
        revision = self._revise(goal)
        self.revision = msgspec.structs.replace(revision, takes_all_objects=True, is_creation=True, heads={})

    def _plan_edits(self, reversal: Reversal, present: History, copies: History) -> None:
        replaced = [step.before for step in self._steps if all(step.items.get(names.GENERATION, [None]))]
        if replaced and reversal.done:
            if _replacement_stands(self._steps):
                self._description = "replaced the repository"
            self._check_all_was_copied(replaced[0], copies)
        is_broken = names.BROKEN in self._now and any(names.BROKEN in step.items for step in self._steps)
        if is_broken and not replaced:
            also = [self._description] if reversal.done else []
            self._description = "; ".join([*also, "deleted objects that HEAD needs"])
            self._check_all_was_copied(self._existing[-1], copies)
        objects = [] if replaced or is_broken else self._find_objects(reversal, present, copies)
        reversal.keep_heads_on_branches()
        if any(names.REFTABLE in items for items in self._existing):
            self._leave_refs_to_git(reversal)
        self._take_notes(reversal)
        self._name_worktrees_elsewhere()
        revision = self._revise(reversal.goal)
        if revision.items or objects or is_broken:
            takes_all = bool(replaced) or is_broken or len(objects) >= MANY_OBJECTS
            heads = {} if names.REFTABLE in self._now else revision.heads
            self.revision = msgspec.structs.replace(
                revision, objects=objects, takes_all_objects=takes_all, heads=heads
            )

    def _check_all_was_copied(self, items: Items, copies: History) -> None:
        progress = Copies(self._site, items[names.GENERATION]).progress()
        if names.LARGE_FILES in items and names.LARGE_FILES not in self._now and not progress.has_extras:
            self.unrestorable.append(self._note(items[names.LARGE_FILES], reasons.large_files_lost))
        has_tips = b"objects/info/alternates" in items or all(map(copies.holder, _ref_tips(items)))
        if not (has_tips and (progress.is_whole or progress.is_held)):
            self.unrestorable.append(self._note(b"objects", reasons.partly_copied))
        elif self._site.is_purged:
            template = "Files that were purged are missing from the history that comes back."
            self.warnings.append(Message("git-purged-missing", template))

    def _find_objects(self, reversal: Reversal, present: History, copies: History) -> list[str]:
        """Those that the repository lacks. An item for which some are lost stays as it is."""
        objects: dict[str, None] = {}
        can_fetch = _PROMISOR.search(self._now.get(b"config", b""))
        for name, (now, goal) in names.differences(self._now, reversal.goal).items():
            kind, tips = names.kind_of(name), names.ids_in(name, goal)
            if kind is Kind.INDEX:
                tips = [
                    oid for _, oid in objects_of(self._site.indexes.differing(now, goal)[1], present.id_bytes)
                ]
            found, lost = lacking(tips, present, copies)
            if kind is Kind.OPERATION:
                lost.difference_update(tips)
            if lost and not can_fetch:
                reversal.give_up(name, partial(reasons.object_lost, oid=min(lost)))
            else:
                objects |= dict.fromkeys(found)
        return list(objects)

    def _leave_refs_to_git(self, reversal: Reversal) -> None:
        for name, (now, goal) in names.differences(self._now, reversal.goal).items():
            prefix, kind = names.split_prefix(name)[0], names.kind_of(name)
            if names.is_ref(name):
                folder = shlex.quote(printable(git_path(self._site.root, self.repository) + prefix))
                command = f"git --git-dir {folder} {command_for(name, now, goal)}"
                reversal.give_up(name, partial(reasons.run_command, command=command))
            elif kind in (Kind.OPERATION, Kind.LAYOUT, Kind.POINTER) or self._changes_format(name):
                reversal.give_up(name, reasons.not_writable)

    def _changes_format(self, name: bytes) -> bool:
        return name == b"config" and not all(names.REFTABLE in items for items in self._existing)

    def _name_worktrees_elsewhere(self) -> None:
        for prefix in dict.fromkeys(prefix for step in self._steps for prefix in step.worktrees_elsewhere):
            if gitdir := names.file_content(self._now.get(prefix + b"gitdir")).strip():
                command = f"git worktree remove {shlex.quote(printable(gitdir.removesuffix(b'/.git')))}"
                self.unrestorable.append(self._note(prefix, partial(reasons.worktree_stays, command=command)))
                self._description = self._description.replace("changed the repository", "added a worktree")

    # Warnings

    def _warn(self, reversal: Reversal, history: History) -> None:
        changed = names.differences(self._now, reversal.goal)
        remote, staying = names.remote_tips(self._now), names.local_tips(reversal.goal)
        for name, (now, _) in changed.items():
            if remote and name.startswith(names.BRANCHES) and now:
                self._warn_if_pushed(name, history, names.ids_in(name, now), staying, remote)
        for prefix in set(names.tops_of(self._now).values()):
            name = prefix + names.HEAD
            left, now = names.branch_of(self._steps[-1].after.get(name)), names.branch_of(self._now.get(name))
            if left and left != now and name not in reversal.done:
                template = "The session worked on {old}, and you are now on {new}."
                new = names.short(now) or "a detached HEAD"
                self.warnings.append(Message("git-other-branch", template, old=names.short(left), new=new))

    def _warn_if_pushed(
        self, name: bytes, history: History, tips: list[str], staying: set[str], remote: set[str]
    ) -> None:
        leaving = set(itertools.islice(history.commits(tips, staying), _MOST_COMMITS))
        unpushed = itertools.islice(history.commits(tips, staying | remote), _MOST_COMMITS)
        if count := len(leaving.difference(unpushed)):
            template = "{branch} loses {commits} that a remote has. The remote and its tracking refs stay as they are."
            commits = counted(count, "commit")
            self.warnings.append(
                Message("git-pushed", template, branch=names.short(name), commits=commits, count=count)
            )


def _replacement_stands(steps: list[Step]) -> bool:
    """Not once the refs of the repository that it replaced are back."""
    for number, step in enumerate(steps):
        if all(step.items.get(names.GENERATION, [None])):
            old = {name: values[0] for name, values in step.items.items() if names.is_ref(name)}
            states = (later.after for later in steps[number + 1 :])
            if not old or not any(all(items.get(name) == old[name] for name in old) for items in states):
                return True
    return False


def _existence(items: Items) -> bytes | None:
    return b"exists" if names.GENERATION in items else None


def _ref_tips(items: Items) -> set[str]:
    return {oid for name, value in items.items() if names.is_ref(name) for oid in names.ids_in(name, value)}
