"""A restore from end to end, under the store's lock."""

from __future__ import annotations

import uuid
from contextlib import suppress
from dataclasses import replace
from functools import partial

from .._errors import ConflictError, DamagedStoreError, RewindError, StalePlanError
from .._queries.forks import start_fork
from .._queries.timeline import Presenter
from .._queries.turns import prompt_of
from .._log.log import log_root
from .._sessions.records import MANUAL, RESCUE, TURN, Record, Restored
from .._model import Conversation, ConversationForker, ForkPoint, Plan, Restore
from .._state.view import Difference
from .._text import counted, one_line, printable, well_formed
from .._transactions.view import View
from .apply import Applier
from .intent import WORKSPACE, Intent, understand
from .planner import plan_restore
from .recovery import roll_back, workspace_guard

_DEEPEST_REDO = 200


def restore(
    transaction: View, request: Restore, digest: str | None, forker: ConversationForker | None
) -> Plan:
    intent = understand(transaction.log, request)
    draft = plan_restore(transaction, intent)
    plan, steps = draft.plan, draft.steps
    if digest is not None and digest.strip().lower() != plan.plan:
        raise StalePlanError(
            "The plan is no longer the one that was previewed, so it was not applied.", "Preview it again."
        )
    if plan.blocked:
        raise _conflict(plan)
    if not request.files:
        plan = _fork(transaction, intent, plan, _ask_host(transaction, intent, forker))
        transaction.commit()
        return plan
    _keep_only_merges(transaction, steps)
    rescue = _open_journal(transaction, intent, steps)
    root = transaction.log.root
    try:
        with workspace_guard(transaction) as guard:
            Applier(
                guard,
                transaction.batch,
                steps,
                rescue.id,
                partial(transaction.listener.progress, "Restoring"),
            ).run()
        conversation = _ask_host(transaction, intent, forker) if request.fork else None
        _move_stacks(transaction, intent, rescue)
        plan = _fork(transaction, intent, plan, conversation) if conversation else plan
        transaction.log.head.journal = ""
        transaction.commit()
    except BaseException as error:
        if log_root(transaction.store.refs) == root:
            # If this fails too, the journal stays open and the next writer takes over.
            with suppress(OSError, RewindError):
                transaction.go_back_to(root)
                roll_back(transaction, rescue)
            raise
        if not isinstance(error, OSError):
            raise
        # The ledger already says that it is done, and a failing disk may not let that be taken back.
        transaction.listener.notice(
            f"The restore is done, but could not be flushed to disk: {error.strerror}."
        )
        transaction.leave_unsealed()
    return replace(plan, rescue=rescue.id)


def _conflict(plan: Plan) -> ConflictError:
    hint = "Use --force to take the checkpoint's version, or --skip-conflicts to leave those paths alone."
    if not all(conflict.can_force for conflict in plan.conflicts):
        hint = "Move aside what is in the way or make it readable, or use --skip-conflicts."
    return ConflictError(f"{counted(len(plan.conflicts), 'conflict')}, so nothing was changed.", hint, plan)


def _keep_only_merges(transaction: View, steps: list[Difference]) -> None:
    """Drop what planning made, and check that all that will be written reads back."""
    batch, needed = (
        transaction.batch,
        {step.after.oid: step.path for step in steps if step.after and step.after.oid},
    )
    batch.unsaved = {oid: value for oid, value in batch.unsaved.items() if oid in needed}
    batch.in_workspace = {}
    for number, (oid, path) in enumerate(needed.items()):
        transaction.listener.progress("Checking", number, len(needed))
        if oid not in batch.unsaved and not batch.objects.is_sound(oid):
            raise DamagedStoreError(
                f"The stored copy of {printable(path)} is missing or corrupt, so nothing was changed."
            )


def _open_journal(transaction: View, intent: Intent, steps: list[Difference]) -> Record:
    states, target = transaction.states, intent.target
    snapshot = transaction.scan(
        store=True, forced=frozenset(step.path for step in steps), has_limits=False, look_again=False
    )
    if moved := [step.path for step in steps if states.entry(snapshot.state, step.path) != step.before]:
        transaction.scanner.distrust(moved)
        transaction.scanner.save()
        raise StalePlanError(
            f"{printable(moved[0])} changed just now, so nothing was restored.", "Try again."
        )
    what = f"turn {target.turn}" if target.kind == TURN else target.id
    action = intent.request.action
    label = (
        "before redo"
        if action == "redo"
        else f"before {action} {'to' if action == 'restore' else 'of'} {what}"
    )
    rescue = transaction.draft(intent.session, RESCUE, snapshot, label)
    outcome = states.edit(snapshot.state, {step.path: step.after for step in steps})
    rescue.restored = Restored(action, target.id, intent.scope, *outcome)
    rescue.restored.by_hand = (
        target.kind == MANUAL and not intent.request.session and intent.scope == WORKSPACE
    )
    transaction.add(rescue, intent.session)
    transaction.log.head.journal = rescue.id
    transaction.commit()
    return rescue


def _move_stacks(transaction: View, intent: Intent, rescue: Record) -> None:
    session, request, target = intent.session, intent.request, intent.target
    if request.action != "redo":
        session.redo = [*session.redo, rescue.id][-_DEEPEST_REDO:]
    elif not request.paths:
        session.redo = session.redo[:-1]
    # Some files, or one turn out of many, leave the session where it is.
    if request.action != "revert" and not request.paths and intent.lineage.reaches(target):
        session.cursor = target.cursor
    elif request.action == "redo" and not request.paths:  # the turns that the fork dropped are back on disk
        session.cursor = session.fork_point
    transaction.log.head.notice = ""
    transaction.touch(session)


def _ask_host(transaction: View, intent: Intent, forker: ConversationForker | None) -> Conversation:
    start = intent.lineage.find(intent.target.start) or intent.target
    point = ForkPoint(
        workspace=transaction.store.root,
        session=intent.session.id,
        host=intent.session.host or None,
        turn=Presenter(transaction.log).checkpoint(start),
        keeps_turn=intent.target.kind != TURN,
        prompt=prompt_of(transaction, start),
        details=start.details,
    )
    conversation = forker(point) if forker else None
    return conversation or Conversation(
        f"{one_line(intent.lineage.root.id, 200)}-fork-{uuid.uuid4().hex[:6]}"
    )


def _fork(transaction: View, intent: Intent, plan: Plan, conversation: Conversation) -> Plan:
    child = start_fork(
        transaction,
        intent.session,
        intent.target,
        well_formed(conversation.session),
        with_files=intent.request.files,
    )
    return replace(plan, session=child.id, open_command=conversation.open_command)
