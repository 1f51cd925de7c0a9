"""A restore from end to end, under the store's lock."""

from __future__ import annotations

import time
import uuid
from dataclasses import replace
from functools import partial

from .._debug import suppress
from .._errors import ConflictError, RewindError, StalePlanError
from .._log.log import log_root
from .._message import Message
from .._model import Conversation, ConversationForker, ForkPoint, Plan, Restore
from .._queries.timeline import Presenter
from .._sessions import stacks
from .._sessions.checkpoints import touch
from .._sessions.forks import start_fork
from .._sessions.records import TURN, Record
from .._text import counted, one_line, well_formed
from .._transactions.write import Write
from .apply import Applier
from .intent import Intent
from .journal import open_journal
from .planner import Draft, plan_restore
from .recovery import roll_back, workspace_guard


def restore(write: Write, request: Restore, digest: str | None, forker: ConversationForker | None) -> Plan:
    draft = plan_restore(write, request)
    _check_allowed(draft.plan, request, digest)
    if not request.files:
        plan = _fork(write, draft, _ask_host(write, draft.intent, forker))
        write.commit()
        return plan
    rescue = open_journal(write, draft)
    root, plan = write.log.root, draft.plan
    try:
        with workspace_guard(write) as guard:
            Applier(
                guard, write.batch, draft.edits, rescue.id, partial(write.listener.progress, "Restoring")
            ).run()
        plan = _close_journal(write, draft, rescue, forker)
        write.commit()
    except BaseException as error:
        if log_root(write.store.refs) == root:
            # If this fails too, the journal stays open and the next writer takes over.
            with suppress(OSError, RewindError):
                write.go_back_to(root)
                roll_back(write, rescue)
            raise
        if not isinstance(error, OSError):
            raise
        # The log already says that it is done, and a failing disk may not let that be taken back.
        template = "The restore is done, but could not be flushed to disk: {cause}."
        write.listener.notice(Message("restore-not-flushed", template, cause=error.strerror))
        write.leave_unsealed()
    return replace(plan, rescue=rescue.id)


def _check_allowed(plan: Plan, request: Restore, digest: str | None) -> None:
    if digest is not None and digest.strip().lower() != plan.plan:
        message = Message(
            "stale-plan", "The plan is no longer the one that was previewed, so it was not applied."
        )
        raise StalePlanError(message, "Preview it again.")
    if plan.blocked:
        hint = "Use --force to take the checkpoint's version, or --skip-conflicts to leave those paths alone."
        if not all(conflict.can_force for conflict in plan.conflicts):
            hint = "Move aside what is in the way or make it readable, or use --skip-conflicts."
        count = len(plan.conflicts)
        template = "{conflicts}, so nothing was changed."
        raise ConflictError(
            Message("conflicts", template, conflicts=counted(count, "conflict"), count=count), hint, plan
        )
    if request.strict and not plan.complete:
        message = Message("incomplete", "Some of the session's work would stay, so nothing was changed.")
        raise ConflictError(message, "Leave out --strict to reverse what can be reversed.", plan)


def _close_journal(write: Write, draft: Draft, rescue: Record, forker: ConversationForker | None) -> Plan:
    intent, log = draft.intent, write.log
    request, session = intent.request, intent.session
    conversation = _ask_host(write, intent, forker) if request.fork else None
    if request.action != "redo":
        stacks.note_restore(intent.lineage, request, intent.target, rescue)
    elif not request.paths:
        session = stacks.note_redo(log, session, intent.target, time.time())
    touch(log, session, time.time())
    log.head.notice = ""
    log.head.journal = ""
    return _fork(write, draft, conversation) if conversation else draft.plan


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


def _fork(write: Write, draft: Draft, conversation: Conversation) -> Plan:
    intent = draft.intent
    child = start_fork(
        write.log,
        intent.session,
        intent.target,
        well_formed(conversation.session),
        with_files=intent.request.files,
        archives=write.store.settings.archive_original,
    )
    touch(write.log, child, time.time())
    return replace(draft.plan, session=child.id, open_command=conversation.open_command)
