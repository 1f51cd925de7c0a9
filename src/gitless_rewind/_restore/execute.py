"""A restore from end to end, under the locks of all the workspaces that it changes.

Each gets a journal. Closing the journal of the session's own workspace is the one moment at which it is done.
"""

from __future__ import annotations

import os
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from .._debug import suppress
from .._errors import ConflictError, RewindError, StalePlanError
from .._log.log import log_root
from .._message import Message
from .._model.forks import Conversation, ConversationForker, ForkPoint
from .._model.plans import Plan
from .._model.restores import Restore
from .._queries.presenter import Presenter
from .._sessions import stacks
from .._sessions.checkpoints import touch
from .._sessions.forks import start_fork
from .._sessions.names import session_name
from .._sessions.records import TURN, Record
from .._text import counted, one_line, well_formed
from .._transactions.write import Write
from .database_units import IN_USE
from .edits import FILE_IN_USE
from .intent import Intent
from .journal import Links, open_journal
from .places import WholePlan
from .planner import Draft
from .recovery import finish_in_git, roll_back
from .reverse_one import OVERLAP
from .sites import sites
from .stretches import restore_key


class _Journal(NamedTuple):
    write: Write
    draft: Draft
    rescue: Record
    log_root: str
    """While the journal is open."""


def carry_out(
    writes: Mapping[str, Write],
    whole: WholePlan,
    digest: str | None,
    forker: ConversationForker | None,
    check_wanted: Callable[[], None],
) -> Plan:
    _check_allowed(whole.plan, whole.request, digest)
    check_wanted()
    home, draft = next(iter(whole.drafts.items()))
    write, plan = writes[home], whole.plan
    if not whole.request.files:
        if revival := draft.intent.revival:
            revival.carry_out(write.log, time.time(), with_files=False)
        else:
            plan = _fork(write, draft.intent, plan, _ask_host(write, draft.intent, forker))
        write.commit()
        return plan
    journals: list[_Journal] = []
    try:
        _open_journals(writes, whole, journals)
        check_wanted()
        for journal in journals:
            _apply(journal)
        check_wanted()
        plan = _close_journal(write, whole, draft.intent, journals[0].rescue, forker)
        write.commit()
    except BaseException as error:
        if not journals or log_root(write.store.refs) == journals[0].log_root:
            _roll_back(journals)
            raise
        if not isinstance(error, OSError):
            raise
        # The log already says that it is done, and a failing disk may not let that be taken back.
        template = "The restore is done, but could not be flushed to disk: {cause}."
        write.listener.notice(Message("restore-not-flushed", template, cause=error.strerror))
        write.leave_unsealed()
    for journal in journals[1:]:
        _close_other_journal(journal.write)
    for journal in journals:
        finish_in_git(journal.write, journal.rescue)
    return replace(plan, rescue=journals[0].rescue.id)


def _open_journals(writes: Mapping[str, Write], whole: WholePlan, journals: list[_Journal]) -> None:
    """Each is added to `journals` as it opens, so that the caller can roll back those that did."""
    home, *others = whole.drafts
    others = [root for root in others if whole.drafts[root].has_work]
    links = Links(places=tuple(map(os.fsencode, others)))
    for root in (home, *others):
        write, draft = writes[root], whole.drafts[root]
        rescue = open_journal(write, draft, links, some_paths=whole.is_selection)
        journals.append(_Journal(write, draft, rescue, write.log.root))
        links = Links(rescue.id, os.fsencode(home))


def _apply(journal: _Journal) -> None:
    write = journal.write
    draft, token = journal.draft, journal.rescue.id
    progress = partial(write.listener.progress, "Restoring")
    for site in sites(write, draft.edits, draft.uncovered):
        with site.guard() as guard:
            site.applier(guard, site.edits, token, progress).run()
    if draft.git:
        keeper = write.reserve.keeper(write.log)
        keeper.apply(token)
        keeper.record(
            restore_key(token), draft.git.tops, write.store.settings.reserve_bytes, time.monotonic()
        )


def _roll_back(journals: list[_Journal]) -> None:
    for journal in reversed(journals):
        # If this fails too, the journal stays open and the next writer takes over.
        with suppress(OSError, RewindError):
            journal.write.go_back_to(journal.log_root)
            roll_back(journal.write, journal.rescue)


def _close_other_journal(write: Write) -> None:
    write.log.head.journal = ""
    try:
        write.commit()
    except OSError:  # the next writer there finds that the restore was done, and closes it
        write.leave_unsealed()


def _check_allowed(plan: Plan, request: Restore, digest: str | None) -> None:
    if digest is not None and digest.strip().lower() != plan.plan:
        message = Message(
            "stale-plan", "The plan is no longer the one that was previewed, so it was not applied."
        )
        raise StalePlanError(message, "Preview it again.")
    if plan.blocked:
        hint = "Use --force to take the checkpoint's version, or --skip-conflicts to leave those paths alone."
        if any(conflict.reason == OVERLAP for conflict in plan.conflicts):
            hint += " --partial reverses the hunks that overlap no one's."
        if not all(conflict.can_force for conflict in plan.conflicts):
            hint = "Move aside what is in the way or make it readable, or use --skip-conflicts."
        if any(conflict.reason == IN_USE for conflict in plan.conflicts):
            hint = "Close the program that has the database open, or use --skip-conflicts."
        if any(conflict.reason == FILE_IN_USE for conflict in plan.conflicts):
            hint = "Close the program that has the file open, or use --skip-conflicts."
        count = len(plan.conflicts)
        template = "{conflicts}, so nothing was changed."
        raise ConflictError(
            Message("conflicts", template, conflicts=counted(count, "conflict"), count=count), hint, plan
        )
    if request.strict and not plan.complete:
        message = Message("incomplete", "Some of the session's work would stay, so nothing was changed.")
        raise ConflictError(message, "Leave out --strict to reverse what can be reversed.", plan)


def _close_journal(
    write: Write, whole: WholePlan, intent: Intent, rescue: Record, forker: ConversationForker | None
) -> Plan:
    log, request, session = write.log, whole.request, intent.session
    conversation = _ask_host(write, intent, forker) if request.fork else None
    if request.action != "redo":
        stacks.note_restore(intent.lineage, request, intent.target, rescue)
    elif not whole.is_selection:
        session = stacks.note_redo(log, session, intent.target, time.time())
    touch(log, session, time.time())
    if intent.revival:
        intent.revival.carry_out(log, time.time(), with_files=not whole.is_selection)
    log.head.notice = ""
    log.head.journal = ""
    return _fork(write, intent, whole.plan, conversation) if conversation else whole.plan


def _ask_host(write: Write, intent: Intent, forker: ConversationForker | None) -> Conversation:
    start = intent.lineage.find(intent.target.start) or intent.target
    point = ForkPoint(
        workspace=write.store.root,
        session=intent.session.id,
        host=intent.session.host or None,
        turn=Presenter(write.log).checkpoint(start),
        keeps_turn=intent.target.kind != TURN,
        prompt=write.log.prompt_of(start),
        details=start.details,
    )
    conversation = forker(point) if forker else None
    return conversation or Conversation(
        f"{one_line(intent.lineage.root.id, 200)}-fork-{uuid.uuid4().hex[:6]}"
    )


def _fork(write: Write, intent: Intent, plan: Plan, conversation: Conversation) -> Plan:
    child = start_fork(
        write.log,
        intent.session,
        intent.target,
        well_formed(conversation.session),
        with_files=intent.request.files,
        archives=write.store.settings.archive_original,
    )
    touch(write.log, child, time.time())
    return replace(
        plan,
        session=child.id,
        sessions=(*plan.sessions, session_name(child)),
        open_command=conversation.open_command,
        open_folder=conversation.open_folder,
    )
